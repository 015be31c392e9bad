"""The parts of Betfair's messages that fairline uses. The decoder skips the rest without building it."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct, field
from msgspec.json import Decoder

from fairline.feeds.parsing.limits import FIRST_YEAR, LAST_YEAR, MAX_HANDICAP, MAX_NAME_LENGTH

FIRST_MS, LAST_MS = (int(datetime(year, 1, 1, tzinfo=UTC).timestamp()) * 1000 for year in (FIRST_YEAR, LAST_YEAR))

Id = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]
Handicap = Annotated[float, Meta(ge=-MAX_HANDICAP, le=MAX_HANDICAP)]
Time = Annotated[datetime, Meta(tz=True)]
Depth = list[tuple[float, float]]  # price and size
Levels = list[tuple[float, float, float]]  # level, price and size
RunnerKey = int | tuple[int, float]  # a handicap market repeats a runner's id on every line


class RunnerDefinition(Struct, rename="camel", gc=False):
    id: int
    status: str = "ACTIVE"
    sort_priority: int = 0
    hc: Handicap | None = None
    name: str | None = None
    adjustment_factor: float | str | None = None  # in percent; Betfair writes a missing number as "NaN"

    @property
    def key(self) -> RunnerKey:
        return (self.id, self.hc) if self.hc else self.id


class Definition(Struct, rename="camel", gc=False):
    event_id: Id
    market_time: Time
    status: str
    runners: list[RunnerDefinition]
    in_play: bool = False
    event_type_id: Id = "0"
    market_type: Id | None = None
    betting_type: str = "ODDS"
    number_of_winners: int = 1
    open_date: Time | None = None
    event_name: str | None = None
    venue: str | None = None
    version: int = 0


class RunnerChange(Struct, gc=False):
    id: int
    hc: Handicap | None = None
    atb: Depth | None = None
    atl: Depth | None = None
    batb: Levels | None = None
    batl: Levels | None = None
    bdatb: Levels | None = None
    bdatl: Levels | None = None
    ltp: float | None = None


class MarketChange(Struct, gc=False):
    id: Id
    rc: list[RunnerChange] | None = None
    img: bool | None = None
    definition: Definition | None = field(default=None, name="marketDefinition")


class StreamMessage(Struct, rename="camel", gc=False):
    op: str
    pt: Annotated[int, Meta(ge=FIRST_MS, lt=LAST_MS)] | None = None
    mc: list[MarketChange] | None = None
    ct: str | None = None
    segment_type: str | None = None
    status: int | None = None
    conflate_ms: int | None = None

    @property
    def starts_image(self) -> bool:
        return self.ct == "SUB_IMAGE" and self.segment_type in (None, "SEG_START")

    @property
    def is_last_segment(self) -> bool:
        return self.segment_type in (None, "SEG_END")


class CatalogueRunner(Struct, rename="camel"):
    selection_id: int
    runner_name: str | None = None


class CatalogueEvent(Struct):
    name: str | None = None


class CatalogueEntry(Struct, rename="camel"):
    """The names that the live stream leaves out."""

    market_id: str
    event: CatalogueEvent = field(default_factory=CatalogueEvent)
    runners: list[CatalogueRunner] = field(default_factory=list)


decode_message = Decoder(StreamMessage).decode

"""A listing is a game as one source has it, under that source's id. An event has one listing or several."""

from collections.abc import Iterable
from typing import Literal

import polars as pl
from msgspec import Struct
from msgspec.structs import astuple

from fairline.jit.records import NO_TIME
from fairline.ticks import TIME

Status = Literal["alone", "doubtful", "merged", "confirmed", "split"]

NOT_COMPARED = "the moneylines are not yet compared"  # the reason of a merge that its prices may still undo

_TIMES = ("start_time", "described_ts", "judged_ts", "decided_ts")


class Listing(Struct, gc=False, eq=False):
    """A row of `listing_log`. Times are in microseconds."""

    source_id: str
    event_id: str  # its own id, if it came first
    seniority: int  # the order in which listings were first seen; lower is older
    authority: str | None  # the kind of its feed, if that kind never gives one game two ids
    feeds: str  # every feed that has sent it, separated by spaces; the first created it
    origin: str  # the file or live feed that first had it
    sport: str | None = None
    home: str | None = None
    away: str | None = None
    start_time: int = NO_TIME
    described_ts: int = NO_TIME
    is_reversed: bool = False  # against the event's first listing
    is_overruled: bool = False  # another source has since postponed the start
    has_begun: bool = False  # its source moved the start to a time already reached
    status: Status = "alone"
    doubted_id: str | None = None
    reason: str | None = None
    judged_ts: int = NO_TIME
    decided_ts: int = NO_TIME  # of the user's last decision about it
    entry: int = 0  # of its latest row in the log

    @property
    def is_first(self) -> bool:
        return self.source_id == self.event_id

    @property
    def is_described(self) -> bool:
        return self.home is not None and self.start_time != NO_TIME


_SCHEMA = {
    name: pl.Int64 if kind is int else pl.Boolean if kind is bool else pl.String
    for name, kind in Listing.__annotations__.items()
}


def as_frame(listings: Iterable[Listing]) -> pl.DataFrame:
    cells = zip(*map(astuple, listings), strict=True)
    return pl.DataFrame([_column(name, values) for name, values in zip(_SCHEMA, cells, strict=True)])


def from_frame(rows: pl.DataFrame) -> list[Listing]:
    rows = rows.select(*_SCHEMA).with_columns(pl.col(*_TIMES).dt.epoch("us").fill_null(NO_TIME))
    return [Listing(*row) for row in rows.iter_rows()]


def _column(name: str, values: tuple[object, ...]) -> pl.Series:
    if name not in _TIMES:
        return pl.Series(name, values, _SCHEMA[name])
    return pl.Series(name, [None if value == NO_TIME else value for value in values], pl.Int64).cast(TIME)

"""What the client needs to know of a group's ticks to plan the shards. It grows with events, not with ticks."""

from datetime import datetime

import polars as pl

from fairline.feeds.decisions import DECISION
from fairline.feeds.files.merge import FILE
from fairline.ticks import NAME, TICKS, Action

DETAILS = ["sport", "home", "away", "start_time"]
ARRIVAL = ["step", FILE, "row"]  # orders rows as one process would meet them
_KEYS = ["event_id", *DETAILS, "same_as", "is_listing", "is_decision"]
_MOST_FRAMES = 64


class Survey:
    def __init__(self) -> None:
        self.left: dict[int, str] = {}  # by place, the series of each file that was left for later
        self.fingerprints: dict[int, str] = {}
        self.feed_kinds: dict[str, str] = {}
        self.rows = self.repeats = 0
        self._frames: list[pl.DataFrame] = []
        self.note(pl.DataFrame(schema={**TICKS, FILE: pl.UInt32}))

    @property
    def sightings(self) -> pl.DataFrame:
        """Each description of each event, with its first arrival, its count of rows and its latest time."""
        return self._frames[0]

    def note(self, ticks: pl.DataFrame) -> None:
        """`ticks` are in time order."""
        is_decision = pl.col("action") == DECISION
        rows = ticks.lazy().with_columns(
            same_as=pl.when(is_decision).then("subject"),
            is_listing=pl.col("action") < Action.PRIOR,
            is_decision=is_decision,
            row=pl.int_range(self.rows, self.rows + pl.len().cast(pl.Int64), dtype=pl.Int64),
            latest=pl.coalesce("received", "ts"),
        )
        seen = rows.group_by(_KEYS).agg(pl.first(*ARRIVAL), pl.max("latest"), rows=pl.len().cast(pl.Int64))
        self._frames.append(seen.collect().cast({NAME: pl.String}))
        self.rows += len(ticks)
        if len(self._frames) > _MOST_FRAMES:
            self.finish()

    def finish(self, *mentioned: pl.Series) -> None:
        """`mentioned` are the ids in results and settlements."""
        others = [ids.unique().to_frame().with_columns(is_listing=False, is_decision=False) for ids in mentioned]
        rows = pl.concat([*self._frames, *others], how="diagonal").sort(ARRIVAL)
        self._frames = [rows.group_by(_KEYS).agg(pl.first(*ARRIVAL), pl.max("latest"), pl.sum("rows"))]


def horizon(sightings: pl.DataFrame, held_until: datetime | None) -> datetime | None:
    """The time that one engine would have reached at the end of the input."""
    applied = sightings.remove("is_decision")
    if held_until:
        applied = applied.remove(pl.col("event_id").is_null(), pl.col("latest") <= held_until)
    latest: datetime | None = applied.select(pl.max("latest")).item()
    return latest

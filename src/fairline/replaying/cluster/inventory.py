"""What the client needs to know about a parsed group. Its size follows the number of events, not of ticks."""

from typing import NamedTuple

import polars as pl

from fairline.feeds.decisions import DECISION
from fairline.feeds.files.merge import FILE
from fairline.ticks import NAME, TICKS, Action

DETAILS = ["sport", "home", "away", "start_time"]
ARRIVAL = ["step", FILE, "row"]  # sorts rows in the order in which one process would meet them
_KEYS = ["event_id", *DETAILS, "same_as", "is_listing"]
_MAX_CHUNKS = 64


class File(NamedTuple):
    number: int  # its position among the inputs
    name: str
    size: int


class Inventory:
    def __init__(self) -> None:
        self.fingerprints: dict[File, str] = {}  # of the files that have ticks
        self.skipped: dict[File, str] = {}  # files left for a later group, with the parser that each needs
        self.feed_kinds: dict[str, str] = {}
        self.rows = 0
        # A row for each description of each event, with its first arrival, its latest step and its count of rows.
        self.events = pl.DataFrame()
        self.add_ticks(pl.DataFrame(schema={**TICKS, FILE: pl.UInt32}))

    def add_ticks(self, ticks: pl.DataFrame) -> None:
        """`ticks` are in time order."""
        rows = ticks.lazy().with_columns(
            same_as=pl.when(pl.col("action") == DECISION).then("subject"),
            is_listing=pl.col("action") < Action.PRIOR,
            row=pl.int_range(self.rows, self.rows + pl.len().cast(pl.Int64), dtype=pl.Int64),
        )
        events = rows.group_by(_KEYS).agg(pl.first(*ARRIVAL), latest=pl.max("step"), rows=pl.len().cast(pl.Int64))
        self.events = self.events.vstack(events.collect().cast({NAME: pl.String}))
        self.rows += len(ticks)
        if self.events.n_chunks() > _MAX_CHUNKS:
            self._combine(self.events)

    def finish(self, other_event_ids: pl.Series) -> None:
        """`other_event_ids` are those in results and settlements."""
        others = other_event_ids.unique().to_frame().with_columns(is_listing=False)
        self._combine(pl.concat([self.events, others], how="diagonal"))

    def _combine(self, events: pl.DataFrame) -> None:
        self.events = events.sort(ARRIVAL).group_by(_KEYS).agg(pl.first(*ARRIVAL), pl.max("latest"), pl.sum("rows"))

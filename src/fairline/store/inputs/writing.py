"""Keeps a run's input."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.engine.engine import Changes
from fairline.feeds.parsing.cells import repeated
from fairline.store.database import as_table, scalar
from fairline.store.inputs.entries import FEEDS, Entry, as_pairs, as_rows, entries, parts_of, read_rows
from fairline.ticks import TICKS, Action, Batch


class InputLog:
    """Adds to the latest run's input."""

    def __init__(self, connection: Connection) -> None:
        self._connection, stored = connection, entries(connection)
        self._run: int = scalar(connection, "SELECT count(*) FROM run_log")
        self._earlier_ticks = [entry for entry in stored if entry.part == "ticks"]
        self._numbers = count(stored[-1].entry + 1 if stored else 1)
        self._idle_clock: pl.DataFrame | None = None

    def add_feeds(self, feed_kinds: Mapping[str, str]) -> None:
        self._insert(self._rows(FEEDS, as_pairs(feed_kinds)))

    def add(self, batch: Batch) -> None:
        for part, rows in parts_of(batch):
            self._insert(self._rows(part, rows, batch.repeats))

    def add_unseen(self, batch: Batch) -> None:
        """Leave out each event's steps that earlier runs kept, as when a file has grown. They would change nothing."""
        self.add(replace(batch, ticks=self._unseen(batch.ticks)) if len(batch.ticks) else batch)

    def with_live_rows(self, changes: Changes, batch: Batch) -> Changes:
        """The batch's changes and the batch itself, to commit together. A clock that changed nothing waits for more."""
        ticks = batch.ticks
        if not changes and (ticks["action"].to_numpy() == Action.CLOCK).all():
            self._idle_clock = ticks if len(ticks) else self._idle_clock
            return changes
        if self._idle_clock is not None:
            ticks, self._idle_clock = self._idle_clock.vstack(ticks), None
        if len(ticks):
            changes = changes | {"live_input": ticks.hstack([repeated(self._run, pl.Int32(), len(ticks)).alias("run")])}
        others = [self._rows(part, rows) for part, rows in parts_of(batch) if part != "ticks"]
        return changes | {"input": pl.concat(others)} if others else changes

    def _rows(self, part: str, rows: pl.DataFrame, repeats: int = 0) -> pl.DataFrame:
        of_ticks = (rows["step"][0], rows["step"][-1], repeats) if part == "ticks" else (0, 0, 0)
        return as_rows(Entry(self._run, next(self._numbers), part, *of_ticks), rows)

    def _insert(self, rows: pl.DataFrame) -> None:
        with as_table(self._connection, "incoming_input", rows):
            self._connection.execute("INSERT INTO input_log BY NAME FROM incoming_input")

    def _unseen(self, ticks: pl.DataFrame) -> pl.DataFrame:
        first, last = ticks["step"][0], ticks["step"][-1]
        overlapping = [entry for entry in self._earlier_ticks if entry.first_step <= last and first <= entry.last_step]
        if not overlapping:
            return ticks
        new = _digests(ticks)
        for entry in overlapping:
            new = new.join(_digests(read_rows(self._connection, entry)), new.columns, how="anti", nulls_equal=True)
        return ticks.join(new, ["step", "event_id"], how="semi", nulls_equal=True, maintain_order="left")


def _digests(ticks: pl.DataFrame) -> pl.DataFrame:
    return ticks.with_columns(digest=pl.struct(*TICKS).hash()).group_by("step", "event_id").agg(pl.sum("digest"))

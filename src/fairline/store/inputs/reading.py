"""Reads a database's input back, a batch at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

import msgspec
import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.config.settings import Settings
from fairline.errors import FairlineError
from fairline.store.database import fetch, scalar
from fairline.store.inputs.entries import FEEDS, entries, read_batch, read_rows
from fairline.ticks import TICKS, Action, Batch, Coverage

LIVE_BATCH_ROWS = 100_000
_LOST = "SELECT count(*) FROM archive_files WHERE is_lost AND table_name LIKE '%input_log'"
_LIVE_CUTS = """
    SELECT min(step), max(step) FROM all_live_input_rows WHERE run = $1 GROUP BY place // $2::BIGINT ORDER BY ALL"""
_LIVE_TICKS = """
    SELECT * EXCLUDE (run, place) FROM all_live_input_rows WHERE run = ? AND step BETWEEN ? AND ?
    ORDER BY step, place"""


class StoredBatch(NamedTuple):
    read: Callable[[], Batch]
    steps: tuple[int, int] | None  # the first and the last, if it holds ticks


class StoredRun(NamedTuple):
    settings: Settings
    fingerprints: list[str]
    feed_kinds: dict[str, str]
    batches: list[StoredBatch]

    def coverage(self) -> Iterator[Coverage]:
        """Reads all the ticks. A kind of feed and a sport may come up many times."""
        for ticks in (batch.read().ticks for batch in self.batches if batch.steps):
            from_feeds = ticks.filter(pl.col("action") < Action.PRIOR.value, pl.col("feed").is_not_null())
            spans = from_feeds.group_by("feed", "sport").agg(first=pl.min("step"), last=pl.max("step"))
            for feed, sport, first, last in spans.rows():
                yield Coverage(self._kind_of(feed), sport, first, last)

    def _kind_of(self, feed: str) -> str:
        """A file's feed is its own kind, also where a daemon played the file."""
        name, _, stream = feed.partition("/")
        kind = self.feed_kinds.get(name, name)
        return stream if kind == "replay" and stream else kind


def stored_runs(connection: Connection) -> list[StoredRun]:
    has_log = scalar(connection, "SELECT count(*) FROM duckdb_tables() WHERE table_name = 'input_log'")
    if has_log and scalar(connection, _LOST):
        raise FairlineError("some of its input was in archive files that were lost and given up")
    by_run = {run: list(its) for run, its in groupby(entries(connection) if has_log else (), attrgetter("run"))}
    runs = []
    logged = connection.execute("SELECT settings, inputs FROM run_log ORDER BY rowid").fetchall()
    for number, (settings, fingerprints) in enumerate(logged, 1):
        if number not in by_run or by_run[number][0].part != FEEDS:
            raise FairlineError(
                "it was filled, at least in part, by an older fairline, which kept only the prices that changed. "
                "That is too little to give the same alerts. Replay its files, or the daemon's recordings, once more"
            )
        opening, *others = by_run[number]
        batches = list(_live_batches(connection, number))
        if batches and batches[0].steps:
            fingerprints = [f"daemon {batches[0].steps[0]}"]
        for entry in others:
            steps = (entry.first_step, entry.last_step) if entry.part == "ticks" else None
            batches.append(StoredBatch(partial(read_batch, connection, entry), steps))
        feed_kinds = dict(read_rows(connection, opening).rows())
        runs.append(StoredRun(msgspec.json.decode(settings, type=Settings), fingerprints, feed_kinds, batches))
    return runs


def _live_batches(connection: Connection, run: int) -> Iterator[StoredBatch]:
    def read(first: int, last: int) -> Batch:
        return Batch(fetch(connection, _LIVE_TICKS, run, first, last).cast(pl.Schema(TICKS)).rechunk())

    if spans := connection.execute(_LIVE_CUTS, [run, LIVE_BATCH_ROWS]).fetchall():
        for first, end in pairwise(sorted({first for first, _ in spans} | {max(last for _, last in spans) + 1})):
            yield StoredBatch(partial(read, first, end - 1), (first, end - 1))

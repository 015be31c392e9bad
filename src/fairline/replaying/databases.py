"""A database as a replay's input: whether it can stand in for its files, and the order in which to play it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import duckdb
import polars as pl

from fairline.access import reading
from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.files.merge import FILE
from fairline.feeds.inputs import OpenedFiles
from fairline.feeds.odds_api.parser import EVENT_FEED, SPORT_FEED
from fairline.feeds.options import ReadOptions
from fairline.store.inputs.reading import StoredBatch, StoredRun, stored_runs
from fairline.ticks import Batch

_READING_MEGABYTES = 128  # or DuckDB would keep all that it has read
_EXPIRY, _FROZEN = "expiry_seconds", "frozen_seconds"
# The price settings that steer each kind of feed's parser, and so are fixed in what is kept. Any other kind has both.
_PARSED_UNDER = {
    **dict.fromkeys(("ticks", "football_data", "http", "replay"), ()),
    **dict.fromkeys(("betfair", "kalshi", "polymarket"), (_EXPIRY,)),
    "mqtt": (_FROZEN,),
}
_IN_TURN = "Replay them one after the other into the same --db, or replay all of their files together"


@dataclass(frozen=True)
class InputDatabase:
    name: str
    path: Path
    file_number: int
    runs: list[StoredRun]

    @property
    def fingerprints(self) -> dict[str, str]:
        """Those of its files, so that either is known for a repeat of the other."""
        marks = dict.fromkeys(mark for run in self.runs for mark in run.fingerprints)
        return {f"input {n} of {self.name}" if len(marks) > 1 else self.name: mark for n, mark in enumerate(marks, 1)}

    @property
    def feed_kinds(self) -> dict[str, str]:
        return {feed: kind for run in self.runs for feed, kind in run.feed_kinds.items()}

    def passes(self) -> list[list[StoredBatch]]:
        """A run that went back in time starts another pass, which needs a pipeline of its own, as it had before."""
        passes: list[list[StoredBatch]] = [[]]
        reached = -1
        for run in self.runs:
            if spans := [batch.steps for batch in run.batches if batch.steps]:
                passes += [[]] if spans[0][0] < reached else []
                reached = max(last for _, last in spans)
            passes[-1] += run.batches
        return passes

    def read(self, batch: StoredBatch) -> Batch:
        with name_in_errors(self.name), _if_damaged():
            return batch.read()


@contextmanager
def open_database(file: InputFile, file_number: int, options: ReadOptions) -> Iterator[InputDatabase]:
    with file.seekable() as path, reading(path) as connection:
        connection.execute(f"SET memory_limit = '{_READING_MEGABYTES}MB'; SET threads = 1")
        with _if_damaged():
            for run in (runs := stored_runs(connection)):
                _check_settings(run, {_EXPIRY: options.expiry, _FROZEN: options.frozen_after})
        yield InputDatabase(file.name[:], path, file_number, runs)


def add_to_files(databases: Sequence[InputDatabase], files: OpenedFiles) -> None:
    """Have their ticks merged with those of the files, in time order."""
    stateful = [files.has_replies, bool(files.feed_kinds)]
    for database in reversed(databases):  # so that the last one's results stand
        batches = [batch for run in database.runs for batch in run.batches]
        spans = [batch.steps for batch in batches if batch.steps]
        if any(later[0] < earlier[1] for earlier, later in pairwise(spans)):
            raise FairlineError(
                f"{database.name} was not filled in time order, so it cannot be merged with other odds. {_IN_TURN}"
            )
        has_replies = any(run.kinds_of_feed() & {SPORT_FEED, EVENT_FEED} for run in database.runs)
        for place, (has, what) in enumerate([(has_replies, "Odds API replies"), (database.feed_kinds, "live feeds")]):
            if has and stateful[place]:  # what one message withdraws depends on those before it
                raise FairlineError(f"{database.name} and another input both have {what}. {_IN_TURN}")
            stateful[place] |= bool(has)
        others = (database.read(batch) for batch in batches if not batch.steps)
        files.add_parsed(_numbered_ticks(database, batches), others)


def _numbered_ticks(database: InputDatabase, batches: list[StoredBatch]) -> Iterator[Batch]:
    for batch in (database.read(batch) for batch in batches if batch.steps):
        ticks = batch.ticks.with_columns(pl.lit(database.file_number, pl.UInt32).alias(FILE))
        yield Batch(ticks, repeats=batch.repeats)


@contextmanager
def _if_damaged() -> Iterator[None]:
    try:
        yield
    except duckdb.IOException as error:
        raise FairlineError(f"it is damaged: {error}") from None


def _check_settings(run: StoredRun, wanted: dict[str, float]) -> None:
    changed = [name for name, value in wanted.items() if value != getattr(run.settings.prices, name)]
    for kind in sorted(run.kinds_of_feed()) if changed else ():
        for name in changed:
            if name in _PARSED_UNDER.get(kind, wanted):
                raise FairlineError(
                    f"its {kind} prices were parsed with prices.{name} = {getattr(run.settings.prices, name):g}, and "
                    f"cannot be replayed with {wanted[name]:g}. Keep that value, or replay its files or recordings"
                )

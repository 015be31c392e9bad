"""A database as a replay's input: whether it can stand in for its files, and the order in which to play it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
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
from fairline.ticks import Batch, Coverage

_READING_MEGABYTES = 128  # or DuckDB would keep all that it has read
_EXPIRY, _FROZEN = "expiry_seconds", "frozen_seconds"
# The price settings that steer each kind of feed's parser, and so are fixed in what is kept. Any other kind has both.
_PARSED_UNDER = {
    **dict.fromkeys(("ticks", "football_data", "http"), ()),
    **dict.fromkeys(("betfair", "kalshi", "polymarket"), (_EXPIRY,)),
    "mqtt": (_FROZEN,),
}
_LIVE = "live feeds"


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

    def passes(self) -> list[list[StoredRun]]:
        """A run that went back in time starts another pass, which needs a pipeline of its own, as it had before."""
        passes: list[list[StoredRun]] = [[]]
        reached = -1
        for run in self.runs:
            if spans := [batch.steps for batch in run.batches if batch.steps]:
                passes += [[]] if spans[0][0] < reached else []
                reached = max(last for _, last in spans)
            passes[-1].append(run)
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
    """Have each of their passes merged with the files, in time order."""
    recordings = [Coverage(_LIVE, None, 0, sys.maxsize)] if files.feed_kinds else []
    taken = [*files.replies_coverage, *recordings]
    for database in reversed(databases):  # so that the last one's results stand
        for runs in reversed(database.passes()):
            own = [each for run in runs for each in _sent_as_changes(run)]
            _check_apart(database, own, taken)
            taken += own
            batches = [batch for run in runs for batch in run.batches]
            others = (database.read(batch) for batch in batches if not batch.steps)
            files.add_parsed(_numbered_ticks(database, batches), others)


def _sent_as_changes(run: StoredRun) -> Iterator[Coverage]:
    """These ticks hold only what changed since their feed's last message, so no others may come between them."""
    for each in run.coverage():
        if each.kind in (SPORT_FEED, EVENT_FEED):
            yield each._replace(kind=SPORT_FEED)
        if run.feed_kinds:
            yield each._replace(kind=_LIVE, sport=None)


def _check_apart(database: InputDatabase, own: list[Coverage], taken: list[Coverage]) -> None:
    for one, other in product(own, taken):
        overlaps = one.first_step <= other.last_step and other.first_step <= one.last_step
        if overlaps and (one.kind, one.sport) == (other.kind, other.sport):
            what = _LIVE if one.kind == _LIVE else f"Odds API replies for {one.sport}"
            raise FairlineError(
                f"{database.name} and another input both have {what} at the same time. Replay them one after the "
                "other into the same --db, or replay all of their files together"
            )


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
    for kind in sorted({each.kind for each in run.coverage()}) if changed else ():
        for name in changed:
            if name in _PARSED_UNDER.get(kind, wanted):
                raise FairlineError(
                    f"its {kind} prices were parsed with prices.{name} = {getattr(run.settings.prices, name):g}, and "
                    f"cannot be replayed with {wanted[name]:g}. Keep that value, or replay its files or recordings"
                )

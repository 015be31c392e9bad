"""Open files and folders of any known format as one stream of batches in time order."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from copy import copy
from functools import partial
from pathlib import Path
from typing import Self

import polars as pl

from fairline.feeds.betfair.parallel import PROCESSES, ParsedFile, parse_parallel
from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.files.merge import Sorter, merge
from fairline.feeds.files.paths import file_sizes
from fairline.feeds.files.spool import Spool, Ticket
from fairline.feeds.formats import is_database, recognise
from fairline.feeds.live.recording_files import DaemonRecordings, is_recording
from fairline.feeds.odds_api.files import ReplyFiles
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.columns import DATE_FIELDS, GAME_FIELDS, TEAM_FIELDS, TICK_FIELDS, check_fields
from fairline.feeds.parsing.scores import RESULT_FIELDS
from fairline.feeds.parsing.times import check_timezone
from fairline.feeds.rejects import reject_frame
from fairline.feeds.reshaping.headers import names_a_bet
from fairline.feeds.tables.forecasts import FORECAST_FIELDS
from fairline.ticks import RESULTS, SETTLEMENTS, Batch, Coverage

_LOG = logging.getLogger("fairline")
_JSON_BYTES_PER_ROW = 500  # for progress: this much JSON takes about as long to replay as one tick


class OpenedFiles:
    """Files that have been opened and understood. Close it, or use `with`, to free the scratch space."""

    def __init__(self, options: ReadOptions, on_note: Callable[[str], None] = _LOG.warning, processes: int = 1) -> None:
        self.fingerprints: dict[str, str] = {}  # path -> digest of its first tick, if it has one
        self.origins: dict[str, str] = {}  # event -> the fingerprint of the first file to have it
        self._notes: set[str] = set()  # each is shown once, for the first file that has it
        self._on_note = on_note
        self._options = options
        self._spool = Spool()
        self._sorter = Sorter(self._spool)
        self._replies = ReplyFiles(options, self._spool, processes)
        self._recordings = DaemonRecordings(options)
        self._parsed: list[Iterator[Batch]] = []
        self._rejects: list[Ticket] = []
        self._results: list[pl.DataFrame] = []
        self._settlements: list[pl.DataFrame] = []
        self._finished = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._replies.close()
        self._spool.close()

    @property
    def feed_kinds(self) -> dict[str, str]:
        return self._recordings.feed_kinds

    @property
    def replies_coverage(self) -> list[Coverage]:
        return self._replies.coverage

    @property
    def progress(self) -> float:
        """The share that `batches` has read, from 0 to 1. Any thread may ask."""
        done = self._sorter.done + (self._replies.done + self._recordings.done) / _JSON_BYTES_PER_ROW
        size = self._sorter.size + (self._replies.size + self._recordings.size) / _JSON_BYTES_PER_ROW
        return 1.0 if self._finished else done / max(size, 1)

    def batches(self) -> Iterator[Batch]:
        """Once only: the rejects found on opening, then the ticks in time order, then the results."""
        if self.origins:
            yield Batch(origins=self.origins)
        yield from (Batch(rejects=rejects) for rejects in self.rejects())
        sources = (self._sorter.size, self._replies.size, self._recordings.size, *self._parsed)
        in_file_order = sum(map(bool, sources)) <= 1
        yield from merge(self.streams(), in_file_order)
        self._finished = True
        yield from result_batches(self.results(), self.settlements())

    def rejects(self) -> Iterator[pl.DataFrame]:
        return map(self._spool.get_frame, self._rejects)

    def streams(self) -> list[Iterator[Batch]]:
        """Once only, and in place of `batches`: the ticks as `merge` takes them."""
        return [*self._sorter.runs(), self._replies.pieces(), self._recordings.pieces(), *self._parsed]

    def results(self) -> pl.DataFrame:
        """Complete once the ticks have been read, as are the settlements."""
        return pl.concat([RESULTS.to_frame(), *self._recordings.results, *self._results])

    def settlements(self) -> pl.DataFrame:
        return pl.concat([SETTLEMENTS.to_frame(), *self._recordings.settlements, *self._settlements])

    def add(self, file: InputFile, file_number: int, parsed: ParsedFile | None = None) -> None:
        """`file_number` counts the inputs in order. `parsed` has its batches, if a child process parsed it."""
        if is_recording(file):
            if fingerprint := self._recordings.add(file, file_number):
                self.fingerprints[file.name[:]] = fingerprint
            self._keep_rejects(file)
            return
        reader = recognise(file, self._options)
        if reader is None:
            self._fingerprint(file, self._replies.add(file, file_number))
        batches = reader(file, self._options) if reader and not parsed else ()
        for batch in parsed.batches() if parsed else batches:
            if batch.ticks.height:
                self._fingerprint(file, batch.ticks)
                self._sorter.add(batch.ticks, file_number)
                for event_id in batch.ticks["event_id"].unique():
                    self.origins.setdefault(event_id, self.fingerprints[file.name])
            self._keep_results(batch)
            self._keep_rejects(file, batch.rejects)
        self._keep_rejects(file)
        for note in file.notes:
            if note not in self._notes:
                self._notes.add(note)
                self._on_note(f"{file.name}: {note}")

    def add_parsed(self, ticks: Iterator[Batch], others: Iterable[Batch]) -> None:
        """Input that was parsed earlier. Its `ticks` are as `merge` takes them. Its results go before any others."""
        self._parsed.append(ticks)
        results, settlements, self._results, self._settlements = self._results, self._settlements, [], []
        for batch in others:
            self.origins = batch.origins | self.origins
            self._keep_results(batch)
            self._rejects += [self._spool.put_frame(batch.rejects)] if batch.rejects.height else []
        self._results += results
        self._settlements += settlements

    def _keep_results(self, batch: Batch) -> None:
        if batch.results.height:
            self._results.append(batch.results)
        if batch.settlements.height:
            self._settlements.append(batch.settlements)

    def _fingerprint(self, file: InputFile, ticks: pl.DataFrame | None) -> None:
        if ticks is not None and file.name not in self.fingerprints:
            first = [ticks[column][0] for column in ("step", "event_id", "book", "market", "outcome", "price")]
            self.fingerprints[file.name[:]] = hashlib.blake2b(ascii(first).encode(), digest_size=16).hexdigest()

    def _keep_rejects(self, file: InputFile, *frames: pl.DataFrame) -> None:
        if file.rejects or any(frame.height for frame in frames):
            rejects = pl.concat([reject_frame(file.take_rejects()), *frames]).sort("line", maintain_order=True)
            self._rejects.append(self._spool.put_frame(rejects))


def result_batches(results: pl.DataFrame, settlements: pl.DataFrame) -> Iterator[Batch]:
    if results.height:
        yield Batch(results=results.unique("event_id", keep="last", maintain_order=True))
    if settlements.height:
        yield Batch(settlements=settlements)


def check_options(options: ReadOptions) -> None:
    others = {field: header for field, header in options.columns.items() if not names_a_bet(field)}
    check_fields(others, TICK_FIELDS | DATE_FIELDS | RESULT_FIELDS | GAME_FIELDS | TEAM_FIELDS | FORECAST_FIELDS)
    if options.timezone:
        check_timezone(options.timezone)


def open_files(
    paths: Iterable[str | Path],
    options: ReadOptions | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
    on_database: Callable[[InputFile, int], None] | None = None,
) -> OpenedFiles:
    """Read through every file, or raise FairlineError naming one that cannot be understood.

    `on_progress` is called, from any thread, with the share of the input that has been opened. `on_database` is given
    each database and its number among the files; without it, they are refused.
    """
    options = options or ReadOptions()
    check_options(options)
    sizes = file_sizes(paths)
    total, opened, reported = max(sum(sizes.values()), 1), 0, 0.0

    def report(name: str, share_of_file: float) -> None:
        nonlocal reported
        reported = max(reported, (opened + min(share_of_file, 1) * sizes[name]) / total)
        on_progress(reported)

    def opened_file(name: str) -> InputFile:
        with name_in_errors(name):
            return InputFile(copy(name), partial(report, name))  # a URL's download goes with the last use of this copy

    opened_files = OpenedFiles(options, processes=PROCESSES - 1)  # the pipeline needs a core meanwhile
    try:
        with closing(parse_parallel(map(opened_file, sizes), total, options)) as files:
            for file_number, (name, (file, parsed)) in enumerate(zip(sizes, files, strict=True)):
                with name_in_errors(name):
                    if on_database and is_database(file):
                        on_database(file, file_number)
                    else:
                        opened_files.add(file, file_number, parsed)
                report(name, 1)
                opened += sizes[name]
    except BaseException:
        opened_files.close()
        raise
    return opened_files

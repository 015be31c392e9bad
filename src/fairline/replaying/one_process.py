"""Replays in this process."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.engine.engine import load_kernel
from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.files.spool import Spool
from fairline.feeds.inputs import OpenedFiles, open_files
from fairline.feeds.options import ReadOptions
from fairline.feeds.playback import play
from fairline.pipeline import Pipeline, Summary
from fairline.replaying.databases import InputDatabase, add_to_files, open_database
from fairline.replaying.packing import pack, unpack
from fairline.replaying.replay import (
    OnProgress,
    ParsedInput,
    Result,
    Runner,
    Value,
    add_up,
    cut_off,
    destination,
    results_in_order,
    skip_replayed_outages,
)
from fairline.store.inputs.writing import InputLog
from fairline.store.live import events_to_resume, last_received
from fairline.store.store import Store
from fairline.ticks import Batch

MAX_THREADS = 4

_Batches = Iterator[tuple[Batch, float]]  # each with the share of the input that has been read by then
_Read = Callable[[], _Batches]


@dataclass(frozen=True)
class OneProcess(Runner):
    speed: float | None = None  # recorded seconds per real second

    @contextmanager
    def parse(
        self,
        paths: Iterable[str | Path],
        options: ReadOptions,
        on_progress: OnProgress,
        *,
        until: datetime | None = None,
        reusable: bool = False,
    ) -> Iterator[ParsedInput]:
        with ExitStack() as stack:
            databases: list[InputDatabase] = []

            def on_database(file: InputFile, file_number: int) -> None:
                databases.append(stack.enter_context(open_database(file, file_number, options)))

            files = stack.enter_context(open_files(paths, options, partial(on_progress, "reading"), on_database))
            is_merged = len(databases) + bool(files.fingerprints) > 1
            if is_merged:
                add_to_files(databases, files)
            batches = ((batch, files.progress) for batch in files.batches())
            read: _Read = lambda: batches  # noqa: E731
            if reusable:
                read = _save(batches, stack.enter_context(closing(Spool())), on_progress)
                files.close()  # frees its scratch space
            passes = _passes(databases[0], read) if databases and not is_merged else [read]
            sources: list[InputDatabase | OpenedFiles] = [*databases, files]
            fingerprints = {name: mark for source in sources for name, mark in source.fingerprints.items()}
            feed_kinds = {feed: kind for source in sources for feed, kind in source.feed_kinds.items()}
            yield _LocalInput(passes, fingerprints, feed_kinds, databases, until, self.speed)

    def map(self, function: Callable[[Value], Result], values: Iterable[Value]) -> Iterator[Result]:
        load_kernel()  # now, so that the threads do not race to load it
        count = min(os.cpu_count() or 1, MAX_THREADS)
        with ThreadPoolExecutor(count) as threads:
            yield from results_in_order((threads.submit(function, value) for value in values), 2 * count)


@dataclass(frozen=True)
class _LocalInput:
    passes: list[_Read]  # each goes through a pipeline of its own. Only a database can have several
    fingerprints: dict[str, str]
    feed_kinds: dict[str, str]
    databases: list[InputDatabase]
    until: datetime | None
    speed: float | None

    def replay(self, settings: Settings, model: Model, on_progress: OnProgress, *, replace: bool = False) -> Summary:
        db, summary = Path(settings.db), Summary()
        for database in self.databases:
            if db.exists() and db.samefile(database.path):
                raise FairlineError(f"{database.name} is both an input and the --db to write. Name another with --db")
        with destination(db, replace) as path:
            for number, read in enumerate(self.passes):
                with Store(path) as store:
                    settings, model = store.begin_replay(settings, model, self.fingerprints, self.feed_kinds)
                    pipeline = Pipeline(store, settings, model, self.feed_kinds)
                    received = last_received(store.connection)
                    if number and received:  # as a daemon does when it starts again
                        pipeline.recall(events_to_resume(store.connection, received, settings.prices.expiry_seconds))
                    batches = self._batches(read, InputLog(store.connection.cursor()), received, on_progress)
                    add_up(summary, _run_to_end(pipeline.run(play(batches, self.speed))))
        return summary

    def _batches(
        self, read: _Read, log: InputLog, last_received: datetime | None, on_progress: OnProgress
    ) -> Iterator[Batch]:
        for batch, share in read():
            log.add_unseen(batch := skip_replayed_outages(cut_off(batch, self.until), last_received))
            yield batch
            on_progress("replaying", share)


def _passes(database: InputDatabase, read_files: _Read) -> list[_Read]:
    """The files have no ticks, so they come last."""
    passes = [[batch for run in runs for batch in run.batches] for runs in database.passes()]

    def read(number: int) -> _Batches:
        for done, batch in enumerate(passes[number], sum(map(len, passes[:number])) + 1):
            yield database.read(batch), done / sum(map(len, passes))
        if number == len(passes) - 1:
            yield from ((batch, 1.0) for batch, _ in read_files())

    return [partial(read, number) for number in range(len(passes))]


def _save(batches: _Batches, spool: Spool, on_progress: OnProgress) -> _Read:
    """Write the batches to scratch space, and return a function that reads them back."""
    saved = []
    for batch, share in batches:
        saved.append((spool.put(pack(batch)), share))
        on_progress("parsing", share)
    return lambda: ((unpack(spool.get(ticket)), share) for ticket, share in saved)


def _run_to_end(job: Coroutine[None, None, Summary]) -> Summary:
    if asyncio._get_running_loop() is None:
        return asyncio.run(job)
    with ThreadPoolExecutor(1) as thread:  # a notebook's own loop is running
        return thread.submit(asyncio.run, job).result()

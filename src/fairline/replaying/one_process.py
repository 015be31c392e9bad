"""Replays in this process."""

import asyncio
import os
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.engine.engine import load_kernel
from fairline.feeds.files.spool import Spool
from fairline.feeds.inputs import open_files
from fairline.feeds.options import ReadOptions
from fairline.feeds.playback import play
from fairline.pipeline import Pipeline, Summary
from fairline.replaying.packing import pack, unpack
from fairline.replaying.replay import (
    OnProgress,
    ParsedInput,
    Result,
    Runner,
    Value,
    cut_off,
    destination,
    results_in_order,
    skip_replayed_outages,
)
from fairline.store.live import last_received
from fairline.store.store import Store
from fairline.ticks import Batch

MAX_THREADS = 4

_Batches = Iterator[tuple[Batch, float]]  # each with the share of the input that has been read by then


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
        with open_files(paths, options, lambda share: on_progress("reading", share)) as files:
            batches = ((cut_off(batch, until), files.progress) for batch in files.batches())
            if not reusable:
                yield _LocalInput(lambda: batches, files.fingerprints, files.feed_kinds, self.speed)
                return
            with closing(Spool()) as spool:
                read_again = _save(batches, spool, on_progress)
                files.close()  # frees its scratch space
                yield _LocalInput(read_again, files.fingerprints, files.feed_kinds, self.speed)

    def map(self, function: Callable[[Value], Result], values: Iterable[Value]) -> Iterator[Result]:
        load_kernel()  # now, so that the threads do not race to load it
        count = min(os.cpu_count() or 1, MAX_THREADS)
        with ThreadPoolExecutor(count) as threads:
            yield from results_in_order((threads.submit(function, value) for value in values), 2 * count)


@dataclass(frozen=True)
class _LocalInput:
    read: Callable[[], _Batches]
    fingerprints: dict[str, str]
    feed_kinds: dict[str, str]
    speed: float | None

    def replay(self, settings: Settings, model: Model, on_progress: OnProgress, *, replace: bool = False) -> Summary:
        with destination(Path(settings.db), replace) as path, Store(path) as store:
            settings, model = store.begin_replay(settings, model, self.fingerprints)
            batches = self._batches(last_received(store.connection), on_progress)
            return _run_to_end(Pipeline(store, settings, model, self.feed_kinds).run(play(batches, self.speed)))

    def _batches(self, last_received: datetime | None, on_progress: OnProgress) -> Iterator[Batch]:
        for batch, share in self.read():
            yield skip_replayed_outages(batch, last_received)
            on_progress("replaying", share)


def _save(batches: _Batches, spool: Spool, on_progress: OnProgress) -> Callable[[], _Batches]:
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

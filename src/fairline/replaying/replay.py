"""Runs files through the pipeline into a database."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import polars as pl

from fairline.config.model import Model, load_model
from fairline.config.settings import Settings
from fairline.feeds.inputs import OpenedFiles, open_files
from fairline.feeds.options import ReadOptions
from fairline.feeds.playback import play
from fairline.pipeline import Pipeline, Summary
from fairline.store.database import open_for_writing
from fairline.store.live import last_received
from fairline.store.store import Store
from fairline.ticks import Batch

OnProgress = Callable[[str, float], None]  # a stage's name, and how much of it is done


class Opened(Protocol):
    """What a replay needs of `feeds.files.Replay`."""

    fingerprints: dict[str, str]

    @property
    def feed_kinds(self) -> dict[str, str]: ...

    @property
    def progress(self) -> float: ...

    def batches(self) -> Iterator[Batch]: ...


class Replayable(Protocol):
    """Input that has been parsed once, and can go into the databases of any number of settings."""

    def replay(self, settings: Settings, model: Model, afresh: bool, on_progress: OnProgress) -> Summary: ...


Parse = Callable[[Iterable[str | Path], ReadOptions, OnProgress], AbstractContextManager[Replayable]]


def reading_under(settings: Settings, options: ReadOptions) -> ReadOptions:
    return replace(options, expiry=settings.prices.expiry_seconds, frozen_after=settings.prices.frozen_seconds)


def run_to_end(job: Coroutine[None, None, Summary]) -> Summary:
    if asyncio._get_running_loop() is None:
        return asyncio.run(job)
    with ThreadPoolExecutor(1) as thread:  # a notebook's own loop is running
        return thread.submit(asyncio.run, job).result()


def open_inputs(
    paths: Iterable[str | Path], settings: Settings, options: ReadOptions, on_progress: OnProgress
) -> OpenedFiles:
    return open_files(paths, reading_under(settings, options), lambda share: on_progress("reading", share))


def watched(files: Opened, on_progress: OnProgress) -> Iterator[Batch]:
    for batch in files.batches():
        yield batch
        on_progress("replaying", files.progress)


def without_old_sweeps(batch: Batch, held_until: datetime | None) -> Batch:
    """A recorded loss of a feed, met again, would expire the prices that came after it."""
    if not held_until:
        return batch
    return replace(batch, ticks=batch.ticks.remove(pl.col("event_id").is_null(), pl.col("ts") <= held_until))


def cut_off(batch: Batch, until: datetime | None) -> Batch:
    return replace(batch, ticks=batch.ticks.filter(pl.col("ts") < until.astimezone(UTC))) if until else batch


async def replay_files(
    paths: Iterable[str | Path],
    settings: Settings,
    options: ReadOptions,
    *,
    speed: float | None = None,
    afresh: bool = False,
    on_progress: OnProgress = lambda stage, share: None,
) -> Summary:
    """Every file is understood before the database is touched."""
    model = load_model(settings.model)
    with await asyncio.to_thread(open_inputs, paths, settings, options, on_progress) as files:
        return await replay_opened(files, settings, model, speed=speed, afresh=afresh, on_progress=on_progress)


async def replay_opened(
    files: Opened,
    settings: Settings,
    model: Model,
    *,
    speed: float | None = None,
    afresh: bool,
    on_progress: OnProgress,
) -> Summary:
    with destination(Path(settings.db), afresh) as path, Store(path) as store:
        store.begin_run(settings, model, files.fingerprints)
        held_until = last_received(store.connection)
        batches = (without_old_sweeps(batch, held_until) for batch in watched(files, on_progress))
        return await Pipeline(store, settings, model, files.feed_kinds).run(play(batches, speed))


@contextmanager
def destination(path: Path, afresh: bool) -> Iterator[Path]:
    """A replacement is built beside the old database, which stays whole and locked until it is complete."""
    if not (afresh and path.exists()):
        yield path
        return
    path = path.resolve()
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        with open_for_writing(path):
            yield Path(folder) / path.name
        (Path(folder) / path.name).replace(path)

"""What a replay is, wherever it runs, and the steps that one process and a cluster have in common."""

import dataclasses
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol, TypeVar

import polars as pl

from fairline.config.model import Model, load_model
from fairline.config.settings import Settings
from fairline.feeds.options import ReadOptions
from fairline.pipeline import Summary
from fairline.store import pending
from fairline.store.archive import files as archive
from fairline.store.database import open_for_writing
from fairline.store.ledger import has_ledger, read_entries, restore_entries
from fairline.ticks import Batch

Value = TypeVar("Value")
Result = TypeVar("Result")
OnProgress = Callable[[str, float], None]  # a stage's name, and how much of it is done


def ignore_progress(stage: str, share: float) -> None:
    pass


class ParsedInput(Protocol):
    def replay(self, settings: Settings, model: Model, on_progress: OnProgress, *, replace: bool = False) -> Summary:
        """Run the input into `settings.db`. With `replace`, all but its ledger is dropped."""


class Runner(ABC):
    """Where the work runs: in one process or on a cluster."""

    @abstractmethod
    def parse(
        self,
        paths: Iterable[str | Path],
        options: ReadOptions,
        on_progress: OnProgress,
        *,
        until: datetime | None = None,
        reusable: bool = False,
    ) -> AbstractContextManager[ParsedInput]:
        """Ticks from `until` on are left out. Only `reusable` input can be replayed more than once."""

    @abstractmethod
    def map(self, function: Callable[[Value], Result], values: Iterable[Value]) -> Iterator[Result]:
        """Like the built-in `map`, but in parallel. `function` may use the engine."""

    def replay(
        self,
        paths: Iterable[str | Path],
        settings: Settings,
        options: ReadOptions,
        on_progress: OnProgress = ignore_progress,
        *,
        replace: bool = False,
    ) -> Summary:
        """Every file is opened and checked before the database is touched."""
        model = load_model(settings.model)
        with self.parse(paths, with_price_settings(options, settings), on_progress) as parsed:
            return parsed.replay(settings, model, on_progress, replace=replace)


def with_price_settings(options: ReadOptions, settings: Settings) -> ReadOptions:
    """The parsers need two of the price settings."""
    prices = settings.prices
    return dataclasses.replace(options, expiry=prices.expiry_seconds, frozen_after=prices.frozen_seconds)


def skip_replayed_outages(batch: Batch, last_received: datetime | None) -> Batch:
    """Drop feed-wide rows that the database has already seen: a repeated outage would expire newer prices."""
    if not last_received:
        return batch
    ticks = batch.ticks.remove(pl.col("event_id").is_null(), pl.col("ts") <= last_received)
    return dataclasses.replace(batch, ticks=ticks)


def cut_off(batch: Batch, until: datetime | None) -> Batch:
    if not until:
        return batch
    return dataclasses.replace(batch, ticks=batch.ticks.filter(pl.col("ts") < until.astimezone(UTC)))


def add_up(total: Summary, part: Summary) -> None:
    for count in ("ticks", "changes", "events", "alerts", "results", "statistics", "packets", "rejected"):
        setattr(total, count, getattr(total, count) + getattr(part, count))


def results_in_order(futures: Iterator[Future[Result]], at_once: int) -> Iterator[Result]:
    """Only `at_once` futures are started ahead of the caller, so that results cannot pile up in memory."""
    started = deque(islice(futures, at_once))
    while started:
        result = started.popleft().result()
        started.extend(islice(futures, 1))
        yield result


@contextmanager
def destination(path: Path, replace: bool) -> Iterator[Path]:
    """The file to write. A replacement is built beside the old database, which stays whole and locked meanwhile.

    The user's bets are carried over.
    """
    if not (replace and path.exists()):
        yield path
        return
    path = path.resolve()
    with TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        draft = Path(folder) / path.name
        with open_for_writing(path) as old:
            yield draft
            if has_ledger(old) and len(entries := read_entries(old)):
                with open_for_writing(draft) as new:
                    restore_entries(new, entries)
                    new.execute("CHECKPOINT")  # since closing would hide a failure, and leave them in its log
            # The old file stays locked until it has gone, or a bet could be added to it at the last moment.
            old.execute("CHECKPOINT; PRAGMA disable_checkpoint_on_shutdown")
            with archive.deleting_afterwards(path, archive.listed(old)):
                if os.name == "nt":  # which cannot replace an open file
                    old.close()
                draft.replace(path)
            pending.discard(path)

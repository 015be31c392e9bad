"""feeds -> one bounded queue -> matching -> the engine -> the store. Replay and the daemon both run this."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

import polars as pl

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.engine.engine import Changes, Engine
from fairline.matching.matcher import Matcher
from fairline.staking.staker import CaughtUp, Staker
from fairline.store.gaps import waiting_events
from fairline.store.history import history
from fairline.store.store import Store
from fairline.ticks import STATISTIC, Action, Batch, Cause

Feed = AsyncIterator[Batch]

QUEUED_BATCHES = 1


@dataclass
class Summary:
    ticks: int = 0  # read, including repeats
    changes: int = 0  # prices that were new, changed or withdrawn
    events: int = 0  # new to the database
    alerts: int = 0
    results: int = 0
    statistics: int = 0
    packets: int = 0  # the user's own, such as forecasts
    rejected: Counter[str] = field(default_factory=Counter)
    daemon_pid: int | None = None  # of the daemon that the input was handed to
    # Of the whole database, once a replay has ended:
    events_without_start: int = 0
    unseen_books: dict[str, str] = field(default_factory=dict)  # named in the settings; each with the nearest seen
    waiting_events: list[str] = field(default_factory=list)  # ids that have packets and no prices


class Pipeline:
    """`process` then `commit` is the whole job. `run` overlaps them; the daemon logs what `with_stakes` gives it."""

    def __init__(
        self, store: Store, settings: Settings, model: Model, recorded: Mapping[str, str] | None = None
    ) -> None:
        """`recorded` gives the kinds of the feeds in a daemon's recordings, which the settings need not have."""
        self.summary = Summary(rejected=store.rejected)
        self._store = store
        feed_kinds = {name: str(feed.get("kind", name)) for name, feed in settings.feeds.items()}
        self._matcher = Matcher(store, settings.matching, {**feed_kinds, **(recorded or {})})
        self._engine = Engine(settings, model, last_step=store.last_step, last_selection=store.last_selection)
        self._engine.use_learner(store.learner())
        self.staker = Staker(store.connection, settings, model)
        self._waiting = set(waiting_events(store.connection))

    @property
    def open_events(self) -> int:
        return self._engine.open_events

    def recall(self, event_ids: list[str]) -> None:
        """An event that the store knows carries on from where it stopped. No commit may be under way."""
        if event_ids:
            self._store.reopen(event_ids)
            self._engine.rebuild(history(self._store.connection, event_ids))

    def process(self, batch: Batch, caught_up: CaughtUp = nullcontext) -> Changes:
        batch, matches = self._matcher.apply(batch)
        if stored := self._stored_events_not_loaded(batch):
            with caught_up():
                self.recall(stored)
        return self._apply(batch) | matches

    def with_stakes(self, changes: Changes, caught_up: CaughtUp = nullcontext) -> Changes:
        """The rows as they are to be stored."""
        self._count(changes)
        return self.staker.size(changes, caught_up)

    def commit(self, changes: Changes) -> None:
        self._store.write(self.with_stakes(changes))

    async def run(self, *feeds: Feed) -> Summary:
        """Returns when the feeds have ended and all that they sent is committed."""
        batches: asyncio.Queue[Batch | None] = asyncio.Queue(QUEUED_BATCHES)
        # One thread commits a batch while the other processes the next. Leaving waits for both.
        with ThreadPoolExecutor(1, "writer") as writer, ThreadPoolExecutor(1, "engine") as engine:
            in_thread = asyncio.get_running_loop().run_in_executor
            last_commit: Future[object] = writer.submit(lambda: None)

            @contextmanager
            def caught_up() -> Iterator[None]:
                last_commit.result()
                yield

            def process_and_commit(batch: Batch) -> None:
                nonlocal last_commit
                changes = self.process(batch, caught_up)
                last_commit.result()  # if it failed, nothing later may be stored
                last_commit = writer.submit(self.commit, changes)

            async def pump(feed: Feed) -> None:
                async for batch in feed:
                    await batches.put(batch)

            async def consume() -> None:
                while batch := await batches.get():
                    await in_thread(engine, process_and_commit, batch)
                await asyncio.wrap_future(last_commit)

            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(consume(), name="engine")
                    await asyncio.gather(*(tasks.create_task(pump(feed), name="feed") for feed in feeds))
                    await batches.put(None)
            except ExceptionGroup as group:
                raise group.exceptions[0] from None
            await in_thread(writer, self._finish)
        return self.summary

    def _finish(self) -> None:
        self.recall(self._engine.events_not_loaded(self._store.events_with_unended_alerts()))
        self.commit(self._engine.retire_all())
        self._store.finish_events()

    def _stored_events_not_loaded(self, batch: Batch) -> list[str]:
        """The batch's events that are in the store but not in memory. The rest are noted as new."""
        not_loaded = self._engine.events_not_loaded(batch.ticks)
        known = [event_id for event_id in not_loaded if event_id in self._store.event_ids]
        has_refused = len(known) < len(not_loaded) and (batch.ticks["action"] == Action.REFUSED.value).any()
        if has_refused:  # a refused price makes no event
            sound = self._engine.events_not_loaded(batch.ticks.filter(pl.col("action") != Action.REFUSED.value))
            not_loaded = list({*sound, *known})
        self._store.event_ids.update(not_loaded)
        self._count_new_events(batch, set(not_loaded).difference(known))
        return known

    def _count_new_events(self, batch: Batch, new_ids: set[str]) -> None:
        """An id that only the user's packets have named is not an event until a feed names it."""
        self._waiting |= new_ids
        if self._waiting:
            from_feeds = batch.ticks["action"].to_numpy() < Action.PRIOR
            arrived = self._waiting.intersection(batch.ticks["event_id"].filter(from_feeds).unique())
            self._waiting -= arrived
            self.summary.events += len(arrived)

    def _apply(self, batch: Batch) -> Changes:
        changes = self._engine.process(batch.ticks)
        self.summary.ticks += batch.repeats + int((batch.ticks["action"].to_numpy() == Action.PRICE).sum())
        others = {"rejects": batch.rejects, "results": batch.results, "settlements": batch.settlements}
        return changes | {kind: rows for kind, rows in others.items() if len(rows)}

    def _count(self, changes: Changes) -> None:
        self.summary.alerts += len(changes.get("alerts", ()))
        self.summary.results += len(changes.get("results", ()))
        if "settlements" in changes:
            self.summary.statistics += len(changes["settlements"].filter(result=STATISTIC))
        if "knowledge" in changes:
            self.summary.packets += changes["knowledge"].n_unique(["ts", "event_id", "name"])
        if "prices" in changes:
            self.summary.changes += int((changes["prices"]["cause"].to_numpy() <= Cause.WITHDRAWN).sum())

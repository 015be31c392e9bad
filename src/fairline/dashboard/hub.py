"""Computes each topic once for all who watch it, and again after each commit, within a share of one core.

A topic is a view's name and a query string, such as `board?market=totals`.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import get_args
from urllib.parse import parse_qsl

import msgspec
import structlog

from fairline.dashboard.catalogue import Priority, View, catalogue
from fairline.dashboard.database import Database
from fairline.dashboard.encoding import encode
from fairline.dashboard.views.choice import Choice
from fairline.errors import FairlineError

CORE_SHARE: dict[Priority, float] = {"urgent": 0.08, "usual": 0.04, "slow": 0.02}  # shared by its topics
LONGEST_REST = 30.0  # seconds between refreshes with no commit, since events start and moves grow old
RETRY_SECONDS = 2.0

log = structlog.get_logger()


class Viewer:
    """One page. It holds only each topic's latest message, so a slow page skips some and delays nobody."""

    def __init__(self) -> None:
        self.unsent: dict[str, bytes] = {}
        self.has_news = asyncio.Event()

    def offer(self, topic: str, message: bytes) -> None:
        self.unsent[topic] = message
        self.has_news.set()


@dataclass
class _Topic:
    task: asyncio.Task[None] = field(init=False)
    viewers: set[Viewer] = field(default_factory=set)
    message: bytes = b""


class Hub:
    def __init__(self, database: Database) -> None:
        self._database, self._version = database, database.version()
        self._views = catalogue(database)
        self._threads = {priority: ThreadPoolExecutor(1, f"dashboard {priority}") for priority in get_args(Priority)}
        self._topics: dict[str, _Topic] = {}
        self._cached: dict[str, tuple[object, bytes]] = {}  # by topic: the database's version, and the last message
        self._topic_counts: Counter[Priority] = Counter()
        self._next_commit = asyncio.Event()

    def look_for_commits(self) -> None:
        if (version := self._database.version()) != self._version:
            self._version = version
            self._next_commit.set()
            self._next_commit = asyncio.Event()

    def watch(self, viewer: Viewer, wanted: Iterable[str]) -> None:
        """From now on, `viewer` gets these topics and no others."""
        wanted = list(wanted)
        for name, topic in list(self._topics.items()):
            if name not in wanted:
                topic.viewers.discard(viewer)
                viewer.unsent.pop(name, None)
                if not topic.viewers:
                    self._topics.pop(name).task.cancel()
        for name in wanted:
            if name not in self._topics:
                topic = self._topics[name] = _Topic()
                topic.task = asyncio.create_task(self._keep_fresh(name, topic), name="dashboard topic")
            topic = self._topics[name]
            if viewer not in topic.viewers and topic.message:
                viewer.offer(name, topic.message)
            topic.viewers.add(viewer)

    async def close(self) -> None:
        """Returns once no query is running, so that the database may close."""
        for topic in self._topics.values():
            topic.task.cancel()
        for thread in self._threads.values():
            await asyncio.to_thread(thread.shutdown, cancel_futures=True)

    async def _keep_fresh(self, name: str, topic: _Topic) -> None:
        view_name, _, query = name.partition("?")
        try:
            view, choice = self._views[view_name], msgspec.convert(dict(parse_qsl(query)), Choice, strict=False)
        except (KeyError, ValueError, msgspec.ValidationError) as error:
            _publish(name, topic, encode({"topic": name, "error": f"This address is not understood: {error}"}))
            return
        self._topic_counts[view.priority] += 1
        try:
            while True:
                await self._refresh(name, topic, view, choice)
        finally:
            self._topic_counts[view.priority] -= 1

    async def _refresh(self, name: str, topic: _Topic, view: View, choice: Choice) -> None:
        """Publishes, then returns when it is time to do so again."""
        next_commit, loop = self._next_commit, asyncio.get_running_loop()
        version, (cached_version, message) = self._database.version(), self._cached.get(name, (None, b""))
        cost, has_failed = 0.0, False
        if not message or version != cached_version:
            message, cost, has_failed = await loop.run_in_executor(
                self._threads[view.priority], _compute, name, view, choice
            )
            # A daemon's upkeep changes figures with no new version. Topics with a query could be countless.
            if view.is_cached and name in self._views and not (has_failed or self._database.is_live):
                self._cached[name] = version, message
        _publish(name, topic, message)
        interval = cost * self._topic_counts[view.priority] / CORE_SHARE[view.priority] if self._database.is_live else 0
        await asyncio.sleep(min(max(interval, view.min_interval), LONGEST_REST))
        with suppress(TimeoutError):
            await asyncio.wait_for(next_commit.wait(), RETRY_SECONDS if has_failed else LONGEST_REST)


def _compute(name: str, view: View, choice: Choice) -> tuple[bytes, float, bool]:
    """The message, the CPU seconds that it took, and whether it failed."""
    began, problem = time.thread_time(), ""
    try:
        message = encode({"topic": name, "data": view.compute(choice)})
    except FairlineError as error:
        problem = str(error)
    except Exception as error:  # a page must say that it has stopped, and must never stop the daemon
        log.exception("a dashboard view failed", topic=name)
        problem = f"This could not be read: {error}"
    return encode({"topic": name, "error": problem}) if problem else message, time.thread_time() - began, bool(problem)


def _publish(name: str, topic: _Topic, message: bytes) -> None:
    if message != topic.message:
        topic.message = message
        for viewer in topic.viewers:
            viewer.offer(name, message)

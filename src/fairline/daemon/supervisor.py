"""Keeps one feed connected, and notices when it is dead. Adapters hold none of this."""

import asyncio
import hashlib
import json
import random
import socket
import time
from collections.abc import AsyncIterator, Callable, Collection, Hashable, Mapping
from typing import Any, Literal

import structlog

from fairline.daemon.alerts import AlertStream
from fairline.daemon.intake import Intake
from fairline.daemon.store_thread import StoreThread
from fairline.feeds.live.adapter import Commit, CommitResult, Feed, FeedError, RefusedError
from fairline.feeds.live.messages import Message
from fairline.feeds.live.secrets import redact
from fairline.feeds.posted import Posted, holds_results
from fairline.store import live
from fairline.store.links import write_links
from fairline.ticks import SlipLink

FIRST_DELAY, LONGEST_DELAY = 0.25, 60.0  # seconds

State = Literal["connecting", "waiting", "up", "down", "finished"]
OnChange = Callable[[str, bool, str], None]  # a feed's name, whether it is up, and why

log = structlog.get_logger()


def back_off(failures: int) -> float:
    return min(FIRST_DELAY * 2.0 ** min(failures, 20), LONGEST_DELAY) * random.uniform(0.5, 1)


class Supervisor:
    """It is also the `Link` that the feed's adapter is given."""

    def __init__(
        self, name: str, feed: Feed, store_thread: StoreThread, intake: Intake, alerts: AlertStream, on_change: OnChange
    ) -> None:
        self.name, self.feed = name, feed
        self._store_thread, self._store = store_thread, store_thread.store
        place = f"{socket.gethostname()} {self._store.path.resolve()} {name}"
        self.identity = "fairline" + hashlib.sha256(place.encode(errors="replace")).hexdigest()[:15]
        self.gauges: dict[str, float] = {}
        self.notes = live.read_notes(self._store.connection).get(name, {})
        self.state: State = "connecting"
        self.detail = ""
        self.messages = self.ticks = self.rejects = self.failures = self.refusals = 0
        self.why_refused = ""  # of its latest request, until a message is taken
        self._intake, self._alerts, self._on_change = intake, alerts, on_change
        self._last_alive_at = time.monotonic()
        self._failures_in_a_row = 0
        self._attempt: asyncio.Timeout | None = None
        self._is_connected = self._is_stopping = False
        self._task: asyncio.Task[None] | None = None

    async def send(
        self, body: bytes, topic: str = "", *, retained: bool = False, key: Hashable = None, may_repeat: bool = True
    ) -> Commit:
        await self._intake.wait_for_room()
        return self._intake.put(key, may_repeat, feed=self.name, body=body, topic=topic, retained=retained)

    async def lose(self) -> None:
        await self._intake.wait_for_room()
        self._intake.put(feed=self.name, mark="lost")

    def connected(self) -> None:
        self._is_connected = True
        if self.state == "connecting":
            self.state, self.detail = "waiting", ""
            log.info("feed connected", feed=self.name)

    def alive(self) -> None:
        self._last_alive_at, self._failures_in_a_row = time.monotonic(), 0
        if self.state == "down":
            log.info("feed is back", feed=self.name)
            self._on_change(self.name, True, "")
        if self.state in ("down", "waiting"):
            self.state, self.detail = "up" if self._is_connected else "connecting", ""

    async def save_notes(self) -> None:
        await self._store_thread.run(live.write_notes, self._store.connection, self.name, json.dumps(self.notes))

    async def save_links(self, links: Collection[SlipLink]) -> None:
        await self._store_thread.run(write_links, self._store.connection, links)

    async def alerts(self) -> AsyncIterator[Mapping[str, Any]]:
        async for notice in self._alerts.unsent(f"feed {self.name}"):
            yield notice.details["alert"]

    def refused(self, why: str) -> None:
        self.refusals += 1
        self.why_refused = why

    def committed(self, message: Message, result: CommitResult) -> None:
        self.messages += 1
        self.why_refused = ""
        self.ticks += result.accepted
        self.rejects += len(result.rejects)
        has_results = isinstance(self.feed, Posted) and holds_results(message)
        if result.accepted or not (
            result.rejects or result.packets or has_results
        ):  # none shows that prices are coming
            self.alive()

    @property
    def silent_seconds(self) -> float:
        return time.monotonic() - self._last_alive_at

    def start(self, tasks: asyncio.TaskGroup) -> None:
        self._last_alive_at = time.monotonic()
        self._task = tasks.create_task(self._run(), name=f"feed {self.name}")

    async def stop(self) -> None:
        self._is_stopping = True
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            watch = tasks.create_task(self._watch_for_silence())
            while (delay := await self._listen_once()) is not None:
                await asyncio.sleep(delay)
            watch.cancel()

    async def _listen_once(self) -> float | None:
        """Returns the seconds until the next attempt, if there is to be one."""
        try:
            async with asyncio.timeout(None) as self._attempt:
                await self.feed.listen(self)
        except Exception as error:
            return None if self._is_stopping else self._failed(error)  # an error may replace the cancellation
        finally:
            self._attempt, self._is_connected = None, False
        self.state = "finished"
        log.info("feed finished", feed=self.name)
        return None

    def _failed(self, error: BaseException) -> float | None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self._attempt and self._attempt.expired():  # the silence timeout ended it, so reconnect at once
            return 0
        self.failures += 1
        if isinstance(error, RefusedError):
            self._go_down(redact(str(error)))
            return error.retry_after
        delay = back_off(self._failures_in_a_row)
        self._failures_in_a_row += 1
        self.detail = redact(str(error) if isinstance(error, FeedError) else f"{type(error).__name__}: {error}")
        log.warning("feed failed", feed=self.name, reason=self.detail, retry_in=round(delay, 2))
        if self.state != "down":
            self.state = "connecting"
        return delay

    async def _watch_for_silence(self) -> None:
        timeout, checked_at = self.feed.silence_seconds, 0.0
        while timeout:
            await asyncio.sleep(max(self._last_alive_at, checked_at) + timeout - time.monotonic())
            if time.monotonic() - max(self._last_alive_at, checked_at) < timeout:
                continue
            checked_at = time.monotonic()
            if self._intake.disk_error or self._intake.lag > timeout / 2:  # the daemon is stalled, not the feed
                continue
            if self.state != "down":
                self._go_down(f"no good message for {self.silent_seconds:.0f} s. {self.detail}".strip())
            if self._attempt and not self._attempt.expired():  # the connection may be dead without knowing it
                self._attempt.reschedule(0)

    def _go_down(self, reason: str) -> None:
        if self.state != "down":
            self._intake.put(feed=self.name, mark="lost")
            log.error("feed is down, and its prices have expired", feed=self.name, reason=reason)
            self._on_change(self.name, False, reason)
        self.state, self.detail = "down", reason

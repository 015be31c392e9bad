"""Sends one target's notices, in a task of its own, so that a failing target delays no other."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

import duckdb

from fairline.daemon.notify.messages import Notice
from fairline.daemon.notify.outbox import FeedState, Outbox
from fairline.daemon.notify.targets import NotDelivered, Target

log = logging.getLogger(__name__)

FIRST_RETRY, SLOWEST_RETRY, LONGEST_RETRY_AFTER = 1.0, 30.0, 600.0  # seconds
_FAILING_AFTER = 3  # tries in a row
_IDLE_SECONDS = 0.1  # between checks that find nothing, however often alerts are committed


class Sender:
    def __init__(self, target: Target, outbox: Outbox, feeds: Mapping[str, FeedState], per_minute: int) -> None:
        self.name = target.name
        self.sent = self.failures = self._failures_in_a_row = 0
        self.why_failing = ""  # once it has kept failing, and until it next takes a notice
        self._target, self._outbox, self._feeds = target, outbox, feeds
        self._sent_at: deque[float] = deque(maxlen=per_minute)
        self._unrecorded: Notice | None = None
        self._wake_up, self._stopping = asyncio.Event(), asyncio.Event()

    def wake(self) -> None:
        self._wake_up.set()

    def stop(self) -> None:
        """Ends `run` once a send that is under way has been recorded."""
        self._stopping.set()
        self._wake_up.set()

    async def run(self) -> None:
        retry = FIRST_RETRY
        while not self._stopping.is_set():
            try:
                await self._deliver_one()
                retry = FIRST_RETRY
            except Exception as error:  # notifications must never take the daemon down
                asked = min(error.retry_after, LONGEST_RETRY_AFTER) if isinstance(error, NotDelivered) else 0
                reason = str(error) if isinstance(error, NotDelivered | duckdb.Error) else type(error).__name__
                log.warning("%s was not notified (%s); next try in %g s", self.name, reason, max(retry, asked))
                self.failures += 1
                self._failures_in_a_row += 1
                if self._failures_in_a_row >= _FAILING_AFTER or asked > SLOWEST_RETRY:
                    self.why_failing = reason
                await self._pause(max(retry, asked))
                retry = min(2 * retry, SLOWEST_RETRY)

    async def _deliver_one(self) -> None:
        if not self._unrecorded:
            self._wake_up.clear()
            notice = await asyncio.to_thread(self._outbox.take, dict(self._feeds))
            if not notice:
                await self._pause(_IDLE_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wake_up.wait(), self._outbox.recheck_seconds)
                return
            await self._target.send(notice)
            self._sent_at.append(time.monotonic())
            self._unrecorded = notice  # so that a full disk does not have it sent again and again
        await asyncio.to_thread(self._outbox.mark_sent, self._unrecorded)
        self._unrecorded, self._failures_in_a_row, self.why_failing = None, 0, ""
        self.sent += 1
        if len(self._sent_at) == self._sent_at.maxlen:
            await self._pause(self._sent_at[0] + 60 - time.monotonic())

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), max(seconds, 0))

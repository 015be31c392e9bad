"""Decides when pending rows are committed, and runs the daemon's other writes between those commits."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from fairline.daemon.committer import Committer
from fairline.daemon.writer import Written
from fairline.feeds.live.messages import Message

REST_SECONDS = 0.2  # between commits, unless an alert is waiting to be sent

Result = TypeVar("Result")


class StoreThread:
    def __init__(self, committer: Committer) -> None:
        self.store = committer.store
        self._committer, self._thread = committer, ThreadPoolExecutor(1, "store")
        self._has_rows, self._has_alerts = asyncio.Event(), asyncio.Event()

    def note(self, messages: list[Message], written: Written) -> None:
        self._has_rows.set()
        if written.alerts:
            self._has_alerts.set()

    async def keep_committing(self, announce: Callable[[bool], None]) -> None:
        """`announce` is called after each commit, and told whether it had alerts."""
        while True:
            await self._has_rows.wait()
            has_alerts = self._has_alerts.is_set()
            self._has_rows.clear()
            self._has_alerts.clear()
            has_rows = bool(self._committer.pending)
            await self.run(lambda: None)
            announce(has_alerts)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_alerts.wait(), REST_SECONDS if has_rows else 0)

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """The work sees all that was acknowledged, and has the store's connection to itself."""

        def after_catching_up() -> Result:
            with self._committer.caught_up():
                return work(*arguments)

        return await asyncio.get_running_loop().run_in_executor(self._thread, after_catching_up)

    def close(self) -> None:
        self._thread.shutdown()

"""Committed alerts, for adapters that publish them and for the terminal."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from duckdb import DuckDBPyConnection as Connection

from fairline.config.settings import Notify
from fairline.daemon.notify.messages import Notice
from fairline.daemon.notify.outbox import Outbox

Result = TypeVar("Result")
_IDLE_SECONDS = 0.05  # after a check that finds nothing, however often alerts are committed


class AlertStream:
    def __init__(self, store_connection: Connection, settings: Notify) -> None:
        self._cursor = store_connection.cursor()
        self._settings = settings
        self._thread = ThreadPoolExecutor(1, "alerts")
        self._wake_up = asyncio.Event()

    def wake(self) -> None:
        self._wake_up.set()
        self._wake_up = asyncio.Event()

    def close(self) -> None:
        self._thread.shutdown()

    async def unsent(self, reader: str, *, for_person: bool = False) -> AsyncIterator[Notice]:
        """Each fresh and open alert that `reader` has not had. Asking for the next confirms the last."""
        settings = self._settings if for_person else Notify(max_age_seconds=self._settings.max_age_seconds)
        outbox = await self._in_thread(lambda: Outbox(self._cursor, reader, settings, for_person=for_person))
        while True:
            wake_up = self._wake_up
            while notice := await self._in_thread(outbox.take, {}):
                yield notice
                await self._in_thread(outbox.mark_sent, notice)
            await asyncio.sleep(_IDLE_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(wake_up.wait(), outbox.recheck_seconds)

    async def _in_thread(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)


async def print_alerts(alerts: AlertStream) -> None:
    """At a terminal only, since a pipe that nobody reads would block."""
    if sys.stdout.isatty():
        async for notice in alerts.unsent("terminal", for_person=True):
            print(notice.title, *notice.body.splitlines(), sep="\n    ", flush=True)

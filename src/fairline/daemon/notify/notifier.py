"""The daemon's handle on notifications."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime

from duckdb import DuckDBPyConnection as Connection

from fairline.config.settings import Notify
from fairline.daemon.notify.outbox import FeedState, Outbox
from fairline.daemon.notify.sender import Sender
from fairline.daemon.notify.targets import configured_targets

_DRAIN_SECONDS = 3.0


class Notifier:
    """Call it on the event loop. Neither call waits or touches the database."""

    def __init__(self, settings: Notify, senders: list[Sender], feeds: dict[str, FeedState]) -> None:
        self._settings, self.senders, self._feeds = settings, senders, feeds

    def feed_changed(self, name: str, is_up: bool, detail: str) -> None:
        """`detail` is passed on to the targets, so it must hold no secret."""
        known = self._feeds.get(name)
        if not self._settings.feeds or (known and known.is_up == is_up):
            return
        self._feeds[name] = FeedState(is_up, detail, datetime.now(UTC))
        delay = 0 if is_up else self._settings.feed_grace_seconds + 0.05  # timers may fire a little early
        asyncio.get_running_loop().call_later(delay, self.wake)

    def wake(self) -> None:
        """Call it when alerts have been committed."""
        for sender in self.senders:
            sender.wake()


@asynccontextmanager
async def notifying(settings: Notify, store_connection: Connection) -> AsyncIterator[Notifier]:
    """Notifies the targets that the environment names, starting with what an earlier run left unsent."""
    feeds: dict[str, FeedState] = {}
    with ExitStack() as cursors:
        senders = []
        for target in await asyncio.to_thread(configured_targets):
            outbox = Outbox(cursors.enter_context(store_connection.cursor()), target.key, settings, for_person=True)
            senders.append(Sender(target, outbox, feeds, settings.per_minute))
        running = asyncio.gather(*(sender.run() for sender in senders))
        try:
            yield Notifier(settings, senders, feeds)
        finally:
            for sender in senders:
                sender.stop()
            with suppress(TimeoutError):
                await asyncio.wait_for(running, _DRAIN_SECONDS)

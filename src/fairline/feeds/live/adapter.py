"""What an adapter provides, and what the daemon provides to it."""

import asyncio
from collections.abc import AsyncIterator, Collection, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct

from fairline.config.settings import Seconds, Section, resolve_path
from fairline.feeds.live.messages import Message
from fairline.feeds.options import ReadOptions
from fairline.feeds.rejects import Reject
from fairline.ticks import Batch, SlipLink


class CommitResult(Struct, frozen=True):
    """What became of a message that is now on disk."""

    accepted: int = 0  # prices
    rejects: Sequence[Reject] = ()
    is_repeat: bool = False
    packets: int = 0  # the user's own, accepted
    warnings: Sequence[str] = ()


Commit = asyncio.Future[CommitResult]  # cancelled if the daemon fails before the message is on disk


class FeedError(Exception):
    """The connection failed. It is tried again after the usual back-off."""


class RefusedError(FeedError):
    """The source refused the connection, so the feed is down at once. Without `retry_after`, it stays down."""

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Link(Protocol):
    """An adapter's interface to the daemon. It outlives each connection."""

    name: str
    identity: str  # stable across restarts, and unique to the machine, database and feed
    gauges: dict[str, float]  # shown in /health and /metrics
    notes: dict[str, Any]  # JSON that survives a restart, once saved

    async def send(
        self, body: bytes, topic: str = "", *, retained: bool = False, key: Hashable = None, may_repeat: bool = True
    ) -> Commit:
        """Queue a message, waiting if the queue is full. Acknowledge it only when the result is done.

        A message that `may_repeat` is dropped if a recent one had the same `key`.
        """

    async def lose(self) -> None:
        """There was a gap: expire the feed's prices and start its parser afresh."""

    def connected(self) -> None: ...

    def alive(self) -> None:
        """A sign of life other than a good message, which resets the silence timeout."""

    async def save_notes(self) -> None: ...

    async def save_links(self, links: Collection[SlipLink]) -> None:
        """Do it before sending their prices, so that an alert finds its link."""

    def alerts(self) -> AsyncIterator[Mapping[str, Any]]:
        """Each fresh alert. Asking for the next marks the last as delivered, even across a restart."""


class Parser:
    """Turns one feed's messages into rows. It may keep state, but reads no clock, file or network."""

    is_historic = False  # its times have nothing to do with the time of receipt

    def __init__(self, feed: str, options: ReadOptions) -> None:
        """Every row's `feed` is `feed`, or one of `self.streams`."""
        self.feed, self.options = feed, options
        self.streams = {feed}

    def parse(self, messages: Sequence[Message]) -> Batch:
        """The result must not depend on how messages are grouped into calls.

        Each row has its message's `received`, and bad input becomes `Message.reject`.
        """
        raise NotImplementedError


class Feed(Section, frozen=True, kw_only=True):
    """One `[feeds.NAME]` table. A subclass adds its settings as fields, and its transport as `listen`."""

    kind: str
    silence_seconds: Seconds | None = 300.0
    price_format: Literal["decimal", "american"] | None = None
    timezone: str | None = None
    folder: str = "."  # where relative paths start: that of the config file

    @staticmethod
    def parser(feed: str, options: ReadOptions) -> Parser:
        raise NotImplementedError

    async def listen(self, link: Link) -> None:
        """Connect, and send messages until the connection fails. Returning means that the feed is complete."""
        raise NotImplementedError

    def check(self) -> None:
        """Raise FairlineError if a secret or a file is missing. Contacts nobody."""

    def path(self, name: str) -> Path:
        return resolve_path(name, self.folder)

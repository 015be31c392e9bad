"""What both venues' transports share: rounds of discovery, and withdrawing all prices after a break."""

import asyncio
import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, ClassVar

import msgspec
from msgspec import Meta

from fairline.config.settings import Seconds
from fairline.errors import FairlineError
from fairline.feeds.live.adapter import Feed, FeedError, Link, Parser
from fairline.feeds.options import ReadOptions
from fairline.feeds.prediction_markets.connection import Connection, PriceTransport
from fairline.feeds.prediction_markets.contracts import BAD_INPUT, Catalogue, Contract, Window
from fairline.feeds.prediction_markets.parser import LISTED, VenueParser
from fairline.feeds.rejects import excerpt

Key = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+$")]
Url = Annotated[str, Meta(pattern=r"^((http|ws)s://.|(http|ws)://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$))")]

_LOOK_BACK = timedelta(days=3)
_RESULTS_SECONDS = 1800
_MAX_PAGES = 200


class Discovery:
    """One round of discovery. Its replies are held until they are complete."""

    def __init__(self, connection: Connection, catalogue: Catalogue, hours_ahead: float, wants_results: bool) -> None:
        now = datetime.now(UTC)
        self.window = Window(now - _LOOK_BACK, now, now + timedelta(hours=hours_ahead))
        self.wants_results = wants_results
        self.replies: list[tuple[bytes, str]] = []
        self.connection, self._catalogue = connection, catalogue

    async def page(self, topic: str, path: str, query: Mapping[str, str] | None = None) -> str | None:
        """Returns the cursor of the next page."""
        body = await self.connection.get(path, query)
        self.replies.append((body, topic))
        try:
            return self._catalogue.add(topic, body)
        except BAD_INPUT as error:
            raise FeedError(f"the reply to {path} cannot be read: {error}: {excerpt(body)}") from None

    async def pages(self, topic: str, path: str, query: dict[str, str], cursor_name: str) -> None:
        cursors: list[str] = []
        while cursor := await self.page(topic, path, query):
            if cursor in cursors or len(cursors) == _MAX_PAGES:
                raise FeedError(f"the pages of {path} never end")
            cursors.append(cursor)
            query = query | {cursor_name: cursor}

    def open_contracts(self) -> dict[str, Contract]:
        """By id, sorted by game."""
        contracts = sorted(self._catalogue.contracts(self.window), key=lambda contract: contract.game.event_id)
        return {contract.id: contract for contract in contracts if contract.is_open}


class Venue(Feed, frozen=True, kw_only=True):
    LEAGUES: ClassVar[Mapping[str, str]]  # the venue's name for each sport key
    PARSER: ClassVar[type[VenueParser]]

    sports: Annotated[tuple[Annotated[str, Meta(pattern=r"^[a-z0-9_]+$")], ...], Meta(min_length=1)]
    leagues: dict[str, Key] = msgspec.field(default_factory=dict)
    hours_ahead: Annotated[float, Meta(gt=0, le=24 * 366)] = 48.0
    discovery_seconds: Seconds = 180.0
    quiet_seconds: Seconds = 60.0
    reconnect_seconds: Seconds = 5.0
    requests_per_second: Annotated[float, Meta(gt=0)] = 40.0
    url: Url

    @classmethod
    def parser(cls, feed: str, options: ReadOptions) -> Parser:
        return cls.PARSER(feed, options)

    async def discover(self, discovery: Discovery) -> None:
        raise NotImplementedError

    async def wait_to_discover(self, last: Discovery) -> None:
        await asyncio.sleep(self.discovery_seconds)

    def prices(self, connection: Connection) -> PriceTransport:
        raise NotImplementedError

    def league(self, sport: str) -> str:
        return self.leagues.get(sport) or self.LEAGUES[sport]

    def check(self) -> None:
        if unknown := [sport for sport in self.sports if sport not in {*self.LEAGUES, *self.leagues}]:
            known = ", ".join(sorted(self.LEAGUES))
            raise FairlineError(f"name the venue's league for {unknown[0]} in leagues, or choose from {known}")
        if self.silence_seconds and self.discovery_seconds >= self.silence_seconds:
            raise FairlineError("discovery_seconds must be under silence_seconds, or a day with no games looks dead")

    async def listen(self, link: Link) -> None:
        await link.lose()  # prices from before a restart have missed their updates
        # Each discovery is a sign of life, which resets the daemon's back-off.
        await asyncio.sleep(min(link.notes.get("tried", 0) - time.time(), 0) + self.reconnect_seconds)
        link.notes["tried"] = time.time()
        connection = Connection(link, self.url, self.requests_per_second)
        await connection.run(self._follow(connection))

    async def _follow(self, connection: Connection) -> None:
        link, prices = connection.link, self.prices(connection)
        while True:
            wants_results = time.time() - link.notes.get("results", 0) >= _RESULTS_SECONDS
            discovery = Discovery(connection, self.PARSER.catalogue(), self.hours_ahead, wants_results)
            await self.discover(discovery)
            contracts = discovery.open_contracts()
            await prices.prepare(contracts)
            link.connected()
            for body, topic in discovery.replies:
                await link.send(body, topic)
            await link.send(msgspec.json.encode(discovery.window), LISTED)
            await prices.follow(contracts)
            link.gauges["contracts"] = len(contracts)
            if wants_results:
                link.notes["results"] = time.time()
            await self.wait_to_discover(discovery)

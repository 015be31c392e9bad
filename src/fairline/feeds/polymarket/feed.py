"""Polymarket: games from Gamma, and their order books from the market websocket. Neither needs a key."""

import asyncio
import re
from typing import ClassVar

import msgspec
from aiohttp import ClientWebSocketResponse

from fairline.config.settings import Seconds
from fairline.feeds.live.adapter import FeedError, RefusedError
from fairline.feeds.polymarket.catalogue import EVENTS
from fairline.feeds.polymarket.parser import PolymarketParser
from fairline.feeds.prediction_markets.channels import Channel, Channels
from fairline.feeds.prediction_markets.connection import Connection, PriceTransport
from fairline.feeds.prediction_markets.contracts import BAD_INPUT
from fairline.feeds.prediction_markets.venue import Discovery, Url, Venue

_EVENTS_PER_PAGE = "20"  # an event with all its props is hundreds of kilobytes
_BOOK_UPDATE = re.compile(rb'"event_type"\s*:\s*"(book|price_change)"')


class _League(msgspec.Struct):
    sport: str | None = None
    series: str | None = None
    ordering: str | None = None


class Polymarket(Venue, frozen=True, kw_only=True):
    PARSER = PolymarketParser
    LEAGUES: ClassVar = {
        "americanfootball_ncaaf": "cfb",
        "americanfootball_nfl": "nfl",
        "baseball_mlb": "mlb",
        "basketball_nba": "nba",
        "basketball_ncaab": "cbb",
        "basketball_wnba": "wnba",
        "icehockey_nhl": "nhl",
        "soccer_epl": "epl",
    }

    ping_seconds: Seconds = 10.0
    url: Url = "https://gamma-api.polymarket.com"
    socket_url: Url = "wss://ws-subscriptions-clob.polymarket.com/ws/market"

    async def discover(self, discovery: Discovery) -> None:
        leagues = await _leagues(discovery.connection)
        times = {"start_time_min": discovery.window.since, "start_time_max": discovery.window.until}
        query = {name: f"{time:%Y-%m-%dT%H:%M:%SZ}" for name, time in times.items()} | {"limit": _EVENTS_PER_PAGE}
        for sport in self.sports:
            league = leagues.get(self.league(sport))
            if not league or not league.series:
                raise RefusedError(f"there is no league {self.league(sport)}. Correct leagues.{sport}")
            topic = f"{EVENTS}/{sport}/{'away' if league.ordering == 'away' else 'home'}"
            for series in league.series.split(","):
                for closed in ("false", "true") if discovery.wants_results else ("false",):
                    filters = {"series_id": series.strip(), "closed": closed}
                    await discovery.pages(topic, "events/keyset", query | filters, "after_cursor")

    def prices(self, connection: Connection) -> PriceTransport:
        async def open_channel() -> Channel:
            channel = _Channel(connection, await connection.open_socket(self.socket_url))
            connection.tasks.create_task(channel.ping(self.ping_seconds))
            return channel

        return Channels(open_channel, self.quiet_seconds)


async def _leagues(connection: Connection) -> dict[str | None, _League]:
    try:
        leagues = msgspec.json.decode(await connection.get("sports"), type=list[_League])
    except BAD_INPUT as error:
        raise FeedError(f"the list of sports cannot be read: {error}") from None
    if not leagues:
        raise FeedError("the list of sports is empty")
    return {league.sport: league for league in leagues}


class _Channel(Channel):
    capacity = 200  # far beyond this, first snapshots never come

    def __init__(self, connection: Connection, socket: ClientWebSocketResponse) -> None:
        super().__init__(connection, socket)
        self._opening = {"type": "market"}

    async def subscribe(self, ids: list[str]) -> None:
        opening, self._opening = self._opening, {"operation": "subscribe"}
        await self.socket.send_json(opening | {"assets_ids": ids, "custom_feature_enabled": True})

    async def unsubscribe(self, ids: list[str]) -> None:
        await self.socket.send_json({"operation": "unsubscribe", "assets_ids": ids})

    async def ask_for_snapshot(self) -> None:
        await self.unsubscribe(sorted(self.ids))
        await self.subscribe(sorted(self.ids))

    async def receive(self, frame: bytes) -> None:
        if _BOOK_UPDATE.search(frame):
            self.got_prices()
        elif frame == b"PONG" or (b'"new_market"' in frame and b'"market_resolved"' not in frame):
            return
        await self.connection.send_prices(frame)

    async def ping(self, seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            await self.socket.send_str("PING")

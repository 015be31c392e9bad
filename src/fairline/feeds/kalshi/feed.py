"""Kalshi: polled with no key, or streamed over its signed websocket."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Annotated, Any, ClassVar

import msgspec
from aiohttp import ClientWebSocketResponse

from fairline.config.settings import Seconds
from fairline.feeds.kalshi.catalogue import EVENTS, KINDS, SERIES, STATUS, WINNER, trading_shards
from fairline.feeds.kalshi.parser import DELTA, LIFECYCLE, SNAPSHOT, Frame, KalshiParser, Lifecycle
from fairline.feeds.live.adapter import RefusedError
from fairline.feeds.live.http import NotFoundError
from fairline.feeds.live.secrets import redact
from fairline.feeds.prediction_markets.channels import Channel, Channels
from fairline.feeds.prediction_markets.connection import Connection, PriceTransport
from fairline.feeds.prediction_markets.contracts import BAD_INPUT, Contract
from fairline.feeds.prediction_markets.venue import Discovery, Url, Venue

_TICKERS_PER_POLL = 100


class Kalshi(Venue, frozen=True, kw_only=True):
    PARSER = KalshiParser
    LEAGUES: ClassVar = {
        "americanfootball_ncaaf": "KXNCAAF",
        "americanfootball_nfl": "KXNFL",
        "baseball_mlb": "KXMLB",
        "basketball_nba": "KXNBA",
        "basketball_ncaab": "KXNCAAMB",
        "basketball_wnba": "KXWNBA",
        "icehockey_nhl": "KXNHL",
        "soccer_epl": "KXEPL",
    }

    stream: bool = False
    poll_seconds: Seconds = 10.0
    requests_per_second: Annotated[float, msgspec.Meta(gt=0)] = 3.0  # with no key, Kalshi refuses about four
    key_id_env: str = "KALSHI_KEY_ID"
    private_key_env: str = "KALSHI_PRIVATE_KEY"
    url: Url = "https://external-api.kalshi.com/trade-api/v2"
    socket_url: Url = "wss://external-api-ws.kalshi.com/trade-api/ws/v2"

    def check(self) -> None:
        super().check()
        if self.stream:
            self._signed_headers()

    async def discover(self, discovery: Discovery) -> None:
        await discovery.page(STATUS, "exchange/status")
        for sport in self.sports:
            for kind in KINDS:
                series, topic = self.league(sport) + kind, f"{EVENTS}/{sport}/{kind}"
                try:
                    await discovery.page(SERIES, f"series/{series}")
                except NotFoundError:
                    if kind == WINNER:
                        raise RefusedError(f"there is no series {series}. Correct leagues.{sport}") from None
                    continue
                query = dict(series_ticker=series, with_nested_markets="true", with_milestones="true", limit="50")
                await discovery.pages(topic, "events", query | {"status": "open"}, "cursor")
                if discovery.wants_results:  # later pages go back for months
                    await discovery.page(topic, "events", query | {"status": "settled"})

    async def wait_to_discover(self, last: Discovery) -> None:
        """A pause leaves the orders on the books, and shows only in the exchange's status."""
        shards = trading_shards(next(body for body, topic in last.replies if topic == STATUS))
        due = time.monotonic() + self.discovery_seconds
        while due - time.monotonic() > self.poll_seconds:
            await asyncio.sleep(self.poll_seconds)
            try:
                if trading_shards(await last.connection.get("exchange/status")) != shards:
                    return
            except BAD_INPUT:
                return  # discovery will name the fault
        await asyncio.sleep(due - time.monotonic())

    def prices(self, connection: Connection) -> PriceTransport:
        async def open_channel() -> Channel:
            return _Channel(connection, await connection.open_socket(self.socket_url, self._signed_headers()))

        return Channels(open_channel, self.quiet_seconds) if self.stream else _Poller(connection, self.poll_seconds)

    def _signed_headers(self) -> dict[str, str]:
        from fairline.feeds.kalshi.signing import Signer

        return Signer(self.key_id_env, self.private_key_env).headers(self.socket_url)


class _Poller:
    def __init__(self, connection: Connection, seconds: float) -> None:
        self._connection, self._seconds = connection, seconds
        self._ids: list[str] = []
        self._task: asyncio.Task[None] | None = None

    async def prepare(self, contracts: Mapping[str, Contract]) -> None:
        pass

    async def follow(self, contracts: Mapping[str, Contract]) -> None:
        self._ids = list(contracts)
        self._task = self._task or self._connection.tasks.create_task(self._poll())

    async def _poll(self) -> None:
        while True:
            for tickers in _whole_games(self._ids):
                query = {"tickers": ",".join(tickers), "limit": str(len(tickers))}
                await self._connection.send_prices(await self._connection.get("markets", query), tickers)
            await asyncio.sleep(self._seconds)


def _whole_games(tickers: list[str]) -> list[list[str]]:
    """Groups to ask for. A game stays in one, so that its prices move in one step."""
    groups: list[list[str]] = []
    for ticker in tickers:
        if not groups or (len(groups[-1]) >= _TICKERS_PER_POLL and _game_of(ticker) != _game_of(groups[-1][-1])):
            groups.append([])
        groups[-1].append(ticker)
    return groups


def _game_of(ticker: str) -> list[str]:
    return ticker.split("-")[1:2]


class _Channel(Channel):
    def __init__(self, connection: Connection, socket: ClientWebSocketResponse) -> None:
        super().__init__(connection, socket)
        self._command_ids = count(1)
        self._sid: int | None = None  # of the order books' subscription, known from their first message
        self._has_lifecycle = False

    async def subscribe(self, ids: list[str]) -> None:
        if not self._has_lifecycle:
            self._has_lifecycle = True
            await self._command("subscribe", channels=[LIFECYCLE])
        if self._sid is None:
            await self._command("subscribe", channels=[DELTA], market_tickers=ids, use_yes_price=True)
        else:
            await self._update("add_markets", ids)

    async def unsubscribe(self, ids: list[str]) -> None:
        await self._update("delete_markets", ids)

    async def ask_for_snapshot(self) -> None:
        await self._update("get_snapshot", [min(self.ids)])  # its seq shows whether the others missed anything

    async def receive(self, frame: bytes) -> None:
        reopened = None
        with suppress(*BAD_INPUT):  # the parser will name the fault
            head = msgspec.json.decode(frame, type=Frame)
            if head.type in (SNAPSHOT, DELTA):
                self._sid = head.sid
                self.got_prices()
            elif head.type == LIFECYCLE:
                update = msgspec.json.decode(head.msg, type=Lifecycle)
                if update.market_ticker not in self.ids:  # the channel covers the whole exchange
                    return
                reopened = update.market_ticker if update.event_type == "activated" else None
        await self.connection.send_prices(redact(frame.decode(errors="replace")).encode())
        if reopened:
            await self._update("get_snapshot", [reopened])

    async def _update(self, action: str, ids: list[str]) -> None:
        if self._sid is not None:
            await self._command("update_subscription", sid=self._sid, action=action, market_tickers=ids)

    async def _command(self, name: str, **params: Any) -> None:
        await self.socket.send_json({"id": next(self._command_ids), "cmd": name, "params": params})

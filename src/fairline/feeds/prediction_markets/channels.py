"""Order books over websockets: as many as the contracts need, each watched for silence."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Mapping

import msgspec
from aiohttp import ClientWebSocketResponse, WSMsgType

from fairline.feeds.live.adapter import FeedError
from fairline.feeds.prediction_markets.connection import Connection
from fairline.feeds.prediction_markets.contracts import Contract
from fairline.feeds.prediction_markets.parser import UNANSWERED


class Channel:
    """One websocket. A subclass speaks the venue's commands."""

    capacity = math.inf  # contracts

    def __init__(self, connection: Connection, socket: ClientWebSocketResponse) -> None:
        self.connection, self.socket = connection, socket
        self.ids: set[str] = set()
        self.must_answer = True  # it holds a contract that is sure to have an order book
        self._last_prices_at = time.monotonic()

    async def subscribe(self, ids: list[str]) -> None:
        raise NotImplementedError

    async def unsubscribe(self, ids: list[str]) -> None:
        raise NotImplementedError

    async def ask_for_snapshot(self) -> None:
        raise NotImplementedError

    async def receive(self, frame: bytes) -> None:
        """Pass on what the parser needs, and call `got_prices` for each update to an order book."""
        raise NotImplementedError

    def got_prices(self) -> None:
        self._last_prices_at = time.monotonic()

    async def read(self) -> None:
        async for frame in self.socket:
            if frame.type == WSMsgType.ERROR:
                break
            await self.receive(frame.data.encode() if isinstance(frame.data, str) else frame.data)
        raise FeedError(f"the websocket closed with code {self.socket.close_code}")

    async def watch(self, timeout: float) -> None:
        """A dead socket may still answer pings, so after a silence this asks for a snapshot, which must arrive."""
        while True:
            await asyncio.sleep(self._last_prices_at + timeout / 2 - time.monotonic())
            if not self.ids:
                self.got_prices()
            elif time.monotonic() - (last := self._last_prices_at) >= timeout / 2:
                await self.ask_for_snapshot()
                await asyncio.sleep(timeout / 2)
                if self.ids and self._last_prices_at == last:
                    if self.must_answer:
                        raise FeedError(f"the websocket has sent no prices for {timeout:g} s")
                    await self.connection.link.send(msgspec.json.encode(sorted(self.ids)), UNANSWERED)


class Channels:
    def __init__(self, open_channel: Callable[[], Awaitable[Channel]], quiet_seconds: float) -> None:
        self._open_channel, self._quiet_seconds = open_channel, quiet_seconds
        self._channels: list[Channel] = []

    async def prepare(self, contracts: Mapping[str, Contract]) -> None:
        while sum(channel.capacity for channel in self._channels) < len(contracts):
            channel = await self._open_channel()
            channel.connection.tasks.create_task(channel.read())
            channel.connection.tasks.create_task(channel.watch(self._quiet_seconds))
            self._channels.append(channel)

    async def follow(self, contracts: Mapping[str, Contract]) -> None:
        followed = {id for channel in self._channels for id in channel.ids}
        waiting = [id for id in contracts if id not in followed]
        for channel in self._channels:
            if gone := channel.ids.difference(contracts):
                channel.ids -= gone
                await channel.unsubscribe(sorted(gone))
            room = int(min(channel.capacity - len(channel.ids), len(waiting)))
            new, waiting = waiting[:room], waiting[room:]
            if new:
                channel.ids.update(new)
                await channel.subscribe(new)
            channel.must_answer = not all(contracts[id].may_be_over for id in channel.ids)

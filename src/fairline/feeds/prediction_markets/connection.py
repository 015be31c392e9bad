"""One connection to a venue: its requests, its tasks and its messages. Any failure ends them all."""

import asyncio
import time
from collections.abc import Coroutine, Mapping, Sequence
from typing import Protocol

import aiohttp

from fairline.feeds.live.adapter import Commit, FeedError, Link, RefusedError
from fairline.feeds.live.http import NotFoundError, read_body, retry_rate_limited
from fairline.feeds.live.messages import MAX_MESSAGE_BYTES
from fairline.feeds.prediction_markets.contracts import Contract
from fairline.feeds.prediction_markets.parser import GAP, PRICES
from fairline.feeds.rejects import excerpt

_WAITS = (0.0, 0.5, 2.0, 8.0)  # seconds before each try. A 429 does not say how long to wait.
_REFUSAL_SECONDS = 300
_QUICK_CLOSE = aiohttp.ClientWSTimeout(ws_close=1)


class PriceTransport(Protocol):
    """Keeps the order books of a changing set of contracts coming."""

    async def prepare(self, contracts: Mapping[str, Contract]) -> None:
        """Connect. Called before any message is sent, so that a feed that cannot connect never looks healthy."""

    async def follow(self, contracts: Mapping[str, Contract]) -> None: ...


class Connection:
    def __init__(self, link: Link, url: str, requests_per_second: float) -> None:
        self.link, self.tasks = link, asyncio.TaskGroup()
        self._url = url.rstrip("/")
        self._spacing, self._next_request_at, self._turn = 1 / requests_per_second, 0.0, asyncio.Lock()
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=30), trust_env=True)
        self._sockets: list[aiohttp.ClientWebSocketResponse] = []
        self._gaps: asyncio.Queue[str] = asyncio.Queue()

    async def run(self, work: Coroutine[None, None, None]) -> None:
        try:
            async with self.tasks:
                self.tasks.create_task(work)
                raise FeedError(f"{GAP}: {await self._gaps.get()}")
        except Exception:
            await self.link.lose()
            raise
        finally:
            await asyncio.gather(*(socket.close() for socket in self._sockets), self._session.close())

    async def get(self, path: str, query: Mapping[str, str] | None = None) -> bytes:
        status, body = await retry_rate_limited(lambda: self._request(path, query), _WAITS)
        if status != 200:
            raise (NotFoundError if status == 404 else FeedError)(f"{path}: HTTP {status} {excerpt(body)}")
        return body

    async def open_socket(self, url: str, headers: Mapping[str, str] | None = None) -> aiohttp.ClientWebSocketResponse:
        try:
            socket = await self._session.ws_connect(
                url, headers=headers, max_msg_size=MAX_MESSAGE_BYTES, timeout=_QUICK_CLOSE
            )
        except aiohttp.WSServerHandshakeError as error:  # it holds the headers, so it must not be passed on
            reason = f"the websocket was refused with HTTP {error.status}"
            if headers and error.status in (401, 403):
                raise RefusedError(f"{reason}. Check the key and this machine's clock", _REFUSAL_SECONDS) from None
            raise FeedError(reason) from None
        self._sockets.append(socket)
        return socket

    async def send_prices(self, body: bytes, asked: Sequence[str] = ()) -> None:
        topic = f"{PRICES}/{','.join(asked)}" if asked else PRICES
        (await self.link.send(body, topic)).add_done_callback(self._watch_for_gap)

    async def _request(self, path: str, query: Mapping[str, str] | None) -> tuple[int, bytes]:
        async with self._turn:
            await asyncio.sleep(self._next_request_at - time.monotonic())
            self._next_request_at = time.monotonic() + self._spacing
        async with self._session.get(f"{self._url}/{path}", params=query, allow_redirects=False) as reply:
            body = await read_body(reply, path)
        return reply.status, body

    def _watch_for_gap(self, commit: Commit) -> None:
        for reject in () if commit.cancelled() else commit.result().rejects:
            if reject.reason == GAP:
                self._gaps.put_nowait(reject.detail)

"""The dashboard's routes. The pages hold no data: all of it comes through two WebSockets, behind the guard.

Browsers allow six HTTP connections to a host, which seven open pages would exhaust, and WebSockets do not count.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from fairline.dashboard.console import Console, Query
from fairline.dashboard.database import Database
from fairline.dashboard.encoding import encode
from fairline.dashboard.files import add_files
from fairline.dashboard.hub import Hub, Viewer
from fairline.dashboard.pulse import Pulse
from fairline.errors import FairlineError

PULSE_SECONDS = 1.0
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types lit-html"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
_Topics = Annotated[list[Annotated[str, msgspec.Meta(max_length=4000)]], msgspec.Meta(max_length=8)]


class Dashboard:
    def __init__(self, database: Database) -> None:
        self.hub = Hub(database)
        self._pulses, self._console = Pulse(database), Console(database.path)
        self._viewers: set[Viewer] = set()
        self._sockets: set[web.WebSocketResponse] = set()

    def add_to(self, app: web.Application) -> None:
        add_files(app)
        app.router.add_get("/api/access", _access)
        app.router.add_get("/api/watch", self._watch)
        app.router.add_get("/api/sql", self._sql)
        app.on_response_prepare.append(_add_headers)
        app.on_shutdown.append(self._close_sockets)
        app.cleanup_ctx.append(self._running)

    async def _running(self, app: web.Application) -> AsyncIterator[None]:
        beating = asyncio.create_task(self._beat(), name="dashboard")
        yield
        beating.cancel()
        await asyncio.wait([beating])
        await self.hub.close()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(PULSE_SECONDS)
            self.hub.look_for_commits()
            pulse = self._pulse()
            for viewer in self._viewers:
                viewer.offer("pulse", pulse)

    def _pulse(self) -> bytes:
        return encode({"topic": "pulse", "data": self._pulses.take()})

    async def _watch(self, request: web.Request) -> web.WebSocketResponse:
        """The page sends the list of topics whenever that changes. The URL may give the first list."""
        viewer = Viewer()
        async with self._socket(request) as socket:
            viewer.offer("pulse", self._pulse())
            self._viewers.add(viewer)
            sending = asyncio.create_task(_send_news(viewer, socket))
            try:
                self.hub.watch(viewer, msgspec.convert(request.query.getall("topic", []), _Topics))
                async for message in socket:
                    self.hub.watch(viewer, msgspec.json.decode(message.data, type=_Topics))
            finally:
                self._viewers.remove(viewer)
                self.hub.watch(viewer, ())
                sending.cancel()
        return socket

    async def _sql(self, request: web.Request) -> web.WebSocketResponse:
        """Takes one query, and sends its output as binary messages, then a status in JSON. Closing stops the query."""
        async with self._socket(request) as socket:
            query = msgspec.json.decode(await socket.receive_str(), type=Query)
            answering = asyncio.create_task(self._answer(query, socket))
            try:
                await socket.receive()
            finally:
                answering.cancel()
                await asyncio.wait([answering])
        return socket

    async def _answer(self, query: Query, socket: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            try:
                await socket.send_json({"is_whole": await self._console.answer(query, socket.send_bytes)})
            except (FairlineError, OSError) as error:
                await socket.send_json({"error": str(error)})

    @asynccontextmanager
    async def _socket(self, request: web.Request) -> AsyncIterator[web.WebSocketResponse]:
        socket = web.WebSocketResponse(
            protocols=["fairline"], compress=False, heartbeat=30, max_msg_size=2**20, timeout=1
        )
        await socket.prepare(request)
        self._sockets.add(socket)
        try:
            yield socket
        except (msgspec.DecodeError, TypeError):
            await socket.close(code=WSCloseCode.UNSUPPORTED_DATA)
        finally:
            self._sockets.remove(socket)

    async def _close_sockets(self, app: web.Application) -> None:
        closing = (socket.close(code=WSCloseCode.GOING_AWAY, drain=False) for socket in self._sockets)
        await asyncio.gather(*closing)


async def _send_news(viewer: Viewer, socket: web.WebSocketResponse) -> None:
    with suppress(ConnectionError):
        while await viewer.has_news.wait():
            viewer.has_news.clear()
            while viewer.unsent:
                await socket.send_frame(viewer.unsent.pop(next(iter(viewer.unsent))), WSMsgType.TEXT)


async def _access(request: web.Request) -> web.Response:
    """A browser hides why a WebSocket was refused, so the page asks the guard here."""
    return web.Response(status=204)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)

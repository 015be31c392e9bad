"""A subscription to Betfair's stream, carried from one connection to the next."""

import asyncio
from dataclasses import dataclass, field
from typing import Any

import msgspec

from fairline.feeds.betfair.messages import StreamMessage
from fairline.feeds.betfair.session import STALE_SESSION, Session
from fairline.feeds.live.adapter import FeedError, Link, RefusedError
from fairline.feeds.live.messages import MAX_MESSAGE_BYTES
from fairline.feeds.live.secrets import redact
from fairline.feeds.parsing.json_text import JSON_ERRORS
from fairline.feeds.rejects import excerpt

NAMES, GAP = "names", "gap"  # the topics of what the adapter adds to Betfair's own messages
RESUME_AFTER, HANDSHAKE_SECONDS, CONNECTION_LIMIT_WAIT = 0.5, 15.0, 60.0
_LONGEST_HEARTBEAT_MS = 180_000
_ADVICE = {
    "NO_APP_KEY": "Correct the application key",
    "INVALID_APP_KEY": "Correct the application key",
    "NOT_AUTHORIZED": "Ask Betfair to enable the stream for this key",
    "SUBSCRIPTION_LIMIT_EXCEEDED": "Narrow the market filter",
}


class _Reply(StreamMessage, rename="camel", gc=False):
    id: int | None = None
    clk: str | None = None
    initial_clk: str | None = None
    heartbeat_ms: int | None = None
    status_code: str | None = None
    error_code: str | None = None
    error_message: str | None = None


_decode = msgspec.json.Decoder(_Reply).decode


@dataclass
class Subscription:
    link: Link
    session: Session
    host: str
    port: int
    request: dict[str, Any]
    _clocks: dict[str, str] = field(default_factory=dict)  # where to resume
    _named: dict[str, set[int]] = field(default_factory=dict)  # each open market's runners
    _last_id: int = 0
    _timeout: float = HANDSHAKE_SECONDS
    _has_caught_up: bool = False

    async def run(self) -> None:
        """Resumes after a break. If that fails too, it raises, and the next subscription starts from an image."""
        while True:
            self._has_caught_up, self._timeout = False, HANDSHAKE_SECONDS
            try:
                await self._connect()
            except (OSError, EOFError) as error:  # a timeout is an OSError
                if not (self._has_caught_up and len(self._clocks) == 2):
                    raise FeedError(f"the stream failed: {type(error).__name__} {error}") from None
            await self.link.send(b"", GAP)
            self.link.gauges["resumes"] = self.link.gauges.get("resumes", 0) + 1
            await asyncio.sleep(RESUME_AFTER)

    async def _connect(self) -> None:
        login = {"op": "authentication", "appKey": self.session.app_key, "session": await self.session.token()}
        async with asyncio.timeout(HANDSHAKE_SECONDS):
            reader, writer = await asyncio.open_connection(
                self.host, self.port, ssl=self.session.tls, limit=MAX_MESSAGE_BYTES
            )
        try:
            for request in (login, {"op": "marketSubscription", **self.request, **self._clocks}):
                self._last_id += 1
                writer.write(msgspec.json.encode(request | {"id": self._last_id}) + b"\r\n")
                async with asyncio.timeout(HANDSHAKE_SECONDS):
                    while (await self._receive(reader)).id != self._last_id:
                        pass
            self.link.connected()
            while True:
                await self._receive(reader)
        finally:
            writer.transport.abort()

    async def _receive(self, reader: asyncio.StreamReader) -> _Reply:
        try:
            async with asyncio.timeout(self._timeout):
                line = (await reader.readuntil(b"\n")).rstrip()
        except asyncio.LimitOverrunError:
            raise FeedError(f"a message is over the limit of {MAX_MESSAGE_BYTES >> 20} MB") from None
        try:
            reply = _decode(line)
        except JSON_ERRORS as error:
            await self.link.send(redact(line.decode(errors="replace")).encode())  # so that it is kept, as a reject
            raise FeedError(f"a message cannot be read: {error}") from None
        if reply.status_code == "FAILURE":
            raise self._failure(reply)
        if reply.op == "mcm" and reply.id in (self._last_id, None):
            await self._name_runners(reply)
            await self.link.send(line)
            self._track(reply)
        return reply

    async def _name_runners(self, reply: _Reply) -> None:
        """Names go ahead of the message that needs them. Betfair drops them when a market closes."""
        if reply.starts_image:
            self._named.clear()
        wanted = []
        for change in reply.mc or ():
            if change.definition and change.definition.status == "CLOSED":
                self._named.pop(change.id, None)
            elif change.definition:
                runners = {runner.id for runner in change.definition.runners}
                if not runners <= self._named.setdefault(change.id, set()):
                    self._named[change.id] |= runners
                    wanted.append(change.id)
        if wanted:
            await self.link.send(msgspec.json.encode(await self.session.names(wanted)), NAMES)

    def _track(self, reply: _Reply) -> None:
        if reply.starts_image:
            self._clocks.clear()
        if reply.initial_clk:
            self._clocks["initialClk"] = reply.initial_clk
        if reply.is_last_segment:
            self._has_caught_up = True
            self._clocks |= {"clk": reply.clk} if reply.clk else {}
        if reply.heartbeat_ms:
            self._timeout = 2 * min(max(reply.heartbeat_ms, 500), _LONGEST_HEARTBEAT_MS) / 1000
        if reply.conflate_ms is not None:
            self.link.gauges["conflate_ms"] = reply.conflate_ms
        self.link.gauges["markets"], self.link.gauges["lagging"] = len(self._named), int(bool(reply.status))

    def _failure(self, reply: _Reply) -> FeedError:
        code = reply.error_code or ""
        reason = f"Betfair answered {excerpt(redact(f'{code} {reply.error_message}'), 300)}"
        if code in STALE_SESSION:
            self.session.forget_token()
        if code in _ADVICE:
            return RefusedError(f"{reason}. {_ADVICE[code]} and start again")
        if code in ("MAX_CONNECTION_LIMIT_EXCEEDED", "TOO_MANY_REQUESTS"):
            return RefusedError(reason, CONNECTION_LIMIT_WAIT)
        return FeedError(reason)

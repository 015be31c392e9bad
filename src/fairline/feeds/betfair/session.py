"""Betfair's HTTPS services: logging in, staying logged in, and looking up names."""

import asyncio
import ssl
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import aiohttp
import msgspec

from fairline.feeds.betfair.messages import CatalogueEntry
from fairline.feeds.live.adapter import FeedError, RefusedError
from fairline.feeds.live.http import read_body
from fairline.feeds.live.secrets import hide, redact
from fairline.feeds.parsing.json_text import JSON_ERRORS
from fairline.feeds.rejects import excerpt

LOGIN_BAN_SECONDS = 20 * 60
STALE_SESSION = ("NO_SESSION", "INVALID_SESSION_INFORMATION")
_TEMPORARY_ERRORS = ("INTERNAL_ERROR", "UNEXPECTED_ERROR", "INVALID_CONNECTIVITY_TO_REGULATOR")
_MARKETS_PER_REQUEST = 200
_TIMEOUT = aiohttp.ClientTimeout(total=15)

_Reply = TypeVar("_Reply")


class _Login(msgspec.Struct, rename="camel"):
    """A certificate login has the last two fields, and the other calls the first three."""

    status: str | None = None
    token: str | None = None
    error: str | None = None
    login_status: str | None = None
    session_token: str | None = None


class _Catalogue(msgspec.Struct):
    result: list[CatalogueEntry] | None = None
    error: Any = None


@dataclass
class Session:
    """It outlives connections, since logging in too often locks the account out."""

    app_key: str = field(repr=False)
    credentials: dict[str, str] = field(repr=False)
    tls: ssl.SSLContext
    login_url: str
    keep_alive_url: str
    api_url: str
    _token: str | None = field(default=None, repr=False)

    async def token(self) -> str:
        self._token = self._token or await self._log_in()
        return self._token

    def forget_token(self) -> None:
        self._token = None

    async def keep_alive(self, seconds: float) -> None:
        """An open stream needs no token, so a failure here only means a login when one is next needed."""
        while True:
            await asyncio.sleep(seconds)
            if self._token:
                with suppress(FeedError):
                    reply = await self._post(self.keep_alive_url, _Login, self._token)
                    self._token = hide(reply.token or self._token) if reply.status == "SUCCESS" else None

    async def names(self, market_ids: Sequence[str]) -> list[CatalogueEntry]:
        entries = []
        for first in range(0, len(market_ids), _MARKETS_PER_REQUEST):
            params = {
                "filter": {"marketIds": market_ids[first : first + _MARKETS_PER_REQUEST]},
                "maxResults": _MARKETS_PER_REQUEST,
                "marketProjection": ["EVENT", "RUNNER_DESCRIPTION"],
            }
            call = {"jsonrpc": "2.0", "id": 1, "method": "SportsAPING/v1.0/listMarketCatalogue", "params": params}
            reply = await self._post(self.api_url, _Catalogue, await self.token(), json=call)
            if reply.result is None:
                if any(code in str(reply.error) for code in STALE_SESSION):
                    self.forget_token()
                raise FeedError(f"the request for names failed: {excerpt(redact(str(reply.error)), 300)}")
            entries += reply.result
        return entries

    async def _log_in(self) -> str:
        reply = await self._post(self.login_url, _Login, None, data=self.credentials)
        token = reply.token or reply.session_token
        if token and "SUCCESS" in (reply.status, reply.login_status):
            return hide(token)
        code = reply.error or reply.login_status or reply.status or ""
        reason = f"the login was refused ({excerpt(redact(code))})"
        if not code or code.startswith(_TEMPORARY_ERRORS):
            raise FeedError(reason)
        if "TOO_MANY_REQUESTS" in code:
            raise RefusedError(f"{reason}. It will be tried again in 20 minutes", LOGIN_BAN_SECONDS)
        raise RefusedError(f"{reason}. Correct that and start again")  # more wrong passwords would lock the account

    async def _post(self, url: str, kind: type[_Reply], token: str | None, **content: Any) -> _Reply:
        headers = {"X-Application": self.app_key, "Accept": "application/json"}
        headers |= {"X-Authentication": token} if token else {}
        try:
            async with (
                aiohttp.ClientSession(timeout=_TIMEOUT, headers=headers, trust_env=True) as client,
                client.post(url, ssl=self.tls, allow_redirects=False, **content) as reply,
            ):
                body = await read_body(reply, url)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise FeedError(redact(f"{url}: {type(error).__name__} {error}")) from None
        if reply.status == 200:
            with suppress(*JSON_ERRORS):
                return msgspec.json.decode(body, type=kind)
        # The body is left out, since it may hold a token that is not yet known as a secret.
        raise FeedError(f"{url} gave HTTP {reply.status}, and no reply that can be read")

"""Requests to The Odds API: its credits, its errors, and keeping its key out of sight."""

from contextlib import suppress
from dataclasses import dataclass

import aiohttp
import msgspec

from fairline.feeds.live.adapter import FeedError, RefusedError
from fairline.feeds.live.http import NotFoundError, read_body, retry_rate_limited
from fairline.feeds.live.secrets import HIDDEN, redact
from fairline.feeds.parsing.json_text import JSON_ERRORS
from fairline.feeds.rejects import excerpt

QUOTA_RECHECK_SECONDS = 3600
_WAITS = (0.05, 2.0, 4.0)  # seconds before each try; the service allows 30 calls a second


class BadRequestError(FeedError):
    """The service will not answer this request, though it may answer others."""


class BadMarketError(BadRequestError):
    """The cause is one of the markets asked for."""


class _Error(msgspec.Struct):
    error_code: str = ""
    message: str = ""


@dataclass
class Client:
    session: aiohttp.ClientSession
    url: str
    key: str
    remaining: float | None = None
    used: float = 0

    async def get(self, path: str, **query: str) -> bytes:
        status, body = await retry_rate_limited(lambda: self._request(path, query), _WAITS)
        if status != 200:
            raise _error(status, body, path)
        return body

    async def _request(self, path: str, query: dict[str, str]) -> tuple[int, bytes]:
        url = f"{self.url.rstrip('/')}/{path}"
        try:
            async with self.session.get(url, params=query | {"apiKey": self.key}, allow_redirects=False) as reply:
                with suppress(KeyError, ValueError):
                    self.remaining = float(reply.headers["x-requests-remaining"])
                    self.used = float(reply.headers["x-requests-used"])
                body = await read_body(reply, path)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise FeedError(redact(f"{path}: {type(error).__name__} {error}")) from None
        return reply.status, body.replace(self.key.encode(), HIDDEN.encode())


def _error(status: int, body: bytes, path: str) -> FeedError:
    error = _Error()
    with suppress(*JSON_ERRORS):
        error = msgspec.json.decode(body, type=_Error)
    answer = f"HTTP {status} {error.error_code[:50]} {excerpt(error.message or body)}"
    if error.error_code == "OUT_OF_USAGE_CREDITS":  # a 401, like a bad key
        return quota_spent()
    if status == 401:
        return RefusedError(f"the API key was refused ({answer}). Correct it and start again")
    if status == 404:
        return NotFoundError(f"{path} was not found ({answer})")
    if status in (400, 422):
        kind = BadMarketError if error.error_code.startswith("INVALID_MARKET") else BadRequestError
        return kind(f"the request {path} was refused ({answer})")
    return FeedError(f"{path}: {answer}")


def quota_spent() -> RefusedError:
    reason = "this month's credits are spent; the key is good, and polling resumes when there are more"
    return RefusedError(reason, QUOTA_RECHECK_SECONDS)

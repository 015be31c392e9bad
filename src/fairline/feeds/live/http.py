"""What the feeds' HTTP requests share: a limit on the reply's size, and retries when rate limited."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from aiohttp import ClientResponse

from fairline.feeds.live.adapter import FeedError
from fairline.feeds.live.messages import MAX_MESSAGE_BYTES


class NotFoundError(FeedError):
    """HTTP 404."""


async def retry_rate_limited(
    request: Callable[[], Awaitable[tuple[int, bytes]]], waits: Sequence[float]
) -> tuple[int, bytes]:
    """The status and body of the first reply that is not a 429, or of the last. Each try follows one of `waits`."""
    for seconds in waits:
        await asyncio.sleep(seconds)
        status, body = await request()
        if status != 429:
            break
    return status, body


async def read_body(reply: ClientResponse, asked: str) -> bytes:
    """`asked` names the request in the error, so it must hold no secret."""
    body = bytearray()
    async for piece in reply.content.iter_any():
        body += piece
        if len(body) > MAX_MESSAGE_BYTES:
            raise FeedError(f"the reply to {asked} is over the limit of {MAX_MESSAGE_BYTES >> 20} MB")
    return bytes(body)

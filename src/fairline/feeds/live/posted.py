"""What arrives by `POST /ticks` and `POST /packets`. The daemon's server is the transport."""

import asyncio

from fairline.config.settings import Seconds
from fairline.feeds.live.adapter import Feed, Link
from fairline.feeds.live.packet_messages import TickAndPacketParser


class Posted(Feed, frozen=True, kw_only=True):
    silence_seconds: Seconds | None = None  # a model may post once a day

    parser = TickAndPacketParser

    async def listen(self, link: Link) -> None:
        link.connected()
        await asyncio.Event().wait()

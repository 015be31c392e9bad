"""What a live feed receives, before any parsing: the unit that is recorded, committed and acknowledged."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from fairline.feeds.rejects import Reject

MAX_MESSAGE_BYTES = 16 * 2**20


class Message(Struct, frozen=True, gc=False):
    received: datetime  # no two messages share one, so it also identifies the message
    feed: str = ""
    body: bytes = b""
    topic: str = ""  # whatever the transport has to tell the parser
    retained: bool = False  # a broker kept it, for an unknown time
    # The daemon's own messages: a clock tick, a gap that expires the feed's prices, or a user's match decision.
    mark: Literal["clock", "lost", "decision"] | None = None

    def reject(self, reason: str, detail: str, line: int = 0) -> Reject:
        """`line` counts the ticks of the message from 1; 0 means the whole of it."""
        return Reject(self.received, self.feed, line, reason, detail)

"""The format of the daemon's recordings: JSON Lines, a header and then one message a line."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.json import Decoder, Encoder

from fairline.feeds.live.decoder import FeedFormat
from fairline.feeds.live.messages import Message

VERSION = 1


class Header(Struct):
    fairline_recording: int  # the version
    run: datetime  # when the daemon started, and with it its parsers
    feeds: dict[str, FeedFormat]


class _Line(Struct, omit_defaults=True, gc=False):
    received: Annotated[datetime, Meta(tz=True)]
    feed: str = ""
    mark: Literal["clock", "lost", "decision"] | None = None
    topic: str = ""
    retained: bool = False
    text: str = ""
    base64: bytes = b""  # in place of `text`, for a body that is not UTF-8


_encoder, _decode_line = Encoder(), Decoder(_Line).decode


def header_line(header: Header) -> bytes:
    return _encoder.encode_lines([header])


def message_lines(messages: Iterable[Message]) -> bytes:
    return _encoder.encode_lines(map(_line, messages))


def read_message(text: bytes) -> Message:
    line = _decode_line(text)
    return Message(line.received, line.feed, line.base64 or line.text.encode(), line.topic, line.retained, line.mark)


def _line(message: Message) -> _Line:
    line = _Line(message.received, message.feed, message.mark, message.topic, message.retained)
    try:
        line.text = message.body.decode()
    except UnicodeDecodeError:
        line.base64 = message.body
    return line

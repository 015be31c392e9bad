"""The shape of an Odds API reply, and what can be read from one reply alone."""

import re
from datetime import datetime
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from fairline.feeds.parsing.json_text import Time
from fairline.feeds.rejects import excerpt

_Body = TypeVar("_Body")


class Reply(NamedTuple):
    body: bytes
    source: str = "odds_api"  # with `line`, where rejects say it came from
    line: int = 1
    sport: str | None = None  # if it is known what was asked for, an empty reply withdraws that sport


class Outcome(Struct, gc=False):
    name: str
    price: float | str | None
    point: float | None = None
    description: str | None = None
    bet_limit: float | None = None


class Market(Struct, gc=False):
    key: str
    outcomes: Raw  # most are as they were in the last reply, and are never decoded
    last_update: Time | None = None


class Bookmaker(Struct, gc=False):
    key: str
    markets: list[Market]
    last_update: Time | None = None


class Event(Struct, gc=False):
    id: str
    bookmakers: list[Bookmaker]
    sport_key: str | None = None
    commence_time: Time | None = None
    home_team: str | None = None
    away_team: str | None = None


class _Envelope(Struct, Generic[_Body]):
    data: _Body


class Contents(Struct):
    events: list[Event]
    single: bool  # from the endpoint for one event, so it says nothing of the sport's other events
    faults: list[str] = []  # one for each malformed event


decode_outcomes = Decoder(list[Outcome], strict=False).decode
_decode_event = Decoder(Event, strict=False).decode
_decode_events = Decoder(list[Event], strict=False).decode
_decode_envelope = Decoder(_Envelope[list[Event] | Event], strict=False).decode
_PRICE = re.compile(rb'"price"\s*:\s*"?([+-]?[0-9]+)')
_VOTES = 9


def decode_reply(reply: bytes) -> Contents:
    """An array of events or one event, bare or in an envelope. Raises one of JSON_ERRORS."""
    try:
        body = _decode_events(reply) if _is_array(reply) else _decode_envelope(reply).data
        return Contents(body, False) if isinstance(body, list) else Contents([body], True)
    except msgspec.ValidationError:
        unwrapped = _unwrap(reply)
    contents = Contents([], single=not _is_array(unwrapped))
    for raw in raw_events(unwrapped):
        try:
            contents.events.append(_decode_event(raw))
        except msgspec.ValidationError as error:
            contents.faults.append(f"{error}: {excerpt(bytes(raw))}")
    return contents


def raw_events(reply: bytes) -> list[Raw]:
    body = _unwrap(reply)
    return msgspec.json.decode(body, type=list[Raw]) if _is_array(body) else [Raw(body)]


def newest_update(events: list[Event]) -> datetime | None:
    books = (book for event in events for book in event.bookmakers)
    times = (part.last_update for book in books for part in (book, *book.markets))  # type: ignore[attr-defined]
    return max(filter(None, times), default=None)


def detect_price_format(reply: bytes) -> str | None:
    """The reply's "american" or "decimal", or None if every price is 100 or more and could be either."""
    prices = (float(match[1]) for match in _PRICE.finditer(reply))
    # A vote, so that one bad price does not turn all the others.
    votes = [price < 0 for price in islice((p for p in prices if p <= -100 or 1 <= p < 100), _VOTES)]
    if not votes:
        return None
    return "american" if 2 * sum(votes) >= len(votes) else "decimal"


def has_decimal_point(reply: bytes) -> bool:
    """The service writes 101.0 for a decimal price and 101 for an American one."""
    return bool(re.search(rb'"price"\s*:\s*[0-9]+\.', reply))


def _is_array(text: bytes) -> bool:
    return bool(re.match(rb"\s*\[", text))


def _unwrap(reply: bytes) -> bytes:
    if _is_array(reply):
        return reply
    return bytes(msgspec.json.decode(reply, type=dict[str, Raw]).get("data", reply))

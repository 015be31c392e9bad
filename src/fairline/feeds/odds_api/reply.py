"""The shape of an Odds API reply, and what can be read from one reply alone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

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
    # What was asked for, if that is known. An empty or unreadable reply then withdraws its prices.
    sport: str | None = None
    event_id: str | None = None
    odds_format: str | None = None
    is_american: bool | None = None  # if that has been worked out already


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


class _Named(Struct):
    id: str


class _Envelope(Struct, Generic[_Body]):
    data: _Body


class Contents(Struct):
    events: list[Event]
    single: bool  # from the endpoint for one event, so it says nothing of the sport's other events
    faults: list[tuple[str, str]] = []  # the reason and detail of each malformed event, bookmaker or market
    unread_ids: list[str] = []  # of the malformed events


_decode_outcomes = Decoder(list[Outcome], strict=False).decode
_decode_events = Decoder(list[Event], strict=False).decode
_decode_envelope = Decoder(_Envelope[list[Event] | Event], strict=False).decode
_PRICE = re.compile(rb'"price"\s*:\s*"?([+-]?[0-9]+)')
_VOTES = 9
_PARTS: dict[type, tuple[str, type]] = {Event: ("bookmakers", Bookmaker), Bookmaker: ("markets", Market)}
_REASONS: dict[type, str] = {Event: "bad event", Bookmaker: "bad market", Market: "bad market", Outcome: "bad price"}


def decode_reply(reply: bytes) -> Contents:
    """An array of events or one event, bare or in an envelope. Raises one of JSON_ERRORS."""
    try:
        body = _decode_events(reply) if _is_array(reply) else _decode_envelope(reply).data
        return Contents(body, False) if isinstance(body, list) else Contents([body], True)
    except msgspec.ValidationError:
        unwrapped = _unwrap(reply)
    contents = Contents([], single=not _is_array(unwrapped))
    for raw in raw_events(unwrapped):
        if events := list(_sound_parts([raw], Event, contents.faults)):
            contents.events += events
        else:
            with suppress(msgspec.ValidationError):
                contents.unread_ids.append(msgspec.json.decode(raw, type=_Named).id)
    return contents


def decode_outcomes(text: bytes, faults: list[tuple[str, str]]) -> list[Outcome]:
    """The sound ones. Raises one of JSON_ERRORS if the text is not a list."""
    try:
        return _decode_outcomes(text)
    except msgspec.ValidationError:
        return list(_sound_parts(msgspec.json.decode(text, type=list[Raw]), Outcome, faults))


def _sound_parts(items: list[Raw], kind: type, faults: list[tuple[str, str]]) -> Iterator[Any]:
    """Leave out the smallest part that is malformed, so that it does not spoil the others."""
    for raw in items:
        try:
            yield msgspec.json.decode(raw, type=kind, strict=False)
        except msgspec.ValidationError as error:
            try:
                name, part = _PARTS[kind]
                fields = msgspec.json.decode(raw, type=dict[str, Raw])
                parts = msgspec.json.decode(fields[name], type=list[Raw])
                whole: Any = msgspec.json.decode(msgspec.json.encode({**fields, name: []}), type=kind, strict=False)
            except (KeyError, msgspec.ValidationError):
                faults.append((_REASONS[kind], f"{error}: {excerpt(bytes(raw))}"))
            else:
                setattr(whole, name, list(_sound_parts(parts, part, faults)))
                yield whole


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

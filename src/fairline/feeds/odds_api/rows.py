"""The rows that the Odds API parser writes, packed so that a market costs one append and not one a price."""

import math
import struct
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np
import polars as pl
from msgspec import Raw, Struct

from fairline.feeds.odds_api.reply import Reply, decode_outcomes
from fairline.feeds.parsing.json_text import JSON_ERRORS
from fairline.feeds.rejects import excerpt
from fairline.jit.codes import anchor, as_names, as_times, code_of, microseconds
from fairline.jit.records import NO_NAME
from fairline.maths.odds_formats import from_american, read_price
from fairline.ticks import Action

# A row is put together from four parts, each packed once and used many times.
_ORIGIN, _DETAILS = struct.Struct("=qqi"), struct.Struct("=qiiiii")
_EVENT = np.dtype(
    [("ts", "i8"), ("row", "i8"), ("source", "i4"), ("start_time", "i8")]
    + [(name, "i4") for name in ("feed", "event_id", "sport", "home", "away")]
)
_GROUP_KEY, _GROUP = struct.Struct("=iii"), np.dtype([("action", "i4"), ("book", "i4"), ("market", "i4")])
_BET, _PRICE_AND_LIMIT = struct.Struct("=iid"), struct.Struct("=dd")
_ROW = np.dtype([("subject", "i4"), ("outcome", "i4"), ("line", "f8"), ("price", "f8"), ("limit", "f8")])

_WITHDRAWN = _PRICE_AND_LIMIT.pack(math.nan, math.nan)
_NO_BET = _BET.pack(NO_NAME, NO_NAME, math.nan) + _WITHDRAWN
_EVENT_KEYS = {action: _GROUP_KEY.pack(action, NO_NAME, NO_NAME) for action in Action}
_CACHE_BYTES = 2**22
_CACHED_NAMES = 2**14

Bets = tuple[bytes, ...]  # the subject, outcome and line of each price


class Offer(Struct, gc=False):
    """The outcomes of one market at one book."""

    raw: Raw
    bets: Bets = ()
    rows: bytes = b""
    faults: tuple[tuple[str, str], ...] = ()  # reason and detail


NO_OFFER = Offer(Raw())


class BookMarketState(Struct, gc=False, eq=False):
    """One market at one book, and what it last offered."""

    book: str
    market: str
    group_key: bytes  # the book and the market, packed
    raw: Raw
    bets: Bets


class OfferCache(dict[bytes, Offer]):
    """Decoded offers, keyed by their JSON. Most recur, as books match each other and return to earlier prices."""

    def __init__(self, american: bool, digits: int | None = None) -> None:
        """With `digits`, prices are rounded."""
        self._american, self._digits = american, digits
        self._code = lru_cache(_CACHED_NAMES)(code_of)
        self._intern = lru_cache(_CACHED_NAMES)(tuple)  # equal bets compare faster as one object
        self._cached_bytes = 0

    def __missing__(self, text: bytes) -> Offer:
        if self._cached_bytes > _CACHE_BYTES:
            self.clear()
            self._cached_bytes = 0
        self._cached_bytes += len(text)
        self[text] = offer = self._decode(text)
        return offer

    def _decode(self, text: bytes) -> Offer:
        faults: list[tuple[str, str]] = []
        try:
            outcomes = decode_outcomes(text, faults)
        except JSON_ERRORS as error:
            return Offer(Raw(text), faults=(("bad market", f"{error}: {excerpt(text)}"),))
        bets, rows = [], []
        for outcome in outcomes:
            if outcome.price is None:
                continue
            price = _decimal(outcome.price, self._american)
            if self._digits:
                price = round(price, self._digits)
            if 1 < price < math.inf:
                line = math.nan if outcome.point is None else outcome.point + 0.0  # -0.0 is the same bet
                limit = math.nan if outcome.bet_limit is None else outcome.bet_limit
                bet = _BET.pack(self._code(outcome.description), self._code(outcome.name), line)
                bets.append(bet)
                rows.append(bet + _PRICE_AND_LIMIT.pack(price, limit))
            else:
                faults.append(("bad price", f"price {excerpt(str(outcome.price))} of {excerpt(outcome.name)}"))
        return Offer(Raw(text), self._intern(tuple(bets)), b"".join(rows), tuple(faults))


class Rows:
    def __init__(self) -> None:
        self._keep_codes = anchor()
        self._group_key = lru_cache(_CACHED_NAMES)(_group_key)
        self._events, self._first_groups = bytearray(), list[int]()
        self._group_keys: list[bytes] = []  # of each group of rows
        self._groups: list[bytes] = []

    def __len__(self) -> int:
        """The number of groups. A group is one market's rows, or an event's own row."""
        return len(self._groups)

    def mark(self) -> tuple[int, int]:
        return len(self._first_groups), len(self._groups)

    def discard_since(self, mark: tuple[int, int]) -> None:
        events, groups = mark
        del self._events[events * _EVENT.itemsize :], self._first_groups[events:]
        del self._group_keys[groups:], self._groups[groups:]

    def new_book_market(self, book: str, market: str) -> BookMarketState:
        return BookMarketState(book, market, self._group_key(book, market), NO_OFFER.raw, ())

    def start_event(self, origin: bytes, details: bytes, action: Action | None) -> None:
        """The rows that follow belong to this event. With an action, write the event's own row."""
        self._events += origin + details
        self._first_groups.append(len(self._groups))
        if action:
            self._group_keys.append(_EVENT_KEYS[action])
            self._groups.append(_NO_BET)

    def replace(self, state: BookMarketState, offer: Offer) -> int:
        """Write the offer's prices, and withdraw those before it that it lacks. Returns how many there were before."""
        before, rows = state.bets, offer.rows
        state.raw, state.bets = offer.raw, offer.bets
        if before is not offer.bets and before:
            kept = set(offer.bets)
            rows += b"".join([bet + _WITHDRAWN for bet in before if bet not in kept])
        self._group_keys.append(state.group_key)
        self._groups.append(rows)
        return len(before)

    def take(self) -> pl.DataFrame:
        """The rows so far, as a raw frame for `normalise`."""
        sizes = np.fromiter(map(len, self._groups), np.intp, len(self._groups)) // _ROW.itemsize
        events_of_groups = np.repeat(np.arange(len(self._first_groups)), np.diff([*self._first_groups, len(sizes)]))
        events = _frame(self._events, _EVENT).gather(np.repeat(events_of_groups, sizes))
        keys = _frame(b"".join(self._group_keys), _GROUP).gather(np.repeat(np.arange(len(sizes)), sizes))
        rows = _frame(b"".join(self._groups), _ROW)
        self._events, self._first_groups, self._group_keys, self._groups = bytearray(), [], [], []
        return events.hstack(keys).hstack(rows)


def pack_origin(ts: datetime, reply: Reply) -> bytes:
    """When a reply was received, and its line and file."""
    return _ORIGIN.pack(microseconds(ts), reply.line, code_of(reply.source))


def pack_details(start: datetime | None, *names: str | None) -> bytes:
    return _DETAILS.pack(microseconds(start), *map(code_of, names))


def _group_key(book: str, market: str) -> bytes:
    return _GROUP_KEY.pack(Action.PRICE, code_of(book), code_of(market))


def _frame(packed: bytes | bytearray, layout: np.dtype[np.void]) -> pl.DataFrame:
    records, columns = np.frombuffer(packed, layout), {}
    for name in layout.names or ():
        values = records[name]
        if name in ("ts", "start_time"):
            columns[name] = as_times(values)
        elif name == "action":
            columns[name] = pl.Series(values.astype(np.uint8))
        else:
            columns[name] = as_names(values) if values.dtype == np.int32 else pl.Series(values.copy(), nan_to_null=True)
    return pl.DataFrame(columns)


def _decimal(price: float | str, american: bool) -> float:
    """The decimal price, or NaN if it is not a valid one."""
    if not isinstance(price, str):
        return from_american(price) if american or price < 0 else price
    with suppress(ValueError):
        return _decimal(float(price), american or price.startswith("+"))
    with suppress(ValueError):
        return read_price(price)[0]
    return math.nan

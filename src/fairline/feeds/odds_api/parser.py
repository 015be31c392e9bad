"""Turn successive Odds API replies, each a full picture, into the ticks that changed."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from operator import attrgetter

import polars as pl

from fairline.feeds.normalise import normalise
from fairline.feeds.odds_api.reply import Event, Reply, decode_reply, has_decimal_point, shown_format
from fairline.feeds.odds_api.rows import NO_OFFER, Offers, Rows, Stand, details_of, moment_of
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.json_text import JSON_ERRORS, json_fault
from fairline.feeds.rejects import Reject, reject_frame
from fairline.ticks import REJECTS, Action, Batch

SPORT_FEED, EVENT_FEED = "odds_api", "odds_api_event"
_FOREVER = 1e9  # seconds


@dataclass(slots=True)
class _Held:
    """What stands on one event."""

    seen: datetime
    details: tuple[object, ...] = ()
    packed_details: bytes = b""
    books: defaultdict[str, dict[str, Stand]] = field(default_factory=lambda: defaultdict(dict))
    listed: list[Stand] = field(default_factory=list)  # in the last reply
    prices: int = 0


_Listing = tuple[Event, Reply, bytes, Offers]  # an event as one reply has it, with that reply's packed moment
Listings = defaultdict[str, list[_Listing]]  # by event


class OddsApiParser:
    """Give it replies in time order with `add`, and collect the rows with `take`."""

    def __init__(self, expiry: float = 3600, frozen_after: float = 300, price_format: str | None = None) -> None:
        """`price_format` serves only for replies whose own prices do not show it."""
        self._expiry = timedelta(seconds=min(expiry, _FOREVER))
        self._frozen_after = timedelta(seconds=min(frozen_after, _FOREVER))
        self._price_format = price_format
        self._last_format: dict[str, str] = {}  # by source
        self._sports: dict[str | None, dict[str, _Held]] = {}
        self._singles: dict[str, _Held] = {}  # least recently seen first
        self._rows = Rows()
        self._offers = {american: Offers(american) for american in (False, True)}
        self._rejects: list[Reject] = []
        self._repeats = 0

    @property
    def pending(self) -> int:
        """How many markets, events and rejects `take` would give."""
        return len(self._rows) + len(self._rejects)

    def add(self, ts: datetime, *replies: Reply) -> None:
        """Apply all the replies of one moment, which count as one."""
        ts = ts.astimezone(UTC)  # times compare ten times faster when they share their tzinfo
        sports, singles = self._list_events(ts, replies)
        for sport, events in sports.items():
            before = self._sports.pop(sport, {})
            self._sports[sport] = {
                event_id: self._update(ts, SPORT_FEED, before.pop(event_id, None), listings)
                for event_id, listings in events.items()
            }
            for gone in before.values():
                self._rows.start_event(moment_of(ts, replies[0]), gone.packed_details, None)
                self._withdraw(gone, [])
        for event_id, listings in singles.items():
            self._singles[event_id] = self._update(ts, EVENT_FEED, self._singles.pop(event_id, None), listings)
        # No reply says that a single event is over.
        while self._singles and ts - self._singles[oldest := next(iter(self._singles))].seen > self._expiry:
            del self._singles[oldest]

    def take(self) -> Batch:
        """The rows since the last call."""
        batch = normalise(self._rows.take(), "", Dialect(ReadOptions(price_format="decimal")))
        rejects, repeats = pl.concat([reject_frame(self._rejects), batch.rejects.cast(REJECTS)]), self._repeats
        self._rejects, self._repeats = [], 0
        return Batch(batch.ticks, rejects, repeats=repeats)

    def _list_events(self, ts: datetime, replies: tuple[Reply, ...]) -> tuple[dict[str | None, Listings], Listings]:
        """The events of whole-sport replies by sport, and those of single-event replies."""
        sports: defaultdict[str | None, Listings] = defaultdict(lambda: defaultdict(list))
        singles: Listings = defaultdict(list)
        for reply in replies:
            try:
                contents = decode_reply(reply.body)
            except JSON_ERRORS as error:
                self._reject(ts, reply, *json_fault(error, reply.body))
                continue
            for fault in contents.faults:
                self._reject(ts, reply, "bad event", fault)
            if reply.sport and not contents.single:
                sports.setdefault(reply.sport, defaultdict(list))
            moment, offers = moment_of(ts, reply), self._offers[self._is_american(reply)]
            for event in contents.events:
                events = singles if contents.single else sports[event.sport_key]
                events[event.id].append((event, reply, moment, offers))
        return sports, singles

    def _is_american(self, reply: Reply) -> bool:
        if shown := shown_format(reply.body):
            self._last_format[reply.source] = shown
        known = shown or self._price_format or self._last_format.get(reply.source)
        return known == "american" if known else not has_decimal_point(reply.body)

    def _update(self, ts: datetime, feed: str, held: _Held | None, listings: list[_Listing]) -> _Held:
        if held is None or ts - held.seen > self._expiry:
            held, action = _Held(ts), Action.SNAPSHOT
        else:
            action = Action.RENEW
        latest, _, moment, _ = listings[-1]
        details = (latest.commence_time, feed, latest.id, latest.sport_key, latest.home_team, latest.away_team)
        if details != held.details:
            held.details, held.packed_details = details, details_of(*details)
        self._rows.start_event(moment, held.packed_details, action)

        books, listed, sent, replaced = held.books, [], 0, 0
        replace, frozen = self._rows.replace, ts - self._frozen_after
        for event, reply, _, offers in listings:
            for book in event.bookmakers:
                stands = books[book.key]
                for market in book.markets:
                    if (market.last_update or book.last_update or ts) <= frozen:
                        continue
                    try:
                        stand = stands[market.key]
                    except KeyError:
                        stand = stands[market.key] = self._rows.new_stand(book.key, market.key)
                    listed.append(stand)
                    if stand.raw != market.outcomes:
                        offer = offers[bytes(market.outcomes)]
                        sent += len(offer.bets)
                        replaced += replace(stand, offer)
                        if offer.faults:
                            self._rejects += [Reject(ts, reply.source, reply.line, *fault) for fault in offer.faults]
        if listed != held.listed:
            self._withdraw(held, listed)
        held.seen, held.listed, held.prices = ts, listed, held.prices + sent - replaced
        self._repeats += max(held.prices - sent, 0)  # one moment may list a market twice
        return held

    def _withdraw(self, held: _Held, listed: list[Stand]) -> None:
        """Withdraw the markets that have left the reply or frozen."""
        if gone := set(held.listed).difference(listed):
            for stand in sorted(gone, key=attrgetter("book", "market")):
                held.prices -= self._rows.replace(stand, NO_OFFER)
                del held.books[stand.book][stand.market]

    def _reject(self, ts: datetime, reply: Reply, reason: str, detail: str) -> None:
        self._rejects.append(Reject(ts, reply.source, reply.line, reason, detail))

"""Turn successive Odds API replies, each a full snapshot, into the ticks that changed."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import product
from operator import attrgetter

import polars as pl

from fairline.feeds.normalise import normalise
from fairline.feeds.odds_api.odds_format import AMERICAN_BOOKS, DECIMAL, MIXED
from fairline.feeds.odds_api.reply import Contents, Event, Reply, decode_reply, detect_price_format, has_decimal_point
from fairline.feeds.odds_api.rows import NO_OFFER, BookMarketState, OfferCache, Rows, pack_details, pack_origin
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.json_text import JSON_ERRORS, json_fault
from fairline.feeds.rejects import Reject, reject_frame
from fairline.ticks import REJECTS, Action, Batch

SPORT_FEED, EVENT_FEED = "odds_api", "odds_api_event"
_FOREVER = 1e9  # seconds
_OUTRIGHTS_REFRESH = timedelta(minutes=5)  # so the service's copy is often that old

Scope = tuple[str, str | None]  # what a reply is a snapshot of: a feed, and its sport or its single event
ANY_SCOPE: Scope = ("", None)
_Mark = tuple[tuple[int, int], int, int]


@dataclass(slots=True)
class _EventState:
    """The current prices of one event, as of the last reply that listed it."""

    seen: datetime
    details: tuple[object, ...] = ()
    packed_details: bytes = b""
    books: defaultdict[str, dict[str, BookMarketState]] = field(default_factory=lambda: defaultdict(dict))
    listed: list[BookMarketState] = field(default_factory=list)  # in the last reply
    prices: int = 0


_EventInReply = tuple[Event, Reply, bytes, OfferCache]  # an event as one reply has it, with the reply's packed origin
_ByEvent = defaultdict[str, list[_EventInReply]]  # by event


class OddsApiParser:
    """Give it replies in time order with `add`, and collect the rows with `take`."""

    def __init__(self, expiry: float = 3600, frozen_after: float = 300, price_format: str | None = None) -> None:
        """`price_format` serves only for replies whose own prices do not show it."""
        self._expiry = timedelta(seconds=min(expiry, _FOREVER))
        self._frozen_after = timedelta(seconds=min(frozen_after, _FOREVER))
        self._price_format = price_format
        self._last_format: dict[str, str] = {}  # by source
        self._sports: dict[str | None, dict[str, _EventState]] = {}
        self._single_events: dict[str, _EventState] = {}  # least recently seen first
        self._rows = Rows()
        self._offers = {american: OfferCache(american) for american in (False, True)}
        self._rounded_offers = OfferCache(american=True, digits=2)
        self._rejects: list[Reject] = []
        self._repeats = 0

    @property
    def pending(self) -> int:
        """How many markets, events and rejects `take` would give."""
        return len(self._rows) + len(self._rejects)

    def add(self, ts: datetime, *replies: Reply) -> set[Scope]:
        """Apply replies that share a timestamp. They count as one reply. Returns the scopes that they bear on."""
        ts = ts.astimezone(UTC)  # times compare ten times faster when they share their tzinfo
        scopes: set[Scope] = set()
        sports, single_events = self._group_events(ts, replies, scopes)
        scopes.update(product([SPORT_FEED], sports), product([EVENT_FEED], single_events))
        for sport, events in sports.items():
            before = self._sports.pop(sport, {})
            self._sports[sport] = {
                event_id: self._update(ts, SPORT_FEED, before.pop(event_id, None), copies)
                for event_id, copies in events.items()
            }
            for gone in before.values():
                self._withdraw_event(ts, replies[0], gone)
        for event_id, copies in single_events.items():
            self._single_events[event_id] = self._update(
                ts, EVENT_FEED, self._single_events.pop(event_id, None), copies
            )
        # No reply says that a single event is over.
        while (
            self._single_events
            and ts - self._single_events[oldest := next(iter(self._single_events))].seen > self._expiry
        ):
            del self._single_events[oldest]
        return scopes

    def mark(self) -> _Mark:
        return self._rows.mark(), len(self._rejects), self._repeats

    def discard_since(self, mark: _Mark) -> None:
        """Drop the rows written since the mark, and keep what was learned from their replies."""
        rows, rejects, self._repeats = mark
        self._rows.discard_since(rows)
        del self._rejects[rejects:]

    def forget(self) -> None:
        """Start afresh, but for the decoded offers."""
        self._sports, self._single_events = {}, {}
        self.discard_since(((0, 0), 0, 0))

    def take(self) -> Batch:
        """The rows since the last call."""
        batch = normalise(self._rows.take(), "", Dialect(ReadOptions(price_format="decimal")))
        rejects, repeats = pl.concat([reject_frame(self._rejects), batch.rejects.cast(REJECTS)]), self._repeats
        self._rejects, self._repeats = [], 0
        return Batch(batch.ticks, rejects, repeats=repeats)

    def _group_events(
        self, ts: datetime, replies: tuple[Reply, ...], scopes: set[Scope]
    ) -> tuple[dict[str | None, _ByEvent], _ByEvent]:
        """The events of whole-sport replies by sport, and those of single-event replies."""
        sports: defaultdict[str | None, _ByEvent] = defaultdict(lambda: defaultdict(list))
        single_events: _ByEvent = defaultdict(list)
        for reply in replies:
            try:
                contents = decode_reply(reply.body)
            except JSON_ERRORS as error:
                contents = Contents([], bool(reply.event_id), [json_fault(error, reply.body)])
            self._rejects += [Reject(ts, reply.source, reply.line, *fault) for fault in contents.faults]
            if reply.sport and not (contents.single and contents.events):
                sports.setdefault(reply.sport, defaultdict(list))
            for event_id in [reply.event_id] if reply.event_id and not contents.events else contents.unread_ids:
                scopes.add(ANY_SCOPE)
                for known in [self._single_events] if reply.event_id or contents.single else self._sports.values():
                    if event_id in known:
                        self._withdraw_event(ts, reply, known.pop(event_id))
            origin, offers = pack_origin(ts, reply), self._offers[self.is_american(reply)]
            for event in contents.events:
                events = single_events if contents.single else sports[event.sport_key]
                events[event.id].append((event, reply, origin, offers))
        return sports, single_events

    def is_american(self, reply: Reply) -> bool:
        if reply.is_american is not None:
            return reply.is_american
        if shown := detect_price_format(reply.body):
            self._last_format[reply.source] = shown
        known = shown or reply.odds_format or self._price_format or self._last_format.get(reply.source)
        return known != DECIMAL if known else not has_decimal_point(reply.body)

    def _update(self, ts: datetime, feed: str, known: _EventState | None, copies: list[_EventInReply]) -> _EventState:
        if known is None or ts - known.seen > self._expiry:
            known, action = _EventState(ts), Action.SNAPSHOT
        else:
            action = Action.RENEW
        latest, _, origin, _ = copies[-1]
        details = (latest.commence_time, feed, latest.id, latest.sport_key, latest.home_team, latest.away_team)
        if details != known.details:
            known.details, known.packed_details = details, pack_details(*details)
        self._rows.start_event(origin, known.packed_details, action)

        books, listed, sent, replaced = known.books, [], 0, 0
        replace, frozen = self._rows.replace, ts - self._frozen_after
        for event, reply, _, offers in copies:
            is_mixed = reply.odds_format == MIXED and offers is self._offers[True]
            for book in event.bookmakers:
                states = books[book.key]
                for market in book.markets:
                    seen = market.last_update or book.last_update or ts
                    if seen <= frozen and (seen <= frozen - _OUTRIGHTS_REFRESH or "outrights" not in market.key):
                        continue
                    try:
                        state = states[market.key]
                    except KeyError:
                        state = states[market.key] = self._rows.new_book_market(book.key, market.key)
                    listed.append(state)
                    if state.raw != market.outcomes:
                        cache = self._rounded_offers if is_mixed and book.key not in AMERICAN_BOOKS else offers
                        offer = cache[bytes(market.outcomes)]
                        sent += len(offer.bets)
                        replaced += replace(state, offer)
                        if offer.faults:
                            self._rejects += [Reject(ts, reply.source, reply.line, *fault) for fault in offer.faults]
        if listed != known.listed:
            self._withdraw(known, listed)
        known.seen, known.listed, known.prices = ts, listed, known.prices + sent - replaced
        self._repeats += max(known.prices - sent, 0)  # replies with one timestamp may repeat a market
        return known

    def _withdraw(self, known: _EventState, listed: list[BookMarketState]) -> None:
        """Withdraw the markets that have left the reply or frozen."""
        if gone := set(known.listed).difference(listed):
            for state in sorted(gone, key=attrgetter("book", "market")):
                known.prices -= self._rows.replace(state, NO_OFFER)
                del known.books[state.book][state.market]

    def _withdraw_event(self, ts: datetime, reply: Reply, gone: _EventState) -> None:
        self._rows.start_event(pack_origin(ts, reply), gone.packed_details, None)
        self._withdraw(gone, [])

"""A stream of messages: its images, segments, gaps and delays. It reads no clock, file or socket."""

from collections.abc import Container, Iterable

from fairline.feeds.betfair.market import Market, Trust
from fairline.feeds.betfair.messages import CatalogueEntry, StreamMessage, decode_message
from fairline.feeds.betfair.rows import Rows
from fairline.feeds.betfair.start import NEVER
from fairline.feeds.parsing.json_text import JSON_ERRORS, json_fault
from fairline.feeds.rejects import excerpt
from fairline.jit.records import SECOND

LONGEST_DELAY_MS = 10_000  # prices that are conflated or held up for longer cannot be bet on
_LONGEST_RENEWAL, _CATCH_UP_EVERY = 1800 * SECOND, 5 * SECOND


class StreamParser:
    """Writes to `rows`. A live stream's rows are dated by receipt, and a file's by Betfair's publish time."""

    def __init__(self, rows: Rows, expiry: float, *, is_live: bool = False, skip: Container[str] = ()) -> None:
        self.markets: dict[str, Market] = {}
        self.seen: set[str] = set()  # the id of each market in a file
        self._rows, self._is_live, self._skip = rows, is_live, skip
        self._renew_every = max(int(min(expiry * SECOND / 2, _LONGEST_RENEWAL)), SECOND)
        self._catch_up_every = min(_CATCH_UP_EVERY, self._renew_every // 2)
        self._waiting: list[Market] = []  # to publish once the last segment has come
        self._missing_from_image: set[str] = set()  # markets that the image under way has not listed yet
        self._has_image = not is_live  # a historic file has none: its first definition opens a market
        self._trust = Trust.OFFERS
        self._conflate_ms, self._min_delay_ms, self._next_catch_up = 0, NEVER, 0
        self._is_plain = not is_live  # no image, gap or delay is under way, so the checks for them can be skipped

    def add(self, lines: Iterable[bytes], received: int | None = None, first_line: int = 0) -> None:
        """One message a line. This is the hot loop of a replay, so a plain message makes as few calls as it can."""
        rows, markets, waiting = self._rows, self.markets, self._waiting
        for rows.line, text in enumerate(lines, first_line):
            try:
                message = decode_message(text)
            except JSON_ERRORS as error:
                if text.strip():
                    self._unreadable(received, *json_fault(error, text))
                continue
            if message.op != "mcm":
                continue
            if message.pt is None:
                self._unreadable(received, "missing field", f"no pt: {excerpt(text)}")
                continue
            now = received or message.pt * 1000
            if not self._is_plain or message.ct or message.segment_type or message.status or message.conflate_ms:
                self._begin(message)
            for change in message.mc or ():
                market = markets.get(change.id) or self._open(change.id)
                if market is None:
                    continue
                if market.due <= now and not change.img:
                    market.catch_up(now, not self._is_live)
                if now > market.clock:
                    market.clock = now
                if market.apply(change):
                    waiting.append(market)
            if self._is_plain or self._end(message, now):
                if waiting:
                    self._publish(now)
                if now >= self._next_catch_up:
                    self._catch_up_all(now)

    def add_names(self, entries: Iterable[CatalogueEntry]) -> None:
        for entry in entries:
            if market := self.markets.get(entry.market_id) or self._open(entry.market_id):
                market.namer.learn(entry)

    def interrupt(self, now: int) -> None:
        """The connection broke. All prices are withdrawn until the stream has caught up."""
        self._set_trust(Trust.NOTHING)
        self._publish(now)

    def finish(self) -> None:
        for market in self.markets.values():
            if not market.definition:
                self._rows.reject(None, "missing field", f"market {excerpt(market.id)} has no marketDefinition")

    def _open(self, market_id: str) -> Market | None:
        if market_id in self._skip:
            return None
        if not self._is_live:
            self.seen.add(market_id)
        market = self.markets[market_id] = Market(market_id, self._rows, self._renew_every)
        return market

    def _begin(self, message: StreamMessage) -> None:
        self._is_plain = False
        if message.conflate_ms is not None:
            self._conflate_ms = message.conflate_ms
        if message.starts_image:
            self._has_image = True
            self._missing_from_image = {market.id for market in self.markets.values() if market.definition}
            for market in self.markets.values():
                market.clear()
            self._waiting += self.markets.values()
        if self._missing_from_image:
            self._missing_from_image -= {change.id for change in message.mc or ()}

    def _end(self, message: StreamMessage, now: int) -> bool:
        """Returns whether the message is now whole."""
        if not message.is_last_segment:
            return False
        for market_id in self._missing_from_image & self.markets.keys():
            market = self.markets.pop(market_id)
            market.definition, market.needs_refresh = None, True
            self._waiting.append(market)
        self._missing_from_image = set()
        if message.status or not self._has_image or self._is_behind(message, now):
            self._set_trust(Trust.NOTHING)
        else:
            self._set_trust(Trust.EVIDENCE if self._conflate_ms > LONGEST_DELAY_MS else Trust.OFFERS)
            self._is_plain = not self._is_live
        return True

    def _is_behind(self, message: StreamMessage, now: int) -> bool:
        """Judged against the quickest message so far, so that the two clocks need not agree."""
        delay = now // 1000 - (message.pt or 0)
        self._min_delay_ms = min(self._min_delay_ms, delay)
        return delay - self._min_delay_ms > LONGEST_DELAY_MS + self._conflate_ms

    def _set_trust(self, trust: Trust) -> None:
        if trust != self._trust:
            self._trust = trust
            for market in self.markets.values():
                market.needs_refresh = True
            self._waiting += self.markets.values()

    def _publish(self, now: int) -> None:
        for market in self._waiting:
            if self._is_live or now > market.clock:  # in a file, a market's time never runs backwards
                market.clock = now
            market.publish(market.clock, self._trust)
            if market.is_closed:
                self.markets.pop(market.id, None)
        self._waiting.clear()

    def _catch_up_all(self, now: int) -> None:
        """Any message shows that the markets which it leaves out are unchanged."""
        self._next_catch_up = now + self._catch_up_every
        for market in self.markets.values():
            if market.due <= now:
                market.catch_up(now, not self._is_live)

    def _unreadable(self, received: int | None, reason: str, detail: str) -> None:
        """It may have changed any ladder, so each market is only evidence until its next image."""
        self._rows.reject(received, reason, detail)
        for market in self.markets.values():
            market.missed_a_change = market.needs_refresh = True
        self._waiting[:] = dict.fromkeys([*self._waiting, *self.markets.values()])

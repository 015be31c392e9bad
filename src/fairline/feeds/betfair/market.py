"""One market: applies Betfair's changes, then writes what they mean for the engine."""

from collections import defaultdict
from enum import Enum, auto

from fairline.feeds.betfair.labels import MarketLabels, MarketNamer, UnusableMarketError
from fairline.feeds.betfair.ladders import BEST_OFFERS, WITH_VIRTUAL, Runner
from fairline.feeds.betfair.messages import Definition, MarketChange, RunnerChange, RunnerKey
from fairline.feeds.betfair.rows import Rows
from fairline.feeds.betfair.start import NEVER, StartTime
from fairline.feeds.rejects import excerpt
from fairline.jit.records import SECOND
from fairline.ticks import REDUCTION

LONGEST_SILENCE = 24 * 3600 * SECOND  # in a file; a longer one is taken for a gap
RESULTS = {"WINNER": "winner", "LOSER": "loser", "PLACED": "placed", "REMOVED": "removed", "REMOVED_VACANT": "removed"}


class Trust(Enum):
    OFFERS = auto()
    EVIDENCE = auto()  # too old or too doubtful to bet on
    NOTHING = auto()


class Market:
    def __init__(self, id: str, rows: Rows, renew_every: int) -> None:
        self.id, self.namer = id, MarketNamer(id)
        self.definition: Definition | None = None
        self.runners: defaultdict[RunnerKey, Runner] = defaultdict(Runner)
        self.clock = 0
        self.due = NEVER  # when `catch_up` next has work
        self.needs_refresh = False  # more has changed than some runners' prices
        self.missed_a_change = self.is_closed = False
        self._rows, self._renew_every, self._renew_at = rows, renew_every, NEVER
        self._labels: MarketLabels | None = None
        self._start = StartTime()
        self._moved: list[Runner] = []
        self._has_offers = self._is_shown = self._is_bettable = self._was_rejected = False

    def clear(self) -> None:
        """An image follows. What was sent is remembered, so that whatever the image lacks is withdrawn."""
        for runner in self.runners.values():
            runner.clear()
        self.needs_refresh, self.missed_a_change = True, False
        self.due = self._renew_at = NEVER

    def apply(self, change: MarketChange) -> bool:
        """Returns whether there is anything to publish."""
        if change.img:
            # A market that moved to another event is in an image twice.
            if change.definition and self.definition and change.definition.version < self.definition.version:
                return False
            self.clear()
        if change.definition:
            self._define(change.definition)
        runners, moved = self.runners, self._moved
        for update in change.rc or ():
            runner = runners[(update.id, update.hc) if update.hc else update.id]
            has_moved = runner.is_stale
            if update.atb and runner.back.update_depth(update.atb):
                has_moved = True
            if update.atl and runner.lay.update_depth(update.atl):
                has_moved = True
            if update.batb or update.batl or update.bdatb or update.bdatl:
                has_moved |= _update_levels(runner, update)
            if not self._has_offers:
                has_moved = self._follow_trades(runner, update)
            if has_moved:
                runner.is_stale = False
                moved.append(runner)
        return self.needs_refresh or len(moved) > 0

    def publish(self, now: int, trust: Trust) -> None:
        if self.needs_refresh:
            self._refresh(now, trust)
        for runner in self._moved:
            if not self._is_shown or runner.is_stale or runner.status != "ACTIVE":
                runner.send_evidence(self._rows, now, 0.0)
            elif self._has_offers:
                runner.send_offers(self._rows, now, self._is_bettable)
            else:
                runner.send_evidence(self._rows, now, runner.traded)
        self._moved.clear()

    def catch_up(self, now: int, backdate: bool) -> None:
        """Write the renewals and postponed starts that are due. A file has no heartbeats, so it backdates them."""
        if now - self.due > LONGEST_SILENCE:
            for runner in self.runners.values():
                runner.back.force_resend()
                runner.lay.force_resend()
            self.needs_refresh, self.due = True, NEVER
        while self._labels and self.due <= now:
            self.clock = self.due if backdate else now
            if self._start.postpone_at <= self.clock:
                self._start.postpone(self.clock)
                self._rows.add_event_row(self._labels.event._replace(start_time=self._start.time), self.clock)
            if self._renew_at <= self.clock:
                self._renew_at = self.clock + self._renew_every
                self._rows.add_event_row(self._labels.renewal, self.clock)
            self.due = min(self._renew_at, self._start.postpone_at)

    def _define(self, definition: Definition) -> None:
        self.definition, self.needs_refresh = definition, True
        removed = (listed.key for listed in definition.runners if listed.status == "REMOVED")
        if any(self.runners[key].status == "ACTIVE" for key in removed):
            for runner in self.runners.values():
                runner.is_stale = True

    def _follow_trades(self, runner: Runner, update: RunnerChange) -> bool:
        """The last traded price is used until the market shows an offer."""
        if runner.back.price or runner.lay.price:
            self._has_offers = self.needs_refresh = True
            return True
        if update.ltp:
            runner.traded = update.ltp
            runner.back.force_resend()  # trades are not renewed, so the same price may have expired
        return bool(update.ltp)

    def _refresh(self, now: int, trust: Trust) -> None:
        definition, before = self.definition, self._labels
        self._labels = labels = self._make_labels(definition, now) if definition else None
        self.needs_refresh, self.due = False, NEVER
        self.is_closed = bool(definition and definition.status == "CLOSED")
        self._is_shown = bool(labels and definition and definition.status == "OPEN") and trust != Trust.NOTHING
        self._is_bettable = trust == Trust.OFFERS and not self.missed_a_change
        if definition and labels:
            start = self._start.time
            self._start.follow(definition, now, labels.is_main, self._is_bettable)
            has_changed = self._start.time != start or not before or labels.event != before.event
            if has_changed and (before or definition.status != "CLOSED"):
                self._rows.add_event_row(labels.event._replace(start_time=self._start.time), now)
            self._settle(definition, labels)
            is_renewed = self._is_shown and self._has_offers
            self._renew_at = max(min(self._renew_at, now + self._renew_every), now) if is_renewed else NEVER
            self.due = min(self._renew_at, self._start.postpone_at)
        for key, runner in self.runners.items():
            bet = labels.bets.get(key) if labels else None
            if bet != runner.back.label:
                runner.back.relabel(self._rows, now, bet)
                runner.lay.relabel(self._rows, now, bet and bet._replace(lay=True))
        self._moved = list(self.runners.values())

    def _make_labels(self, definition: Definition, now: int) -> MarketLabels | None:
        try:
            return self.namer.labels(definition)
        except UnusableMarketError as error:
            reason, detail = error.args
            if not self._was_rejected:
                self._rows.reject(now, reason, f"market {excerpt(self.id)}: {detail}")
            self._was_rejected = True
            return None

    def _settle(self, definition: Definition, labels: MarketLabels) -> None:
        """Dead heats and quarter lines pay in part, which a runner's status does not show. They are left ungraded."""
        winners = sum(listed.status == "WINNER" for listed in definition.runners)
        for listed in definition.runners:
            runner, bet = self.runners[listed.key], labels.bets.get(listed.key)
            if bet and listed.status != runner.status and listed.status in RESULTS:
                is_dead_heat = listed.status == "WINNER" and winners > definition.number_of_winners
                if not (is_dead_heat if bet.line is None else bet.line % 0.5):
                    self._rows.settle(bet, RESULTS[listed.status])
                factor = listed.adjustment_factor
                if listed.status == "REMOVED" and isinstance(factor, float) and 0 <= factor < 100:
                    self._rows.settle(bet._replace(line=factor / 100), REDUCTION)
            runner.status = listed.status


def _update_levels(runner: Runner, update: RunnerChange) -> bool:
    return (
        runner.back.update_levels(update.batb, BEST_OFFERS)
        | runner.lay.update_levels(update.batl, BEST_OFFERS)
        | runner.back.update_levels(update.bdatb, WITH_VIRTUAL)
        | runner.lay.update_levels(update.bdatl, WITH_VIRTUAL)
    )

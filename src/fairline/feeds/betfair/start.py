"""When an event starts. Its scheduled time is only a guess until Betfair turns the market in-play."""

from fairline.feeds.betfair.messages import Definition
from fairline.jit.codes import microseconds
from fairline.jit.records import SECOND

POSTPONE_MARGIN = 15 * SECOND  # a start is postponed this long before it is due; longer than a heartbeat
POSTPONE_BY = 60 * SECOND
NEVER = 2**63


class StartTime:
    def __init__(self) -> None:
        self.time: int | None = None
        self.postpone_at = NEVER
        self._scheduled: int | None = None
        self._is_final = False

    def follow(self, definition: Definition, now: int, is_main: bool, is_current: bool) -> None:
        """Only a main market, seen without delay, can show that the event has not begun."""
        self.postpone_at = NEVER
        if self._is_final:
            return
        scheduled = microseconds(definition.market_time)
        if definition.open_date and not is_main:  # a side market may open in mid-game
            scheduled = min(scheduled, microseconds(definition.open_date))
        if definition.in_play:
            saw_the_off = is_main and self.time is not None
            self.time, self._is_final = now if saw_the_off else min(scheduled, now), True
            return
        if self.time is None or scheduled != self._scheduled:
            self.time = self._scheduled = scheduled
        if definition.status != "OPEN":  # some races are only suspended at the off
            self.time = min(self.time, max(scheduled, now))
        elif is_main and is_current:
            self.postpone_at = self.time - POSTPONE_MARGIN
            if self.postpone_at <= now:
                self.postpone(now)

    def postpone(self, now: int) -> None:
        self.time, self.postpone_at = now + POSTPONE_MARGIN + POSTPONE_BY, now + POSTPONE_BY

"""When an event starts. Its scheduled time is only a guess until Betfair turns the market in-play."""

from fairline.feeds.betfair.messages import Definition
from fairline.jit.codes import microseconds
from fairline.jit.records import SECOND

NOTICE = 15 * SECOND  # a start is put off this long before it comes, which is longer than a heartbeat
DELAY = 60 * SECOND
NEVER = 2**63


class Start:
    def __init__(self) -> None:
        self.time: int | None = None
        self.put_off_at = NEVER
        self._scheduled: int | None = None
        self._is_final = False

    def follow(self, definition: Definition, now: int, leads: bool, is_current: bool) -> None:
        """Only a leading market, seen without delay, can vouch that the event has not begun."""
        self.put_off_at = NEVER
        if self._is_final:
            return
        scheduled = microseconds(definition.market_time)
        if definition.open_date and not leads:  # a side market may open in mid-game
            scheduled = min(scheduled, microseconds(definition.open_date))
        if definition.in_play:
            saw_it_turn = leads and self.time is not None
            self.time, self._is_final = now if saw_it_turn else min(scheduled, now), True
            return
        if self.time is None or scheduled != self._scheduled:
            self.time = self._scheduled = scheduled
        if definition.status != "OPEN":  # some races are only suspended at the off
            self.time = min(self.time, max(scheduled, now))
        elif leads and is_current:
            self.put_off_at = self.time - NOTICE
            if self.put_off_at <= now:
                self.put_off(now)

    def put_off(self, now: int) -> None:
        self.time, self.put_off_at = now + NOTICE + DELAY, now + DELAY

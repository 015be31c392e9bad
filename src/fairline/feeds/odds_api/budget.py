"""Spreads The Odds API's credits over the rest of the month, with most of them spent just before starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from dateutil.relativedelta import relativedelta

from fairline.jit.records import Floats

HOUR, DAY = 3600.0, 86400.0
URGENCY = ((0.5 * HOUR, 24.0), (3 * HOUR, 8.0), (DAY, 2.0), (math.inf, 1.0))  # by the time until the next start
IN_PLAY_URGENCY, GAME_LENGTH = 24.0, 3 * HOUR
SCORES_SHARE = 0.1
_SAMPLE_EVERY = 600.0


@dataclass(frozen=True)
class Poll:
    """A request that is worth repeating while one of its events is near. Times are epoch seconds."""

    path: str
    markets: tuple[str, ...]
    cost: int
    starts: tuple[float, ...]
    lead: float = math.inf  # how long before a start the polling begins
    in_play: bool = False

    def urgency(self, times: Floats) -> Floats:
        starts = np.array([-math.inf, *sorted(self.starts), math.inf])
        following = starts.searchsorted(times, side="right")
        until, since = starts[following] - times, times - starts[following - 1]
        urgency = np.select([until < min(within, self.lead) for within, _ in URGENCY], [u for _, u in URGENCY])
        return np.where(self.in_play & (since < GAME_LENGTH), IN_PLAY_URGENCY, urgency)


def seconds_to_reset(now: float) -> float:
    """Credits come back on the first of the month, at an hour that is not published: allow for any."""
    reset = datetime.fromtimestamp(now, UTC) + relativedelta(months=1, day=1, hour=12, minute=0, second=0)
    return reset.timestamp() - now


def intervals(polls: Sequence[Poll], credits: float, now: float) -> list[float]:
    """The seconds that each poll should now leave between requests, for `credits` to last until the reset."""
    left = seconds_to_reset(now)
    last_start = max((start for poll in polls for start in poll.starts), default=now)
    # Saving up for a start pays only as far ahead as the fixtures are known.
    horizon = min(max(last_start - now, DAY), 7 * DAY, left)
    times = now + np.arange(0, horizon, _SAMPLE_EVERY)
    urgencies = [poll.urgency(times) for poll in polls]
    demand = sum(poll.cost * float(urgency.mean()) for poll, urgency in zip(polls, urgencies, strict=True))
    return [
        demand * left / credits / float(urgency[0]) if urgency[0] and credits >= poll.cost else math.inf
        for poll, urgency in zip(polls, urgencies, strict=True)
    ]


def scores_interval(cost: int, credits: float, now: float) -> float:
    """A finished game stays in the reply for three days, so every other day is enough."""
    if credits < cost:
        return math.inf
    return min(max(cost * seconds_to_reset(now) / (SCORES_SHARE * credits), HOUR), 2 * DAY)

"""Requests that failed. Each waits by itself, so that it never holds up the others."""

import math
import time
from collections.abc import Iterable
from typing import NamedTuple

import structlog

from fairline.feeds.live.adapter import FeedError, RefusedError
from fairline.feeds.odds_api.client import BadRequestError

REFUSAL_SECONDS = 3600
_FIRST_DELAY, _LONGEST_DELAY = 1.0, 60.0

log = structlog.get_logger()


class _Setback(NamedTuple):
    error: FeedError
    delay: float
    until: float


class Setbacks(dict[str, _Setback]):
    """By path."""

    def add(self, path: str, error: FeedError) -> None:
        delay = min(2 * self[path].delay, _LONGEST_DELAY) if path in self else _FIRST_DELAY
        delay = REFUSAL_SECONDS if isinstance(error, BadRequestError) else delay
        self[path] = _Setback(error, delay, time.monotonic() + delay)
        log.warning("request failed", reason=str(error), retry_in=delay)

    def allows(self, path: str) -> bool:
        return path not in self or self[path].until <= time.monotonic()

    def seconds_to_retry(self) -> float:
        waits = (setback.until - time.monotonic() for setback in self.values())
        return min((wait for wait in waits if wait > 0), default=math.inf)

    def raise_if_all_fail(self, paths: Iterable[str]) -> None:
        """Then the fault is the feed's."""
        setbacks = [self.get(path) for path in paths]
        if all(setbacks) and (errors := [setback.error for setback in setbacks if setback]):
            passing = [error for error in errors if not isinstance(error, BadRequestError)]
            reason = f"{errors[0]}. Correct the settings and start again"
            raise passing[0] if passing else RefusedError(reason, REFUSAL_SECONDS)

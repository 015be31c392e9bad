"""Files as a feed: as fast as possible, or paced by their timestamps."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import replace

from fairline.errors import FairlineError
from fairline.ticks import Batch

PACE_SECONDS = 0.02


async def play(batches: Iterator[Batch], speed: float | None = None) -> AsyncIterator[Batch]:
    """`speed` is recorded seconds per real second."""
    if speed is not None and not 0 < speed < math.inf:
        raise FairlineError(f"a speed of {speed} is impossible")
    origin: tuple[float, int] | None = None
    while batch := await asyncio.to_thread(next, batches, None):
        if speed is None or batch.ticks.is_empty():
            yield batch
            continue
        yield replace(batch, ticks=batch.ticks.clear())
        ticks, times = batch.ticks, batch.ticks["step"]
        origin = origin or (time.monotonic(), times[0])
        sent = 0
        while sent < len(ticks):
            due = origin[0] + (times[sent] - origin[1]) / 1e6 / speed
            await asyncio.sleep(max(due - time.monotonic(), PACE_SECONDS if sent else 0))
            reached = max(times[sent], min(origin[1] + (time.monotonic() - origin[0]) * speed * 1e6, times[-1]))
            end = times.search_sorted(int(reached), side="right")
            yield Batch(ticks[sent:end])
            sent = end

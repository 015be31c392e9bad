"""The daemon's memory over simulated days: its own writer and recorder, fed messages that carry their times.

python benchmarks/live_memory.py [DAYS]
"""

import asyncio
import multiprocessing
import resource
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import polars as pl
from prometheus_client import REGISTRY

from fairline import synthetic
from fairline.config.settings import Settings
from fairline.daemon.committer import Committer
from fairline.daemon.compiling import compile_kernel
from fairline.daemon.running import check
from fairline.daemon.writer import Writer
from fairline.feeds.live.messages import Message
from fairline.store.store import Store

GAMES_A_DAY, MESSAGES_A_COMMIT = 48, 40


def polls_for(day):
    """Each poll of one day's games, as its time and its body."""
    ticks = synthetic.generate(GAMES_A_DAY, seed=day, hours_between_starts=1 / 3).ticks
    ticks = ticks.with_columns(pl.col("ts", "start_time") + timedelta(days=day), event_id=f"{day}-" + ticks["event_id"])
    for poll in ticks.iter_slices(len(ticks) // GAMES_A_DAY // 96):
        yield poll["ts"][0].astimezone(UTC), poll.write_json().encode()


def produce(days, pipe):
    """Sends each moment's polls, and None after each day. It has its own process, so its memory is not counted."""
    waiting = [*polls_for(0), *polls_for(1)]
    for day in range(days):
        # A game is polled for 32 hours, so each day also has polls for the next two days' games.
        waiting = sorted([*waiting, *polls_for(day + 2)], key=itemgetter(0))
        end = synthetic.FIRST_START + timedelta(days=day + 1)
        today, waiting = [p for p in waiting if p[0] < end], [p for p in waiting if p[0] >= end]
        for now, moment in groupby(today, itemgetter(0)):
            pipe.send((now, [body for _, body in moment]))
        pipe.send(None)


def main(folder, days):
    incoming, outgoing = multiprocessing.Pipe(duplex=False)
    multiprocessing.get_context("spawn").Process(target=produce, args=(days, outgoing), daemon=True).start()
    outgoing.close()
    asyncio.run(compile_kernel(asyncio.Event()))
    settings = Settings(db=str(folder / "live.duckdb"))
    with Store(Path(settings.db)) as store:
        writer = Writer(Committer(store, datetime.now(UTC)), settings, *check(settings), datetime.now(UTC))
        for day in range(1, days + 1):
            for now, bodies in iter(incoming.recv, None):
                messages = [Message(now, mark="clock")]
                messages += [Message(now + timedelta(microseconds=n), "http", body) for n, body in enumerate(bodies, 1)]
                for first in range(0, len(messages), MESSAGES_A_COMMIT):
                    writer.write(messages[first : first + MESSAGES_A_COMMIT])
                if now.minute < 20 and now.hour % 4 == 0:
                    writer.upkeep(now)
            resident = REGISTRY.get_sample_value("process_resident_memory_bytes") / 2**20
            summary, events = writer.pipeline.summary, writer.pipeline.open_events
            print(f"day {day}: {resident:.0f} MB, {events} of {summary.events} events in memory", flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(f"{summary.ticks:,} ticks and {summary.alerts:,} alerts; peak {peak:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 30)

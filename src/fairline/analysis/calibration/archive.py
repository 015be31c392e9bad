"""Runs stored events through the engine again under any model, seeing nothing past a given time."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.config.model import ANY, MARKETS, Model
from fairline.config.settings import Settings
from fairline.engine.engine import Changes, Engine, load_kernel
from fairline.store.database import as_table, fetch
from fairline.store.store import history
from fairline.ticks import NAME, Action

Digest = TypeVar("Digest")
Chunk = tuple[bytes, pl.DataFrame]  # some events' ticks, compressed, and their selections
Spread = Callable[[Callable[[Chunk], Any], Iterable[Chunk]], Iterable[Any]]  # `map`, on a cluster

PRICES_AT_A_TIME = 200_000  # in each thread
MOST_THREADS = 4
PRICES_IN_MEMORY = 25_000_000  # kept compressed between runs; the rest are queried again
YEAR = timedelta(days=365)
LATEST_SHARE = 0.25  # of each sport's events, held out to compare the models

_EVENTS = """
    SELECT event_id, coalesce(sport, '*') AS sport, e.start_time,
           least(p.last_prematch, $1::TIMESTAMPTZ) AS watched_until,
           coalesce(has_close AND greatest(p.last_prematch, e.start_time) < $1::TIMESTAMPTZ, false) AS has_close,
           if(e.start_time + INTERVAL 6 HOUR < $1::TIMESTAMPTZ, home_score - away_score, NULL) AS margin,
           home_score + away_score AS total, prices
    FROM events e JOIN event_progress p USING (event_id) LEFT JOIN started_events USING (event_id)
    JOIN (SELECT event_id, count(*) AS prices FROM price_history WHERE ts < $1::TIMESTAMPTZ AND NOT in_play GROUP BY 1)
    USING (event_id)
    WHERE coalesce(e.start_time < $1::TIMESTAMPTZ, true)  -- so that a model is new to every game after that time
    ORDER BY watched_until, event_id"""
_SELECTIONS = "FROM selections WHERE event_id IN (SELECT event_id FROM wanted)"


@dataclass(frozen=True)
class Run:
    """What the engine made of some events before their starts."""

    selections: pl.DataFrame  # with their events' columns, and `kind`: the market's name in a model
    fair: pl.DataFrame  # in time order
    packets: pl.DataFrame | None


class Archive:
    def __init__(
        self, connections: Sequence[Connection], settings: Settings, until: datetime | None, spread: Spread | None
    ) -> None:
        self._connections, self._settings, self._spread = connections, settings, spread
        self._until = (until or datetime.max.replace(tzinfo=UTC)).astimezone(UTC)
        events = [
            fetch(connection, _EVENTS, self._until.isoformat()).with_columns(database=index)
            for index, connection in enumerate(connections)
        ]
        self.events = (
            pl.concat(events)
            .sort("prices", maintain_order=True)
            .unique("event_id", keep="last")  # an event in two inputs counts once, from the fuller
            .sort("watched_until", "event_id")
            .with_row_index("event")
            .with_columns(years_ago=(pl.col("watched_until").max().over("sport") - pl.col("watched_until")) / YEAR)
            .with_columns(is_latest=pl.col("event").rank().over("sport") > (1 - LATEST_SHARE) * pl.len().over("sport"))
        )
        self.prices = int(self.events["prices"].sum())
        chunk = pl.col("prices").cum_sum() // PRICES_AT_A_TIME
        self._chunks = [events for _, events in self.events.group_by("database", chunk, maintain_order=True)]
        self._kept: dict[int, Chunk] = {}

    def digests(self, digest: Callable[[Run], Digest], model: Model, trace_every: float) -> list[Digest]:
        """A run is large, so each is digested in the thread or on the worker that made it."""
        run, chunks = partial(_digested, digest, self._settings, model, trace_every), range(len(self._chunks))
        if self._spread:
            return list(chain.from_iterable(self._spread(run, map(self._recalled, chunks))))
        load_kernel()  # once, before the threads race to
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as threads:
            return list(chain.from_iterable(threads.map(lambda chunk: run(self._recalled(chunk)), chunks)))

    def _recalled(self, chunk: int) -> Chunk:
        if chunk in self._kept:
            return self._kept[chunk]
        ticks, selections = self._queried(self._chunks[chunk])
        packed = ticks.write_ipc(None, compression="lz4").getvalue(), selections
        if chunk * PRICES_AT_A_TIME < PRICES_IN_MEMORY:
            self._kept[chunk] = packed
        return packed

    def _queried(self, events: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        with self._connections[events["database"][0]].cursor() as cursor:
            with as_table(cursor, "wanted", events.select("event_id")):
                selections = fetch(cursor, _SELECTIONS).join(events, on="event_id")
            ticks = history(cursor, events["event_id"])
        ends = events.select(pl.col("event_id").cast(NAME), "watched_until")
        ticks = ticks.join(ends, on="event_id", maintain_order="left").filter(
            pl.col("clock") <= pl.col("watched_until"), pl.col("clock") < self._until, pl.col("action") < Action.PRIOR
        )
        return ticks.drop("watched_until"), selections


def _digested(
    digest: Callable[[Run], Digest], settings: Settings, model: Model, trace_every: float, chunk: Chunk
) -> list[Digest]:
    packed, selections = chunk
    engine = Engine(settings, model, last_selection=2**62, trace_every=trace_every)
    changes = engine.rebuild(pl.read_ipc(packed), keep=("fair", "packets"))
    return [digest(_run(selections, changes))] if "fair" in changes else []


def _run(selections: pl.DataFrame, changes: Changes) -> Run:
    family = pl.col("market").str.strip_prefix("alternate_")
    kind = pl.when(family.is_in(MARKETS), pl.col("subject").is_null()).then(family).otherwise(pl.lit(ANY))
    packets = changes["packets"].filter(~pl.col("in_play")) if "packets" in changes else None
    return Run(
        selections.with_columns(kind=kind), changes["fair"].filter(~pl.col("in_play")).sort("ts", "step"), packets
    )

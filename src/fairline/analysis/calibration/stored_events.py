"""Runs stored events through the engine again under any model, seeing nothing past a given time."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain
from typing import Any, TypeVar

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.calibration.disk_list import DiskList
from fairline.analysis.calibration.memory import release_freed_memory
from fairline.config.model import ANY, MARKETS, Model
from fairline.config.settings import Settings
from fairline.config.statistics import TEAM_TOTALS
from fairline.engine.engine import Changes, Engine
from fairline.replaying.packing import pack, unpack
from fairline.replaying.replay import Runner
from fairline.store.database import as_table, fetch
from fairline.store.history import history
from fairline.ticks import NAME, Action, Batch

Extract = TypeVar("Extract")
Chunk = tuple[bytes, pl.DataFrame]  # some events' ticks, compressed, and their selections

PRICES_PER_QUERY = 100_000
PRICES_PER_CHUNK = 35_000  # a price may give several packets, and each thread holds a chunk's
YEAR = timedelta(days=365)
LATEST_SHARE = 0.25  # of each sport's events, held out to compare the models

_per_thread = threading.local()

_EVENTS = """
    SELECT event_id, coalesce(sport, '*') AS sport, e.start_time,
           least(p.last_prematch, $1::TIMESTAMPTZ) AS watched_until,
           coalesce(has_close AND greatest(p.last_prematch, e.start_time) < $1::TIMESTAMPTZ, false) AS has_close,
           if(e.start_time + INTERVAL 6 HOUR < $1::TIMESTAMPTZ, home_score - away_score, NULL) AS margin,
           home_score + away_score AS total, counted.prices
    FROM events e JOIN event_progress p USING (event_id) LEFT JOIN started_events USING (event_id)
    JOIN (SELECT event_id, count(*) AS prices FROM price_history WHERE ts < $1::TIMESTAMPTZ AND NOT in_play GROUP BY 1)
    AS counted USING (event_id)
    WHERE coalesce(e.start_time < $1::TIMESTAMPTZ, true)  -- so that the fit has seen nothing of later events
    ORDER BY watched_until, event_id"""
_SELECTIONS = """
    SELECT selections.*, fair_prob AS closing_prob, at_risk AS closing_at_risk
    FROM selections LEFT JOIN closes USING (selection_id) WHERE selections.event_id IN (SELECT event_id FROM wanted)"""


@dataclass(frozen=True)
class Rerun:
    """The engine's pre-match output for some events."""

    selections: pl.DataFrame  # with their events' columns, and `kind`: the market's name in a model
    fair: pl.DataFrame  # in time order
    packets: pl.DataFrame | None


class StoredEvents:
    """The constructor copies the events' ticks to scratch space, so the connections may be closed afterwards."""

    def __init__(
        self, connections: Sequence[Connection], settings: Settings, until: datetime | None, runner: Runner
    ) -> None:
        self._settings, self._runner = settings, runner
        self._until = (until or datetime.max.replace(tzinfo=UTC)).astimezone(UTC)
        events = [
            fetch(connection, _EVENTS, self._until.isoformat()).with_columns(database=index)
            for index, connection in enumerate(connections)
        ]
        self.events = (
            pl.concat(events)
            .sort("prices", maintain_order=True)
            .unique("event_id", keep="last")  # an event in two inputs is taken from the one with more prices
            .sort("watched_until", "event_id")
            .with_row_index("event")
            .with_columns(years_ago=(pl.col("watched_until").max().over("sport") - pl.col("watched_until")) / YEAR)
            .with_columns(is_latest=pl.col("event").rank().over("sport") > (1 - LATEST_SHARE) * pl.len().over("sport"))
        )
        self.prices = int(self.events["prices"].sum())
        self._earlier, self._latest = DiskList[Chunk](), DiskList[Chunk]()
        for (database, _), queried in _grouped(self.events, "database", PRICES_PER_QUERY):
            self._save_chunks(queried, *self._query(connections[database], queried))

    def rerun(self, extract: Callable[[Rerun], Extract], model: Model, trace_every: float) -> Iterator[Extract]:
        """Rerun each chunk of events. A rerun is large, so `extract` reduces it where it was made."""
        rerun_chunk = partial(_rerun_chunk, extract, self._settings, model, trace_every)
        return self._map(rerun_chunk, chain(self._earlier, self._latest))

    def latest_alerts(self, model: Model) -> pl.DataFrame:
        """The `event` and `clv` of the alerts that the model would have raised on the latest events."""
        found = self._map(partial(_alerts_of_chunk, self._settings, model), self._latest)
        return pl.concat([pl.DataFrame(schema={"event": pl.UInt32, "clv": pl.Float64}), *found])

    def _map(self, work: Callable[[Chunk], list[Extract]], chunks: Iterable[Chunk]) -> Iterator[Extract]:
        release_freed_memory()
        yield from chain.from_iterable(self._runner.map(work, chunks))
        release_freed_memory()

    def _save_chunks(self, queried: pl.DataFrame, ticks: pl.DataFrame, selections: pl.DataFrame) -> None:
        for (is_latest, _), events in _grouped(queried, "is_latest", PRICES_PER_CHUNK):
            is_in_chunk = pl.col("event_id").is_in(events["event_id"].to_list())
            chunk = pack(Batch(ticks.filter(is_in_chunk))), selections.filter(is_in_chunk)
            (self._latest if is_latest else self._earlier).add(chunk)

    def _query(self, connection: Connection, events: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        with as_table(connection, "wanted", events.select("event_id")):
            selections = fetch(connection, _SELECTIONS).join(events, on="event_id")
        ticks = history(connection, events["event_id"])
        ends = events.select(pl.col("event_id").cast(NAME), "watched_until")
        ticks = ticks.join(ends, on="event_id", maintain_order="left").filter(
            pl.col("clock") <= pl.col("watched_until"), pl.col("clock") < self._until, pl.col("action") < Action.PRIOR
        )
        is_stored_alert = pl.col("action").is_in([Action.OPEN_ALERT, Action.CLOSED_ALERT])
        return ticks.remove(is_stored_alert).drop("watched_until"), selections


def _grouped(events: pl.DataFrame, by: str, prices: int) -> Iterable[tuple[tuple[Any, ...], pl.DataFrame]]:
    """Groups of consecutive events with one value of `by`, and about `prices` prices in each."""
    return events.group_by(by, pl.col("prices").cum_sum().over(by) // prices, maintain_order=True)


def _rebuild(
    packed: bytes, keep: tuple[str, ...], settings: Settings, model: Model, trace_every: float | None = None
) -> Changes:
    """Each thread keeps its engine for the next chunk, since a new one costs more time and memory than the chunk."""
    wanted = settings, model, trace_every
    made_for, engine = vars(_per_thread).pop("engine", (None, None))  # so that one which fails is not used again
    if made_for != wanted:
        engine = Engine(settings, model, last_selection=2**62, trace_every=trace_every)
    changes: Changes = engine.rebuild(unpack(packed).ticks, keep)
    engine.retire_all()
    _per_thread.engine = wanted, engine
    return changes


def _rerun_chunk(
    extract: Callable[[Rerun], Extract], settings: Settings, model: Model, trace_every: float, chunk: Chunk
) -> list[Extract]:
    packed, selections = chunk
    changes = _rebuild(packed, ("fair", "packets"), settings, model, trace_every)
    return [extract(_before_the_start(selections, changes))] if "fair" in changes else []


def _alerts_of_chunk(settings: Settings, model: Model, chunk: Chunk) -> list[pl.DataFrame]:
    """Each bet counts once, at its first alert, and is valued by the close that the database holds."""
    packed, selections = chunk
    changes = _rebuild(packed, ("alerts",), settings, model)
    if "alerts" not in changes:
        return []
    bets = (
        changes["alerts"]
        .remove("in_play")
        .join(selections.filter("has_close"), "selection_id", maintain_order="left")
        .filter(pl.col("ts") < pl.col("watched_until"))
        .unique(["event", "market", "subject", "outcome", "book", "lay"], keep="first")
    )
    chance, closing = (pl.when("lay").then(1 - pl.col(p)).otherwise(p) for p in ("fair_prob", "closing_prob"))
    payout = (1 + pl.col("edge") / pl.col("at_risk")) / chance
    return [bets.select("event", clv=pl.col("closing_at_risk") * (closing * payout - 1)).drop_nulls()]


def _before_the_start(selections: pl.DataFrame, changes: Changes) -> Rerun:
    family = pl.col("market").str.strip_prefix("alternate_")
    kind = pl.when(family.is_in(MARKETS), pl.col("subject").is_null()).then(family).otherwise(pl.lit(ANY))
    kind = pl.when(pl.col("subject").is_not_null(), family != TEAM_TOTALS).then(pl.lit("props")).otherwise(kind)
    if (packets := changes.get("packets")) is not None:
        packets = packets.with_columns(pl.col("pooling") - pl.min("pooling")).remove("in_play")
    return Rerun(
        selections.with_columns(kind=kind), changes["fair"].filter(~pl.col("in_play")).sort("ts", "step"), packets
    )

"""A stored event's posterior as a sum of packets, found by running its ticks through the engine again."""

from datetime import datetime

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.finding import find_event
from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.config.statistics import LADDER_MARKS
from fairline.engine.engine import Engine
from fairline.engine.learning import Learner
from fairline.errors import FairlineError
from fairline.maths.pooling import HANDICAP
from fairline.store.database import as_table, fetch, scalar
from fairline.store.history import history
from fairline.store.learning import stored_factors
from fairline.store.runs import run_at
from fairline.ticks import Cause

_PACKETS = f"""
    SELECT ts, event_id, market, subject, line, outcome, fair_prob,
           beta_low(fair_prob, nu) AS fair_lo, beta_high(fair_prob, nu) AS fair_hi, nu,
           book, from_handicap, chance AS prob, quoted, carry, "offset", drift, book_nu, learned, weight / book_nu AS w,
           share, name AS packet, pooling
    FROM packets JOIN selections USING (selection_id)
    QUALIFY ts = max(ts) OVER (PARTITION BY regexp_replace(market, '{LADDER_MARKS}', ''), subject)
    ORDER BY market, subject, pooling, "column", share DESC, book"""


class Explainer:
    """Keeps its engine, which takes longer to build than to run. Use it from one thread at a time."""

    def __init__(self) -> None:
        self._idle: tuple[tuple[Settings, Model], Engine] | None = None

    def explain(self, connection: Connection, event: str, at: datetime | None = None) -> pl.DataFrame:
        """A row for each packet and outcome, as of each market's last change by `at` (default: before the start)."""
        event_id, packets = find_event(connection, event), None
        if (last_step := _last_step(connection, event_id, at)) is not None:
            ticks = history(connection, [event_id]).filter(pl.col("step") <= last_step)
            packets = self._packets(run_at(connection, last_step), stored_factors(connection), ticks)
        if packets is None:
            raise FairlineError(f"{event_id} had no complete market" + (f" by {at.isoformat()}" if at else ""))
        packets = packets.filter(pl.col("pooling") == pl.col("pooling").max().over("selection_id"))
        packets = packets.with_columns(from_handicap=pl.col("features").arr.get(HANDICAP) > 0).drop("features")
        with as_table(connection, "packets", packets):
            return fetch(connection, _PACKETS)

    def _packets(self, run: tuple[Settings, Model], learner: Learner, ticks: pl.DataFrame) -> pl.DataFrame | None:
        idle, self._idle = self._idle, None  # an engine that fails is not used again
        engine = idle[1] if idle and idle[0] == run else Engine(*run, trace_every=0)
        engine.use_learner(learner)
        packets = engine.rebuild(ticks, keep=("packets",)).get("packets")
        engine.retire_all()
        self._idle = run, engine
        return packets


def explain(connection: Connection, event: str, at: datetime | None = None) -> pl.DataFrame:
    return Explainer().explain(connection, event, at)


def _last_step(connection: Connection, event_id: str, at: datetime | None) -> int | None:
    when = "clock <= ?::TIMESTAMPTZ" if at else "?::VARCHAR IS NULL"
    step: int | None = scalar(
        connection,
        f"""SELECT coalesce(max(step) FILTER (NOT in_play AND {not at}), max(step))
            FROM (SELECT step, clock, in_play, event_id FROM all_price_rows JOIN selections USING (selection_id)
                  WHERE cause <> {Cause.EXPIRED}
                  UNION ALL SELECT step, clock, clock >= start_time IS TRUE, event_id
                  FROM knowledge_log JOIN events USING (event_id))
            WHERE event_id = ? AND {when}""",
        event_id,
        at and at.isoformat(),
    )
    return step

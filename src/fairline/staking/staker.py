"""Gives new alerts their stakes, in the order that they fired."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.engine.engine import Changes
from fairline.staking.positions import Positions, Row, alert_key, position_of
from fairline.staking.sizing import advise
from fairline.store.database import as_table, fetch, scalar

# A context in which the store has all the earlier changes, and no commit is under way.
CaughtUp = Callable[[], AbstractContextManager[None]]

_ADVICE = pl.Schema({"stake": pl.Float64(), "amount": pl.Float64(), "stake_reason": pl.String()})
# Placing or skipping an alert replaces its advice. So does taking its bet at a book that was advised no stake.
_ADVISED = """
    WITH taken_elsewhere AS (
        SELECT opportunity_of(b.event_id, b.market, b.subject, b.line, b.outcome, b.side = 'lay') AS own_id,
               coalesce(opportunity_id, own_id) AS taken_id, greatest(b.ts, recorded_ts) AS taken_ts
        FROM standing_entries b LEFT JOIN fired_alerts USING (alert_id)
        WHERE action = 'placed' AND coalesce(stake, 0) = 0
    )
    FROM (FROM fired_alerts ANTI JOIN standing_entries USING (alert_id) WHERE stake > 0 AND step <= $1)
    ANTI JOIN taken_elsewhere ON taken_id = opportunity_id AND taken_ts >= ts"""
# A sheet may date a bet by its game, but it was placed before it was recorded.
_RECORDED = """
    SELECT least(ts, recorded_ts) AS ts, event_id, market, subject, line, outcome, book, side = 'lay' AS lay, price,
           e.home, e.away, e.start_time, amount / $1 AS stake, 1 / price AS fair_prob, commission,
           NULL::BIGINT AS selection_id
    FROM standing_entries JOIN events e USING (event_id)
    WHERE action = 'placed' AND stated_result IS NULL
      AND coalesce(e.start_time, ts) > $2::TIMESTAMPTZ - INTERVAL 8 DAY"""
_VERDICTS = "FROM alert_verdict_log ORDER BY rowid"
_UNSIZED = """
    SELECT a.*, coalesce(seniority, 0) AS seniority FROM fired_alerts a LEFT JOIN listings ON source_id = a.event_id
    WHERE step > ? ORDER BY a.ts, seniority, step"""
_RESIZE = """
    UPDATE alert_log a SET stake = i.stake, amount = i.amount, stake_reason = i.stake_reason FROM incoming i
    WHERE (a.step, a.selection_id, a.book, a.lay) = (i.step, i.selection_id, i.book, i.lay)"""


class Staker:
    """It keeps what is held in memory, and reads it again when the user's ledger changes."""

    def __init__(self, connection: Connection, settings: Settings, model: Model) -> None:
        self._connection, self._settings, self._model = connection, settings, model
        self._positions, self._bankroll = Positions(), settings.staking.bankroll
        self._is_current = False

    def note_ledger_change(self) -> None:
        self._is_current = False

    def size(self, changes: Changes, caught_up: CaughtUp = nullcontext) -> Changes:
        """Call it before the changes are stored."""
        if "alerts" in changes and not self._is_current:
            with caught_up():
                self._load(changes["alerts"])
        if "alert_ends" in changes:
            ends = changes["alert_ends"]
            verdicts = ends.filter((ends["is_false"] | ends["closed_ts"].is_null()) & ~ends["lapsed"])
            if len(verdicts):
                self._note_verdicts(verdicts)
                changes = changes | {"alert_verdicts": verdicts}
        if "alerts" in changes:
            changes = changes | {"alerts": self._sized(changes["alerts"])}
        if self._settings.staking.follows_profit and ("results" in changes or "settlements" in changes):
            self._is_current = False
        return changes

    def size_stored(self, after_step: int) -> None:
        """Sizes stored alerts again, in order. Each shard of a cluster sized its own without seeing the others."""
        if len(alerts := fetch(self._connection, _UNSIZED, after_step)):
            self._load(alerts)
            with as_table(self._connection, "incoming", self._sized(alerts)):
                self._connection.execute(_RESIZE)

    def _sized(self, alerts: pl.DataFrame) -> pl.DataFrame:
        rows = alerts.to_dicts()
        step_order = {step: order for order, step in enumerate(dict.fromkeys(row["step"] for row in rows))}
        advice = {}
        for place, row in sorted(
            enumerate(rows), key=lambda pair: (step_order[pair[1]["step"]], _sizing_order(pair[1]))
        ):
            advice[place] = advise(row, self._positions, self._bankroll, self._settings, self._model)
            position = position_of(row)._replace(stake=advice[place].stake)
            if not self._settings.staking.holds_advised:  # stakes that are advised together must still fit together
                position = position._replace(settled=position.placed + timedelta.resolution)
            self._positions.add(position)
        return alerts.with_columns(pl.DataFrame([advice[place] for place in range(len(rows))], _ADVICE, orient="row"))

    def _load(self, alerts: pl.DataFrame) -> None:
        connection, staking = self._connection, self._settings.staking
        self._is_current = True
        if staking.follows_profit:
            profit = scalar(connection, "SELECT coalesce(sum(profit), 0) FROM bets")
            self._bankroll = max(staking.bankroll + profit, 0.01)
        held = [fetch(connection, _RECORDED, self._bankroll, alerts["ts"].min())]
        if staking.holds_advised:
            held.append(fetch(connection, _ADVISED, alerts["step"].to_numpy().min().item() - 1))
        self._positions = Positions(position_of(row) for rows in held for row in rows.iter_rows(named=True))
        self._note_verdicts(fetch(connection, _VERDICTS))

    def _note_verdicts(self, verdicts: pl.DataFrame) -> None:
        for verdict in verdicts.iter_rows(named=True):
            self._positions.note_verdict(alert_key(verdict), verdict["judged_ts"], verdict["is_false"])


def _sizing_order(alert: Row) -> tuple[object, ...]:
    """Within a step, the alert that would grow the bankroll most goes first. That puts each bet's best price first."""
    growth = round(alert["edge"] ** 2 / position_of(alert).winnings, 12)
    return -growth, *(str(alert[name]) for name in ("event_id", "book", "market", "subject", "outcome", "line"))

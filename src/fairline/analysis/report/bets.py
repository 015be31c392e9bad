"""The alerts as bets, placed at once or after a delay."""

from datetime import timedelta

import durationpy
import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.errors import FairlineError
from fairline.store.database import fetch
from fairline.ticks import Cause

_LONGEST_DELAY = timedelta(days=365)
_ALERTS = """
    SELECT alert_id, ts, event_id, a.sport, a.start_time, market, book, side, price, in_play, edge, stake, clv,
           no_clv_reason, profit, e.start_time AS final_start_time
    FROM alerts a JOIN events e USING (event_id) ORDER BY ts, alert_id"""

# A repeated price leaves no row, so a poll of an event shows only if one of its prices changed.
_AFTER_DELAY = f"""
    WITH looks AS (
        SELECT DISTINCT event_id, clock AS look_ts FROM all_price_rows JOIN selections USING (selection_id)
        WHERE cause <> {Cause.EXPIRED}
        UNION SELECT event_id, unnest([last_prematch, last_seen]) FROM event_progress
    ), due AS (
        SELECT *, ts + to_microseconds(?) AS due_ts FROM alert_lifetimes
    )
    SELECT alert_id,
           CASE WHEN ended_ts <= due_ts THEN 'gone'
                WHEN look_ts < coalesce(ended_ts, 'infinity') THEN 'confirmed'
                ELSE 'unconfirmed' END AS status,
           epoch(look_ts - ts) AS seconds_to_look
    FROM due ASOF LEFT JOIN looks ON due.event_id = looks.event_id AND due_ts <= look_ts"""


def read_delay(delay: str | timedelta | None) -> timedelta:
    try:
        duration = durationpy.from_str(delay.strip()) if isinstance(delay, str) else delay or timedelta()
    except ValueError:
        duration = None
    if not isinstance(duration, timedelta) or not timedelta() <= duration <= _LONGEST_DELAY:
        raise FairlineError(f"{delay!r} is not a delay such as 30s, 2m or 1h")
    return duration


def load_bets(connection: Connection, delay: timedelta) -> pl.DataFrame:
    """Every alert, with the `status` of its price after the delay."""
    alerts = fetch(connection, _ALERTS).with_columns(placed_ts=pl.col("ts") + delay)
    if not delay:
        return alerts.with_columns(status=pl.lit("confirmed"), seconds_to_look=pl.lit(0.0))
    statuses = fetch(connection, _AFTER_DELAY, delay // timedelta(microseconds=1))
    return alerts.join(statuses, "alert_id", maintain_order="left")


def by_status(bets: pl.DataFrame) -> pl.DataFrame:
    looks = pl.median("seconds_to_look")
    return bets.group_by("status").agg(pl.len().alias("alerts"), pl.mean("clv", "profit"), looks).sort("status")

"""Open alerts as they stand at a moment. A price or the belief may have moved since one fired."""

from datetime import datetime

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.config.settings import Settings
from fairline.dashboard.views.rows import Row
from fairline.dashboard.views.standing import standing, with_edges
from fairline.engine.frames import with_prob_edge
from fairline.maths import betting
from fairline.maths.kelly import round_amount
from fairline.staking.sizing import SMALL_CHANGE
from fairline.store.runs import run_at

_KEY = ["selection_id", "book", "lay"]
_BELIEF = ["fair_prob", "fair_lo", "fair_hi", "nu", "at_risk"]
_SLACK = 0.002  # of edge, since the belief's smallest changes are not stored


def as_they_stand(connection: Connection, alerts: pl.DataFrame, until: datetime) -> pl.DataFrame:
    """Leaves out alerts with no edge at `until`, since one that reopened later has no stored end to show that."""
    if alerts.is_empty():
        return alerts
    settings = run_at(connection, alerts.select(pl.max("step")).item())[0]
    prices = standing(connection, alerts["selection_id"], until)
    rows = alerts.join(prices, _KEY, suffix="_now", maintain_order="left").with_columns(
        *(
            pl.when(pl.col("fair_step") > pl.col("step")).then(f"{name}_now").otherwise(name).alias(name)
            for name in _BELIEF
        ),
        price="price_now",
        fired_price="price",
        fired_edge="edge",
    )
    if "confirmed_ts" in rows.columns:
        rows = rows.with_columns(confirmed=pl.coalesce("confirmed", pl.when(ts=until).then("confirmed_ts")))
    rows = with_edges(rows, settings.books).filter(pl.col("edge") > max(settings.alerts.min_edge - _SLACK, 0))
    schema = {"min_price": pl.Float64, "stake": pl.Float64, "amount": pl.Float64, "is_reduced": pl.Boolean}
    advice = pl.DataFrame([_advice(row, settings) for row in rows.iter_rows(named=True)], schema, orient="row")
    rows = with_prob_edge(rows.with_columns(advice))
    return rows.select(*alerts.columns, "fired_price", "fired_edge", "confirmed", "is_reduced")


def _advice(alert: Row, settings: Settings) -> tuple[float, float, float, bool]:
    """The worst price to take, the stake, its amount and whether it was cut. Caps set it, so it can only shrink."""
    chance, lay, stake, amount = alert["chance"], alert["lay"], alert["stake"], alert["amount"]
    terms = alert["at_risk"], alert["commission"], alert["fee_rate"]
    limit = betting.backing_odds(betting.odds_for_edge(settings.alerts.min_edge, chance, *terms), lay)
    kelly = settings.staking.kelly_fraction * betting.kelly(chance, alert["net_odds"])
    if kelly >= stake or alert["edge"] >= alert["fired_edge"] * (1 - SMALL_CHANGE):
        return limit, stake, amount, False
    liability = alert["price"] - 1 if lay else 1.0
    entered = amount * kelly / stake / liability
    return limit, kelly, round_amount(entered, entered) * liability, True

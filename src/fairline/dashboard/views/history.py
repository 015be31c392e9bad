"""An outcome's prices and posterior over time, for its charts."""

import math
from datetime import datetime
from functools import cache

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row, among, is_sampled
from fairline.maths.scores import Distribution, implied_location, mean_at, price_line
from fairline.pricing.stored import as_bet
from fairline.store.database import as_table, fetch

POINTS, POINTS_OUT_OF_VIEW = 1000, 100  # before the start, and as many again in play

_PRICES = """
    SELECT selection_id, book, lay, price, epoch(greatest(ts, clock)) AS t FROM all_price_rows WHERE {wanted}
    ORDER BY t, place"""
_POSTERIORS = """
    SELECT selection_id, fair_prob, nu, in_play, step, epoch(ts) AS t FROM all_fair_rows WHERE {wanted}
    ORDER BY t, step"""
_BANDS = """
    SELECT t, line, fair_prob, beta_low(fair_prob, nu) AS fair_lo, beta_high(fair_prob, nu) AS fair_hi
    FROM posteriors ORDER BY t, line"""


def history(
    connection: Connection, lines: pl.DataFrame, choice: Choice, start: datetime | None, curve: Distribution | None
) -> Row:
    """A busy history is sampled, at the same times for every book, so that each point drawn is a state that existed."""
    wanted = among("selection_id", lines["selection_id"])
    prices, fair = (
        fetch(connection, query.format(wanted=wanted)).join(lines, "selection_id", maintain_order="left")
        for query in (_PRICES, _POSTERIORS)
    )
    times = pl.concat([prices.select("t"), fair.select("t")]).unique().sort("t")
    times = times.with_columns(
        in_view=pl.col("t").is_between(choice.zoom_from, choice.zoom_to),
        in_play=pl.col("t") >= (start.timestamp() if start else math.inf),
    )
    part = ["in_view", "in_play", pl.col("t") > choice.zoom_to]
    is_kept = is_sampled(pl.when(pl.first("in_view")).then(POINTS).otherwise(POINTS_OUT_OF_VIEW)).over(part)
    times = times.with_columns(read_at=pl.when(is_kept).then("t").backward_fill())

    def thinned(changes: pl.DataFrame, *key: str) -> pl.DataFrame:
        moved = changes.join(times.select("t", "read_at"), "t", maintain_order="left").with_columns(t="read_at")
        return moved.unique(["t", "line", *key], keep="last", maintain_order=True)

    fair = thinned(fair)
    with as_table(connection, "posteriors", fair):
        bands = fetch(connection, _BANDS)
    return {
        "prices": thinned(prices, "book", "lay").select("t", "book", "lay", "line", "price"),
        "fair": bands,
        "fair_lines": _fair_lines(fair, curve) if curve else [],
        "is_thinned": not times.filter("in_view", pl.col("t") != pl.col("read_at")).is_empty(),
    }


def _fair_lines(fair: pl.DataFrame, shape: Distribution) -> list[tuple[float, float]]:
    """At each time before the start, the line at which the bet would be even money."""

    @cache
    def even_line(market: str, outcome: str, line: float, chance: float) -> float:
        bet = as_bet(market, None, outcome, line)
        location = implied_location(shape.table, shape.curve, bet.cut, chance if bet.is_first_side else 1 - chance)
        return location if math.isnan(location) else _even_cut(shape, location) * (-1 if outcome == "home" else 1)

    latest = fair.filter(~pl.col("in_play")).drop_nulls("line").sort("t", "step", -(pl.col("fair_prob") - 0.5).abs())
    latest = latest.unique("t", keep="last", maintain_order=True)
    rows = latest.select("t", "market", "outcome", "line", pl.col("fair_prob").round(3)).iter_rows()
    return [(t, even_line(*bet)) for t, *bet in rows]


def _even_cut(shape: Distribution, location: float) -> float:
    """Between the half points on either side of an even chance."""

    def above(cut: float) -> float:
        return price_line(shape.table, shape.curve, cut, location)[0]

    cut = math.floor(mean_at(shape.curve, location)) + 0.5
    while above(cut) < 0.5:
        cut -= 1
    while above(cut + 1) >= 0.5:
        cut += 1
    return cut + (above(cut) - 0.5) / (above(cut) - above(cut + 1))

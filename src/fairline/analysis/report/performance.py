"""Closing-line value and profit per unit staked, overall and by group."""

from itertools import pairwise

import polars as pl

from fairline.analysis.report.intervals import ratios

_PRICE_BREAKS = (1.5, 2, 3, 5)
_HOUR_BREAKS = (1, 6, 24, 72)
_MEASURED = (pl.col("event_id").hash(), "edge", "clv", "profit")  # a hash is quicker to group by
_GROUP = ["by", "group"]


def _band(value: pl.Expr, breaks: tuple[float, ...], unit: str = "") -> tuple[pl.Expr, pl.Expr]:
    """The band's name and its rank."""
    between = [f"{low} to {high}{unit}" for low, high in pairwise(breaks)]
    names = [f"under {breaks[0]}{unit}", *between, f"{breaks[-1]}{unit} and over"]
    rank = pl.sum_horizontal([value >= edge for edge in breaks], ignore_nulls=False)
    return rank.replace_strict(dict(enumerate(names)), return_dtype=pl.String), rank


def _groupings() -> dict[str, tuple[pl.Expr, pl.Expr]]:
    price = pl.col("price")
    odds = pl.when(side="lay").then(price / (price - 1)).otherwise(price)
    hours = (pl.col("start_time") - pl.col("ts")).dt.total_seconds() / 3600
    wait, wait_rank = _band(hours, _HOUR_BREAKS, " h")
    return {
        **{name: (pl.col(name), -pl.len().over(name).cast(pl.Int64)) for name in ("book", "sport", "market")},
        "price band": _band(odds, _PRICE_BREAKS),
        "time to start": (
            pl.when("in_play").then(pl.lit("in play")).otherwise(wait),
            pl.when("in_play").then(-1).otherwise(wait_rank),
        ),
    }


def overall(alerts: pl.DataFrame) -> pl.DataFrame:
    return _measure(alerts.select(*_MEASURED, by=pl.lit("all"), group=pl.lit("all"))).drop(_GROUP)


def breakdown(alerts: pl.DataFrame) -> pl.DataFrame:
    """Bands come in their order, and names with the most alerts first."""
    grouped = pl.concat(
        alerts.select(
            *_MEASURED,
            by=pl.lit(by, pl.Categorical),
            group=group.fill_null("unknown").cast(pl.Categorical),
            order=order,
            rank=rank.cast(pl.Int64),
        )
        for order, (by, (group, rank)) in enumerate(_groupings().items())
    )
    groups = grouped.unique(_GROUP).sort("order", "rank", pl.col("group").cast(pl.String), nulls_last=True)
    table = groups.select(_GROUP).join(_measure(grouped), _GROUP, maintain_order="left")
    return table.cast({pl.Categorical: pl.String})


def missing_clv(alerts: pl.DataFrame) -> pl.DataFrame:
    counts = alerts.group_by(reason="no_clv_reason").len("alerts").drop_nulls()
    return counts.sort("alerts", "reason", descending=[True, False])


def running_totals(alerts: pl.DataFrame) -> pl.DataFrame:
    """Promised edge beside CLV, summed over the alerts that have a close."""
    sums = alerts.drop_nulls("clv").group_by("ts").agg(pl.len().alias("alerts"), pl.sum("edge", "clv")).sort("ts")
    return sums.with_columns(pl.col("alerts", "edge", "clv").cum_sum())


def _measure(alerts: pl.DataFrame) -> pl.DataFrame:
    clv, edge, profit, one = pl.col("clv"), pl.col("edge"), pl.col("profit"), pl.lit(1)
    table = alerts.group_by(_GROUP).agg(
        alerts=pl.len(),
        events=pl.n_unique("event_id"),
        with_clv=clv.count(),
        graded=profit.count(),
        edge=edge.filter(clv.is_not_null()).mean(),
        beat_close=(clv > 0).mean(),
        total_clv=clv.sum(),
        total_profit=profit.sum(),
    )
    for name, top, bottom in (("clv", clv, one), ("honesty", clv, edge), ("profit", profit, one)):
        table = table.join(ratios(alerts, _GROUP, name, top, bottom), _GROUP, how="left", maintain_order="left")
    return table

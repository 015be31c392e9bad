"""The record of the bets that the user placed, from rows of the `bets` view. Every mean is weighted by amount."""

import polars as pl

from fairline.analysis.report.intervals import ratios

_AMOUNT, _IS_OPEN = pl.col("amount"), pl.col("result").is_null()


def overall(bets: pl.DataFrame) -> pl.DataFrame:
    return _measure(bets.with_columns(book=pl.lit("all"))).drop("book")


def by_book(bets: pl.DataFrame) -> pl.DataFrame:
    return _measure(bets).sort("bets", "book", descending=[True, False])


def exposure(bets: pl.DataFrame) -> pl.DataFrame:
    """What is at stake on each event, most first."""
    events = bets.filter(_IS_OPEN).group_by("event_id")
    totals = events.agg(pl.col("home", "away", "start_time").last(), bets=pl.len(), at_stake=_AMOUNT.sum())
    return totals.sort("at_stake", "event_id", descending=[True, False])


def _measure(bets: pl.DataFrame) -> pl.DataFrame:
    profit = pl.when(pl.col("result") != "void").then("profit")  # a void bet was never staked
    table = bets.group_by("book").agg(
        bets=pl.len(),
        open=_IS_OPEN.sum(),
        at_stake=_AMOUNT.filter(_IS_OPEN).sum(),
        settled=profit.count(),
        staked=_AMOUNT.filter(profit.is_not_null()).sum(),
        profit=pl.sum("profit"),
        with_clv=pl.count("clv"),
        from_alerts=pl.count("price_lost"),
    )
    for name, top in (("roi", profit), *((name, pl.col(name) * _AMOUNT) for name in ("clv", "price_lost"))):
        table = table.join(ratios(bets, ["book"], name, top, _AMOUNT), "book", how="left")
    return table

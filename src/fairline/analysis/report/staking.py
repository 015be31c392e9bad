"""A bankroll that takes every graded alert, with Kelly stakes and with level stakes."""

from collections.abc import Callable

import polars as pl

from fairline.staking.positions import GAME_LENGTH


def bankrolls(alerts: pl.DataFrame, start: float) -> pl.DataFrame:
    """For each plan: the opening bankroll, then a row for each moment at which bets settle."""
    bets = alerts.drop_nulls("profit").with_columns(
        settled_ts=pl.max_horizontal("final_start_time", "placed_ts") + GAME_LENGTH
    )
    level = start * (bets.select(pl.mean("stake")).item() or 0.0)  # so that both plans risk about the same
    plans: dict[str, Callable[[float, float], float]] = {
        "kelly": lambda bankroll, share: bankroll * share,
        "level": lambda bankroll, share: level,
    }
    paths = pl.concat(
        _follow(bets, start, size).select(pl.lit(plan).alias("plan"), pl.all()) for plan, size in plans.items()
    )
    return paths.with_columns(drawdown=1 - pl.col("bankroll") / pl.col("bankroll").cum_max().over("plan"))


def compare(paths: pl.DataFrame) -> pl.DataFrame:
    bankroll = pl.col("bankroll")
    return paths.group_by("plan", maintain_order=True).agg(
        pl.sum("bets", "staked"),
        start=bankroll.first(),
        final=bankroll.last(),
        growth=bankroll.last() / bankroll.first() - 1,
        max_drawdown=pl.max("drawdown"),
    )


def _follow(bets: pl.DataFrame, start: float, size: Callable[[float, float], float]) -> pl.DataFrame:
    """A stake knows only the bets that have settled, and cannot use money that is riding on the others."""
    bets = bets.with_row_index("bet")
    moments = pl.concat(
        bets.select("bet", "stake", "profit", ts=column, is_placing=pl.lit(column == "placed_ts"))
        for column in ("placed_ts", "settled_ts")
    ).sort("ts", "is_placing", "bet")
    bankroll = cash = start
    amounts, after = [0.0] * len(bets), []
    for bet, share, profit, is_placing in moments.drop("ts").iter_rows():
        if is_placing:
            amounts[bet] = max(min(size(bankroll, share), cash), 0.0)
            cash -= amounts[bet]
        else:
            cash += amounts[bet] * (1 + profit)
            bankroll += amounts[bet] * profit
        after.append(bankroll)
    moments = moments.with_columns(
        bankroll=pl.Series(after, dtype=pl.Float64), amount=pl.Series(amounts, dtype=pl.Float64)[moments["bet"]]
    )
    settlings = (
        moments.filter(~pl.col("is_placing"))
        .group_by("ts", maintain_order=True)
        .agg(pl.last("bankroll"), bets=pl.len(), staked=pl.sum("amount"))
    )
    opening = moments.head(1).select("ts", "bankroll")
    return pl.concat([opening, settlings], how="diagonal").fill_null(0)

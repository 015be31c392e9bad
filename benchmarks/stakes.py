"""Stakes by position against a Kelly stake on each alert alone, on seasons drawn from the closing beliefs.

    python benchmarks/stakes.py

Needs the recordings in ../shared.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import fairline
from fairline.config.model import load_model
from fairline.pricing.game import Game
from fairline.pricing.stored import Posterior, as_bet
from fairline.staking.positions import position_of

RECORDINGS = Path(__file__).resolve().parents[2] / "shared/data/odds-api"
SEASONS = 4000
ALERTS = "SELECT *, side = 'lay' AS lay FROM alerts WHERE clv IS NOT NULL ORDER BY ts, step, book"
CLOSES = "SELECT event_id, market, subject, outcome, line, fair_prob, nu, at_risk, ts FROM closes"


def stakes_alone(alerts):
    """A quarter of Kelly, at most 2% an alert and 5% an event."""
    kelly = pl.col("edge") / pl.col("at_risk") / ((pl.col("price") - 1) * (1 - pl.col("commission")))
    so_far = (kelly / 4).clip(0, 0.02).cum_sum().over("event_id").clip(0, 0.05)
    totals = alerts.select("event_id", so_far=so_far)
    return (
        totals.select(pl.col("so_far") - pl.col("so_far").shift(fill_value=0).over("event_id")).to_series().to_numpy()
    )


def drawn_profits(db, alerts, positions):
    """By alert and season, on a unit. One game's bets are drawn together."""
    model, random, profits = load_model(), np.random.default_rng(0), np.zeros((len(alerts), SEASONS))
    closes = fairline.sql(CLOSES, db).partition_by("event_id", as_dict=True, include_key=False)
    for (event_id, sport), rows in alerts.with_row_index().group_by("event_id", "sport", maintain_order=True):
        beliefs = {as_bet(*row[:4]): Posterior(*row[4:7], False, row[7], 0) for row in closes[event_id,].iter_rows()}
        game, own = Game(sport, model, beliefs), [positions[index] for index in rows["index"]]
        if not (table := game.results_of([each.bet for each in own])):
            continue
        chances, won = table
        for _ in range(30):  # until each bet has its own closing chance
            for each, results in zip(own, won, strict=True):
                wins, losses, chance = chances @ results.clip(0), -chances @ results.clip(None, 0), beliefs[each.bet][0]
                chances = np.where(results > 0, chances * chance / (1 - chance) * losses / wins, chances)
        won = won[:, random.choice(len(chances), SEASONS, p=chances / chances.sum())]
        profits[rows["index"].to_numpy()] = np.where(won > 0, won * [[each.winnings] for each in own], won)
    return profits


def follow(positions, stakes, profits):
    """Mean log growth, mean worst drawdown, and the most that was ever open. No bet can use money that is riding."""
    moments = sorted(
        (ts, is_placing, i)
        for i, each in enumerate(positions)
        for ts, is_placing in ((each.placed, True), (each.settled, False))
    )
    bankroll, cash, peak, drawdown = np.ones(SEASONS), np.ones(SEASONS), np.ones(SEASONS), np.zeros(SEASONS)
    amounts, open_share, most_open = np.zeros_like(profits), 0.0, 0.0
    for (ts, is_placing, i), following in zip(moments, [*moments[1:], (None,)], strict=True):
        open_share += stakes[i] if is_placing else -stakes[i]
        most_open = max(most_open, open_share)
        if is_placing:
            amounts[i] = np.minimum(bankroll * stakes[i], cash)
            cash -= amounts[i]
        else:
            cash += amounts[i] * (1 + profits[i])
            bankroll += amounts[i] * profits[i]
        if following[0] != ts:
            peak = np.maximum(peak, bankroll)
            drawdown = np.maximum(drawdown, 1 - bankroll / peak)
    growth = np.log(bankroll)
    mean, error = growth.mean(), growth.std() / SEASONS**0.5
    return f"log growth {mean:.3f} (± {error:.3f}), drawdown {drawdown.mean():.1%}, most open {most_open:.1%}"


if __name__ == "__main__":
    if not RECORDINGS.is_dir():
        sys.exit("skipped: the real recordings in ../shared are absent")
    with tempfile.TemporaryDirectory() as folder:
        fairline.replay(sorted(RECORDINGS.glob("*.zst")), db := Path(folder) / "all.duckdb")
        alerts = fairline.sql(ALERTS, db)
        positions = [position_of(row) for row in alerts.iter_rows(named=True)]
        profits = drawn_profits(db, alerts, positions)
    print(f"{len(alerts):,} alerts with a close, {SEASONS:,} seasons")
    for title, stakes in (("By position", alerts["stake"].to_numpy()), ("Each alone", stakes_alone(alerts))):
        print(f"{title}: {stakes.sum():.2f} bankrolls staked,", follow(positions, stakes, profits))

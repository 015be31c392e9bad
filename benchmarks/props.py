"""One game's ladders at growing sizes, and `fairline price` on a large database."""

import json
from datetime import timedelta

import numpy as np
import polars as pl
from measure import FAIRLINE, answer, check, heading, median_of, replay, row
from scipy.stats import poisson
from ticks import FIRST_TICK, Shape, generate

BOOKS, RUNGS, POLLS = 10, 8, 40


def ladders(players):
    """Each book quotes both sides of each player's main line, and the overs of a ladder. Every price is a change."""
    random = np.random.default_rng(players)
    poll, player, book, rung = (axis.ravel() for axis in np.indices((POLLS, players, BOOKS, RUNGS + 2)))
    means = random.uniform(2, 4, players)
    opinions = means[player] * np.exp(random.normal(0, 0.02, (POLLS, players, BOOKS)))[poll, player, book]
    is_main, is_under = rung >= RUNGS, rung == RUNGS + 1
    line = np.where(is_main, means[player] // 1, rung) + 0.5
    over = poisson.sf(line // 1, opinions)
    price = 1 + (1 / np.where(is_under, 1 - over, over) - 1) * 0.9
    return pl.DataFrame({"line": line, "price": price.round(3) + poll / 1e6}).with_columns(
        ts=pl.lit(FIRST_TICK) + pl.duration(minutes=pl.Series(poll)),
        event_id=pl.lit("game"),
        sport=pl.lit("icehockey_nhl"),
        start_time=pl.lit(FIRST_TICK + timedelta(minutes=POLLS)),
        book=pl.format("book{}", pl.Series(book)),
        market=pl.Series(np.where(is_main, "player_points", "player_points_alternate")),
        subject=pl.format("Player {}", pl.Series(player)),
        outcome=pl.Series(np.where(is_under, "under", "over")),
    )


def ladders_and_price(scratch, options):
    db, file = scratch / "props.duckdb", scratch / "props.parquet"
    heading("Job", "fairline")
    for players in (30, 300, 900):
        (ticks := ladders(players)).write_parquet(file)
        own = replay(db, file)
        check("fairline", answer(db, "SELECT count(DISTINCT (subject, line)) FROM fair_prices"), [players * RUNGS])
        row(f"{players} players' ladders at {BOOKS} books, {len(ticks):,} ticks", own)

    count = int(10_000_000 * options.size)
    pl.concat(generate(Shape(count, polled=True))).write_parquet(file)
    replay(db, file)
    bet = ("price", "Hosts 42", "--market", "spreads", "--line", "-10", "--json", "--db", db)
    for name, more in {"one line": (), "two legs of a game": ("--leg", "market=totals,outcome=over,line=41.5")}.items():
        own = median_of(5, *FAIRLINE, *bet, *more)
        check("price", 0 < json.loads(own.output)["fair_prob"] < 0.5, True)
        row(f"`price` of {name}, on {count:,} ticks", own)

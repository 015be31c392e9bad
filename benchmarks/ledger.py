"""Adding a bet and listing the open ones, through the command, with 100,000 bets recorded."""

import json
from datetime import timedelta

import polars as pl
from measure import FAIRLINE, answer, check, heading, median_of, replay, row, timed

import fairline
from fairline.synthetic import generate

EVENTS, OPEN_EVENTS, OPEN_BETS = 100, 5, 200


def commands(scratch, options):
    count, db, season = int(100_000 * options.size), scratch / "ledger.duckdb", generate(EVENTS, seed=1)
    season.ticks.write_parquet(ticks := scratch / "ticks.parquet")
    season.results.head(-OPEN_EVENTS).write_csv(results := scratch / "results.csv")
    replay(db, ticks, results)
    quotes = fairline.sql(
        """SELECT start_time AS date, event_id, book, market, outcome, line, price, home_score IS NULL AS is_open
           FROM ticks JOIN events USING (event_id) WHERE price IS NOT NULL ORDER BY ALL""",
        db,
    ).with_columns(pl.col("date") - timedelta(hours=1))
    sizes = {False: count - OPEN_BETS, True: OPEN_BETS}
    bets = pl.concat(quotes.filter(is_open=key).sample(n, with_replacement=True, seed=1) for key, n in sizes.items())
    bets.with_columns(stake=10).write_csv(sheet := scratch / "sheet.csv")

    heading(f"With {count:,} bets", "fairline")
    row("Importing them", timed(*FAIRLINE, "bets", "import", sheet, "--db", db))
    [alert_id] = answer(db, "SELECT min(alert_id) FROM alerts WHERE result IS NOT NULL")
    row("`bets add`", median_of(3, *FAIRLINE, "bets", "add", alert_id, "--amount", 10, "--db", db))
    listing = median_of(3, *FAIRLINE, "bets", "list", "--open", "--format", "json", "--db", db)
    check("bets", [*answer(db, "SELECT count(*) FROM bets"), len(json.loads(listing.output))], [count + 3, OPEN_BETS])
    row(f"`bets list --open`, which are {OPEN_BETS}", listing)

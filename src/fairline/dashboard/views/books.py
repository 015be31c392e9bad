"""Each book in each sport and market: its weight, its margin, how often it leads, and how its alerts did."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.config.model import sport_scopes
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row, titles
from fairline.store.database import fetch
from fairline.store.runs import latest_run

_MARGINS = """
    SELECT coalesce(sport, '') AS sport, market, book, count(DISTINCT event_id) AS events, median(margin) AS margin
    FROM book_margins JOIN events USING (event_id) GROUP BY ALL ORDER BY ALL"""
_LATEST_FACTORS = "SELECT sport, book, factor FROM learned_weights QUALIFY day = max(day) OVER (PARTITION BY sport)"
_LEADS = """
    SELECT coalesce(sport, '') AS sport, market, book, count(*) AS moves, round(avg(lead_credit), 6) AS lead_share,
           count(*) FILTER (NOT led) / count(*) AS late_share, median(lag_seconds) FILTER (NOT led) AS late_seconds
    FROM steam_moves JOIN events USING (event_id) GROUP BY ALL ORDER BY ALL"""
_ALERTS = """
    SELECT coalesce(sport, '') AS sport, market, book, count(*) AS alerts, count(clv) AS closed, avg(clv) AS clv
    FROM alerts GROUP BY ALL ORDER BY ALL"""


def books(connection: Connection, choice: Choice) -> Row:
    model, quoted = latest_run(connection)[1], fetch(connection, _MARGINS)
    factors = {(game, book): factor for game, book, factor in connection.execute(_LATEST_FACTORS).fetchall()}
    keys, power = quoted.select("sport", "market", "book").rows(), model.learning
    learned = pl.Series(
        [factors.get((sport_scopes(sport)[1], book), 1) ** power for sport, _, book in keys], dtype=pl.Float64
    )
    nus = pl.Series([model.book(*key).nu for key in keys], dtype=pl.Float64)
    return titles(quoted["book"], quoted["sport"]) | {
        "books": quoted.with_columns(learned=learned, nu=nus * learned),
        "leads": fetch(connection, _LEADS),
        "copies": model.copies,
        "alerts": fetch(connection, _ALERTS),
    }

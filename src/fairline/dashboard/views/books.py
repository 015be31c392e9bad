"""Each book in each sport and market: its weight, its margin, how often it leads, and how its alerts did."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.config.model import sport_family
from fairline.config.statistics import family_of
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row, titles
from fairline.store.database import fetch
from fairline.store.runs import latest_run

_MARGINS = """
    SELECT coalesce(sport, '') AS sport, market, book, count(DISTINCT event_id) AS events, median(margin) AS margin,
           bool_or(subject IS NOT NULL AND market NOT LIKE '%team_totals') AS is_prop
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
    factors = {(family, book): factor for family, book, factor in connection.execute(_LATEST_FACTORS).fetchall()}
    nus, learned = [], []
    for sport, market, book, is_prop in quoted.select("sport", "market", "book", "is_prop").rows():
        learned.append(1.0 if is_prop else factors.get((sport_family(sport), book), 1) ** model.learning)
        nus.append(model.book(sport, "props" if is_prop else family_of(market), book).nu * learned[-1])
    return titles(quoted["book"], quoted["sport"]) | {
        "books": quoted.with_columns(learned=pl.Series(learned, dtype=pl.Float64), nu=pl.Series(nus, dtype=pl.Float64)),
        "leads": fetch(connection, _LEADS),
        "copies": model.copies,
        "alerts": fetch(connection, _ALERTS),
    }

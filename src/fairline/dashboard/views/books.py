"""Each book's weight in the model, its margin, how often it leads, and how its alerts did."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row
from fairline.store.database import fetch
from fairline.store.runs import latest_run

_MARGINS = """
    SELECT coalesce(sport, '') AS sport, market, book, count(DISTINCT event_id) AS events, median(margin) AS margin
    FROM book_margins JOIN events USING (event_id) GROUP BY ALL ORDER BY ALL"""
_ALERTS = "SELECT book, count(*) AS alerts, avg(clv) AS clv FROM alerts GROUP BY book ORDER BY book"


def books(connection: Connection, choice: Choice) -> Row:
    model, quoted = latest_run(connection)[1], fetch(connection, _MARGINS)
    nus = [model.book(*key).nu for key in quoted.select("sport", "market", "book").iter_rows()]
    return {
        "books": quoted.with_columns(nu=pl.Series(nus, dtype=pl.Float64)),
        "leads": fetch(connection, "FROM book_leads ORDER BY book"),
        "copies": model.copies,
        "alerts": fetch(connection, _ALERTS),
    }

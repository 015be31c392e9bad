"""What Books and Performance show."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.report import tables
from fairline.analysis.report.build import Report
from fairline.analysis.report.forecasts import POSTERIOR
from fairline.dashboard.views.rows import Row
from fairline.store.database import as_table, fetch
from fairline.store.runs import latest_run

POINTS = 500  # in a curve

_QUOTED = """
    SELECT coalesce(sport, '') AS sport, market, book, count(DISTINCT event_id) AS events, median(margin) AS margin
    FROM margins JOIN events USING (event_id) GROUP BY ALL ORDER BY ALL"""


def performance(report: Report) -> Row:
    bankroll = report.bankroll.select("plan", "bankroll", pl.col("bets").cum_sum().over("plan"))
    return {
        "notes": report.notes,
        "tables": [vars(table) | {"frame": None} for table in tables.all_tables(report)],
        "totals": _thinned(report.running_totals.drop("ts")),
        "bankroll": {plan: _thinned(bankroll.filter(plan=plan).drop("plan")) for plan in ("kelly", "level")},
        "calibration": report.calibration.filter(source=POSTERIOR),
    }


def books(connection: Connection, report: Report, margins: pl.DataFrame) -> Row:
    with as_table(connection, "margins", margins):
        model, quoted = latest_run(connection)[1], fetch(connection, _QUOTED)
    nus = [model.book(*key).nu for key in quoted.select("sport", "market", "book").iter_rows()]
    return {
        "books": quoted.with_columns(nu=pl.Series(nus, dtype=pl.Float64)),
        "leads": [],
        "copies": model.copies,
        "alerts": report.breakdown.filter(by="book").select("alerts", "clv", book="group"),
    }


def leads(connection: Connection, steam_moves: pl.DataFrame) -> pl.DataFrame:
    with as_table(connection, "steam_moves", steam_moves):  # in place of the view, which would work them out again
        return fetch(connection, "FROM book_leads ORDER BY book")


def _thinned(curve: pl.DataFrame) -> pl.DataFrame:
    place = pl.int_range(pl.len())
    return curve.filter((place % (len(curve) // POINTS + 1) == 0) | (place == pl.len() - 1))

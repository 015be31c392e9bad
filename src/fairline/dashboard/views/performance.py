"""The report, with its curves thinned for drawing."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.report import tables
from fairline.analysis.report.build import build_report
from fairline.analysis.report.forecasts import POSTERIOR
from fairline.analysis.report.naming import with_names
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row

POINTS = 500  # in a curve


def performance(connection: Connection, choice: Choice) -> Row:
    report = with_names(build_report(connection))
    bankroll = report.bankroll.select("plan", "bankroll", pl.col("bets").cum_sum().over("plan"))
    return {
        "notes": report.notes,
        "tables": [vars(table) | {"frame": None} for table in tables.all_tables(report)],
        "totals": _thinned(report.running_totals.drop("ts")),
        "bankroll": {plan: _thinned(bankroll.filter(plan=plan).drop("plan")) for plan in ("kelly", "level")},
        "calibration": report.calibration.filter(source=POSTERIOR),
    }


def _thinned(curve: pl.DataFrame) -> pl.DataFrame:
    place = pl.int_range(pl.len())
    return curve.filter((place % (len(curve) // POINTS + 1) == 0) | (place == pl.len() - 1))

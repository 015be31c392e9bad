"""The report, with its curves thinned for drawing."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.report import tables
from fairline.analysis.report.build import build_report
from fairline.analysis.report.forecasts import POSTERIOR
from fairline.analysis.report.naming import with_names
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row, as_text_tables, is_sampled

POINTS = 500  # in a curve


def performance(connection: Connection, choice: Choice) -> Row:
    report, is_drawn = with_names(build_report(connection)), is_sampled(POINTS)
    bankroll = report.bankroll.select("plan", "bankroll", pl.col("bets").cum_sum().over("plan"))
    return {
        "notes": report.notes,
        "tables": as_text_tables(tables.all_tables(report)),
        "totals": report.running_totals.drop("ts").filter(is_drawn),
        "bankroll": {plan: bankroll.filter(plan=plan).drop("plan").filter(is_drawn) for plan in ("kelly", "level")},
        "calibration": report.calibration.filter(source=POSTERIOR),
    }

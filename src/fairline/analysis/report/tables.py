"""The report as tables of text, which the terminal and the page both show."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import durationpy
import polars as pl

from fairline.analysis.bet_slip import event_name
from fairline.analysis.report.build import Report
from fairline.analysis.report.forecasts import POSTERIOR
from fairline.analysis.report.intervals import LEVEL

Row = dict[str, Any]
Cell = Callable[[Row], str]
INTERVAL = f"{LEVEL:.0%} interval"
_EXPOSED_EVENTS = 20


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    frame: pl.DataFrame  # the figures behind the rows
    caption: str = ""


def _cell(column: str, spec: str = "") -> Cell:
    return lambda row: "" if row[column] is None else format(row[column], spec)


def _interval(column: str, spec: str) -> Cell:
    low, high = f"{column}_lo", f"{column}_hi"
    return lambda row: "" if row[low] is None else f"{row[low]:{spec}} to {row[high]:{spec}}"


def _table(title: str, frame: pl.DataFrame, columns: list[tuple[str, Cell]], caption: str = "") -> Table:
    rows = [[cell(row) for _, cell in columns] for row in frame.iter_rows(named=True)]
    return Table(title, [heading for heading, _ in columns], rows, frame, caption)


def _figures(row: Row, figures: list[tuple[str, str, str, str]]) -> list[list[str]]:
    """Each figure is a name, a column, a format and a remark."""
    return [
        [name, format(row[column], spec), _interval(column, spec)(row) if f"{column}_lo" in row else "", remark]
        for name, column, spec, remark in figures
        if row[column] is not None
    ]


def summary(report: Report) -> Table:
    rows = []
    for row in report.summary.iter_rows(named=True):
        closed, graded = f"{row['with_clv']:,} with a close", f"{row['graded']:,} with a result"
        figures = [
            ("Alerts", "alerts", ",", f"on {row['events']:,} event" + "s" * (row["events"] != 1)),
            ("Promised edge", "edge", "+.2%", closed),
            ("CLV", "clv", "+.2%", f"{row['total_clv']:+,.2f} units in all"),
            ("Honesty", "honesty", ".2f", "CLV over promised edge"),
            ("Profit", "profit", "+.1%", f"{row['total_profit']:+,.1f} units; {graded}"),
        ]
        rows = _figures(row, figures)
    caption = f"Per unit staked, with {INTERVAL}s from resampling events."
    return Table("All alerts", ["", "value", INTERVAL, ""], rows, report.summary, caption)


def no_clv(report: Report) -> Table:
    columns = [("reason", _cell("reason")), ("alerts", _cell("alerts", ","))]
    return _table(f"Alerts with no CLV: {report.no_clv['alerts'].sum():,}", report.no_clv, columns)


def after_delay(report: Report) -> Table:
    columns = [
        ("price", _cell("status")),
        ("alerts", _cell("alerts", ",")),
        ("CLV", _cell("clv", "+.2%")),
        ("profit", _cell("profit", "+.1%")),
        ("median seconds to a look", _cell("seconds_to_look", ",.0f")),
    ]
    caption = "Prices that were gone are left out of every other figure on alerts."
    return _table(f"After a delay of {durationpy.to_str(report.delay)}", report.after_delay, columns, caption)


def breakdowns(report: Report) -> Iterator[Table]:
    for (by,), groups in report.breakdown.group_by("by", maintain_order=True):
        columns = [
            (by, _cell("group")),
            ("alerts", _cell("alerts", ",")),
            ("with CLV", _cell("with_clv", ",")),
            ("promised", _cell("edge", "+.1%")),
            ("CLV", _cell("clv", "+.1%")),
            (INTERVAL, _interval("clv", "+.1%")),
            ("graded", _cell("graded", ",")),
            ("profit", _cell("profit", "+.1%")),
            (INTERVAL, _interval("profit", "+.0%")),
        ]
        yield _table(f"By {by}", groups, columns)


def staking(report: Report) -> Table:
    columns = [
        ("stakes", lambda row: str(row["plan"]).capitalize()),
        ("bets", _cell("bets", ",")),
        ("staked", _cell("staked", ",.0f")),
        ("start", _cell("start", ",.0f")),
        ("final bankroll", _cell("final", ",.0f")),
        ("growth", _cell("growth", "+.1%")),
        ("worst drawdown", _cell("max_drawdown", ".1%")),
    ]
    caption = "Kelly compounds as bets settle. The level stake is the mean Kelly share of the starting bankroll."
    return _table("Kelly against level stakes", report.staking, columns, caption)


def scores(report: Report) -> Iterator[Table]:
    columns = [
        ("source", _cell("source")),
        ("games", _cell("games", ",")),
        ("log", _cell("log", ".4f")),
        ("posterior", _cell("posterior_log", ".4f")),
        ("gap", _cell("log_gap", "+z.4f")),
        (INTERVAL, _interval("log_gap", "+z.4f")),
        ("Brier", _cell("brier", ".4f")),
        ("posterior", _cell("posterior_brier", ".4f")),
        ("calibration error", _cell("calibration_error", ".1%")),
        ("posterior", _cell("posterior_calibration_error", ".1%")),
    ]
    caption = "Lower is better. Each figure is followed by the posterior's on the same games and lines."
    comparisons = pl.col("^(posterior_|log_gap).*$")
    shown = report.scores.with_columns(pl.when(pl.col("source") != POSTERIOR).then(comparisons))
    for (market,), sources in shown.group_by("market", maintain_order=True):
        yield _table(f"Scores at the close: {market}", sources, columns, caption)


def calibration(report: Report) -> Table:
    columns = [
        ("forecast", _cell("prob", ".1%")),
        ("outcomes", _cell("outcomes", ",")),
        ("happened", _cell("observed", ".1%")),
        (INTERVAL, _interval("observed", ".1%")),
    ]
    return _table("Calibration of the posterior", report.calibration.filter(source=POSTERIOR), columns)


def sharp_books(report: Report) -> Table:
    markets = report.sharp_books.group_by("sport", "market", maintain_order=True).agg(pl.col("book").str.join(", "))
    sets = markets.group_by("sport", "book", maintain_order=True).agg(pl.col("market").str.join(", "))
    columns = [("sport", _cell("sport")), ("markets", _cell("market")), ("books", _cell("book"))]
    return _table("Books in the inside line", sets, columns, "Those with at least half of the highest ν.")


def authors(report: Report) -> list[Table]:
    who = [("author", _cell("author")), ("market", _cell("market"))]
    worth = [
        ("forecasts", _cell("forecasts", ",")),
        ("events", _cell("events", ",")),
        ("slope", _cell("slope", "+z.2f")),
        ("ν claimed", _cell("claimed_nu", ",.0f")),
        ("ν earned", _cell("earned_nu", ",.0f")),
        (INTERVAL, _interval("earned_nu", ",.0f")),
    ]
    scored = [("graded", _cell("graded", ","))]
    for heading, score in (("log", "log"), ("Brier", "brier")):
        sources = ((heading, score), ("books then", f"books_{score}"), ("close", f"close_{score}"))
        scored += [(name, _cell(column, ".4f")) for name, column in sources]
    slope = "The slope is how much of the way to a forecast the books had moved by the close."
    return [
        _table("Your forecasts against the close", report.authors, who + worth, slope),
        _table("Your forecasts against results", report.authors.filter(pl.col("graded") > 0), who + scored),
    ]


def own_record(overall: pl.DataFrame, books: pl.DataFrame, exposure: pl.DataFrame) -> list[Table]:
    """The user's own bets, from the frames that `own_bets` makes."""
    rows = []
    for row in overall.iter_rows(named=True):
        figures = [
            ("Profit", "profit", "+z,.2f", f"{row['settled']:,} of {row['bets']:,} bets settled"),
            ("Return", "roi", "+z.1%", f"on {row['staked']:,.2f} staked"),
            ("CLV", "clv", "+z.2%", f"{row['with_clv']:,} with a close"),
            ("Price lost", "price_lost", "z.2%", f"since the alert; {row['from_alerts']:,} from alerts"),
            ("At stake", "at_stake", ",.2f", f"{row['open']:,} open"),
        ]
        rows = _figures(row, figures)
    by_book = [
        ("book", _cell("book")),
        ("bets", _cell("bets", ",")),
        ("staked", _cell("staked", ",.2f")),
        ("profit", _cell("profit", "+z,.2f")),
        ("return", _cell("roi", "+z.1%")),
        ("CLV", _cell("clv", "+z.1%")),
        ("price lost", _cell("price_lost", "z.1%")),
        ("at stake", _cell("at_stake", ",.2f")),
    ]
    by_event: list[tuple[str, Cell]] = [
        ("event", event_name),
        ("start (UTC)", _cell("start_time", "%F %R")),
        ("bets", _cell("bets", ",")),
        ("at stake", _cell("at_stake", ",.2f")),
    ]
    cut = f"The largest {_EXPOSED_EVENTS} of {len(exposure):,} events." if len(exposure) > _EXPOSED_EVENTS else ""
    tables = [
        Table("Your bets", ["", "value", INTERVAL, ""], rows, overall, "In money. Means are weighted by amount."),
        _table("Your bets by book", books, by_book),
        _table("Your open exposure", exposure.head(_EXPOSED_EVENTS), by_event, cut),
    ]
    return [table for table in tables if table.rows]


def own_bets(report: Report) -> list[Table]:
    return own_record(report.my_bets, report.my_books, report.my_exposure)


def all_tables(report: Report) -> list[Table]:
    alerts = [
        summary(report),
        *own_bets(report),
        no_clv(report),
        after_delay(report),
        *breakdowns(report),
        staking(report),
    ]
    forecasts = [*scores(report), calibration(report), sharp_books(report), *authors(report)]
    return [table for table in (*alerts, *forecasts) if table.rows]

"""The report with the names of books, sports and markets in place of their keys, for pages."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from fairline.analysis.bet_slip import market_name, sport_name
from fairline.analysis.report.build import Report
from fairline.analysis.report.forecasts import INSIDE_LINE, POSTERIOR
from fairline.config.books import book_title

_NAMERS: dict[str, Callable[[str], str]] = {
    "book": book_title,
    "source": lambda key: key if key in (POSTERIOR, INSIDE_LINE) else book_title(key),
    "sport": sport_name,
    "market": lambda key: market_name(key, None).capitalize(),
}


def with_names(report: Report) -> Report:
    frames: dict[str, Any] = {key: named(each) for key, each in vars(report).items() if isinstance(each, pl.DataFrame)}
    groups = [_NAMERS.get(by, str)(group) for by, group in report.breakdown.select("by", "group").rows()]
    frames["breakdown"] = report.breakdown.with_columns(group=pl.Series(groups, dtype=pl.String))
    return replace(report, **frames)


def named(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(
        pl.Series(column, [key and name(key) for key in frame[column]], pl.String)
        for column, name in _NAMERS.items()
        if column in frame.columns
    )

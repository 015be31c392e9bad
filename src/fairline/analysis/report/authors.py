"""What the user's forecasts have been worth. The report and `calibrate` share it."""

from pathlib import Path

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.report.intervals import ratios
from fairline.analysis.report.scoring import losses
from fairline.store.database import fetch_if_any

MOST_SLOPE = 0.95  # at 1, the earned nu would be infinite
_BY = ["author", "market"]
_FORECAST = ["event_id", "name", "ts"]
_SOURCES = {"": "prob", "books_": "books_prob", "close_": "close_prob"}


def author_forecasts(connection: Connection) -> pl.DataFrame:
    """Each forecast's chances, beside the books' when it was given, the books' close and the result."""
    return fetch_if_any(connection, "packets", Path(__file__).with_suffix(".sql").read_text(encoding="utf-8"))


def grade_authors(forecasts: pl.DataFrame) -> pl.DataFrame:
    """A row for each author and market.

    A packet of size nu moves the posterior nu / (nu + the books' nu) of the way to its forecast. The earned nu
    is the one that would have moved it as far as the books went on to move by themselves.
    """
    lead, move = (pl.col(column) - pl.col("books_prob") for column in ("prob", "close_prob"))
    table = forecasts.group_by(_BY).agg(
        pl.median("claimed_nu", "books_nu"), forecasts=pl.struct(_FORECAST).n_unique(), events=pl.n_unique("event_id")
    )
    # Rounded, so that a copy of the books has no slope at all.
    slopes = ratios(forecasts, _BY, "slope", lead.round(9) * move, lead.round(9) ** 2)
    earned = {f"earned_nu{end}": _earned(pl.col(f"slope{end}").cast(pl.Float64)) for end in ("", "_lo", "_hi")}
    table = table.join(slopes, _BY).with_columns(**earned).join(_scores(forecasts), _BY, how="left")
    return table.with_columns(pl.col("graded").fill_null(0)).sort(_BY)


def _earned(slope: pl.Expr) -> pl.Expr:
    share = slope.clip(0, MOST_SLOPE)
    return pl.col("books_nu") * share / (1 - share)


def _scores(forecasts: pl.DataFrame) -> pl.DataFrame:
    """Of each name's last forecast, so that sending it often adds no weight."""
    last = forecasts.filter(pl.col("ts") == pl.max("ts").over("event_id", "name"), pl.col("weight") > 0)
    each = {side + name: loss for side, prob in _SOURCES.items() for name, loss in losses(pl.col(prob)).items()}
    scored = last.group_by(*_BY, *_FORECAST).agg(pl.first("weight"), **each)
    means = ((pl.col(name) * pl.col("weight")).sum() / pl.sum("weight") for name in each)
    return scored.group_by(_BY).agg(pl.len().alias("graded"), *means)

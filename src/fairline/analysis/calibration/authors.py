"""The nu that the user's own forecasts have earned, kept apart from the books' in the model."""

from collections.abc import Sequence

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.report.authors import author_forecasts, grade_authors
from fairline.config.model import AuthorModel


def earned(connections: Sequence[Connection], events: pl.DataFrame) -> dict[str, dict[str, AuthorModel]]:
    """By author and market. `events` is `StoredEvents.events`, whose `has_close` respects --until."""
    forecasts = pl.concat(
        author_forecasts(connection).join(events.filter("has_close", database=index), "event_id", how="semi")
        for index, connection in enumerate(connections)
    )
    authors: dict[str, dict[str, AuthorModel]] = {}
    for row in grade_authors(forecasts).drop_nulls("earned_nu_lo").iter_rows(named=True):
        nu, low, high = (round(row[f"earned_nu{end}"], 1) for end in ("", "_lo", "_hi"))
        authors.setdefault(row["author"], {})[row["market"]] = AuthorModel(nu, (low, high), row["events"])
    return authors

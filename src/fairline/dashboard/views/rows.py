"""Small helpers that the views share."""

from typing import Any

import polars as pl

Row = dict[str, Any]

MATCHES_SEARCH = "contains(lower(concat_ws(' ', home, away, event_id)), lower($q))"


def among(column: str, ids: pl.Series) -> str:
    """A filter on whole numbers. Its range lets DuckDB skip the blocks of other events."""
    if ids.is_empty():
        return "false"
    numbers = sorted(set(map(int, ids)))
    return f"{column} BETWEEN {numbers[0]} AND {numbers[-1]} AND {column} IN (SELECT unnest({numbers}))"

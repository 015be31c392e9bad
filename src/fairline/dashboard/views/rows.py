"""Small helpers that the views share."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from fairline.analysis.bet_slip import sport_name
from fairline.config.books import book_title

Row = dict[str, Any]

GAME_NAMES = "home || ' v ' || away, home, away, event_id"
BET_NAMES = "subject, if(outcome IN ('home', 'away', 'draw', 'over', 'under', 'yes', 'no'), NULL, outcome)"


def matches_search(*names: str) -> str:
    """A test of whether any of these columns holds `$q`, whatever its case and accents."""
    return f"contains(lower(strip_accents(concat_ws(' ', {', '.join(names)}))), lower(strip_accents(trim($q))))"


def among(column: str, ids: pl.Series) -> str:
    """A filter on whole numbers. Its range lets DuckDB skip the blocks of other events."""
    if ids.is_empty():
        return "false"
    numbers = sorted(set(map(int, ids)))
    return f"{column} BETWEEN {numbers[0]} AND {numbers[-1]} AND {column} IN (SELECT unnest({numbers}))"


def titles(books: Iterable[str], sports: Iterable[str | None] = ()) -> Row:
    """The part of a view from which the page learns the names of these books and sports."""
    return {
        "titles": {book: book_title(book) for book in sorted(set(books))},
        "sport_names": {sport: sport_name(sport) for sport in sorted(set(filter(None, sports)))},
    }


def outcome_order() -> pl.Expr:
    return pl.col("outcome").replace_strict({"home": 0, "over": 0, "yes": 0, "draw": 1}, default=2)

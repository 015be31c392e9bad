"""SQL filters and row formats that the views share."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from fairline.analysis.bet_slip import market_name, pick_name, sport_name
from fairline.analysis.report.tables import Table
from fairline.config.books import book_title
from fairline.feeds.parsing.names import STANDARD_OUTCOMES

Row = dict[str, Any]

GAME_NAMES = "home || ' v ' || away, home, away, event_id"
BET_NAMES = f"subject, if(outcome IN {STANDARD_OUTCOMES}, NULL, outcome)"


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
    """The display names of these books and sports, for a view to include."""
    return {
        "titles": {book: book_title(book) for book in sorted(set(books))},
        "sport_names": {sport: sport_name(sport) for sport in sorted(set(filter(None, sports)))},
    }


def with_bet_names(bets: pl.DataFrame) -> pl.DataFrame:
    """Adds `pick` and `market_name`, as a notification words them."""
    rows = bets.select("sport", "home", "away", "market", "subject", "line", "outcome").iter_rows(named=True)
    names = [(pick_name(row), market_name(row["market"], row["sport"])) for row in rows]
    return bets.hstack(pl.DataFrame(names, {"pick": pl.String, "market_name": pl.String}, orient="row"))


def as_text_tables(tables: Iterable[Table]) -> list[Row]:
    """Without the frames behind them, which the page does not use."""
    return [vars(table) | {"frame": None} for table in tables]


def is_sampled(points: int | pl.Expr) -> pl.Expr:
    """True for up to about `points` evenly spaced rows, and always for the last."""
    place = pl.int_range(pl.len())
    return (place % (pl.len() // points + 1) == 0) | (place == pl.len() - 1)


def outcome_order() -> pl.Expr:
    return pl.col("outcome").replace_strict({"home": 0, "over": 0, "yes": 0, "draw": 1}, default=2)

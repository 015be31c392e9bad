"""What each source said at the close of each finished game, beside what the posterior said."""

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.config.model import Model
from fairline.store.database import fetch

POSTERIOR, INSIDE_LINE = "posterior", "inside line"
SHARP_SHARE = 0.5  # of the highest nu
_USABLE_TOTAL = (0.9, 1.5)  # of implied chances; anything else is a mistake in the feed
_QUOTE = ["source", "line_id"]
_NEWTON_STEPS = 8

# `cut` pairs the two sides of a line. A half win counts half, which is how fair_prob counts it.
# Hashes stand for events, markets and lines, since grouping by text would be most of the report's time.
_OUTCOMES = """
    SELECT selection_id, hash(event_id) AS event_id, hash(event_id, market) AS market_id, market,
           coalesce(if(outcome = 'away', -line, line), 0) + 0.0 AS cut, hash(market_id, cut) AS line_id,
           coalesce(sport, '') AS sport,
           fair_prob AS posterior_prob, (won > 0)::DOUBLE AS happened, abs(won) AS weight,
           count(*) OVER one_line AS outcomes
    FROM closes JOIN grades USING (selection_id) JOIN events USING (event_id)
    WHERE market IN ('h2h', 'spreads', 'totals')
    WINDOW one_line AS (PARTITION BY line_id)
    QUALIFY outcomes > 1 AND (won = 0 OR sum(happened) OVER one_line = 1)
        AND abs(sum(fair_prob) OVER one_line - 1) < 0.01"""
_PRICES = """
    SELECT selection_id, book AS source, price FROM book_closes
    WHERE side = 'back' AND market IN ('h2h', 'spreads', 'totals') AND subject IS NULL"""


def closing_forecasts(connection: Connection, model: Model) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each source, game, market and outcome; and the sharp books that make the inside line."""
    outcomes = fetch(connection, _OUTCOMES)
    quotes = _whole_quotes(fetch(connection, _PRICES).join(outcomes, "selection_id"))
    sharp = _sharp_books(quotes, model)
    best = (
        quotes.join(sharp.rename({"book": "source"}), ["sport", "market", "source"], how="semi")
        .sort("price")
        .unique("selection_id", keep="last")
        .with_columns(source=pl.lit(INSIDE_LINE))
    )
    books = _without_margin(pl.concat([quotes, _whole_quotes(best)]))
    quoted = outcomes.join(books, "selection_id", how="semi")
    posterior = quoted.with_columns(source=pl.lit(POSTERIOR), prob="posterior_prob")
    forecasts = _most_even_lines(pl.concat([posterior, books], how="diagonal"))
    return forecasts.filter(pl.col("weight") > 0), sharp  # pushes go last, so that no result chooses a line


def _whole_quotes(prices: pl.DataFrame) -> pl.DataFrame:
    total = (1 / pl.col("price")).sum().over(_QUOTE)
    return prices.filter(pl.len().over(_QUOTE) == pl.col("outcomes"), total.is_between(*_USABLE_TOTAL))


def _sharp_books(quotes: pl.DataFrame, model: Model) -> pl.DataFrame:
    books = quotes.select("sport", "market", book="source").unique()
    books = books.with_columns(nu=pl.Series([model.book(*key).nu for key in books.iter_rows()], dtype=pl.Float64))
    sharp = books.filter(pl.col("nu") >= SHARP_SHARE * pl.max("nu").over("sport", "market"))
    return sharp.sort("sport", "market", -pl.col("nu"), "book")


def _without_margin(quotes: pl.DataFrame) -> pl.DataFrame:
    """By the power method. `devig` gives the same, but loading the compiler would take half of the report's time."""
    quote = quotes.with_row_index().select(pl.first("index").over(_QUOTE)).to_series().to_numpy()
    log_implied, power = -np.log(quotes["price"].to_numpy()), np.ones(len(quotes))
    for _ in range(_NEWTON_STEPS):
        fair = np.exp(power * log_implied)
        power -= (np.bincount(quote, fair)[quote] - 1) / np.bincount(quote, fair * log_implied)[quote]
    return quotes.with_columns(prob=np.exp(power * log_implied)).drop("price")


def _most_even_lines(forecasts: pl.DataFrame) -> pl.DataFrame:
    """One line for each source and market, so that a game counts once."""
    lines = forecasts.group_by(_QUOTE).agg(pl.max("prob"), pl.first("cut", "market_id")).sort("prob", "cut")
    return forecasts.join(lines.unique(["source", "market_id"], keep="first"), _QUOTE, how="semi")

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
_NEWTON_STEPS = 6

# `cut` pairs the two sides of a line. A half win counts half, which is how fair_prob counts it.
# Hashes stand for events, markets and lines, since grouping by text would be most of the report's time.
_OUTCOMES = """
    SELECT selection_id, hash(event_id) AS event_id, hash(event_id, market) AS market_id, market,
           coalesce(if(outcome = 'away', -line, line), 0) + 0.0 AS cut, hash(market_id, cut) AS line_id,
           coalesce(sport, '') AS sport, fair_prob AS posterior_prob, (won > 0)::DOUBLE AS happened,
           abs(won) AS weight, count(*) OVER one_line AS outcomes
    FROM closes SEMI JOIN book_closes USING (selection_id) JOIN grades USING (selection_id) JOIN events USING (event_id)
    WHERE market IN ('h2h', 'spreads', 'totals') AND subject IS NULL
    WINDOW one_line AS (PARTITION BY line_id)
    QUALIFY outcomes > 1 AND (won = 0 OR sum(happened) OVER one_line = 1)
        AND abs(sum(fair_prob) OVER one_line - 1) < 0.01"""
_PRICES = "SELECT selection_id, book AS source, price FROM book_closes WHERE side = 'back'"


def closing_prices(connection: Connection) -> pl.DataFrame:
    """Each book's closing price of each graded outcome."""
    prices = fetch(connection, _PRICES).join(fetch(connection, _OUTCOMES), "selection_id")
    return prices.cast(dict.fromkeys(("source", "sport", "market"), pl.Categorical))


def closing_forecasts(prices: pl.DataFrame, model: Model) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each source, game, market and outcome; and the sharp books that make the inside line."""
    quotes = _whole_quotes(prices)
    sharp = _sharp_books(quotes, model)
    outcomes = quotes.unique("selection_id")
    best = quotes.join(sharp, ["sport", "market", "source"], how="semi").group_by("selection_id").agg(pl.max("price"))
    inside = _whole_quotes(_as_source(outcomes.drop("price").join(best, "selection_id"), INSIDE_LINE))
    posterior = _as_source(outcomes, POSTERIOR).with_columns(prob="posterior_prob")
    forecasts = pl.concat([posterior, _without_margin(quotes), _without_margin(inside)], how="diagonal")
    # Pushes are dropped after the choice of line, which no result may sway.
    scored = _most_even_lines(forecasts).filter(pl.col("weight") > 0)
    return scored, sharp.rename({"source": "book"})


def _as_source(rows: pl.DataFrame, source: str) -> pl.DataFrame:
    return rows.with_columns(source=pl.lit(source, pl.Categorical))


def _whole_quotes(prices: pl.DataFrame) -> pl.DataFrame:
    """The prices of the quotes that cover every outcome. The column `quote` numbers those quotes."""
    quotes = prices.group_by(_QUOTE).agg(pl.len(), pl.first("outcomes"), total=(1 / pl.col("price")).sum())
    whole = quotes.filter(pl.col("len") == pl.col("outcomes"), pl.col("total").is_between(*_USABLE_TOTAL))
    return prices.select(pl.exclude("quote")).join(whole.select(_QUOTE).with_row_index("quote"), _QUOTE)


def _sharp_books(quotes: pl.DataFrame, model: Model) -> pl.DataFrame:
    books = quotes.select("sport", "market", "source").unique()
    books = books.with_columns(nu=pl.Series([model.book(*key).nu for key in books.iter_rows()], dtype=pl.Float64))
    sharp = books.filter(pl.col("nu") >= SHARP_SHARE * pl.max("nu").over("sport", "market"))
    return sharp.sort("sport", "market", -pl.col("nu"), "source")


def _without_margin(quotes: pl.DataFrame) -> pl.DataFrame:
    """By the power method. `devig` gives the same, but loading the compiler would take half of the report's time."""
    quote, log_implied = quotes["quote"].to_numpy().astype(np.intp), -np.log(quotes["price"].to_numpy())
    fair = np.exp(log_implied)
    for _ in range(_NEWTON_STEPS):
        change_of_power = (1 - np.bincount(quote, fair)) / np.bincount(quote, fair * log_implied)
        fair *= np.exp(change_of_power[quote] * log_implied)
    return quotes.with_columns(prob=fair)


def _most_even_lines(forecasts: pl.DataFrame) -> pl.DataFrame:
    """One line for each source and market, so that a game counts once."""
    lines = forecasts.group_by(_QUOTE).agg(pl.max("prob"), pl.first("cut", "market_id"))
    unevenness = pl.col("prob") + 1e-12 * pl.col("cut")  # in a tie, the lower line
    most_even = lines.with_columns(unevenness).group_by("source", "market_id").agg(pl.col("line_id").min_by("prob"))
    return forecasts.join(most_even.select(_QUOTE), _QUOTE)

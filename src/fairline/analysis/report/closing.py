"""Each book's closing prices, by the `book_lines` view, without sorting the whole price log."""

from collections.abc import Sequence

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.store.database import fetch

NO_PRICES = pl.DataFrame(
    schema={"event_id": pl.String, "selection_id": pl.Int64, "source": pl.String, "price": pl.Float64}
)
_SCORED = "market IN ('h2h', 'spreads', 'totals') AND subject IS NULL"

# The table hides the log from the view, and has only the rows that can decide a close. Where one of a book's lines
# may close, those are its last. Where several may, the book's whole history says whether it held them together.
_THIN_LOG = f"""
    CREATE TEMP TABLE price_log AS
    WITH scored AS (
        SELECT selection_id, min(selection_id) OVER (PARTITION BY event_id, market, outcome) AS bet,
               last_prematch, last_prematch - closing_grace() AS grace_ts
        FROM selections JOIN started_events USING (event_id) WHERE has_close AND {_SCORED} AND {{wanted}}
    ), log AS NOT MATERIALIZED (
        SELECT *, greatest(ts, clock) AS seen_ts FROM price_log JOIN scored USING (selection_id) WHERE NOT lay
    ), may_close AS (
        SELECT bet, book, selection_id, coalesce(max(step) FILTER (seen_ts < grace_ts), 0) AS first_step
        FROM log WHERE seen_ts <= last_prematch GROUP BY ALL
        HAVING max(step) FILTER (price IS NOT NULL) >= first_step
    ), needed AS (
        SELECT bet, book, count(*) > 1 AS is_all, min(selection_id) AS only_line, min(first_step) AS first_step
        FROM may_close GROUP BY ALL
    )
    SELECT step, ts, clock, received, selection_id, book, lay, price, stake_limit, feed, cause, in_play, sent_as_h2h
    FROM log JOIN needed USING (bet, book)
    WHERE is_all OR (selection_id = only_line AND step >= first_step AND seen_ts <= last_prematch)"""
CLOSING_PRICES = f"""
    SELECT event_id, close_selection_id AS selection_id, book AS source, close_price AS price FROM book_lines
    WHERE side = 'back' AND {_SCORED} AND close_price IS NOT NULL"""


def closing_prices(connection: Connection, wanted: str = "true", parameters: Sequence[str] = ()) -> pl.DataFrame:
    """`wanted` is a condition on event_id."""
    connection.execute(_THIN_LOG.format(wanted=wanted), parameters)
    prices = fetch(connection, f"{CLOSING_PRICES} AND {wanted}", *parameters)
    connection.execute("DROP TABLE temp.price_log")
    return prices

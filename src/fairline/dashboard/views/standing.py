"""Each book's price at one moment, when it was last confirmed, and what it is worth by the belief of that moment."""

from datetime import datetime, timedelta

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.config.settings import Books
from fairline.dashboard.views.rows import among
from fairline.maths import betting
from fairline.store.database import fetch

RECENT = timedelta(hours=1)

# Only a price's latest renewal is stored, so before that one its age is not known.
_STANDING = """
    WITH changes AS (
        SELECT greatest(ts, clock) AS applied, * FROM all_price_rows WHERE {wanted} AND applied <= $until
        UNION ALL BY NAME SELECT NULL::DOUBLE AS fee_rate WHERE false  -- format 1 has no such column
    ), prices AS (
        SELECT selection_id, book, lay, arg_max_null(price, place) AS price, arg_max(price, place) AS last_price,
               arg_max_null(stake_limit, place) AS stake_limit, arg_max_null(fee_rate, place) AS fee_rate,
               max(ts) AS sent, max(applied) AS changed, max(applied) FILTER (changes.price IS NOT NULL) AS priced,
               arg_max(in_play, place) FILTER (changes.price IS NOT NULL) AS was_in_play,
               arg_max_null(price, place) FILTER (applied <= $before) AS was
        FROM changes GROUP BY ALL
    ), renewals AS (
        SELECT selection_id, book, lay, max(ts) AS renewed FROM all_renewal_rows WHERE {wanted} GROUP BY ALL
    ), fair AS (
        SELECT selection_id AS fair_id, max(step) AS fair_step, arg_max(fair_prob, step) AS fair_prob,
               arg_max(nu, step) AS nu, arg_max(at_risk, step) AS at_risk, arg_max(in_play, step) AS is_of_play
        FROM all_fair_rows WHERE {wanted} AND ts <= $until GROUP BY ALL
    ), in_play AS (
        SELECT selection_id FROM selections
        WHERE event_id IN (SELECT event_id FROM fair JOIN selections ON fair_id = selection_id WHERE is_of_play)
    )
    SELECT * EXCLUDE (sent, renewed, was_in_play, is_of_play, fair_id),
           beta_low(fair_prob, nu) AS fair_lo, beta_high(fair_prob, nu) AS fair_hi,
           if(renewed > $until, if(sent = $until, sent, NULL), greatest(sent, renewed)) AS confirmed
    FROM prices LEFT JOIN renewals USING (selection_id, book, lay)
    -- Once a game is in play its pre-match belief no longer applies, even to a price left over from before.
    LEFT JOIN (FROM fair WHERE is_of_play OR fair_id NOT IN (FROM in_play))
           ON fair_id = selection_id AND (is_of_play OR NOT was_in_play)
    ORDER BY selection_id, book, lay"""


def standing(connection: Connection, ids: pl.Series, until: datetime, now: datetime | None = None) -> pl.DataFrame:
    """`price` is null for one that has gone, and `was` is the price a while before `now`."""
    query = _STANDING.format(wanted=among("selection_id", ids))
    return fetch(connection, query, until=until, before=(now or until) - RECENT)


def with_edges(prices: pl.DataFrame, books: Books) -> pl.DataFrame:
    """Adds each price as the detector sees it, in which a lay is a bet on the opposite."""
    terms = {book: (books.commission_at(book), books.fee_rate_at(book)) for book in prices["book"].unique()}
    columns, found = ("book", "lay", "price", "fee_rate", "fair_prob", "at_risk"), []
    for book, lay, price, own_fee_rate, fair_prob, at_risk in prices.select(columns).iter_rows():
        commission, fee_rate = terms[book][0], terms[book][1] if own_fee_rate is None else own_fee_rate
        chance = odds = edge = None
        if price and fair_prob:
            chance, odds = 1 - fair_prob if lay else fair_prob, betting.backing_odds(price, lay)
            odds = betting.after_commission(odds, betting.cost_of_winning(odds, commission, fee_rate))
            edge = betting.edge(chance, odds, at_risk)
        found.append((commission, fee_rate, chance, odds, edge))
    schema = dict.fromkeys(("commission", "fee_rate", "chance", "net_odds", "edge"), pl.Float64)
    return prices.with_columns(pl.DataFrame(found, schema, orient="row"))

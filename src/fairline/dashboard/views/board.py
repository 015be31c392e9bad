"""One market of the coming events: every book's standing price, and what it was an hour before."""

from datetime import datetime, timedelta

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import MATCHES_SEARCH, Row, among
from fairline.staking.positions import GAME_LENGTH
from fairline.store.database import fetch

EVENTS = 20
RECENT = timedelta(hours=1)
_PROGRESS_LAG = timedelta(minutes=2)  # how far a daemon's `event_progress` may be behind

# A search also finds the events that are over, latest first, so that their pages can be reached.
_EVENTS = f"""
    WITH described AS (
        SELECT event_id, arg_max_null(sport, step) AS sport, arg_max_null(home, step) AS home,
               arg_max_null(away, step) AS away, arg_max_null(start_time, step) AS start_time
        FROM event_log WHERE ts <= $until GROUP BY event_id
    )
    SELECT described.*, last_seen, coalesce(start_time < $over OR last_seen < $forgotten, false) AS is_over,
           count(*) OVER () AS total
    FROM described LEFT JOIN event_progress USING (event_id)
    WHERE ($sport = '' OR sport = $sport) AND if($q = '', NOT is_over, {MATCHES_SEARCH})
    ORDER BY is_over, if(is_over, -epoch(start_time), epoch(start_time)), event_id LIMIT {EVENTS} OFFSET $skipped"""
_SELECTIONS = """
    SELECT selection_id, event_id, subject, outcome, line FROM selections
    WHERE market = $market AND event_id IN (SELECT unnest($events::VARCHAR[]))"""
_PRICES = """
    SELECT selection_id, book, arg_max_null(price, rowid) AS price, max(clock) AS changed,
           arg_max_null(price, rowid) FILTER (greatest(ts, clock) <= $before) AS was
    FROM price_log WHERE {wanted} AND NOT lay AND greatest(ts, clock) <= $until GROUP BY ALL"""
_FAIR = """
    SELECT selection_id, arg_max(fair_prob, step) AS fair_prob FROM fair_log
    WHERE {wanted} AND ts <= $until GROUP BY ALL"""
_ALERTED = """
    SELECT DISTINCT selection_id, book, true AS alerted FROM fired_alerts
    WHERE {wanted} AND NOT lay AND ts <= $until AND coalesce(closed_ts > $until, true)"""
_BET = ["event_id", "subject", "outcome"]


def board(connection: Connection, choice: Choice, now: datetime, expiry: timedelta) -> Row:
    market, lapsed = choice.market or "h2h", now - expiry - _PROGRESS_LAG
    events = fetch(
        connection,
        _EVENTS,
        **{name: getattr(choice, name) for name in ("until", "sport", "q")},
        over=now - GAME_LENGTH,
        forgotten=lapsed - timedelta(days=1),
        skipped=choice.page * EVENTS,
    )
    selections = fetch(connection, _SELECTIONS, market=market, events=events["event_id"].to_list())
    wanted = among("selection_id", selections["selection_id"])
    prices = fetch(connection, _PRICES.format(wanted=wanted), until=choice.until, before=now - RECENT)
    fair = fetch(connection, _FAIR.format(wanted=wanted), until=choice.until)
    alerted = fetch(connection, _ALERTED.format(wanted=wanted), until=choice.until)

    quotes = prices.join(selections, "selection_id").join(events.select("event_id", "last_seen"), "event_id")
    # An event that falls silent leaves no rows to say that its prices expired.
    quotes = quotes.filter(pl.max_horizontal("last_seen", "changed").max().over("event_id") >= lapsed)
    quotes = quotes.join(alerted, ["selection_id", "book"], how="left").join(fair, "selection_id", how="left")
    return {
        "market": market,
        "events": events.drop("total", "last_seen"),
        "total": events["total"].max() or 0,
        "page_size": EVENTS,
        "bets": _bets(quotes),
    }


def _bets(quotes: pl.DataFrame) -> pl.DataFrame:
    """A row for each outcome, on the line that most books offer. Only prices on that line can be its best."""
    market, price, line = ["event_id", "subject"], pl.col("price"), pl.col("line")
    earlier = quotes.drop_nulls("was").select(*_BET, "book", was_line="line", was_price="was")
    standing = quotes.drop_nulls("price").with_columns(
        cut=pl.when(outcome="away").then(-line).otherwise(line).fill_null(0) + 0.0
    )
    unevenness = (pl.col("fair_prob") - 0.5).abs().max().over(*market, "cut").fill_null(1)
    main_cut = pl.col("cut").sort_by("rarity", "unevenness", "cut").first().over(market)
    cells = (
        standing.with_columns(rarity=1 / pl.len().over(*market, "cut"), unevenness=unevenness)
        .with_columns(distance=(pl.col("cut") - main_cut).abs())
        .join(earlier, [*_BET, "book"], how="left", nulls_equal=True)
        .sort("distance", "cut", (line - pl.col("was_line")).abs())
        .unique([*_BET, "book"], keep="first", maintain_order=True)
    )
    on_line = line.eq_missing(line.first())
    return (
        cells.sort("distance", "cut", "book")
        .group_by(_BET)
        .agg(
            pl.first("line", "fair_prob"),
            best=price.filter(on_line).max(),
            cells=pl.struct("book", "line", "price", "was_line", "was_price", "alerted"),
        )
        .sort(*market, outcome_order(), -pl.col("fair_prob"), "outcome", nulls_last=True)
    )


def outcome_order() -> pl.Expr:
    return pl.col("outcome").replace_strict({"home": 0, "over": 0, "yes": 0, "draw": 1}, default=2)

"""One market of the coming events: every book's standing price, and what it was an hour before."""

from datetime import datetime, timedelta

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import BET_NAMES, GAME_NAMES, Row, among, matches_search, outcome_order, titles
from fairline.dashboard.views.standing import standing, with_edges
from fairline.staking.positions import GAME_LENGTH
from fairline.store.database import fetch
from fairline.store.runs import latest_run

EVENTS = 20
_PROGRESS_LAG = timedelta(minutes=2)  # how far a daemon's `event_progress` may be behind

_USUAL_MARKET = """
    SELECT market FROM selections
    WHERE $sport = '' OR event_id IN (SELECT event_id FROM event_log WHERE sport = $sport)
    GROUP BY market ORDER BY market <> 'h2h', market <> 'outrights', length(market), market LIMIT 1"""
# A search also finds the events that are over, latest first, so that their pages can be reached.
_EVENTS = f"""
    WITH described AS (
        SELECT event_id, arg_max_null(sport, step) AS sport, arg_max_null(home, step) AS home,
               arg_max_null(away, step) AS away, arg_max_null(start_time, step) AS start_time
        FROM event_log WHERE ts <= $until GROUP BY event_id
    ), offered AS (
        SELECT event_id, bool_or($q <> '' AND {matches_search(BET_NAMES)}) AS has_bet FROM selections
        WHERE market = $market GROUP BY event_id
    )
    SELECT described.*, last_seen, coalesce(start_time < $over OR last_seen < $forgotten, false) AS is_over,
           {matches_search(GAME_NAMES)} AS is_named, count(*) OVER () AS total
    FROM described JOIN offered USING (event_id) LEFT JOIN event_progress USING (event_id)
    WHERE ($sport = '' OR sport = $sport) AND if($q = '', NOT is_over, is_named OR has_bet)
    ORDER BY is_over, if(is_over, -epoch(start_time), epoch(start_time)), event_id LIMIT {EVENTS} OFFSET $skipped"""
_SELECTIONS = f"""
    SELECT selection_id, event_id, subject, outcome, line, selection_id IN (FROM non_runners) AS is_non_runner
    FROM selections WHERE market = $market AND event_id IN (SELECT unnest($events::VARCHAR[]))
      AND (event_id IN (SELECT unnest($named::VARCHAR[])) OR subject IS NULL OR {matches_search(BET_NAMES)})"""
_ALERTED = """
    SELECT DISTINCT selection_id, book, lay, true AS alerted FROM fired_alerts
    WHERE {wanted} AND ts <= $until AND coalesce(closed_ts > $until, true)"""
_NEAREST = """
    SELECT arg_min(clock, abs(epoch(clock) - epoch($now::TIMESTAMPTZ))) FROM all_price_rows
    WHERE price IS NOT NULL AND NOT in_play AND selection_id IN (
        SELECT selection_id FROM selections
        WHERE market = $market
          AND ($sport = '' OR event_id IN (SELECT event_id FROM event_log WHERE sport = $sport)))"""
_BET = ["event_id", "subject", "outcome"]


def board(connection: Connection, choice: Choice, now: datetime) -> Row:
    settings = latest_run(connection)[0]
    usual = [] if choice.market else connection.execute(_USUAL_MARKET, {"sport": choice.sport}).fetchall()
    market = usual[0][0] if usual else choice.market or "h2h"
    lapsed = now - timedelta(seconds=settings.prices.expiry_seconds) - _PROGRESS_LAG
    events = fetch(
        connection,
        _EVENTS,
        **{name: getattr(choice, name) for name in ("until", "sport", "q")},
        market=market,
        over=now - GAME_LENGTH,
        forgotten=lapsed - timedelta(days=1),
        skipped=choice.page * EVENTS,
    )
    listed, named = events["event_id"].to_list(), events.filter("is_named")["event_id"].to_list()
    selections = fetch(connection, _SELECTIONS, market=market, events=listed, named=named, q=choice.q)
    ids = selections["selection_id"]
    quotes = standing(connection, ids, choice.until, now).join(selections, "selection_id")
    quotes = _or_last_prices(quotes.join(events.select("event_id", "last_seen"), "event_id"), lapsed)
    alerted = fetch(connection, _ALERTED.format(wanted=among("selection_id", ids)), until=choice.until)
    quotes = with_edges(quotes, settings.books).join(alerted, ["selection_id", "book", "lay"], how="left")
    old = quotes.filter("is_old").group_by("event_id").agg(last_priced=pl.max("priced"))
    is_blank = events.is_empty() and not choice.q
    nearest = fetch(connection, _NEAREST, now=now, market=market, sport=choice.sport).item() if is_blank else None
    return titles(quotes["book"].unique()) | {
        "market": market,
        "events": events.drop("total", "last_seen").join(old, "event_id", how="left", maintain_order="left"),
        "total": events["total"].max() or 0,
        "page_size": EVENTS,
        "bets": _bets(quotes),
        "nearest": nearest,
    }


def _or_last_prices(quotes: pl.DataFrame, lapsed: datetime) -> pl.DataFrame:
    """An event with no standing price keeps each book's last, marked as old."""
    price, changed = pl.col("price"), pl.col("changed")
    # An event that falls silent leaves no rows to say that its prices expired.
    has_lapsed = pl.max_horizontal("last_seen", changed).max() < lapsed
    is_old = (has_lapsed | price.is_null().all()).over("event_id")
    went_last = price.is_not_null() | (price.is_null().all() & (changed == changed.max())).over(*_BET, "book", "lay")
    return quotes.with_columns(
        is_old=is_old,
        price=pl.when(is_old).then(pl.when(went_last).then("last_price")).otherwise(price),
        was=pl.when(~is_old).then("was"),
        confirmed=pl.when(~is_old).then("confirmed"),
        is_non_runner=pl.col("is_non_runner") & price.is_null().all().over("selection_id"),
    )


def _bets(quotes: pl.DataFrame) -> pl.DataFrame:
    """A row for each outcome, on the line that most books offer. A book shows its open alert, or else its nearest."""
    market, price, line, is_back = ["event_id", "subject"], pl.col("price"), pl.col("line"), ~pl.col("lay")
    earlier = quotes.drop_nulls("was").select(*_BET, "book", "lay", was_line="line", was_price="was")
    offered = quotes.filter(price.is_not_null() | pl.col("is_non_runner")).with_columns(
        cut=pl.when(outcome="away").then(-line).otherwise(line).fill_null(0) + 0.0
    )
    unevenness = (pl.col("fair_prob") - 0.5).abs().max().over(*market, "cut").fill_null(1)
    main_cut = pl.col("cut").sort_by("rarity", "unevenness", "cut").first().over(market)
    cells = (
        offered.with_columns(rarity=1 / pl.len().over(*market, "cut"), unevenness=unevenness)
        .with_columns(distance=(pl.col("cut") - main_cut).abs())
        .join(earlier, [*_BET, "book", "lay"], how="left", nulls_equal=True)
        .sort(
            pl.when("alerted").then(-pl.col("edge")),
            "distance",
            "cut",
            (line - pl.col("was_line")).abs(),
            nulls_last=True,
        )
        .unique([*_BET, "book", "lay"], keep="first", maintain_order=True)
        .sort("distance", "cut", "book", "lay")
    )
    # With no posterior, different lines cannot be compared, so only a price on the row's own line can be best.
    by_price = pl.when(line.eq_missing(line.first())).then(price)
    worth = pl.when(is_back).then(pl.when(pl.col("edge").first().is_null()).then(by_price).otherwise("edge"))
    return (
        cells.with_columns(is_best=(worth == worth.max()).over(_BET).fill_null(False))
        .group_by(_BET)
        .agg(
            pl.first("line", "fair_prob", "is_non_runner"),
            cells=pl.struct(
                "book", "lay", "line", "price", "confirmed", "was_line", "was_price", "alerted", "is_best"
            ).filter(price.is_not_null() & ~pl.col("is_non_runner")),
        )
        .sort(*market, "is_non_runner", outcome_order(), -pl.col("fair_prob"), "outcome", nulls_last=True)
    )

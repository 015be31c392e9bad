"""The alerts that are open at a moment, and those that have closed."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.bet_slip import limit_price, market_name
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.present import as_they_stand
from fairline.dashboard.views.rows import BET_NAMES, GAME_NAMES, Row, among, matches_search, titles, with_bet_names
from fairline.store.database import fetch, format_of

OPEN_ROWS, GONE_ROWS = 200, 50

_MATCHING = f"""
    WITH matching AS MATERIALIZED (
        SELECT step, selection_id, book, lay, ts, {{sort}} AS rank, coalesce(closed_ts > $until, true) AS is_open,
               edge < $edge / 100 AS was_small  -- an open alert's edge may have grown
        FROM fired_alerts
        WHERE ts <= $until AND (is_open OR NOT was_small) AND ($q = '' OR {matches_search(GAME_NAMES, BET_NAMES)})
          AND ($sport = '' OR sport = $sport) AND ($market = '' OR market = $market)
          AND ($book = '' OR book IN string_split($book, ','))
    ), counts AS (
        SELECT count(*) FILTER (is_open) AS open_count, count(*) FILTER (NOT is_open) AS gone_count FROM matching
    )
    FROM counts LEFT JOIN (
        (FROM matching WHERE is_open ORDER BY was_small, {{order}} LIMIT {OPEN_ROWS})
        UNION ALL (FROM matching WHERE NOT is_open ORDER BY {{order}} LIMIT {GONE_ROWS} OFFSET $skipped)
    ) ON true ORDER BY {{order}}"""
_LINKS = "SELECT alert_id, url FROM alert_links WHERE event_id IN (SELECT unnest($events::VARCHAR[]))"


def alerts(connection: Connection, choice: Choice) -> Row:
    filters = {name: getattr(choice, name) for name in ("until", "edge", "q", "sport", "book", "market")}
    query = _MATCHING.format(sort=choice.sort, order=f"rank {choice.order}, step DESC, selection_id, book, lay")
    chosen = fetch(connection, query, skipped=choice.page * GONE_ROWS, **filters)
    counts, chosen = chosen.select("open_count", "gone_count").row(0, named=True), chosen.drop_nulls("step")
    # Ids, intervals and grades are slow to compute, so they are fetched only for the rows shown.
    details = slips(connection, f"WHERE {among('step', chosen['step'])}")
    key = ["step", "selection_id", "book", "lay"]
    rows = chosen.select(*key, "is_open").join(details, key, maintain_order="left")
    fired = rows.filter("is_open")
    present = as_they_stand(connection, fired, choice.until).filter(pl.col("edge") >= choice.edge / 100)
    present = present.sort(choice.sort, descending=choice.order == "desc", nulls_last=True, maintain_order=True)
    if len(present) < len(fired):
        counts["open_count"] = len(present) if choice.edge else counts["open_count"] - len(fired) + len(present)
    if len(present) and format_of(connection) != 1:
        links = fetch(connection, _LINKS, events=present["event_id"].unique().to_list())
        present = present.join(links, "alert_id", how="left", maintain_order="left")
    rows = pl.concat([present, rows.filter(~pl.col("is_open"))], how="diagonal")
    return counts | titles(rows["book"]) | {"alerts": worded(rows), "page_size": GONE_ROWS}


def slips(connection: Connection, wanted: str) -> pl.DataFrame:
    """The rows of `alerts` that the clauses in `wanted` choose. The view itself would grade them all."""
    rows = f"(FROM alerts {wanted})"  # format 1 has only the view, with fewer columns
    if format_of(connection) != 1:
        rows = f"(WITH wanted AS MATERIALIZED (FROM fired_alerts {wanted}) FROM alerts_of('wanted'))"
    return fetch(connection, f"SELECT *, side = 'lay' AS lay FROM {rows} ORDER BY step DESC, alert_id")


def worded(slips: pl.DataFrame) -> pl.DataFrame:
    """Rows of `slips`, with each bet's name and its worst acceptable price, as in a notification."""
    limits = pl.Series("limit", map(limit_price, slips.select("side", "price", "min_price").to_dicts()), pl.Float64)
    return with_bet_names(slips.drop("step", "selection_id", "lay")).hstack([limits])


def filters(connection: Connection, choice: Choice) -> Row:
    """The sports, books and markets for the filter menus."""
    [(sports, books, markets)] = connection.execute(
        """SELECT (SELECT list(DISTINCT sport ORDER BY sport) FROM event_log WHERE sport IS NOT NULL),
                  (SELECT list(book ORDER BY book) FROM (SELECT DISTINCT book FROM all_price_rows)),
                  (SELECT list(market ORDER BY market) FROM (SELECT DISTINCT market FROM selections))"""
    ).fetchall()
    named = [(market, market_name(market, choice.sport)) for market in markets or ()]
    return titles(books or (), sports or ()) | {"sports": sports or [], "books": books or [], "markets": named}

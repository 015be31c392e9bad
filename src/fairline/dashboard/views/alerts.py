"""The alerts that are open at a moment, and those that have gone."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.bet_slip import limit_price, market_name, pick_name
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import MATCHES_SEARCH, Row, among
from fairline.store.database import fetch

OPEN_ROWS, GONE_ROWS = 200, 50

_MATCHING = f"""
    WITH matching AS MATERIALIZED (
        SELECT step, selection_id, book, lay, ts, {{sort}} AS rank, coalesce(closed_ts > $until, true) AS is_open
        FROM fired_alerts
        WHERE ts <= $until AND edge >= $edge / 100 AND ($q = '' OR {MATCHES_SEARCH})
          AND ($sport = '' OR sport = $sport) AND ($book = '' OR book = $book) AND ($market = '' OR market = $market)
    ), counts AS (
        SELECT count(*) FILTER (is_open) AS open_count, count(*) FILTER (NOT is_open) AS gone_count FROM matching
    )
    FROM counts LEFT JOIN (
        (FROM matching WHERE is_open ORDER BY {{order}} LIMIT {OPEN_ROWS})
        UNION ALL (FROM matching WHERE NOT is_open ORDER BY {{order}} LIMIT {GONE_ROWS} OFFSET $skipped)
    ) ON true ORDER BY {{order}}"""
SLIPS = """
    SELECT alert_id, ts, event_id, sport, home, away, start_time, market, subject, line, outcome, book, side, price,
           fair_prob, fair_lo, fair_hi, edge, prob_edge, min_price, stake, amount, closed_ts, step, selection_id,
           side = 'lay' AS lay, clv, result
    FROM alerts"""


def alerts(connection: Connection, choice: Choice) -> Row:
    filters = {name: getattr(choice, name) for name in ("until", "edge", "q", "sport", "book", "market")}
    query = _MATCHING.format(sort=choice.sort, order=f"rank {choice.order}, step DESC, selection_id, book, lay")
    chosen = fetch(connection, query, skipped=choice.page * GONE_ROWS, **filters)
    counts, chosen = chosen.select("open_count", "gone_count").row(0, named=True), chosen.drop_nulls("step")
    # Only these few rows pay for an id, an interval and a grade.
    wanted = f"{SLIPS} WHERE {among('step', chosen['step'])} AND ts BETWEEN $first AND $last"
    details = fetch(connection, wanted, first=chosen["ts"].min(), last=chosen["ts"].max())
    key = ["step", "selection_id", "book", "lay"]
    rows = chosen.select(*key, "is_open").join(details, key, maintain_order="left")
    return counts | {"alerts": worded(rows), "page_size": GONE_ROWS}


def worded(slips: pl.DataFrame) -> pl.DataFrame:
    """Rows of SLIPS, with the words and the limit that a notification gives."""
    rows = slips.select("sport", "home", "away", "market", "subject", "line", "outcome", "side", "price", "min_price")
    words = [(pick_name(row), market_name(row["market"], row["sport"]), limit_price(row)) for row in rows.to_dicts()]
    schema = {"pick": pl.String, "market_name": pl.String, "limit": pl.Float64}
    return slips.drop("step", "selection_id", "lay").hstack(pl.DataFrame(words, schema, orient="row"))


def filters(connection: Connection, choice: Choice) -> Row:
    """What there is to choose among."""
    [(sports, books, markets)] = connection.execute(
        """SELECT (SELECT list(DISTINCT sport ORDER BY sport) FROM event_log WHERE sport IS NOT NULL),
                  (SELECT list(book ORDER BY book) FROM (SELECT DISTINCT book FROM alert_log)),
                  (SELECT list(market ORDER BY market) FROM (SELECT DISTINCT market FROM selections))"""
    ).fetchall()
    named = [(market, market_name(market, choice.sport)) for market in markets or ()]
    return {"sports": sports or [], "books": books or [], "markets": named}

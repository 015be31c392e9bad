"""The slow rows of a digest. Each comes from one event's prices, so only events that have changed are read again."""

from collections.abc import Callable
from functools import partial

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.report.closing import closing_prices
from fairline.store.database import fetch

BATCH_PRICES, BATCH_EVENTS = 1_000_000, 2000  # few enough to sort in memory

# A mark covers all that an event's rows depend on.
_MARKS = """
    WITH prices AS (
        SELECT selection_id, count(*) AS prices, sum(hash(step, ts, clock, book, lay, price, cause, in_play)) AS content
        FROM price_log GROUP BY selection_id
    ), contents AS (
        SELECT event_id, coalesce(sum(prices), 0)::BIGINT AS prices, min(selection_id) AS first_selection,
               sum(hash(selection_id, market, subject, line, outcome, content)) AS content
        FROM selections LEFT JOIN prices USING (selection_id) GROUP BY event_id
    ), rules AS (
        SELECT (SELECT sum(hash(book, voice)) FROM copying_books) AS voices,
               (SELECT sum(hash(sql)) FROM duckdb_views() WHERE NOT internal AND NOT temporary) AS views
    )
    SELECT event_id, prices, hash(content, last_prematch, has_close, voices, views) AS mark
    FROM contents LEFT JOIN started_events USING (event_id), rules ORDER BY first_selection"""
# By each line's last pre-match prices, where the book priced every outcome.
_MARGINS = """
    WITH lines AS (
        SELECT *, if(outcome = 'away', -line, line) + 0.0 AS cut,
               count(*) OVER (PARTITION BY event_id, market, subject, cut) AS outcomes
        FROM selections WHERE {wanted}
    ), last AS (
        SELECT selection_id, book, arg_max(price, step) AS price FROM price_log SEMI JOIN lines USING (selection_id)
        WHERE price IS NOT NULL AND NOT lay AND NOT in_play GROUP BY ALL
    )
    SELECT event_id, market, book, if(count(*) = max(outcomes) AND count(*) > 1, sum(1 / price) - 1, NULL) AS margin
    FROM last JOIN lines USING (selection_id) GROUP BY event_id, market, subject, cut, book"""
_STEAM_MOVES = "SELECT event_id, book, led, lead_credit, lag_seconds FROM steam_moves WHERE {wanted}"


class EventRows:
    def __init__(self, connection: Connection, kept: dict[str, pl.DataFrame]) -> None:
        """`kept` is the `frames` of an earlier digest, of any database."""
        marks = fetch(connection, _MARKS)
        same = marks.join(kept.get("marks", marks.clear()), ["event_id", "mark"], how="semi")
        self._connection = connection
        self.changed = marks.join(same, "event_id", how="anti", maintain_order="left")
        self.frames = {name: rows.join(same, "event_id", how="semi") for name, rows in kept.items()} | {"marks": marks}

    def margins(self) -> pl.DataFrame:
        return self._updated("margins", partial(_query, _MARGINS))

    def closes(self) -> pl.DataFrame:
        return self._updated("closes", closing_prices)

    def steam_moves(self) -> pl.DataFrame:
        return self._updated("steam", partial(_query, _STEAM_MOVES))

    def _updated(self, name: str, read: Callable[[Connection, str, list[str]], pl.DataFrame]) -> pl.DataFrame:
        batch = pl.col("prices").cum_sum() // BATCH_PRICES + pl.int_range(pl.len()) // BATCH_EVENTS
        batches = self.changed.group_by(batch, maintain_order=True).agg("event_id")["event_id"].to_list()
        parts = [read(self._connection, f"event_id IN ({', '.join('?' * len(ids))})", ids) for ids in batches]
        kept = self.frames[name] if name in self.frames else read(self._connection, "false", [])
        self.frames[name] = pl.concat([kept, *parts])
        return self.frames[name]


def _query(query: str, connection: Connection, wanted: str, ids: list[str]) -> pl.DataFrame:
    return fetch(connection, query.format(wanted=wanted), *ids)

"""Keeps the user's bets in step with the rest of the database, and safe when that is replaced."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection as Connection

from fairline.store.database import as_table, fetch, scalar, transaction

if TYPE_CHECKING:
    import polars as pl

_UNPRICED = """
    SELECT DISTINCT b.event_id, b.market, b.subject, b.line, b.outcome
    FROM (FROM ledger_log WHERE line IS NOT NULL AND {wanted}) b
    SEMI JOIN (FROM finished_events WHERE has_close) USING (event_id)
    ANTI JOIN (
        SELECT event_id, market, subject, line, outcome FROM selections SEMI JOIN finished_closes USING (selection_id)
        UNION ALL SELECT event_id, market, subject, line, outcome FROM ledger_closes
    ) k ON (k.event_id, k.market, k.line, k.outcome) = (b.event_id, b.market, b.line, b.outcome)
       AND k.subject IS NOT DISTINCT FROM b.subject"""
# In the shape of closing_beliefs.sql. The lines that are wanted are told apart by their negative ids.
_BELIEFS = """
    WITH lines AS (
        SELECT *, true AS is_current FROM finished_closes JOIN selections USING (selection_id)
        WHERE event_id IN (SELECT event_id FROM unpriced)
        UNION ALL BY NAME SELECT *, false AS is_current FROM unpriced
    )
    SELECT lines.*, main_market(market) AS family, hash(event_id, family, subject) AS market_id,
           coalesce(sport, '') AS sport
    FROM lines JOIN events USING (event_id)"""


def has_ledger(connection: Connection) -> bool:
    """A file in format 1 has none."""
    query = "SELECT count(*) FROM duckdb_tables() WHERE table_name = 'ledger_log' AND NOT temporary"
    return bool(scalar(connection, query))


def price_closes(connection: Connection, event_ids: Collection[str] | None = None) -> None:
    """Gives a close to each bet on a line that has none, if the event's close can price it."""
    given = [] if event_ids is None else [list(event_ids)]
    query = _UNPRICED.format(wanted="event_id IN (SELECT unnest(?))" if given else "true")
    if not scalar(connection, "SELECT count(*) FROM ledger_log"):
        return
    if not scalar(connection, f"SELECT count(*) FROM ({query})", *given):
        return
    from fairline.store.closes import closes_of  # slow to import, and seldom needed
    from fairline.store.runs import latest_run

    unpriced = fetch(connection, f"SELECT -row_number() OVER () AS selection_id, * FROM ({query})", *given)
    with as_table(connection, "unpriced_rows", unpriced):
        connection.execute("CREATE OR REPLACE TEMP TABLE unpriced AS FROM unpriced_rows")
    closes = closes_of(fetch(connection, _BELIEFS), latest_run(connection)[1])
    priced = unpriced.join(closes.select("selection_id", "fair_prob", "at_risk"), "selection_id", how="left")
    with as_table(connection, "incoming", priced.drop("selection_id")):
        connection.execute("INSERT INTO ledger_closes BY NAME FROM incoming; DROP TABLE unpriced")


def read_entries(connection: Connection, after: int = 0) -> "pl.DataFrame":
    return fetch(connection, "FROM ledger_log WHERE entry > ? ORDER BY entry", after)


def restore_entries(connection: Connection, entries: "pl.DataFrame") -> None:
    """The database's own ledger must be empty."""
    with transaction(connection):
        with as_table(connection, "incoming", entries):
            connection.execute("INSERT INTO ledger_log BY NAME FROM incoming")
        price_closes(connection)

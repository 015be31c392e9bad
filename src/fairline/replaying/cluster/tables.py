"""The rows that travel between the client's database and a shard's, as Parquet."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.store.archive.views import VIEWS
from fairline.store.database import as_table, scalar

Tables = dict[str, bytes]

_OF_EVENTS = "event_id IN (SELECT event_id FROM wanted)"
_OF_SELECTIONS = f"selection_id IN (SELECT selection_id FROM selections WHERE {_OF_EVENTS})"
# The rows that a pipeline reads to carry on with its events:
_STORED = dict.fromkeys(("event_log", "selections", "knowledge_log", "settlement_log"), _OF_EVENTS)
_STORED |= dict.fromkeys(("price_log", "renewal_log", "alert_log", "alert_end_log"), _OF_SELECTIONS)
_STORED |= {"listing_log": "source_id IN (SELECT event_id FROM wanted)"}
_STORED |= {  # the detail starts with the event's id
    "reject_log": "reason = 'suspect price' "
    "AND split_part(detail, ' ', 1) IN (SELECT split_part(event_id, ' ', 1) FROM wanted)"
}
LEAD_COUNTS, FACTORS = LEARNED = "lead_count_log", "factor_log"
# A shard returns only its new rows of these. Reopening an event deletes from `alert_end_log`, so that comes back whole.
APPEND_ONLY = [table for table in _STORED if table != "alert_end_log"]
APPEND_ONLY += ["fair_log", "leg_log", "alert_verdict_log", *LEARNED]
WITH_STEPS = ["event_log", "price_log", "knowledge_log", "fair_log", "alert_log", "leg_log"]


def stored_rows_of(connection: Connection, events: pl.DataFrame) -> Tables:
    with as_table(connection, "wanted", events.select("event_id")):
        return dump(connection, _STORED)


def drop_alert_ends(connection: Connection, events: pl.DataFrame) -> None:
    with as_table(connection, "wanted", events.select("event_id")):
        connection.execute(f"DELETE FROM alert_end_log WHERE {_OF_SELECTIONS}")


def dump(connection: Connection, conditions: Mapping[str, str]) -> Tables:
    """The rows of each table that meet its condition, in their order."""
    tables = {}
    for table, condition in conditions.items():
        rows = f"FROM {table} WHERE {condition}"
        if "wanted" in condition:  # a join may reorder the rows
            every_row = VIEWS.get(table, f"(SELECT *, rowid AS place FROM {table})")
            rows = f"SELECT * EXCLUDE (place) FROM {every_row} WHERE {condition} ORDER BY place"
        with NamedTemporaryFile() as file:
            options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, USE_TMP_FILE false"
            if scalar(connection, f"COPY ({rows}) TO ? ({options})", file.name):
                tables[table] = Path(file.name).read_bytes()
    return tables


def load(connection: Connection, tables: Tables, changes: Mapping[str, str] | None = None) -> None:
    """`changes` maps a column to the SQL for its new value, in every table that has that column."""
    for table, rows in tables.items():
        columns = connection.table(table).columns
        values = ", ".join((changes or {}).get(column, f'"{column}"') for column in columns)
        with NamedTemporaryFile() as file:
            Path(file.name).write_bytes(rows)
            connection.execute(f"INSERT INTO {table} SELECT {values} FROM read_parquet(?)", [file.name])

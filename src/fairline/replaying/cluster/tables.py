"""The rows that travel between the client's database and a shard's, as Parquet."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.store.database import as_table, scalar

Tables = dict[str, bytes]

_OF_EVENTS = "event_id IN (SELECT event_id FROM wanted)"
_OF_SELECTIONS = f"selection_id IN (SELECT selection_id FROM selections WHERE {_OF_EVENTS})"
# What a pipeline reads back of its events:
_PAST = dict.fromkeys(("event_log", "selections", "knowledge_log"), _OF_EVENTS)
_PAST |= dict.fromkeys(("price_log", "renewal_log", "alert_log", "closing_log"), _OF_SELECTIONS)
_PAST |= {"listing_log": "source_id IN (SELECT event_id FROM wanted)"}
_PAST |= {  # the detail starts with the event's id
    "reject_log": "reason = 'suspect price' "
    "AND split_part(detail, ' ', 1) IN (SELECT split_part(event_id, ' ', 1) FROM wanted)"
}
# Where it only adds rows. It also deletes from `closing_log`, which therefore comes back whole.
APPENDED = [*(table for table in _PAST if table != "closing_log"), "fair_log", "settlement_log"]
STEPPED = ["event_log", "price_log", "knowledge_log", "fair_log", "alert_log"]


def past_of(connection: Connection, events: pl.DataFrame) -> Tables:
    with as_table(connection, "wanted", events.select("event_id")):
        return dump(connection, _PAST)


def drop_closings(connection: Connection, events: pl.DataFrame) -> None:
    with as_table(connection, "wanted", events.select("event_id")):
        connection.execute(f"DELETE FROM closing_log WHERE {_OF_SELECTIONS}")


def dump(connection: Connection, conditions: Mapping[str, str]) -> Tables:
    """The rows of each table that meet its condition, in their order."""
    tables = {}
    for table, condition in conditions.items():
        order = "ORDER BY rowid" if "wanted" in condition else ""  # only a join can lose it
        with NamedTemporaryFile() as file:
            options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, USE_TMP_FILE false"
            if scalar(connection, f"COPY (FROM {table} WHERE {condition} {order}) TO ? ({options})", file.name):
                tables[table] = Path(file.name).read_bytes()
    return tables


def load(connection: Connection, tables: Tables, changes: Mapping[str, str] | None = None) -> None:
    """`changes` gives an expression for a column, in whichever table has it."""
    for table, rows in tables.items():
        columns = connection.table(table).columns
        values = ", ".join((changes or {}).get(column, f'"{column}"') for column in columns)
        with _as_file(rows) as name:
            connection.execute(f"INSERT INTO {table} SELECT {values} FROM read_parquet(?)", [name])


@contextmanager
def _as_file(data: bytes) -> Iterator[str]:
    with NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        yield file.name

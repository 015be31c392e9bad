"""Gives a database's free space back to the disk.

DuckDB cuts off only the end of a file, and writes to its first free blocks. So the tables are written again.
"""

import math

from duckdb import DuckDBPyConnection as Connection

from fairline.store.database import scalar, transaction

_IS_MOSTLY_FREE = (
    "SELECT free_blocks > used_blocks FROM pragma_database_size() WHERE database_name = current_database()"
)
_TABLES = """
    SELECT table_name FROM duckdb_tables()
    WHERE database_name = current_database() AND estimated_size * column_count BETWEEN 1 AND ?
    ORDER BY estimated_size * column_count DESC"""


def tables_to_rewrite(connection: Connection, most_values: float = math.inf) -> list[str]:
    """Call it after a checkpoint."""
    if not scalar(connection, _IS_MOSTLY_FREE):
        return []
    return [table for (table,) in connection.execute(_TABLES, [most_values]).fetchall()]


def rewrite(connection: Connection, table: str, rows: str | None = None) -> None:
    """Replaces the table's rows with `rows`, or with themselves. They keep their order, unless others are added."""
    with transaction(connection):
        last = scalar(connection, f'SELECT coalesce(max(rowid), -1) FROM "{table}"')
        connection.execute(f'INSERT INTO "{table}" ' + (rows or f'FROM "{table}"'))
        connection.execute(f'DELETE FROM "{table}" WHERE rowid <= {last}')

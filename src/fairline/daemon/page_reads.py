"""The dashboard's connections to the daemon's database."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import duckdb
from duckdb import DuckDBPyConnection as Connection

from fairline.daemon.writer import DUCKDB_MEGABYTES

READING_MEGABYTES = 1024


class PageReads:
    """Grading a large database needs more memory than writing, so DuckDB's limit is raised while any page reads."""

    def __init__(self, connection: Connection, catch_up: Callable[[], None]) -> None:
        self._catch_up = catch_up
        self._connection, self._lock, self._readers = connection, threading.Lock(), 0

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        self._catch_up()
        with self._connection.cursor() as cursor:
            self._count(cursor, 1)
            try:
                yield cursor
            finally:
                self._count(cursor, -1)

    def _count(self, cursor: Connection, change: int) -> None:
        with self._lock, suppress(duckdb.OutOfMemoryException):  # too much is in use; the next reader lowers it
            self._readers += change
            cursor.execute(f"SET memory_limit = '{READING_MEGABYTES if self._readers else DUCKDB_MEGABYTES}MB'")

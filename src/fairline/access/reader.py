"""The one way to get a read-only connection. No reader ever runs inside the daemon's own DuckDB."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from fairline.access.copies import private_copy
from fairline.errors import FairlineError
from fairline.store.database import open_for_reading
from fairline.store.holder import daemon_folder, daemon_pid


@contextmanager
def reading(path: str | Path) -> Iterator[Connection]:
    """A read-only connection that sees every commit made before this call, and none after it."""
    with _open(Path(path)) as connection:
        yield connection


def _open(path: Path) -> Connection:
    pid = daemon_pid(path)
    try:
        return _open_copy(path) if pid else open_for_reading(path)
    except FairlineError:
        if daemon_pid(path) == pid:
            raise
    return _open(path)  # a daemon started or stopped meanwhile


def _open_copy(path: Path) -> Connection:
    # The files are deleted as soon as they are open, so that a reader which is killed leaves nothing.
    with private_copy(path, daemon_folder(path)) as copy:
        connection = open_for_reading(copy)
    connection.execute(f"SET threads = {max((os.cpu_count() or 1) // 2, 1)}")
    return connection

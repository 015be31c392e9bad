"""The one way to get a read-only connection. No reader ever runs inside the daemon's own DuckDB."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from fairline.access.copies import private_copy
from fairline.errors import FairlineError
from fairline.store.database import open_for_reading
from fairline.store.holder import daemon_folder, daemon_pid, pending_files, pending_folder

_COMMIT_SECONDS = 60


@contextmanager
def reading(path: str | Path) -> Iterator[Connection]:
    """A read-only connection that sees all that was acknowledged before this call, and no commit after it."""
    with _open(Path(path)) as connection:
        yield connection


def catch_up(path: Path) -> None:
    """Returns once the database has all that a daemon has acknowledged, whether that is running or has crashed."""
    files, deadline = pending_files(path), time.monotonic() + _COMMIT_SECONDS
    while any(file.exists() for file in files):
        if not (pid := daemon_pid(path)):
            _recover(path)
            return
        if time.monotonic() > deadline:
            raise FairlineError(f"the daemon (PID {pid}) has committed nothing to {path} for {_COMMIT_SECONDS} seconds")
        time.sleep(0.005)


def _recover(path: Path) -> None:
    """Opening the file to write would spoil a `.wal` that is only missing for now, so the log is checked first."""
    # These are slow to import.
    from fairline.store.live import last_receipt
    from fairline.store.pending import follows_on
    from fairline.store.store import Store

    with open_for_reading(path) as connection:
        is_usable = follows_on(path, last_receipt(connection))
    if is_usable:
        with Store(path):
            return
    logging.getLogger("fairline").warning(
        f"{pending_folder(path)} does not follow on from {path}, so its prices are left out. If the database was "
        f"copied after a crash, copy {path.name}.wal too, before anything writes to it."
    )


def _open(path: Path) -> Connection:
    pid = daemon_pid(path)
    try:
        catch_up(path)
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

"""Where views get their connection: the daemon's own store, or a file that nobody is writing."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from fairline.access.reader import catch_up
from fairline.errors import FairlineError
from fairline.store.database import open_for_reading
from fairline.store.holder import daemon_pid

LINGER_SECONDS = 0.3


@dataclass(frozen=True)
class Database:
    path: Path
    connect: Callable[[], AbstractContextManager[Connection]]  # from any thread
    version: Callable[[], object]  # differs after every commit
    health: Callable[[], dict[str, Any]] | None = None  # only a daemon has it

    @property
    def is_live(self) -> bool:
        return self.health is not None


def stored_database(path: Path) -> Database:
    """Holds the file only for a moment, so a replay or a daemon can start meanwhile."""
    is_lingering = threading.Lock()

    def let_go(connection: Connection) -> None:
        connection.close()
        is_lingering.release()

    @contextmanager
    def connect() -> Iterator[Connection]:
        if pid := daemon_pid(path):
            raise FairlineError(f"a fairline daemon (PID {pid}) holds {path}. Open the dashboard that it serves")
        catch_up(path)
        with open_for_reading(path) as connection:
            # Opening the file takes as long as a query, so keep it open briefly for the page's other views.
            if is_lingering.acquire(blocking=False):
                threading.Timer(LINGER_SECONDS, let_go, [open_for_reading(path)]).start()
            yield connection

    def version() -> object:
        with suppress(OSError):
            return path.stat().st_mtime_ns, Path(f"{path}.wal").exists(), daemon_pid(path)
        return None

    return Database(path, connect, version)

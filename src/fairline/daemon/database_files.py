"""Notices when the database's files are no longer the ones that the daemon has open.

The daemon does its own checkpoints. Between them, neither the file's header nor the identity of its log can change,
so any such change is someone else's.
"""

import os
import threading
from contextlib import suppress
from pathlib import Path

import duckdb

from fairline.access.copier import HEADER_BYTES
from fairline.access.copies import turn
from fairline.store.database import scalar
from fairline.store.holder import daemon_folder
from fairline.store.store import Store

CHECKPOINT_BYTES = 16 * 2**20
_MOST_LOG_BYTES = 256 * 2**20  # past this, a checkpoint no longer waits for readers' copies


class DisplacedError(Exception):
    """What is committed from now on would be lost."""


class DatabaseFiles:
    """Any thread may check. A checkpoint needs the store's connection to itself."""

    def __init__(self, store: Store) -> None:
        self.connection, self.path = store.connection, store.path.absolute()
        self.name = scalar(self.connection, "SELECT current_database()")
        self.log = Path(f"{self.path.resolve()}.wal")
        # DuckDB's own descriptor, since closing another would drop its lock.
        self.descriptor = descriptors_of(self.path)[0]
        self._file = os.fstat(self.descriptor)
        self._fault: str | None = None
        self._lock, self._is_in_checkpoint = threading.Lock(), False
        self.connection.execute("SET checkpoint_threshold = '1000TiB'")
        self._note_files()

    @property
    def is_in_place(self) -> bool:
        return bool((file := _status(self.path)) and os.path.samestat(file, self._file))

    @property
    def is_overwritten(self) -> bool:
        """Still the same file, but with other contents, as after `cp`."""
        return os.fstat(self.descriptor).st_size < self._size or self._read_header() != self._header

    def fault(self) -> str | None:
        """What has happened to the files. Putting them back does not undo it."""
        with self._lock:
            if not (self._is_in_checkpoint and self.is_in_place):
                self._fault = self._fault or self._file_fault() or self._log_fault()
            return self._fault

    def check(self) -> None:
        if fault := self.fault():
            raise DisplacedError(fault)

    def checkpoint_if_due(self) -> None:
        """A checkpoint makes a reader's copy start again, so it waits for a turn between copies."""
        self.check()
        folder = daemon_folder(self.path)
        folder.mkdir(exist_ok=True)
        with turn(folder, 0) as lock:
            if self._log.st_size >= (_MOST_LOG_BYTES if lock is None else CHECKPOINT_BYTES):
                self.checkpoint()

    def checkpoint(self) -> None:
        with self._lock:
            self._is_in_checkpoint = True
        try:
            with suppress(duckdb.TransactionException):  # another thread is writing, so it is left for next time
                self.connection.execute("CHECKPOINT")
                self._note_files()
        finally:
            self._is_in_checkpoint = False

    def _note_files(self) -> None:
        # DuckDB opens its log by name at the first write. If that came later, it might open a replacement's.
        self.connection.execute("CREATE OR REPLACE SEQUENCE opens_the_log")
        self.connection.execute("DROP SEQUENCE opens_the_log")
        self._header, self._size, self._log = self._read_header(), os.fstat(self.descriptor).st_size, self.log.stat()

    def _read_header(self) -> bytes:
        return os.pread(self.descriptor, HEADER_BYTES, 0)

    def _file_fault(self) -> str | None:
        if self.is_in_place:
            return f"{self.path} was overwritten" if self.is_overwritten else None
        if self.path.exists():
            return f"{self.path} was replaced"
        return f"{self.path} was {'moved' if os.fstat(self.descriptor).st_nlink else 'deleted'}"

    def _log_fault(self) -> str | None:
        if not (log := _status(self.log)):
            return f"the database's log {self.log} was deleted or moved"
        if not os.path.samestat(log, self._log) or log.st_size < self._log.st_size:
            return f"the database's log {self.log} was replaced"
        self._log = log
        return None


def descriptors_of(path: Path) -> list[int]:
    """Those by which this process has the file open."""
    file, numbers = _status(path), map(int, os.listdir("/dev/fd"))  # noqa: PTH208
    return [number for number in numbers if file and (held := _status(number)) and os.path.samestat(file, held)]


def _status(file: Path | int) -> os.stat_result | None:
    try:
        return os.stat(file)  # noqa: PTH116, as it may be a descriptor
    except OSError:
        return None

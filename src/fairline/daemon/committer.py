"""Makes rows durable at once in the pending log, and commits them to DuckDB in batches behind."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime

import polars as pl

from fairline.engine.engine import Changes
from fairline.feeds.rejects import Reject
from fairline.store import live
from fairline.store.pending import PendingLog, Record, as_one
from fairline.store.store import Store

MOST_PENDING_BYTES = 8 * 2**20  # past this, acknowledgements wait for DuckDB


class Committer:
    """One thread adds rows. Any thread may use the store's connection, inside `caught_up`."""

    def __init__(self, store: Store, now: datetime, check_files: Callable[[], None] = lambda: None) -> None:
        self.pending: list[Record] = []
        self.store, self.check_files = store, check_files
        if not (last := live.last_receipt(store.connection)):  # so that the log follows on from this database alone
            store.write({}, last := live.Receipt(now))
        self.acknowledged = self.committed = last
        self._log, self._pending_bytes = PendingLog(store.path), 0
        self._store_lock, self._log_lock = threading.RLock(), threading.Lock()

    def add(self, changes: Changes, receipt: live.Receipt) -> None:
        record = Record(self.acknowledged.received, receipt, changes)
        with self._log_lock:
            self._pending_bytes += self._log.append(record)
            self.pending.append(record)
            self.acknowledged = receipt
        if self._pending_bytes > MOST_PENDING_BYTES:
            self.catch_up()

    def commit_now(self, changes: Changes, receipt: live.Receipt) -> list[Reject]:
        """For rows whose sender needs the database's answer. Returns the rejects that are new."""
        with self.caught_up():
            rejects = self._commit(changes, receipt)
            self.acknowledged = receipt
            return rejects

    @contextmanager
    def caught_up(self) -> Iterator[None]:
        """Inside, the database has all that was acknowledged before, and no other thread uses the connection."""
        with self._store_lock:
            self.catch_up()
            yield

    def catch_up(self) -> None:
        with self._store_lock:
            if not self.pending:
                return
            self.check_files()
            next_file = self._log.new_file()
            with self._log_lock:
                self._log.switch_to(next_file)
                records, self._pending_bytes = self.pending.copy(), 0
            self._commit(*as_one(records))
            del self.pending[: len(records)]
            self.check_files()  # the log must outlive a commit into a deleted file
            self._log.delete_earlier_files()

    def close(self) -> None:
        self._log.close()

    def _commit(self, changes: Mapping[str, pl.DataFrame], receipt: live.Receipt) -> list[Reject]:
        rejects = self.store.write(changes, receipt)
        self.committed = receipt
        return rejects

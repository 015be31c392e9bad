"""The pending log: rows that the daemon has acknowledged, on disk until DuckDB has committed them.

It holds rows rather than messages, so that recovery needs no parser, kernel or settings. It is a folder of numbered
files. Each is deleted once its rows are committed, which is how a reader knows that the database has caught up.
"""

import logging
import os
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple

import msgspec
import polars as pl

from fairline.engine.engine import Changes, joined
from fairline.store.disk import sync
from fairline.store.holder import pending_files, pending_folder
from fairline.store.live import Receipt

_HEAD = struct.Struct("<II")  # a record's length and checksum


class Record(NamedTuple):
    """What one group of messages changed."""

    follows: datetime  # the receipt before it, which ties the log to one state of one database
    receipt: Receipt
    changes: Changes


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[datetime, Receipt, dict[str, bytes]]).decode


class PendingLog:
    """Its user takes care that only one thread at a time appends or switches."""

    def __init__(self, db: Path) -> None:
        self._folder, self._numbers = pending_folder(db), count()
        self._earlier: list[Path] = []
        self._path, self._descriptor = self.new_file()

    def append(self, record: Record) -> int:
        """Returns its size, once it would survive a power cut."""
        if not os.fstat(self._descriptor).st_nlink:  # someone has deleted it
            os.close(self._descriptor)
            self._path, self._descriptor = self.new_file()
        frames = {kind: rows.write_ipc_stream(None).getvalue() for kind, rows in record.changes.items()}
        body = _encode((record.follows, record.receipt, frames))
        with open(self._descriptor, "wb", closefd=False) as file:
            file.write(_HEAD.pack(len(body), zlib.crc32(body)) + body)
        os.fsync(self._descriptor)
        return len(body)

    def new_file(self) -> tuple[Path, int]:
        """This is slow, so it is apart from the switch, which holds up `append`."""
        if not self._folder.is_dir():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            sync(self._folder.parent)
        path = self._folder / f"{next(self._numbers):012}"
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        sync(self._folder)
        return path, descriptor

    def switch_to(self, file: tuple[Path, int]) -> None:
        os.close(self._descriptor)
        self._earlier.append(self._path)
        self._path, self._descriptor = file

    def delete_earlier_files(self) -> None:
        while self._earlier:
            self._earlier.pop(0).unlink(missing_ok=True)

    def close(self) -> None:
        """Any rows that are still in it wait for the next program to open the database."""
        is_empty = not os.fstat(self._descriptor).st_size
        os.close(self._descriptor)
        with suppress(OSError):
            if is_empty:
                self._path.unlink()
            self._folder.rmdir()


def as_one(records: Sequence[Record]) -> tuple[Mapping[str, pl.DataFrame], Receipt]:
    """The rows and the receipt with which to commit them together."""
    keys = b"".join(record.receipt.keys or b"" for record in records)
    return joined(*(record.changes for record in records)), records[-1].receipt._replace(keys=keys or None)


def follows_on(db: Path, last: Receipt | None) -> bool:
    """Whether the log was written for the database as it is now, whose latest receipt is `last`."""
    return _records_after(db, last) is not None


def uncommitted_records(db: Path, last: Receipt | None) -> Iterator[list[Record]]:
    """Yields what a daemon that crashed had yet to commit after `last`, if anything, and then removes its log."""
    if (due := _records_after(db, last)) is None:
        folder = pending_folder(db)
        aside = folder.rename(f"{folder}.unused-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}")
        logging.getLogger("fairline").warning(f"{folder} does not follow on from {db}, so it is now {aside}.")
        return
    if due:
        yield due
    discard(db)


def _records_after(db: Path, last: Receipt | None) -> list[Record] | None:
    """None if the log does not follow on from that receipt."""
    records = [record for path in pending_files(db) for record in _whole_records(path.read_bytes())]
    reached, due = last and last.received, []
    for record in records:
        if record.follows == reached:
            due.append(record)
            reached = record.receipt.received
    return None if records and records[-1].receipt.received != reached else due


def discard(db: Path) -> None:
    for path in sorted(pending_folder(db).glob("[0-9]*")):
        path.unlink()
    with suppress(OSError):
        pending_folder(db).rmdir()


def _whole_records(data: bytes) -> Iterator[Record]:
    """A torn end was never acknowledged."""
    start = _HEAD.size
    while start <= len(data):
        length, checksum = _HEAD.unpack_from(data, start - _HEAD.size)
        body = data[start : start + length]
        if not body or zlib.crc32(body) != checksum:
            return
        follows, receipt, frames = _decode(body)
        yield Record(follows, receipt, {kind: pl.read_ipc_stream(rows) for kind, rows in frames.items()})
        start += length + _HEAD.size

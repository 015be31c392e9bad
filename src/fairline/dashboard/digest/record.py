"""A digest, and the marks that say which data it describes."""

import struct
from datetime import datetime
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection
from msgspec import Struct

from fairline.store.database import scalar

LENGTH = struct.Struct("<Q")  # precedes each digest that the child sends

_ORIGIN = """
    SELECT concat_ws(' ', (SELECT hash(digest, inputs) FROM run_log LIMIT 1),
                     (SELECT hash(ts, received, book, price) FROM price_log LIMIT 1))"""


class Digest(Struct):
    origin: str
    stamp: str
    as_of: datetime
    verdicts: bytes  # each alert's CLV and result, in Arrow's format
    unfinished: set[str]  # the pages that a later draft adds to
    pages: dict[str, bytes] = {}  # as JSON

    @property
    def is_whole(self) -> bool:
        return not self.unfinished


def origin_of(connection: Connection) -> str:
    """Stays the same as a database grows, and differs when another takes its place."""
    return str(scalar(connection, _ORIGIN))


def stamp_of(path: Path) -> str:
    """Differs after every commit. It opens no file, which would cost a daemon its lock."""
    marks = []
    for suffix in ("", ".wal", ".wal.checkpoint"):
        try:
            status = Path(f"{path.resolve()}{suffix}").stat()
        except FileNotFoundError:
            continue
        marks.append((suffix, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return repr(marks)

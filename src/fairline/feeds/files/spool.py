"""Scratch space on disk for what does not fit in memory."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile, gettempdir

import polars as pl

from fairline.errors import FairlineError

Ticket = tuple[int, int]  # offset and length

_IN_MEMORY_BYTES = 2**24


@contextmanager
def scratch_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = f"writing to {gettempdir()} failed ({error.strerror})"
        raise FairlineError(f"{where}. Set TMPDIR to a folder with more room") from error


class Spool:
    """One anonymous temporary file, which takes a single descriptor and is deleted however the process ends."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def put(self, data: bytes | memoryview) -> Ticket:
        with scratch_errors():
            return self._file.seek(0, io.SEEK_END), self._file.write(data)

    def get(self, ticket: Ticket) -> bytes:
        offset, length = ticket
        self._file.seek(offset)
        return self._file.read(length)

    def put_frame(self, frame: pl.DataFrame) -> Ticket:
        return self.put(frame.write_ipc(None).getbuffer())

    def get_frame(self, ticket: Ticket) -> pl.DataFrame:
        return pl.read_ipc(self.get(ticket))

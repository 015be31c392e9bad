"""Runs a user's query, under the guard and the limits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from fairline.access.guard import check_read_only
from fairline.access.limits import FRAME_ROWS, limited
from fairline.access.reader import reading
from fairline.errors import FairlineError
from fairline.store.database import frame_of

if TYPE_CHECKING:
    import polars as pl

Rows = list[tuple[Any, ...]]
_CHUNK_ROWS = 2048


@contextmanager
def _checked_connection(path: Path, query: str, seconds: float) -> Iterator[Connection]:
    if "\0" in query or any("\ud800" <= character <= "\udfff" for character in query):
        raise FairlineError("the query is not valid text")
    with reading(path) as connection, limited(connection, path, seconds):
        check_read_only(connection, query)
        yield connection


@contextmanager
def query_rows(path: Path, query: str, seconds: float) -> Iterator[tuple[list[str], Iterator[Rows]]]:
    """The columns' names, and the rows in chunks as they are computed."""
    with _checked_connection(path, query, seconds) as connection:
        connection.execute(query)
        names = _unique_names([column[0] for column in connection.description])
        yield names, iter(lambda: connection.fetchmany(_CHUNK_ROWS), [])


def query_frame(path: Path, query: str, seconds: float) -> "pl.DataFrame":
    import polars as pl

    with _checked_connection(path, query, seconds) as connection:
        rows = connection.sql(_without_semicolons(query))
        names = _unique_names(rows.columns)
        # polars cannot take Arrow's intervals, which count months and days apart.
        is_interval = [str(kind) == "INTERVAL" for kind in rows.types]
        columns = [f"epoch_us(#{n}) c{n}" if flag else f"#{n} c{n}" for n, flag in enumerate(is_interval, 1)]
        try:
            frame = frame_of(rows.project(", ".join(columns)).limit(FRAME_ROWS + 1))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise FairlineError(f"the result cannot be made into a frame: {error}") from None
    if len(frame) > FRAME_ROWS:
        raise FairlineError(f"the result has over {FRAME_ROWS:,} rows; add a LIMIT, or stream it with --format csv")
    frame.columns = names
    return frame.cast({name: pl.Duration("us") for name, flag in zip(names, is_interval, strict=True) if flag})


def _without_semicolons(query: str) -> str:
    """A relation nests its query, which fails where a comment follows the closing semicolon."""
    text = bytearray(query.encode())
    for offset, _ in duckdb.tokenize(query):
        if text[offset : offset + 1] == b";":
            text[offset] = ord(" ")
    return text.decode()


def _unique_names(names: list[str]) -> list[str]:
    """A frame or a JSON object would lose one of two columns with the same name."""
    taken: list[str] = []
    for name in names:
        new, repeats = name, 0
        while new in taken or (repeats and new in names):
            repeats += 1
            new = f"{name}_{repeats}"
        taken.append(new)
    return taken

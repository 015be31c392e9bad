"""Annotated classes as numpy record types: the kernel reads `quote.margin`, and mypy checks that it exists."""

import mmap
from functools import cache
from typing import Annotated, Any, Protocol, TypeVar, cast, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

Row = TypeVar("Row", covariant=True)
Floats = NDArray[np.float64]

Slot = Annotated[int, "u4"]  # a row of a table; 0 is no row
Name = Annotated[int, "name", "i4"]  # a string's code in polars' categories
Count = Annotated[int, "i4"]
Time = Annotated[int, "time", "i8"]  # microseconds since 1970

NO_NAME = -1
NO_TIME = -(2**62)
SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
_MAPPED_FROM = 2**20  # bytes. np.zeros may reuse freed memory, and then writes to all of it


class Table(Protocol[Row]):
    """A numpy array of records, as kernel code sees it."""

    def __getitem__(self, index: int, /) -> Row: ...
    def __len__(self) -> int: ...


@cache
def dtype_of(record: type) -> np.dtype[np.void]:
    hints = get_type_hints(record, include_extras=True)
    fields = [(name, np.dtype((get_args(hint) or [hint])[-1])) for name, hint in hints.items()]
    packed = np.dtype(sorted(fields, key=lambda field: -field[1].alignment), align=True)
    return np.dtype((np.record, packed))  # so that plain Python, too, can read a field as an attribute


def table_of(record: type[Row], rows: int) -> Table[Row]:
    """Zeroed rows. The system lends memory only for those that get written."""
    dtype = dtype_of(cast(type, record))
    if (size := rows * dtype.itemsize) < _MAPPED_FROM:
        return cast(Table[Row], np.zeros(rows, dtype))
    return cast(Table[Row], np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype))


def columns(table: Table[Any]) -> NDArray[Any]:
    """The same table as Python code sees it: indexed by field name, slice or mask."""
    return cast(NDArray[Any], table)

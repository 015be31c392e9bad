"""Names and times as the plain integers that packed rows and the kernel hold."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.jit.records import NO_NAME, NO_TIME
from fairline.ticks import NAME, TIME

_CATEGORIES = NAME.categories
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


def anchor() -> pl.Series:
    """Hold one while holding codes: polars forgets them all once no series has their type."""
    return pl.Series([""], dtype=NAME)


def code_of(text: str | None) -> int:
    if text is None:
        return NO_NAME
    try:
        return int(_CATEGORIES[text])
    except KeyError:
        return int(pl.Series([text], dtype=NAME).to_physical()[0])


def text_of(code: int) -> str | None:
    return None if code == NO_NAME else str(_CATEGORIES[int(code)])


def microseconds(time: datetime | None) -> int:
    return NO_TIME if time is None else (time - _EPOCH) // _MICROSECOND


def as_names(codes: NDArray[Any]) -> pl.Series:
    return pl.Series(np.ascontiguousarray(codes)).cast(pl.UInt32, strict=False).cat.to(NAME)


def as_times(numbers: NDArray[Any]) -> pl.Series:
    absent = np.flatnonzero(numbers == NO_TIME)
    if len(absent) == len(numbers):
        return pl.Series(dtype=TIME).clear(len(numbers))
    times = pl.Series(numbers.copy())
    return (times.scatter(absent, None) if len(absent) else times).cast(TIME)

"""Apply a rule for one value to a whole column, calling it once for each distinct value."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from fairline.ticks import NAME

# What R, SQL and spreadsheets write in a cell that has no value.
PLACEHOLDERS = frozenset({"", "-", "na", "n/a", "#n/a", "null", "none", "nat", "\\n"})
_FEW = 1000  # with this few values, plain Python is faster than a polars query


class ParsedColumn(NamedTuple):
    values: pl.Series  # null where blank or bad
    bad: pl.Series | None = None  # a mask, or None if every value is good


def is_blank(text: str) -> bool:
    return text.strip().lower() in PLACEHOLDERS


def repeated(value: object, dtype: pl.DataType, height: int) -> pl.Series:
    return pl.Series([value], dtype=dtype).new_from_index(0, height)


def distinct(column: pl.Series) -> list[str]:
    if len(column) <= _FEW:
        texts = list(dict.fromkeys(column.to_list()))
    elif column.dtype == NAME:  # counting the codes beats hashing them
        codes = np.bincount(column.drop_nulls().to_physical().to_numpy()).nonzero()[0]
        texts = pl.Series(codes, dtype=pl.UInt32).cat.to(NAME).to_list()
    else:
        texts = column.unique().to_list()
    return [text for text in texts if text is not None]


def translate(column: pl.Series, rule: Callable[[str], object], dtype: pl.DataType) -> ParsedColumn:
    """Map a column of text through `rule`, which returns None for a blank and raises ValueError if bad."""
    texts = distinct(column)
    values: list[object] = []
    bad = []
    for text in texts:
        try:
            values.append(rule(text))
        except ValueError:
            values.append(None)
            bad.append(text)
    if values == texts and column.dtype == dtype:
        return ParsedColumn(column)
    if not texts:
        return ParsedColumn(repeated(None, dtype, len(column)).alias(column.name))
    positions = column.cast(pl.Enum(texts)).to_physical()
    translated = pl.Series(column.name, values, dtype).gather(positions)
    return ParsedColumn(translated, column.is_in(bad).fill_null(False) if bad else None)


def parse_the_rest(quick: pl.Series, texts: pl.Series, rule: Callable[[str], object]) -> ParsedColumn:
    """Fill the nulls that a vectorised parse of `texts` left in `quick`, using the slower `rule`."""
    if quick.null_count() == texts.null_count():
        return ParsedColumn(quick)
    rest = translate(texts.set(quick.is_not_null(), None), rule, quick.dtype)
    return ParsedColumn(quick.fill_null(rest.values), rest.bad)

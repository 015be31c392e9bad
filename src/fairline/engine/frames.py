"""Between polars frames and the kernel's records."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any, get_args, get_type_hints

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import betaincc

from fairline.engine.state.journal import Journal, Tick
from fairline.jit.codes import as_names, as_times
from fairline.jit.records import NO_NAME, NO_TIME, Name, Time, dtype_of
from fairline.ticks import NAME, TICKS, TIME

_WHEN_NULL = {"line": math.nan, "price": 0.0, "limit": math.inf, "fee_rate": math.nan, "lay": False}
_FEW = 2000
_CACHED_ROWS = 16_384  # records that stay in the processor's cache from one field to the next
_INTERNAL = ("count", "price_slot")
_ROW_HINTS = {
    table: get_type_hints(get_args(hint)[0], include_extras=True) for table, hint in get_type_hints(Journal).items()
}


def tick_columns(ticks: pl.DataFrame, only: tuple[str, ...] = ()) -> dict[str, NDArray[Any]]:
    """The fields of `Tick`, with its stand-ins for null."""
    found = {column.name: _filled(column) for column in ticks.select_seq(_physical(only)).get_columns()}
    return {"clock": found["ts"]} | found


@cache
def _physical(only: tuple[str, ...]) -> pl.Expr:
    return (pl.col(*only) if only else pl.all()).to_physical()


def as_records(given: Mapping[str, NDArray[Any]]) -> NDArray[Any]:
    records = np.zeros(len(given["ts"]), dtype_of(Tick))
    for first in range(0, len(records), _CACHED_ROWS):
        block = records[rows := slice(first, first + _CACHED_ROWS)]
        for name, values in given.items():
            block[name] = values[rows]
    return records


def _filled(column: pl.Series) -> NDArray[Any]:
    """Each polars query has a fixed cost that outweighs a live message's rows, so small columns go through numpy."""
    nulls, null = column.null_count(), _null_value(column.name)
    if not nulls:
        return column.to_numpy().view(np.int32) if column.dtype == pl.UInt32 else column.to_numpy()
    kind = dtype_of(Tick)[column.name]
    if nulls == len(column):
        return np.full(nulls, null, kind)
    if len(column) <= _FEW and column.dtype != pl.Boolean:
        floats = column.to_numpy()  # exact: no code or time reaches 2**53
        return np.where(np.isnan(floats), null, floats).astype(kind)
    return (column.cast(pl.Int32) if column.dtype == pl.UInt32 else column).fill_null(null).to_numpy()


@cache
def _null_value(name: str) -> float:
    kind = TICKS.get(name)
    return NO_NAME if kind == NAME else NO_TIME if kind == TIME else _WHEN_NULL.get(name, 0)


def journal_frame(table: str, rows: NDArray[Any]) -> pl.DataFrame:
    kept, named = _layout(table)
    codes = [rows[name] for name in named]
    names = as_names(np.concatenate(codes)).cast(pl.String) if named else pl.Series()  # in one query
    known = {name: names.slice(place * len(rows), len(rows)).alias(name) for place, name in enumerate(named)}
    return pl.DataFrame([known[name] if name in known else _series(name, rows[name], kept[name]) for name in kept])


@cache
def _layout(table: str) -> tuple[dict[str, bool], list[str]]:
    """A table's columns, each with whether it holds times; and those that hold names."""
    hints = {name: hint for name, hint in _ROW_HINTS[table].items() if name not in _INTERNAL}
    return {name: hint == Time for name, hint in hints.items()}, [name for name in hints if hints[name] == Name]


def with_prob_edge(alerts: pl.DataFrame) -> pl.DataFrame:
    lay, mean, nu = (alerts[name].to_numpy() for name in ("lay", "fair_prob", "nu"))
    chance = np.where(lay, 1 - mean, mean)
    break_even = chance / (1 + (alerts["edge"] / alerts["at_risk"]).to_numpy())
    return alerts.with_columns(prob_edge=betaincc(nu * chance, nu * (1 - chance), break_even))


def _series(name: str, values: NDArray[Any], is_time: bool) -> pl.Series:
    # A copy either way, since the journal is written over.
    return as_times(values).alias(name) if is_time else pl.Series(name, values.copy(), nan_to_null=values.ndim == 1)

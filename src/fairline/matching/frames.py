"""Between a batch's frame and the arrays that the compiled code reads and writes."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.engine.frames import tick_columns
from fairline.jit.codes import as_names, as_times
from fairline.jit.records import NO_TIME, Table, columns
from fairline.matching.rows import Columns
from fairline.ticks import NAME, TICKS, TIME

Row = TypeVar("Row")
Insert = dict[str, Any]  # a row to add to the batch, with the number of the row that it goes before


def columns_of(ticks: pl.DataFrame) -> Columns:
    given = tick_columns(ticks, Columns._fields)
    for values in given.values():
        values.flags.writeable = False  # as some are already, so that the scan is compiled once
    return Columns._make(given[name] for name in Columns._fields)


def with_rewritten(ticks: pl.DataFrame, before: Mapping[str, NDArray[Any]], records: NDArray[Any]) -> pl.DataFrame:
    """`ticks`, with those columns of `records` that are no longer as they were."""
    ticks = ticks.clone()
    for name, old in before.items():
        if not np.array_equal(old, values := np.ascontiguousarray(records[name])):
            place = ticks.get_column_index(name)
            ticks.replace_column(place, _series(name, values, ticks.dtypes[place]))
    return ticks


def with_inserts(ticks: pl.DataFrame, inserts: list[Insert], removed: list[int]) -> pl.DataFrame:
    """Each new row joins the step of the row that it goes before."""
    places = [insert["before_row"] for insert in inserts]
    cells = {name: [insert.get(name) for insert in inserts] for name in TICKS} | {"step": ticks["step"][places]}
    for name in ("ts", "received", "start_time"):
        cells[name] = pl.Series(cells[name], dtype=pl.Int64).replace(NO_TIME, None).cast(TIME)
    order = np.insert(np.arange(len(ticks)), places, len(ticks) + np.arange(len(places)))
    return pl.concat([ticks, pl.DataFrame(cells, TICKS)])[order[~np.isin(order, removed)]]


def grown(table: Table[Row], code: int) -> Table[Row]:
    if code < len(table):
        return table
    larger = np.zeros(2 * code + 2, columns(table).dtype)
    larger[: len(table)] = table
    return larger


def _series(name: str, values: NDArray[Any], kind: pl.DataType) -> pl.Series:
    if kind in (NAME, TIME):
        return (as_names if kind == NAME else as_times)(values).alias(name)
    return pl.Series(name, np.where(values, values, np.nan), nan_to_null=True)  # a price, which 0 withdraws

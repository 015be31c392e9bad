"""Intervals by resampling events, since the bets on one event win and lose together."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from fairline.jit.records import Floats

LEVEL = 0.95
LEAST_EVENTS = 5  # fewer give an interval that is far too narrow
RESAMPLES = 1000
MOST_UNITS = 500  # with more events than this, they are resampled in this many fixed groups
_SEED = 0


def ratios(
    rows: pl.DataFrame, by: Sequence[str], name: str, top: pl.Expr, bottom: pl.Expr, level: float = LEVEL
) -> pl.DataFrame:
    """Each group's sum(top) / sum(bottom) as `name`, `name_lo` and `name_hi`, over the rows where top is known."""
    known = rows.select(*by, "event_id", top=top.cast(pl.Float64), bottom=bottom.cast(pl.Float64)).drop_nulls("top")
    events = known.select(pl.col("event_id").unique().sort()).with_columns(unit=pl.int_range(pl.len()) % MOST_UNITS)
    sums = known.lazy().join(events.lazy(), "event_id").group_by(*by, "unit").agg(pl.sum("top", "bottom")).collect()
    groups = sums.group_by(by).agg((pl.sum("top") / pl.sum("bottom")).fill_nan(None).alias(name), units=pl.len())
    groups = groups.with_row_index("row")
    low, high = _bounds(sums.join(groups, by), len(groups), level) if len(groups) else ([], [])
    bounds = {
        f"{name}_{end}": pl.when(pl.col("units") >= LEAST_EVENTS).then(pl.Series(values, dtype=pl.Float64))
        for end, values in (("lo", low), ("hi", high))
    }
    return groups.with_columns(**bounds).drop("row", "units").fill_nan(None)


def ratio(rows: pl.DataFrame, top: pl.Expr, bottom: pl.Expr, level: float) -> tuple[float, float | None, float | None]:
    """The same for all the rows as one group."""
    return ratios(rows.with_columns(all=0), ["all"], "ratio", top, bottom, level).drop("all").row(0)


def _bounds(cells: pl.DataFrame, groups: int, level: float) -> tuple[list[float], list[float]]:
    """Every group shares the same resamples, which makes them one matrix product."""
    units = cells["unit"].n_unique()
    sums = np.zeros((2, groups, units))
    sums[:, cells["row"].to_numpy(), cells["unit"].to_numpy()] = cells.select("top", "bottom").to_numpy().T
    top, bottom = sums @ _times_drawn(units)
    with np.errstate(divide="ignore", invalid="ignore"):  # a resample may miss a small group altogether
        low, high = np.nanquantile(top / bottom, [(1 - level) / 2, (1 + level) / 2], axis=1)
    alike = np.isclose(low, high)  # events that all went the same way say nothing about the spread
    low[alike] = high[alike] = np.nan
    return low.tolist(), high.tolist()


@lru_cache(maxsize=1)
def _times_drawn(units: int) -> Floats:
    """A row for each unit, and a column for each resample."""
    draws = np.random.default_rng(_SEED).integers(units, size=(RESAMPLES, units))
    return np.column_stack([np.bincount(draw, minlength=units) for draw in draws]).astype(float)

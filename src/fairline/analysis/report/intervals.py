"""Intervals by resampling events, since the bets on one event win and lose together."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import csr_array

LEVEL = 0.95
LEAST_EVENTS = 5  # fewer give an interval that is far too narrow
_SEED = 0
_BLOCKS, _BLOCK_SIZE = 20, 50  # resamples are drawn in blocks to bound the memory


def ratios(
    rows: pl.DataFrame, by: Sequence[str], name: str, top: pl.Expr, bottom: pl.Expr, level: float = LEVEL
) -> pl.DataFrame:
    """Each group's sum(top) / sum(bottom) as `name`, `name_lo` and `name_hi`, over the rows where top is known."""
    sums = (
        rows.select(*by, "event_id", top=top.cast(pl.Float64), bottom=bottom.cast(pl.Float64))
        .drop_nulls("top")
        .group_by(*by, "event_id")
        .sum()
    )
    groups = sums.group_by(by).agg((pl.sum("top") / pl.sum("bottom")).fill_nan(None).alias(name), events=pl.len())
    groups = groups.with_row_index("row")
    cells = sums.join(groups, by).with_columns(column=pl.col("event_id").rank("dense") - 1)
    low, high = _bounds(cells, len(groups), level) if len(groups) else ([], [])
    bounds = {
        f"{name}_{end}": pl.when(pl.col("events") >= LEAST_EVENTS).then(pl.Series(values, dtype=pl.Float64))
        for end, values in (("lo", low), ("hi", high))
    }
    return groups.with_columns(**bounds).drop("row", "events").fill_nan(None)


def ratio(rows: pl.DataFrame, top: pl.Expr, bottom: pl.Expr, level: float) -> tuple[float, float | None, float | None]:
    """The same for all the rows as one group."""
    return ratios(rows.with_columns(all=0), ["all"], "ratio", top, bottom, level).drop("all").row(0)


def _bounds(cells: pl.DataFrame, groups: int, level: float) -> tuple[list[float], list[float]]:
    """Every group shares the same resamples, which makes each block one matrix product."""
    random, events = np.random.default_rng(_SEED), cells["column"].n_unique()
    places = cells["row"].to_numpy(), cells["column"].to_numpy()
    top, bottom = (csr_array((cells[part].to_numpy(), places), shape=(groups, events)) for part in ("top", "bottom"))
    resampled = []
    for _ in range(_BLOCKS):
        draws = random.integers(events, size=(_BLOCK_SIZE, events))
        counts = np.column_stack([np.bincount(draw, minlength=events) for draw in draws]).astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):  # a resample may miss a small group altogether
            resampled.append((top @ counts) / (bottom @ counts))
    low, high = np.nanquantile(np.hstack(resampled), [(1 - level) / 2, (1 + level) / 2], axis=1)
    alike = np.isclose(low, high)  # events that all went the same way say nothing about the spread
    low[alike] = high[alike] = np.nan
    return low.tolist(), high.tolist()

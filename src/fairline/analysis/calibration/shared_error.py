"""Sizes the error that all books share, so that the close falls in the 90% interval nine times in ten."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl
from msgspec.structs import replace
from scipy.optimize import minimize

from fairline.analysis.calibration.stored_events import Rerun
from fairline.config.model import Model, Scope, sport_family
from fairline.jit.records import Floats
from fairline.maths.pooling import SHARED_HOURS

COVERAGE, Z = 0.9, 1.645
PRIOR_DEVIATIONS = {"family": 0.8, "sport": 0.3}  # of a log variance, around the wider scope's
PINBALL_INFORMATION = 3.7  # makes the loss a log likelihood: a normal miss's density at the quantile, over 0.9 * 0.1
LEAST_EVENTS = 30  # for a scope to get values of its own


def forecasts(run: Rerun) -> pl.DataFrame:
    """The posterior that stood at each of SHARED_HOURS before a start, and how far off the close then was."""
    return pl.concat(_forecasts(run, knot) for knot in SHARED_HOURS)


def with_own_variance(model: Model, frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The forecasts, each with the variance that is left without the model's shared error."""
    parts = []
    for (sport, kind), rows in pl.concat(frames).group_by("sport", "kind"):
        shared = _shared_variance(1 / np.array(model.shared_nu(sport, kind)), rows)
        parts.append(rows.with_columns(own_variance=(1 / pl.col("nu") - shared).clip(0)))
    return pl.concat(parts) if parts else frames[0].with_columns(own_variance=0.0)


def _forecasts(run: Rerun, knot: float) -> pl.DataFrame:
    close = run.fair.group_by("selection_id").agg(close=pl.col("fair_prob").last())
    moment, hours = (
        pl.col("start_time") - timedelta(hours=knot),
        (pl.col("start_time") - pl.col("ts")).dt.total_seconds() / 3600,
    )
    p = pl.col("fair_prob")
    return (
        run.selections.filter("has_close", moment < pl.col("watched_until"))
        .with_columns(moment=moment)
        .sort("moment")
        .join_asof(run.fair, left_on="moment", right_on="ts", by="selection_id", check_sortedness=False)
        .join(close, on="selection_id")
        .filter(pl.col("sources") >= 2, hours <= 3 * knot + 6)
        .filter(
            (pl.col("line").is_null())
            | ((p - 0.5).abs() <= (p - 0.5).abs().min().over("event", "market", "subject") + 1e-9)
        )
        .select(
            *("sport", "kind", "event", "is_latest", "nu"),
            knot=knot,
            hours=hours,
            error=(pl.col("close") - p).abs() / (p * (1 - p)).sqrt(),
        )
    )


def with_shared_error(model: Model, rows: pl.DataFrame) -> Model:
    """Fits sport families first, then their leagues, each starting from the values that applied before."""
    rows = rows.with_columns(family=pl.col("sport").replace({s: sport_family(s) for s in rows["sport"].unique()}))
    for level, prior in PRIOR_DEVIATIONS.items():
        for (sport, kind), part in rows.sort(level, "kind").group_by(level, "kind", maintain_order=True):
            if part["event"].n_unique() >= LEAST_EVENTS and (level == "family" or sport != sport_family(sport)):
                name, knots = f"{sport}/{kind}", _fit(np.array(model.shared_nu(sport, kind)), part, prior)
                model = replace(
                    model, scopes=model.scopes | {name: replace(model.scopes.get(name, Scope()), shared_nu=knots)}
                )
    return model


def coverage(model: Model, rows: pl.DataFrame) -> pl.DataFrame:
    """By hours before the start: the share of closes inside the interval, and how many events there were."""
    rows = rows.with_columns(inside=_misses_under(model, rows) <= 1)
    return rows.group_by("knot").agg(pl.col("inside").mean(), events=pl.col("event").n_unique()).sort("knot")


def losses(model: Model, rows: pl.DataFrame) -> Floats:
    return _pinball(_misses_under(model, rows))


def _misses_under(model: Model, rows: pl.DataFrame) -> Floats:
    misses = np.zeros(len(rows))
    for (sport, kind), part in rows.with_row_index().group_by("sport", "kind"):
        misses[part["index"].to_numpy()] = _misses(1 / np.array(model.shared_nu(sport, kind)), part)
    return misses


def _pinball(misses: Floats) -> Floats:
    """The loss of a 90% quantile, on the scale of logarithms and with its corner rounded."""
    over = np.log(np.maximum(misses, 1e-3))
    return np.asarray((COVERAGE - 1) * over + 0.02 * np.logaddexp(0, over / 0.02))


def _fit(before: Floats, rows: pl.DataFrame, prior_deviation: float) -> tuple[float, ...]:
    """Quantile regression of the log misses on the knots' log variances, under a normal prior."""
    counts = rows.select(1 / pl.len().over("event", "hours")).to_series().to_numpy()  # outcomes err together

    def cost(changes: Floats) -> float:
        pinball = _pinball(_misses(np.exp(changes) / before, rows))
        return float(PINBALL_INFORMATION * counts @ pinball + (changes**2).sum() / 2 / prior_deviation**2)

    knots = before / np.exp(minimize(cost, np.zeros(len(before)), method="L-BFGS-B").x)
    return tuple(float(f"{nu:.3g}") for nu in np.minimum.accumulate(knots))  # more time never means less news


def _misses(variances: Floats, rows: pl.DataFrame) -> Floats:
    """Each error over the half-width of its interval."""
    variance = rows["own_variance"].to_numpy() + _shared_variance(variances, rows)
    return np.asarray(rows["error"].to_numpy() / (Z * np.sqrt(variance)))


def _shared_variance(variances: Floats, rows: pl.DataFrame) -> Floats:
    return np.asarray(np.interp(rows["hours"].to_numpy(), SHARED_HOURS, variances))

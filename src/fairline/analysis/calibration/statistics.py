"""Fits each statistic's shape to what players did, around the counts that the closing lines expected."""

import math
from collections.abc import Sequence
from datetime import datetime

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import replace
from scipy.optimize import minimize_scalar
from scipy.stats import norm

from fairline.analysis.calibration.judging import FAMILY
from fairline.config.model import LEAST_DISPERSION, MOST_DISPERSION, Model, Scope, Scores
from fairline.config.statistics import TEAM_TOTALS
from fairline.jit.records import Floats
from fairline.maths.counts import count_location, count_mean
from fairline.store.database import fetch

LEAST_RESULTS = 200
UNKNOWN = Scores("count", dispersion=2.0, error=1.0)
LEAST_ERROR = 0.015  # no count is exactly of this shape
LEAST_MASS = 1e-6  # so that a mistyped statistic does not rule the fit
_STEP = 0.02

# Each player's most even closing line. An event's statistics are not known until it has ended.
_CLOSES = f"""
    SELECT coalesce(sport, '*') AS sport, event_id, subject, market, value, line, fair_prob
    FROM closes JOIN statistics USING (event_id, subject, market) JOIN events USING (event_id)
    WHERE outcome = 'over' AND line IS NOT NULL AND market <> '{TEAM_TOTALS}' AND value = floor(value)
      AND coalesce(start_time + INTERVAL 6 HOUR < ?::TIMESTAMPTZ, true)
    QUALIFY row_number() OVER (PARTITION BY event_id, subject, market ORDER BY abs(fair_prob - 0.5), line) = 1"""


def with_statistics(model: Model, connections: Sequence[Connection], until: datetime | None) -> tuple[Model, list[str]]:
    """The model with fitted shapes, and a note on each statistic that had results."""
    has_any = "SELECT 1 FROM duckdb_views() WHERE view_name = 'statistics'"  # format 1 has none
    found = [fetch(c, _CLOSES, until and until.isoformat()) for c in connections if c.execute(has_any).fetchall()]
    if not found:
        return model, []
    closes = pl.concat(found).unique(["event_id", "subject", "market"]).sort("market", "event_id", "subject")
    scopes, notes = dict(model.scopes), []
    for (family, market), rows in closes.group_by(FAMILY, "market", maintain_order=True):
        if len(rows) < LEAST_RESULTS:
            notes.append(f"{market} has {len(rows)} results, and {LEAST_RESULTS} are needed to fit its shape.")
            continue
        shape, scope = _fit(model.scores(family, market) or UNKNOWN, rows), scopes.get(f"{family}/props", Scope())
        scopes[f"{family}/props"] = replace(scope, statistics=scope.statistics | {market: shape})
        notes.append(f"{market} has a variance of {shape.dispersion:g} times its mean, on {len(rows):,} results.")
    return replace(model, scopes=scopes), notes


def _fit(current: Scores, rows: pl.DataFrame) -> Scores:
    """The most probable dispersion. The deviation is its square root, so it has half the relative error."""
    cuts, chances, values = (rows[name].to_numpy() for name in ("line", "fair_prob", "value"))
    values = np.maximum(values, 0)  # yards may be lost

    def above(dispersion: float, lines: Floats) -> Floats:
        return Scores("count", dispersion=dispersion).tabulated().carry(cuts, chances, lines)[0]

    def cost(log_dispersion: float) -> float:
        dispersion = math.exp(log_dispersion)
        masses = np.nan_to_num(above(dispersion, values - 0.5) - above(dispersion, values + 0.5))
        prior_z = (log_dispersion - math.log(current.dispersion)) / (2 * max(current.error, 0.05))
        return float(prior_z**2 / 2 - np.log(masses + LEAST_MASS).sum())

    bounds = math.log(LEAST_DISPERSION), math.log(MOST_DISPERSION)
    best = float(minimize_scalar(cost, bounds=bounds, method="bounded", options={"xatol": 1e-3}).x)
    curvature = (cost(best + _STEP) - 2 * cost(best) + cost(best - _STEP)) / _STEP**2
    dispersion = min(max(round(math.exp(best), 3), LEAST_DISPERSION), MOST_DISPERSION)

    misfit = 0.0
    for deviations in (-1, 1):  # whatever the shape gets wrong a deviation either side of the line, beyond chance
        lines = (
            np.array([count_mean(count_location(cut, dispersion) + deviations, dispersion) for cut in cuts]) // 1 + 0.5
        )
        expected = above(dispersion, lines)
        is_new = (lines != cuts) & ~np.isnan(expected)
        if is_new.sum() >= LEAST_RESULTS:
            mean, happened = expected[is_new].mean(), (values > lines)[is_new].mean()
            sampling_error = 2 * math.sqrt(mean * (1 - mean) / is_new.sum())
            misfit = max(misfit, (abs(happened - mean) - sampling_error) / float(norm.pdf(norm.ppf(mean))))
    error = math.hypot(0.5 / math.sqrt(max(curvature, 1.0)), misfit)
    return Scores("count", dispersion=dispersion, error=round(min(max(error, LEAST_ERROR), 1.0), 3))

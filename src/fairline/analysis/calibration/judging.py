"""Decides, for each sport family, whether a fit clearly beat the current model on events that it had not seen."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.analysis.calibration import regression
from fairline.analysis.calibration.samples import Samples
from fairline.analysis.report.intervals import ratio
from fairline.config.model import Model
from fairline.jit.records import Floats

LEAST_EVENTS = 10
LEVEL = 0.9
# Books change from month to month, which resampling a few weeks' events cannot show. So the fewer the events, the
# larger the cut in error has to be: 1% on 100 of them, and 0.1% on 10,000.
LEAST_CUT_ON_ONE_EVENT = 0.1
CLV_TOLERANCE = 0.05
# On this many events the error is the surer test, since alerts are few and are valued by the current model's closes.
MANY_EVENTS, Z = 1000, 1.645
WIDEST_CLV = 0.25  # so that one piece of news does not decide
FAMILY = pl.col("sport").str.split("_").list.first().alias("family")


class Prediction(NamedTuple):
    key: NDArray[Any]  # of each sample
    mean: Floats


Predictions = dict[tuple[str, str], Prediction]  # by sport and market


class Gain(NamedTuple):
    """How much better the fit did, with its 90% interval."""

    mean: float
    low: float | None
    high: float | None

    @property
    def is_clear(self) -> bool:
        return self.low is not None and self.low > 0


class Verdict(NamedTuple):
    events: int
    error_cut: Gain  # as a share of the current model's error
    current_clv: float  # the total of its alerts
    fitted_clv: float
    clv_error: float  # of the difference between the two

    @property
    def is_win(self) -> bool:
        """Its error is clearly lower, and its alerts earn about as much or more."""
        if self.events < LEAST_EVENTS:
            return False
        sampling_error = Z * self.clv_error if self.events >= MANY_EVENTS else 0.0
        alerts_hold_up = self.fitted_clv >= self.current_clv - CLV_TOLERANCE * abs(self.current_clv) - sampling_error
        is_large_enough = self.error_cut.mean > LEAST_CUT_ON_ONE_EVENT / self.events**0.5
        return alerts_hold_up and self.error_cut.is_clear and is_large_enough

    def as_dict(self) -> dict[str, Any]:
        ends = [round(end, 4) for end in self.error_cut[1:] if end is not None]
        clv = {"current_clv": round(self.current_clv, 2), "fitted_clv": round(self.fitted_clv, 2)}
        error = {"error_cut": round(self.error_cut.mean, 4), "error_cut_range": ends}
        return {"kept": self.is_win, "events": self.events, **error, **clv}


def verdicts(errors: pl.DataFrame, current: pl.DataFrame, fitted: pl.DataFrame) -> dict[str, Verdict]:
    """`errors` are from `prediction_errors`, and the others are each model's alerts."""
    events = errors.group_by(FAMILY, "event_id").agg(pl.sum("before", "after"))
    for name, alerts in (("current", current), ("fitted", fitted)):
        earned = alerts.group_by(event_id="event").agg(pl.col("clv").clip(-WIDEST_CLV, WIDEST_CLV).sum().alias(name))
        events = events.join(earned, "event_id", how="left").fill_null(0)
    totals = pl.sum("current", "fitted"), ((pl.col("fitted") - pl.col("current")) ** 2).sum().sqrt().alias("error")
    return {
        str(family): Verdict(len(rows), loss_cut(rows), *rows.select(totals).row(0))
        for (family,), rows in events.sort("family", "event_id").group_by("family", maintain_order=True)
    }


def loss_cut(rows: pl.DataFrame) -> Gain:
    """From each event's loss `before` and `after`."""
    mean, low, high = ratio(rows, pl.col("before") - pl.col("after"), pl.col("before"), LEVEL)
    return Gain(mean or 0.0, low, high)


def predict_latest(model: Model, samples: Samples) -> Prediction:
    latest = samples.where(samples.is_latest)
    values = regression.base_values(model, samples.sport, samples.market, samples.books)
    return Prediction(latest.key, regression.pooled(latest, values).mean)


def prediction_errors(fit: regression.Fit, scopes: Iterable[Samples], current: Predictions) -> pl.DataFrame:
    """The loss of the current model and of the fit, on each sample of the latest events."""
    parts = [
        pl.DataFrame(schema={"event_id": pl.UInt32, "before": pl.Float64, "after": pl.Float64, "sport": pl.String})
    ]
    for samples in scopes:
        if old := current.get((samples.sport, samples.market)):
            latest = samples.where(np.isin(samples.key, old.key))
            if len(latest.key):
                before = regression.losses(latest, old.mean[np.isin(old.key, latest.key)])
                after = regression.losses(latest, fit.predict(latest).mean)
                parts.append(
                    pl.DataFrame({"event_id": latest.event, "before": before, "after": after, "sport": latest.sport})
                )
    return pl.concat(parts)

"""The steps of `fairline calibrate`, in order."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl
from msgspec.structs import replace

from fairline.analysis.calibration import judging, regression, relations, shared_error
from fairline.analysis.calibration.disk_list import DiskList
from fairline.analysis.calibration.distributions import closing_lines, with_distributions
from fairline.analysis.calibration.samples import TRACE_EVERY, Samples, by_scope, samples_of
from fairline.analysis.calibration.scopes import with_fit
from fairline.analysis.calibration.stored_events import LATEST_SHARE, StoredEvents
from fairline.config.model import BookModel, Model, sport_family

LEAST_EVENTS = round(judging.LEAST_EVENTS / LATEST_SHARE)
USUAL_NU = 2000
NO_PACKETS = float("inf")


def calibrate(stored: StoredEvents, current: Model, on_progress: Callable[[str, float], None]) -> Model:
    """The current model, changed only where a fit on the earlier events clearly did better on the latest."""
    # A fit that saw the learned factors would find nothing left to learn.
    base = replace(current, learning=0)
    on_progress("finding copies", 0.0)
    earlier, closes, predicted, events = _run_base_model(stored, base)
    fit_report: dict[str, Any] = {"events": events, "until": current.fit.get("until", ""), "notes": []}
    if events < LEAST_EVENTS or not earlier:
        fit_report["notes"] = [
            f"Too little data: {events} events have prices up to their start, and {LEAST_EVENTS} are needed.",
            "The file has the current model's weights.",
        ]
        return replace(current, fit=fit_report)

    on_progress("fitting", 0.3)
    model = replace(base, copies=relations.find_copies(earlier, base.copies))
    target_model = _as_target_model(model, relations.steadiness(earlier, model))
    del earlier  # frees its scratch space
    scopes = DiskList(
        by_scope(stored.rerun(partial(samples_of, stored.prices, target_model), target_model, TRACE_EVERY))
    )
    earlier = DiskList(filter(None, map(_earlier, scopes)))
    early_fit, early_closes = regression.fit(earlier, model), [rows.remove("is_latest") for rows in closes]
    trial = with_distributions(with_fit(model, early_fit, earlier), early_closes)

    on_progress("judging the fit", 0.5)
    errors = judging.prediction_errors(early_fit, scopes, predicted)
    verdicts = judging.verdicts(errors, stored.latest_alerts(base), stored.latest_alerts(trial))
    if won := {family for family, verdict in verdicts.items() if verdict.is_win}:
        on_progress("fitting", 0.65)
        fitted = with_distributions(with_fit(model, regression.fit(scopes, model), scopes), closes)
        model = _with_families(model, fitted, won)
    else:
        model = base

    on_progress("sizing the interval", 0.8)
    model, resized, coverage = _with_intervals(stored, model)
    if won or resized:
        fit_report["until"] = max(fit_report["until"], stored.events["watched_until"][-1].isoformat())
    fit_report |= {
        "games": {family: verdict.as_dict() for family, verdict in verdicts.items()},
        "resized": sorted(resized),
        "coverage": coverage,
        "followed": relations.share_followed(scopes),
    }
    return replace(model, learning=current.learning, fit=fit_report)


def _with_intervals(stored: StoredEvents, model: Model) -> tuple[Model, set[str], dict[str, float]]:
    """The model with resized intervals, the sport families whose intervals changed, and the coverage.

    The coverage is the share of the latest closes that fell inside the interval, by hours before the start.
    """
    forecasts = shared_error.with_own_variance(model, list(stored.rerun(shared_error.forecasts, model, NO_PACKETS)))
    latest, trial = forecasts.filter("is_latest"), shared_error.with_shared_error(model, forecasts.remove("is_latest"))
    losses = latest.select(
        judging.FAMILY,
        event_id="event",
        before=shared_error.losses(model, latest),
        after=shared_error.losses(trial, latest),
    )
    won = {str(family) for (family,), rows in losses.group_by("family") if judging.loss_cut(rows).is_clear}
    covered = shared_error.coverage(_with_families(model, trial, won), latest)
    coverage = {f"{knot:g}h": round(inside, 3) for knot, inside, _ in covered.iter_rows()}
    return _with_families(model, shared_error.with_shared_error(model, forecasts), won), won, coverage


def _with_families(model: Model, fitted: Model, families: set[str]) -> Model:
    """`model`, with the fitted scopes of these sport families."""
    own = {name: scope for name, scope in fitted.scopes.items() if sport_family(name.partition("/")[0]) in families}
    return replace(model, scopes=model.scopes | own)


def _run_base_model(
    stored: StoredEvents, base: Model
) -> tuple[DiskList[Samples], list[pl.DataFrame], judging.Predictions, int]:
    """The earlier events' samples, the closing lines, `base`'s predictions for the latest, and a count of events."""
    target_model, closes = _as_target_model(base, {}), []
    sampled = partial(samples_of, stored.prices, target_model)

    def parts() -> Iterator[list[Samples]]:
        for samples, lines in stored.rerun(lambda run: (sampled(run), closing_lines(run)), target_model, TRACE_EVERY):
            closes.append(lines)
            yield samples

    earlier, predicted, events = DiskList[Samples](), {}, set()
    for samples in by_scope(parts()):
        events.update(samples.event.tolist())
        predicted[samples.sport, samples.market] = judging.predict_latest(base, samples)
        if early := _earlier(samples):
            earlier.add(early)
    return earlier, closes, predicted, len(events)


def _earlier(samples: Samples) -> Samples | None:
    return None if samples.is_latest.all() else samples.where(~samples.is_latest)


def _as_target_model(model: Model, steadiness: dict[str, float]) -> Model:
    """The model whose later posterior is the target.

    It leans harder on the sharpest and steadiest books, since the others' faults last until the close, and it
    corrects no bias, which would otherwise feed on its own effect.
    """
    scopes, books = {}, model.books() | steadiness.keys()
    for name, scope in model.scopes.items():
        sport, _, market = name.partition("/")
        nus = {book: model.book(sport, market, book).nu for book in books if scope.books}
        sharpened = {book: BookModel(nu**2 / USUAL_NU * math.exp(steadiness.get(book, 0))) for book, nu in nus.items()}
        scopes[name] = replace(scope, books=sharpened)
    return replace(model, scopes=scopes)

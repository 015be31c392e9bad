"""The steps of `fairline calibrate`, in order."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from fairline.analysis.calibration import distributions, regression, relations, shared_error
from fairline.analysis.calibration.archive import Archive
from fairline.analysis.calibration.samples import TRACE_EVERY, Samples, by_scope, samples_of
from fairline.analysis.calibration.scopes import with_fit
from fairline.analysis.report.intervals import ratio
from fairline.config.model import BookModel, Model

ENOUGH_EVENTS = 100
LEAST_EVENTS = 8  # to fit anything at all
USUAL_NU = 2000
NO_PACKETS = float("inf")


def calibrate(archive: Archive, base: Model, on_progress: Callable[[str, float], None]) -> Model:
    """A model moved from `base` as far as the archive's data supports, with an account of the fit."""
    on_progress("finding copies", 0.0)
    under_base, closes = _samples_and_closes(archive, _as_yardstick(base, {}))
    events = len({event for samples in under_base for event in samples.event.tolist()})
    notes = (
        []
        if events >= ENOUGH_EVENTS
        else [
            f"Too little data: {events} events have prices to predict, and about {ENOUGH_EVENTS} are needed. "
            "The model stays near the one that it started from."
        ]
    )
    if events < LEAST_EVENTS or not _earlier(under_base):
        return replace(base, fit={"events": events, "until": base.fit.get("until", ""), "notes": notes})
    model = replace(base, copies=relations.find_copies(_earlier(under_base), base.copies))

    on_progress("fitting", 0.3)
    yardstick = _as_yardstick(model, relations.steadiness(_earlier(under_base), model))
    scopes = by_scope(archive.rerun(partial(samples_of, archive.prices, yardstick), yardstick, TRACE_EVERY))
    comparison = _compare(regression.fit(_earlier(scopes), model), scopes, under_base)
    on_progress("fitting", 0.6)
    model = with_fit(model, regression.fit(scopes, model), scopes)

    model = distributions.with_distributions(model, closes)

    on_progress("sizing the interval", 0.8)
    forecasts = shared_error.with_own_variance(model, archive.rerun(shared_error.forecasts, model, NO_PACKETS))
    earlier = shared_error.with_shared_error(model, forecasts.filter(~pl.col("is_latest")))
    covered = shared_error.coverage(earlier, forecasts.filter("is_latest"))
    comparison["coverage"] = {f"{knot:g}h": round(inside, 3) for knot, inside, _ in covered.iter_rows()}
    account = {
        "events": events,
        "until": max(base.fit.get("until", ""), archive.events["watched_until"][-1].isoformat()),
        "notes": notes,
        "latest": comparison,
        "followed": relations.followings(scopes),
    }
    return replace(shared_error.with_shared_error(model, forecasts), fit=account)


def _samples_and_closes(archive: Archive, model: Model) -> tuple[list[Samples], list[pl.DataFrame]]:
    sampled = partial(samples_of, archive.prices, model)
    both = archive.rerun(lambda run: (sampled(run), distributions.closing_lines(run)), model, TRACE_EVERY)
    return by_scope(samples for samples, _ in both), [closes for _, closes in both]


def _earlier(scopes: Sequence[Samples]) -> list[Samples]:
    return [samples.where(~samples.is_latest) for samples in scopes if not samples.is_latest.all()]


def _as_yardstick(model: Model, steadiness: dict[str, float]) -> Model:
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


def _compare(fit: regression.Fit, scopes: Sequence[Samples], under_base: Sequence[Samples]) -> dict[str, Any]:
    """How much less the fit errs than the base model on the latest events, which it has not seen."""
    current = {(samples.sport, samples.market): samples for samples in under_base}
    parts = []
    for samples in scopes:
        if old := current.get((samples.sport, samples.market)):
            latest = samples.where(samples.is_latest & np.isin(samples.key, old.key))
            if len(latest.key):
                same = old.where(np.isin(old.key, latest.key))
                values = regression.base_values(fit.base, old.sport, old.market, old.books)
                before = regression.losses(latest, regression.pooled(same, values).mean)
                after = regression.losses(latest, fit.predict(latest).mean)
                parts.append(pl.DataFrame({"event_id": latest.event, "before": before, "after": after}))
    if not parts:
        return {"events": 0}
    losses = pl.concat(parts)
    cut, *ends = ratio(losses, pl.col("before") - pl.col("after"), pl.col("before"), level=0.9)
    found = {"events": losses["event_id"].n_unique(), "error_cut": round(cut or 0.0, 4)}
    return found | {"error_cut_range": [round(end, 4) for end in ends if end is not None]}

"""Turns a fit into a model's scopes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fairline.analysis.calibration.regression import BOOK_TERMS, Fit
from fairline.analysis.calibration.samples import WIDEST_GAP, Samples, count_events, gaps
from fairline.config.model import ANY, BookModel, Model, Scope, sport_family, widest_market
from fairline.maths.pooling import FEATURES

PRIOR_EVENTS = 20  # the base model's scale of nu counts as this many events
NOTABLE_CHANGE = 0.3  # in a log nu, for a league to get values apart from its sport family's


class _Part(NamedTuple):
    """What is needed here of one league's samples of one market."""

    books: list[str]
    events: int
    log_scale: float


def with_fit(model: Model, fit: Fit, scopes: Iterable[Samples]) -> Model:
    """Replaces the scopes of the sports in the data. A book with no data keeps its nu relative to the others."""
    covered: dict[tuple[str, str], list[_Part]] = {}
    for samples in scopes:
        family = sport_family(samples.sport)
        part = _Part(samples.books, count_events(samples.event), _log_scale(fit, samples))
        for scope in dict.fromkeys(
            [(family, widest_market(samples.market)), (family, samples.market), (samples.sport, samples.market)]
        ):
            covered.setdefault(scope, []).append(part)
    books = sorted(model.books().union(*(part.books for parts in covered.values() for part in parts)))
    written = dict(model.scopes)
    for (sport, market), parts in covered.items():
        name = f"{sport}/{market}"
        old = written.get(name, Scope())
        if old.books or _is_distinct(fit, name, sport):
            events = np.array([part.events for part in parts])
            scale = events @ [part.log_scale for part in parts] / (events.sum() + PRIOR_EVENTS)
            seen = {book for part in parts for book in part.books}
            written[name] = _scope(old, fit, sport, market, books, seen, scale)
    return replace(model, scopes=written)


def _is_distinct(fit: Fit, name: str, sport: str) -> bool:
    own = [abs(fit.estimates[i]) for effect, i in fit.index.items() if effect.scope == name]
    return sport == sport_family(sport) or max(own, default=0) >= NOTABLE_CHANGE


def _log_scale(fit: Fit, samples: Samples) -> float:
    """The fit fixes only the ratios of nu. Their size comes from how far the books scatter."""
    values = fit.values(samples.sport, samples.market, samples.books, samples.books)[0]
    nu = np.exp(values[: -len(FEATURES) : len(BOOK_TERMS)]) * samples.votes * samples.nu_share * samples.is_own_market
    rows = (nu > 0).sum(axis=1) >= 2
    nu, chances = nu[rows], fit.predict(samples).chances[rows]
    centre = np.einsum("sp,spk->sk", nu, chances) / nu.sum(axis=1, keepdims=True)
    scatter = (nu * np.minimum((gaps(chances, centre[:, None]) ** 2).sum(axis=-1), WIDEST_GAP**2)).sum()
    sources = (samples.votes[rows] * samples.is_own_market).sum(axis=1)
    freedom = ((sources - 1) * ((centre > 0).sum(axis=1) - 1)).sum()
    return float(np.clip(np.log(freedom / scatter), -4, 4)) if scatter > 0 and freedom > 0 else 0.0


def _scope(old: Scope, fit: Fit, sport: str, market: str, books: list[str], seen: set[str], scale: float) -> Scope:
    values, errors = fit.values(sport, market, books, seen)
    terms = values[: -len(FEATURES)].reshape(len(books), -1)
    is_seen = np.isin(books, list(seen))
    log_nu_errors = errors[: -len(FEATURES) : len(BOOK_TERMS)]
    spreads = 1.645 * (log_nu_errors - log_nu_errors[is_seen].mean(axis=0)).std(axis=1)
    log_nus = terms[:, 0] + scale
    unknown = books.index(ANY)
    log_nus[unknown] = min(log_nus[unknown], np.quantile(log_nus[is_seen], 0.25))  # an unknown book starts low
    listed = {}
    for book, log_nu, spread, (_, favourite, first, draw) in zip(books, log_nus, spreads, terms, strict=True):
        nu, low, high = (float(f"{np.exp(log_nu + side * spread):.3g}") for side in (0, -1, 1))
        listed[book] = BookModel(nu)
        if book in seen:
            bias = [round(float(value), 3) + 0.0 if market != ANY else 0.0 for value in (favourite, first, draw)]
            listed[book] = BookModel(nu, (low, high), round(0.5 / (nu + 1) ** 0.5, 4), *bias)
        elif book in old.books:
            listed[book] = replace(old.books[book], nu=nu, nu_range=None, sigma=None)
    return replace(
        old,
        books=listed,
        weights=dict(zip(FEATURES, values[-len(FEATURES) :].round(2).tolist(), strict=True)),
        weight_errors=dict(zip(FEATURES, errors[-len(FEATURES) :].std(axis=1).round(2).tolist(), strict=True)),
    )

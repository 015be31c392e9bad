"""Fits each book's nu and bias, and the features' weights, so that the posterior predicts its later self.

Every value is the base model's plus a sum of effects: one for all sports, one for the sport family, and so on down
to the league's market. Each effect has a normal prior at 0, so thin data falls back on the wider scopes.
The loss is Student's t, minimised by Gauss-Newton steps.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from fairline.analysis.calibration import relations
from fairline.analysis.calibration.disk_list import DiskList
from fairline.analysis.calibration.samples import Samples, gaps
from fairline.config.model import ANY, Model, sport_family, widest_market
from fairline.jit.records import Floats
from fairline.maths.pooling import FEATURES

BOOK_TERMS = ("nu", "favourite", "first", "draw")  # nu as its logarithm
# Prior deviations of an effect: in all sports, in a sport family, in its market, and in a league's market.
PRIORS = {"nu": (0.5, 0.3, 0.25, 0.2), "bias": (0.005, 0.01, 0.01, 0.005), "weight": (0.2, 0.2, 0.1, 0.0)}
DEGREES_OF_FREEDOM = 3.0
SAMPLES_PER_EVENT = 10.0  # a market's samples overlap, so together they count as no more than this
FULL_WAIT_HOURS = 12.0  # a sooner target counts for less, since it still shares the books' present errors
HALF_LIFE_YEARS = 1.0  # books change
MOST_STEPS = 12
CLOSE_ENOUGH = 0.1  # a step of this many prior deviations
RESAMPLES = 200


class Effect(NamedTuple):
    scope: str
    term: str
    book: str = ""


STEADINESS = Effect(f"{ANY}/{ANY}", "steadiness")  # how well a book's scatter around the others predicts its nu
STEADINESS_PRIOR = 0.5, 0.3  # mean and deviation


def effects_on(sport: str, market: str, term: str, book: str = "") -> list[tuple[Effect, float]]:
    """The effects that add up to one value, with their prior deviations. Wide scopes have fewer."""
    family = sport_family(sport)
    priors = PRIORS["weight" if not book else "nu" if term == "nu" else "bias"]
    scopes = [f"{ANY}/{ANY}", f"{family}/{widest_market(market)}", f"{family}/{market}", f"{sport}/{market}"]
    return [
        (Effect(scope, term, book), priors[i])
        for i, scope in enumerate(scopes)
        if scope not in scopes[:i] and priors[i]
    ]


def base_values(model: Model, sport: str, market: str, books: Sequence[str]) -> Floats:
    """A scope's values in the order that this module keeps them: each book's terms, then the weights."""
    listed = [model.book(sport, market, book) for book in books]
    terms = [(np.log(book.nu), book.favourite, book.first, book.draw) for book in listed]
    return np.concatenate([np.ravel(terms), model.weights(sport, market)])


@dataclass(frozen=True)
class Fit:
    base: Model
    index: dict[Effect, int]
    steadiness: dict[str, float]
    estimates: Floats
    draws: Floats  # of the estimates' errors, by effect and resample

    def values(self, sport: str, market: str, books: Sequence[str], seen: Container[str]) -> tuple[Floats, Floats]:
        """As `base_values`, fitted; and draws of their errors. `seen` are the books with data in the scope."""
        design = _design(self.index, self.steadiness, sport, market, books)
        values = base_values(self.base, sport, market, books) + design @ self.estimates
        # A drift that the sharpest books share seldom lasts a season, so biases are kept relative to theirs.
        terms = values[: -len(FEATURES)].reshape(len(books), -1)
        terms[:, 1:] -= np.average(
            terms[:, 1:], axis=0, weights=np.exp(2 * terms[:, 0]) * [book in seen for book in books]
        )
        return values, np.asarray(design @ self.draws)

    def predict(self, samples: Samples) -> "Pooled":
        return pooled(samples, self.values(samples.sport, samples.market, samples.books, samples.books)[0])


class Pooled(NamedTuple):
    mean: Floats
    shares: Floats
    chances: Floats  # corrected for bias
    has_bias: Floats  # by slot, 1 or 0


def pooled(samples: Samples, values: Floats) -> Pooled:
    """`maths.pooling` for many samples at once, from the features that it reported."""
    books, weights = values[: -len(FEATURES)].reshape(-1, len(BOOK_TERMS)), values[-len(FEATURES) :]
    has_bias = samples.is_own_market.astype(np.float64) * (samples.market not in (ANY, "props"))
    favourite, first, draw = (books[:, 1:] * has_bias[:, None]).T
    columns = np.arange(samples.chances.shape[-1])
    by_column = np.asfortranarray(np.outer(first, columns == 0) + np.outer(draw, columns == 2))
    chances = samples.chances * np.exp(samples.log_chances * favourite[:, None] + by_column)
    chances /= np.maximum(chances.sum(axis=2, keepdims=True), 1e-300)
    shares = samples.votes * samples.nu_share * np.exp(books[:, 0] + np.einsum("spf,f->sp", samples.features, weights))
    shares /= shares.sum(axis=1, keepdims=True)
    return Pooled(np.einsum("sp,spk->sk", shares, chances), shares, chances, has_bias)


def losses(samples: Samples, mean: Floats) -> Floats:
    """Each sample's part of the loss."""
    return (
        _sample_weights(samples)
        * (DEGREES_OF_FREEDOM + 1)
        / 2
        * np.log1p(_scaled_squared_error(samples, mean) / DEGREES_OF_FREEDOM)
    )


def fit(scopes: DiskList[Samples], base: Model) -> Fit:
    names, events_of = zip(*(((s.sport, s.market, s.books), np.unique(s.event)) for s in scopes), strict=True)
    priors = dict(
        pair for sport, market, books in names for term in _terms(books) for pair in effects_on(sport, market, *term)
    )
    priors[STEADINESS], steadiness = STEADINESS_PRIOR[1], relations.steadiness(scopes, base)
    index = {effect: i for i, effect in enumerate(priors)}
    precision = np.array([*priors.values()]) ** -2.0
    designs = [_design(index, steadiness, *name) for name in names]
    starts = [base_values(base, *name) for name in names]
    events = max(int(own[-1]) for own in events_of) + 1
    expected = np.array([STEADINESS_PRIOR[0] * (effect == STEADINESS) for effect in index])
    estimates = expected.copy()
    for _ in range(MOST_STEPS):
        curvature, descents = sparse.diags_array(precision).tocsc(), []
        for samples, design, start in zip(scopes, designs, starts, strict=True):
            scope_curvature, descent = _linearise(samples, start + design @ estimates)
            curvature = curvature + design.T @ sparse.csr_array(scope_curvature) @ design
            descents.append(descent)
        solver = splu(sparse.csc_array(curvature))
        step = solver.solve(
            sum(d.T @ descent.sum(axis=0) for d, descent in zip(designs, descents, strict=True))
            - precision * (estimates - expected)
        )
        estimates += step / max(1.0, np.abs(step).max() / 0.7)
        if np.abs(step * np.sqrt(precision)).max() < CLOSE_ENOUGH:
            break

    # A Poisson bootstrap over events, linearised at the optimum. Noise from the prior covers what the data does not.
    random = np.random.default_rng(0)
    resampled = random.poisson(1, (events, RESAMPLES)) - 1.0
    noise = np.sqrt(precision)[:, None] * random.standard_normal((len(index), RESAMPLES))
    for own, design, descent in zip(events_of, designs, descents, strict=True):
        noise += design.T @ (descent.T @ resampled[own])
    return Fit(base, index, steadiness, estimates, solver.solve(noise))


def _linearise(samples: Samples, values: Floats) -> tuple[Floats, Floats]:
    """The loss's Gauss-Newton Hessian in a scope's values, and each event's part of the negative gradient."""
    mean, shares, chances, has_bias = pooled(samples, values)
    robust_weight = (
        _sample_weights(samples)
        * (DEGREES_OF_FREEDOM + 1)
        / (DEGREES_OF_FREEDOM + _scaled_squared_error(samples, mean))
    )
    scale = np.sqrt(robust_weight / _usual_error(samples))[:, None] * gaps(samples.posterior + 1, samples.posterior)
    has_draw = mean.shape[1] > 2
    if not has_draw:  # one outcome rises as the other falls, so the first can stand for both
        scale = np.linalg.norm(scale, axis=1, keepdims=True)
    usual_log_chance = np.einsum("spk,spk->sp", chances, samples.log_chances)
    curvature, descents = np.zeros((len(values), len(values))), np.zeros((len(mean), len(values)), order="F")
    slopes = np.zeros_like(descents)
    by_nu, by_favourite, by_first, by_draw = (
        slopes[:, i : -len(FEATURES) : len(BOOK_TERMS)] for i in range(len(BOOK_TERMS))
    )
    for k in range(scale.shape[1]):
        scaled = shares * scale[:, k, None]
        biased = scaled * chances[..., k] * has_bias
        by_nu[:] = scaled * (chances[..., k] - mean[:, k, None])
        by_favourite[:] = biased * (samples.log_chances[..., k] - usual_log_chance)
        by_first[:] = biased * ((k == 0) - chances[..., 0])
        if has_draw:
            by_draw[:] = biased * ((k == 2) - chances[..., 2])
        slopes[:, -len(FEATURES) :] = np.einsum("sp,spf->sf", by_nu, samples.features)
        curvature += slopes.T @ slopes
        descents += slopes * ((samples.target[:, k] - mean[:, k]) * scale[:, k])[:, None]
    of_sample = np.unique(samples.event, return_inverse=True)[1]
    return curvature, np.column_stack([np.bincount(of_sample, column) for column in descents.T])


def _scaled_squared_error(samples: Samples, mean: Floats) -> Floats:
    error = gaps(samples.target - mean + samples.posterior, samples.posterior)
    return np.asarray((error**2).sum(axis=1) / _usual_error(samples))


def _usual_error(samples: Samples) -> Floats:
    """The variance of later news, which grows with the wait."""
    growth = 1 + np.minimum(samples.hours, 24) / 3
    errors = (gaps(samples.target, samples.posterior) ** 2).sum(axis=1) / growth
    return np.asarray(growth * max(np.quantile(errors, 0.6) / (samples.target.shape[1] - 1), 0.003**2))


def _sample_weights(samples: Samples) -> Floats:
    overlap = np.minimum(1, SAMPLES_PER_EVENT / np.bincount(samples.event)[samples.event])
    independence = np.minimum(1, samples.hours / FULL_WAIT_HOURS) ** 2
    return np.asarray(overlap * independence * 0.5 ** (samples.years_ago / HALF_LIFE_YEARS))


def _terms(books: Sequence[str]) -> list[tuple[str, str]]:
    return [(term, book) for book in books for term in BOOK_TERMS] + [(feature, "") for feature in FEATURES]


def _design(
    index: dict[Effect, int], steadiness: dict[str, float], sport: str, market: str, books: Sequence[str]
) -> "sparse.csr_array[np.float64]":
    """Adds the effects up into a scope's values."""
    terms = _terms(books)
    design = sparse.lil_array((len(terms), len(index)))
    for row, term in enumerate(terms):
        if term[0] == "nu":
            design[row, index[STEADINESS]] = steadiness.get(term[1], 0.0)
        for effect, _ in effects_on(sport, market, *term):
            if effect in index:
                design[row, index[effect]] = 1.0
    return design.tocsr()

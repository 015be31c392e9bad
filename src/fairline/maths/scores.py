"""Discrete score distributions, which carry a price from one line to another.

A curve tabulates P(score > s) for every whole score and a grid of locations (about the expected score).
The score is the home margin or the total, and the first side (home, over) wins when it is above the cut.
A `count`, such as a player's shots, has no table: `counts` works its chances out.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fairline.jit.compiler import compiled, kernel
from fairline.jit.records import Count, Floats, table_of
from fairline.maths.counts import HIGHEST_LOCATION, count_chances, count_location, count_mean

Shape = Literal["normal", "poisson", "skellam", "count"]
LOCATIONS_PER_DEVIATION = 32
MOST_GOALS = 20


class Curve:
    offset: int  # where its table starts in the shared array: one row of locations per score
    lowest_score: Count
    scores: Count
    lowest_location: float
    location_step: float
    locations: Count
    deviation: float
    dispersion: float  # 0 unless it is a count
    error: float  # how far off the deviation may be, as a share


def masses(shape: Shape, deviation: float, weights: Sequence[float], locations: Floats, scores: Floats) -> Floats:
    """P(score) for each location (rows). `weights[k]` says how much commoner a score of ±k is than its shape.

    A `skellam` is the difference of two Poisson counts, whose total is `deviation` squared.
    """
    if shape == "normal":
        mass = np.exp(-0.5 * ((scores - locations[:, None]) / deviation) ** 2)
    elif shape == "poisson":
        mass = _poisson(locations)[:, scores.astype(int)]
    else:
        home, away = (_poisson(np.maximum(deviation**2 + sign * locations, 0.02) / 2) for sign in (1, -1))
        goals = np.arange(MOST_GOALS + 1)
        margins = np.subtract.outer(goals, goals).reshape(-1, 1) == scores
        mass = (home[:, :, None] * away[:, None, :]).reshape(len(locations), -1) @ margins
    mass *= np.append(weights, 1.0)[np.minimum(np.abs(scores), len(weights)).astype(int)]
    return np.asarray(mass / mass.sum(axis=1, keepdims=True))


def _poisson(means: Floats) -> Floats:
    ratios = means[:, None] / np.arange(1, MOST_GOALS + 1)
    return np.asarray(np.exp(-means)[:, None] * np.cumprod(np.insert(ratios, 0, 1, axis=1), axis=1))


def grid(shape: Shape, deviation: float, typical: float) -> tuple[Floats, Floats]:
    """The locations and whole scores to tabulate. `typical` is the usual total, or 0 for a margin."""
    step = deviation / LOCATIONS_PER_DEVIATION
    if shape == "count":
        return np.arange(step, HIGHEST_LOCATION, step, dtype=float), np.zeros(1)
    if shape == "poisson":
        return np.arange(step, typical + 4 * deviation, step, dtype=float), np.arange(MOST_GOALS + 1.0)
    if shape == "skellam":
        reach = int(deviation**2 / step) - 1
        return np.linspace(-reach * step, reach * step, 2 * reach + 1), np.arange(-MOST_GOALS, MOST_GOALS + 1.0)
    locations = typical + step * np.arange(-5 * LOCATIONS_PER_DEVIATION, 5 * LOCATIONS_PER_DEVIATION + 1)
    reach = math.ceil(10 * deviation)
    return locations, np.arange(max(round(typical) - reach, 0) if typical else -reach, typical + reach + 1.0)


class Distribution:
    """One distribution, for Python callers."""

    def __init__(
        self,
        shape: Shape,
        deviation: float,
        typical: float,
        weights: Sequence[float],
        dispersion: float = 1.0,
        error: float = 0.0,
    ) -> None:
        self.curve = curve = Curve()
        self.locations, self.scores = grid(shape, deviation, typical)
        self.masses = (
            np.zeros((0, 0)) if shape == "count" else masses(shape, deviation, weights, self.locations, self.scores)
        )
        self.table = np.maximum(1 - np.cumsum(self.masses, axis=1), 0).T.ravel()
        curve.offset, curve.deviation, curve.error = 0, deviation, error
        curve.lowest_score, curve.scores = int(self.scores[0]), len(self.scores)
        curve.lowest_location, curve.locations = float(self.locations[0]), len(self.locations)
        curve.location_step = float(self.locations[1] - self.locations[0])
        curve.dispersion = dispersion if shape == "count" else 0.0

    def masses_at(self, location: float) -> tuple[NDArray[np.int64], Floats]:
        """The whole scores, and the chance of each."""
        if self.curve.dispersion:
            most = math.ceil(mean_at(self.curve, location + 8))
            above = [chance_above(self.table, self.curve, score, location) for score in range(-1, most + 1)]
            return np.arange(most + 1), np.maximum(-np.diff(above), 0)
        steps_away = np.abs(self.locations - np.clip(location, *self.locations[[0, -1]])) / self.curve.location_step
        nearest = np.flatnonzero(steps_away < 1)
        return self.scores.astype(np.int64), (1 - steps_away[nearest]) @ self.masses[nearest]

    def chances(self, cuts: Floats, locations: Floats) -> Floats:
        """`price_line`'s chance, for arrays."""
        return self._interpolate(cuts, locations, inverse=False)

    def implied_locations(self, cuts: Floats, chances: Floats) -> Floats:
        return self._interpolate(cuts, chances, inverse=True)

    def carry(self, known_cuts: Floats, known_chances: Floats, cuts: Floats) -> tuple[Floats, Floats]:
        """`price_line` at each of `cuts`, given the chance at another line. NaN where the curve does not reach it."""
        priced = np.full((2, len(cuts)), math.nan)
        curve = table_of(Curve, 1)[0]  # compiled code needs a record, which Python would read ten times as slowly
        for name, value in vars(self.curve).items():
            setattr(curve, name, value)
        compiled(_carry)(self.table, curve, np.array([known_cuts, known_chances, cuts], float), priced)
        return priced[0], priced[1]

    def _interpolate(self, cuts: Floats, given: Floats, inverse: bool) -> Floats:
        found = np.empty_like(given)
        for cut in np.unique(cuts):
            chances = np.array([price_line(self.table, self.curve, cut, at)[0] for at in self.locations])
            axes = (chances, self.locations) if inverse else (self.locations, chances)
            found[cuts == cut] = np.interp(given[cuts == cut], *axes)
        return found


def _carry(table: Floats, curve: Curve, given: Floats, priced: Floats) -> None:
    for i in range(given.shape[1]):
        location = implied_location(table, curve, given[0, i], given[1, i])
        if not math.isnan(location):
            priced[0, i], priced[1, i] = price_line(table, curve, given[2, i], location)


@kernel
def mean_at(curve: Curve, location: float) -> float:
    if curve.dispersion and not math.isnan(location):
        return count_mean(location, curve.dispersion)
    return location


@kernel
def location_at(curve: Curve, mean: float) -> float:
    return count_location(mean, curve.dispersion) if curve.dispersion else mean


@kernel
def distance_between(curve: Curve, cut: float, other_cut: float) -> float:
    """In deviations of the score."""
    return abs(location_at(curve, cut) - location_at(curve, other_cut)) / curve.deviation


@kernel
def chance_above(table: Floats, curve: Curve, score: int, location: float) -> float:
    if curve.dispersion:
        return count_chances(count_mean(location, curve.dispersion), curve.dispersion, score)[0]
    row = score - curve.lowest_score
    if row < 0:
        return 1.0
    if row >= curve.scores:
        return 0.0
    position = (location - curve.lowest_location) / curve.location_step
    position = min(max(position, 0.0), curve.locations - 1.0)
    column = min(int(position), curve.locations - 2)
    cell = curve.offset + row * curve.locations + column
    return float(table[cell] + (table[cell + 1] - table[cell]) * (position - column))


@kernel
def price_line(table: Floats, curve: Curve, cut: float, location: float) -> tuple[float, float]:
    """The first side's chance given no push, and the share of a stake that is at risk.

    A quarter line is half a stake on each neighbour: the whole score beside it refunds half.
    """
    whole = math.floor(cut + 0.5)
    if curve.dispersion:
        above, exactly = count_chances(count_mean(location, curve.dispersion), curve.dispersion, whole)
    else:
        above = chance_above(table, curve, whole, location)
        exactly = chance_above(table, curve, whole - 1, location) - above
    offset = whole - cut
    refund = 1.0 if offset == 0 else 0.5 if abs(offset) == 0.25 else 0.0
    win = above + (exactly * (1 - refund) if offset > 0 else 0.0)
    at_risk = 1 - exactly * refund
    return win / max(at_risk, 1e-12), at_risk


@kernel
def implied_location(table: Floats, curve: Curve, cut: float, chance: float) -> float:
    """The location at which `price_line` gives `chance`, or NaN where the curve does not reach it."""
    low, high = 0, curve.locations - 1
    below = price_line(table, curve, cut, curve.lowest_location)[0]
    above = price_line(table, curve, cut, curve.lowest_location + high * curve.location_step)[0]
    if not below < chance < above:
        return math.nan
    while high - low > 1:
        middle = (low + high) // 2
        found = price_line(table, curve, cut, curve.lowest_location + middle * curve.location_step)[0]
        if found < chance:
            low, below = middle, found
        else:
            high, above = middle, found
    return curve.lowest_location + (low + (chance - below) / (above - below)) * curve.location_step

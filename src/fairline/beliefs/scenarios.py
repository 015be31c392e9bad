"""Weighted hypotheses about one chance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from fairline.beliefs.belief import Belief
from fairline.beliefs.checks import MAX_COUNT, check_chance, check_range, check_sample, check_whole
from fairline.beliefs.packets import Beta
from fairline.errors import FairlineError
from fairline.jit.records import Floats

MAX_SCENARIOS = 10_000


@dataclass(frozen=True)
class Scenarios(Belief):
    """Exactly one of `chances` is right. Weights are scaled to sum to 1, and are equal if left out."""

    chances: Sequence[float]
    weights: Sequence[float] = ()

    def __post_init__(self) -> None:
        check_whole("the number of scenarios", len(self.chances), 1, MAX_SCENARIOS)
        weights = list(self.weights) or [1.0] * len(self.chances)
        if len(weights) != len(self.chances):
            raise FairlineError(f"{len(self.chances)} scenarios need as many weights, not {len(weights)}")
        for chance, weight in zip(self.chances, weights, strict=True):
            check_chance("a scenario's chance", chance)
            check_range("a scenario's weight", weight, 0, MAX_COUNT)
        if not (total := sum(weights)):
            raise FairlineError("at least one scenario needs a weight above zero")
        object.__setattr__(self, "chances", tuple(map(float, self.chances)))
        object.__setattr__(self, "weights", tuple(float(weight / total) for weight in weights))

    def updated(self, wins: float, games: float) -> Scenarios:
        """weight ∝ weight × p^wins × (1 − p)^losses"""
        check_sample(wins, games)
        chances, weights = self.nodes()
        logs = special.xlogy(1, weights) + wins * np.log(chances) + (games - wins) * np.log1p(-chances)
        return Scenarios(self.chances, special.softmax(logs).tolist())

    def to_beta(self) -> Beta:
        """The packet that can enter the posterior. Its ν says how closely the scenarios agree."""
        return Beta.from_belief(self)

    def nodes(self) -> tuple[Floats, Floats]:
        return np.array(self.chances), np.array(self.weights)

    def quantile(self, share: float) -> float:
        return float(np.quantile(self.chances, share, weights=self.weights, method="inverted_cdf"))

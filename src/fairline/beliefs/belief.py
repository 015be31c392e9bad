"""What every belief about one chance can do."""

import math
from abc import ABC, abstractmethod

import numpy as np

from fairline.beliefs.checks import check_chance
from fairline.beliefs.lines import Price, american_price, decimal_price
from fairline.jit.records import Floats
from fairline.maths import betting
from fairline.maths.margins import decimal_prices

# Continuous beliefs are integrated over their normal scores, where the trapezium rule converges exponentially.
SCORES: Floats = np.linspace(-8, 8, 1601)
SCORE_WEIGHTS: Floats = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()


class Belief(ABC):
    """A distribution over the chance of one outcome."""

    @abstractmethod
    def nodes(self) -> tuple[Floats, Floats]:
        """Chances and their weights, such that E[f(p)] = Σ weight × f(chance)."""

    @abstractmethod
    def quantile(self, share: float) -> float: ...

    @property
    def mean(self) -> float:
        chances, weights = self.nodes()
        return float(weights @ chances)

    @property
    def variance(self) -> float:
        chances, weights = self.nodes()
        return float(weights @ (chances - weights @ chances) ** 2)

    @property
    def sigma(self) -> float:
        return math.sqrt(self.variance)

    @property
    def nu(self) -> float:
        """What the belief is worth in observations."""
        return nu_of(self.mean, self.sigma)

    @property
    def price(self) -> float:
        """The fair decimal price. One bet depends on the mean alone, however wide the belief is."""
        return decimal_price(self.mean)

    @property
    def american(self) -> float:
        return american_price(self.mean)

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        """The central interval of the chance."""
        check_chance("an interval's level", level)
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def edge(self, price: Price) -> float:
        """The expected return per unit staked at a quoted price."""
        return betting.edge(self.mean, decimal_prices([price])[0], 1.0)


def nu_of(mean: float, sigma: float) -> float:
    """σ² = p(1 − p) / (ν + 1)"""
    return mean * (1 - mean) / sigma**2 - 1 if sigma**2 else math.inf


def sigma_of(mean: float, nu: float) -> float:
    return math.sqrt(mean * (1 - mean) / (nu + 1))

"""A belief that is normal in log-odds, where advantages add."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from fairline.beliefs.belief import SCORE_WEIGHTS, SCORES, Belief
from fairline.beliefs.checks import check_chance, check_range, check_sample
from fairline.beliefs.packets import Beta
from fairline.errors import FairlineError
from fairline.jit.records import Floats

MAX_LOG_ODDS = 30.0
MAX_LOGIT_SIGMA = 5.0


@dataclass(frozen=True)
class LogitNormal(Belief):
    """log(p / (1 − p)) ~ Normal(logit_mean, logit_sigma²). `mean` and `sigma` describe p itself."""

    logit_mean: float
    logit_sigma: float

    def __post_init__(self) -> None:
        check_range("the mean in log-odds", self.logit_mean, -MAX_LOG_ODDS, MAX_LOG_ODDS)
        check_range("the sigma in log-odds", self.logit_sigma, 0, MAX_LOGIT_SIGMA)

    @classmethod
    def from_mean(cls, mean: float, logit_sigma: float) -> LogitNormal:
        """The belief that prices one game at `mean`. Doubt pulls a mean toward 50%, so its centre is further out."""
        check_chance("the mean", mean)
        return cls(solve(lambda centre: cls(centre, logit_sigma).mean, mean, f"a mean of {mean:g}"), logit_sigma)

    @classmethod
    def from_beta(cls, packet: Beta) -> LogitNormal:
        """With the same price and the same ν, so that `to_beta` undoes it."""
        mean = packet.mean
        spread = solve(lambda s: cls.from_mean(mean, s).sigma, packet.sigma, str(packet), 0, MAX_LOGIT_SIGMA)
        return cls.from_mean(mean, spread)

    def to_beta(self) -> Beta:
        return Beta.from_belief(self)

    def shifted(self, log_odds: float) -> LogitNormal:
        """After an advantage, such as the serve, or a negative one, such as a red card."""
        return LogitNormal(self.logit_mean + log_odds, self.logit_sigma)

    def updated(self, wins: float, games: float) -> LogitNormal:
        """After `wins` in `games`: the logit-normal with the exact posterior's price and its sigma in log-odds."""
        check_sample(wins, games)
        centre, spread = self.logit_mean, self.logit_sigma
        if not spread:
            return self
        # The posterior's peak is where x = centre + σ² × (wins − games × p).
        peak = solve(lambda x: x - spread**2 * (wins - games * special.expit(x)), centre, "so one-sided a sample")
        width = spread / math.sqrt(1 + spread**2 * games * special.expit(peak) * special.expit(-peak))
        # Nodes crowd around the peak and still reach the prior's tails, which a one-sided sample leaves in place.
        steps = SCORES / SCORES[-1] * math.asinh(SCORES[-1] * spread / width)
        x = peak + width * np.sinh(steps)
        log_likelihood = wins * special.log_expit(x) + (games - wins) * special.log_expit(-x)
        weights = special.softmax(log_likelihood - ((x - centre) / spread) ** 2 / 2 + np.log(np.cosh(steps)))
        return self.from_mean(float(weights @ special.expit(x)), math.sqrt(weights @ (x - weights @ x) ** 2))

    def quantile(self, share: float) -> float:
        return float(special.expit(self.logit_mean + self.logit_sigma * special.ndtri(share)))

    def nodes(self) -> tuple[Floats, Floats]:
        return special.expit(self.logit_mean + self.logit_sigma * SCORES), SCORE_WEIGHTS

    def density(self, chances: Floats) -> Floats:
        if not self.logit_sigma:
            raise FairlineError("a chance that is known exactly has no density")
        scores = (special.logit(chances) - self.logit_mean) / self.logit_sigma
        return np.exp(-(scores**2) / 2) / (math.sqrt(math.tau) * self.logit_sigma * chances * (1 - chances))


def solve(
    rising: Callable[[float], float], target: float, what: str, low: float = -MAX_LOG_ODDS, high: float = MAX_LOG_ODDS
) -> float:
    """Where a rising function meets `target`."""
    from scipy.optimize import brentq  # slow to import, and packets do not need it

    if not rising(low) <= target <= rising(high):
        raise FairlineError(f"{what} is too extreme for a logit-normal belief")
    return float(brentq(lambda x: rising(x) - target, low, high))

"""What a record of settled bets says about the edge behind it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from fairline.beliefs.belief import sigma_of
from fairline.beliefs.checks import MAX_COUNT
from fairline.beliefs.packets import Beta
from fairline.errors import FairlineError

MAX_PRICE = 1e6
_ROUNDING = 0.02  # a recorded profit comes from a price with more digits than the record shows


class Bet(NamedTuple):
    price: float  # decimal
    stake: float
    profit: float
    event: Hashable = None  # bets that share one win and lose together

    def check(self) -> None:
        if not 1 < self.price <= MAX_PRICE:
            raise FairlineError(f"a decimal price must be over 1 and at most {MAX_PRICE:,.0f}, not {self.price:g}")
        if not 0 < self.stake <= MAX_COUNT:
            raise FairlineError(f"a stake must be over 0 and at most {MAX_COUNT:g}, not {self.stake:g}")
        if not -_ROUNDING <= 1 + self.profit / self.stake <= self.price * (1 + _ROUNDING):
            raise FairlineError(f"a stake of {self.stake:g} at {self.price:g} cannot make a profit of {self.profit:g}")


@dataclass(frozen=True)
class Record:
    """A record as the level-stakes record, at one price, that has the same return and the same variance.

    With level stakes at one price that is the record itself, and the posterior is exact.
    """

    bets: int
    events: int
    staked: float
    profit: float
    effective_bets: float
    effective_price: float
    strike_rate: Beta  # the posterior at `effective_price`, so that edge = strike rate × price − 1

    @classmethod
    def from_bets(cls, bets: Iterable[Bet], prior_sigma: float | None = None) -> Record:
        """The prior expects no edge. `prior_sigma` is how far from none it allows; the default allows almost any."""
        settled = list(bets)
        if not settled:
            raise FairlineError("there are no settled bets to learn from")
        stakes: dict[Hashable, float] = defaultdict(float)
        deviations: dict[Hashable, float] = defaultdict(float)
        for bet in settled:
            bet.check()
            event = object() if bet.event is None else bet.event
            stakes[event] += bet.stake
            # A fair bet's deviation is stake × √(price − 1). Adding these within an event is the worst case.
            deviations[event] += bet.stake * math.sqrt(bet.price - 1)
        staked, profit = sum(stakes.values()), sum(bet.profit for bet in settled)
        squares = sum(stake**2 for stake in stakes.values())
        count = staked**2 / squares
        price = 1 + sum(deviation**2 for deviation in deviations.values()) / squares
        rate = min(max((1 + profit / staked) / price, 0), 1)
        posterior = _prior(price, prior_sigma) + Beta.from_counts(rate * count, count)
        return cls(len(settled), len(stakes), staked, profit, count, price, posterior)

    @property
    def edge(self) -> float:
        """The posterior mean of the return per unit staked."""
        return self.strike_rate.edge(self.effective_price)

    @property
    def prob_edge(self) -> float:
        """The chance that the edge is positive."""
        return self.strike_rate.chance_above(1 / self.effective_price)

    def interval(self, level: float = 0.9) -> tuple[float, float]:
        low, high = self.strike_rate.interval(level)
        return low * self.effective_price - 1, high * self.effective_price - 1


def _prior(price: float, edge_sigma: float | None) -> Beta:
    even = 1 / price
    weakest = 1 / min(even, 1 - even)  # one count for the rarer result: Beta(1, 1) at evens
    if edge_sigma is None:
        return Beta.from_mean(even, nu=weakest)
    if not 0 < edge_sigma <= (widest := price * sigma_of(even, weakest)):
        raise FairlineError(f"at these prices the prior's sigma must be over 0 and at most {widest:.3g}; 3% is 0.03")
    return Beta.from_mean(even, sigma=edge_sigma / price)

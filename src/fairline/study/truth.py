"""The true home chances, cut into equally likely strips that are quick to draw from.

Picking a strip and then sampling inside it by rejection is exact. It nearly always accepts without
working out the density, which makes it several times faster than drawing a Beta from two gammas.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import betaincinv

from fairline.beliefs.packets import Beta
from fairline.errors import FairlineError
from fairline.jit.compiler import kernel
from fairline.jit.records import Floats

HOME_CHANCE = Beta.from_mean(0.579, nu=4.3)
Truth: TypeAlias = Beta | Sequence[float] | Floats  # a distribution, or recorded chances to draw from
_STRIPS = 512


class Strips(NamedTuple):
    start: Floats
    width: Floats
    floor: Floats  # of the density within the strip
    ceiling: Floats
    alpha: float
    beta: float


@kernel
def density(chance: "float | Floats", alpha: float, beta: float) -> "float | Floats":
    """A Beta's density, up to a constant."""
    return chance ** (alpha - 1) * (1 - chance) ** (beta - 1)


def strips_of(truth: Truth) -> Strips:
    return _beta_strips(truth) if isinstance(truth, Beta) else _recorded_strips(np.array(truth, dtype=float))


def _beta_strips(truth: Beta) -> Strips:
    a, b = map(float, truth.counts)
    if not (min(a, b) >= 1 and 2 < truth.nu <= 500):  # so that the density has one peak, and does not underflow
        raise FairlineError(f"the true chances need counts of at least 1 and a ν over 2 and up to 500, not {truth}")
    edges = betaincinv(a, b, np.linspace(0, 1, _STRIPS + 1))
    start, end = edges[:-1], edges[1:]
    floor = np.minimum(density(start, a, b), density(end, a, b))
    ceiling = np.asarray(density(np.clip((a - 1) / (a + b - 2), start, end), a, b))  # nearest to the mode
    return Strips(start.copy(), end - start, floor, ceiling, a, b)


def _recorded_strips(chances: Floats) -> Strips:
    """A strip of no width for each chance."""
    if chances.ndim != 1 or not len(chances) or not np.all((chances > 0) & (chances < 1)):
        raise FairlineError("the true chances must be one or more numbers, each over 0 and under 1")
    return Strips(chances, np.zeros_like(chances), np.ones_like(chances), np.ones_like(chances), 1.0, 1.0)

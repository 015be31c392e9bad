"""The distribution of a player's statistic: a count whose variance is `dispersion` times its mean.

At 1 it is Poisson, above that negative binomial, and below it binomial. A large dispersion gives a skewed amount, such
as yards. Its location is 2 * sqrt(mean / dispersion), on which scale the deviation is about 1 at any mean.
"""

import math

from fairline.jit.compiler import kernel

HIGHEST_LOCATION = 24  # much beyond it, the chance of zero would underflow
NEGLIGIBLE = 1e-13


@kernel
def count_location(mean: float, dispersion: float) -> float:
    return 2 * math.sqrt(max(mean, 0.0) / dispersion)


@kernel
def count_mean(location: float, dispersion: float) -> float:
    return dispersion * max(location, 0.0) ** 2 / 4


@kernel
def count_chances(mean: float, dispersion: float, score: int) -> tuple[float, float]:
    """The chances of more than `score`, and of exactly that."""
    if score < 0:
        return 1.0, 0.0
    excess = dispersion - 1
    mass = math.exp(-mean * (math.log(dispersion) / excess if excess else 1.0))
    at_most = mass
    for count in range(score):
        mass *= max(mean + excess * count, 0.0) / (dispersion * (count + 1))
        at_most += mass
        if mass < NEGLIGIBLE and count > mean:
            return 0.0, 0.0
    return max(1 - at_most, 0.0), mass

"""Seven ways to take a margin off implied probabilities, or to put one on.

The rules use only `math` and indexing, so they run compiled on arrays and as they are on lists.
"""

import math
from collections.abc import MutableSequence
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from fairline.jit.compiler import kernel

if TYPE_CHECKING:
    from fairline.jit.records import Floats

Vector: TypeAlias = "Floats | MutableSequence[float]"
Method = Literal["multiplicative", "additive", "power", "shin", "logit", "stdev", "lpso"]
METHODS: tuple[Method, ...] = get_args(Method)
MULTIPLICATIVE, ADDITIVE, POWER, SHIN, LOGIT, STDEV, LPSO, SHIN_REVERSED = range(8)
LPSO_HOME_MARGIN = 0.010281


@kernel
def remove_margin(method: int, implied: Vector, fair: Vector, count: int) -> bool:
    """Fill `fair` from the first `count` values of 1/price. False where the method has no answer."""
    if not _are_chances(implied, count):
        return False
    if method == LPSO:
        return _split(implied[0] - LPSO_HOME_MARGIN, 1.0, fair, count)
    if method == SHIN:
        total = _total(implied, count)
        for i in range(count):
            fair[i] = implied[i] ** 2 / total
        return _solve(SHIN, fair, count, 1.0)
    return _rescale(method, implied, fair, count, 1.0)


@kernel
def apply_margin(method: int, fair: Vector, implied: Vector, count: int, margin: float) -> bool:
    """The reverse of `remove_margin`: fill `implied` so that it totals 1 + margin."""
    if not (_are_chances(fair, count) and abs(_total(fair, count) - 1) < 1e-6 and margin > -1):
        return False
    if method == LPSO:
        return _split(fair[0] + LPSO_HOME_MARGIN, 1 + margin, implied, count)
    if method == SHIN:
        root = math.sqrt(1 + margin)
        if not _rescale(SHIN_REVERSED, fair, implied, count, root):
            return False
        for i in range(count):
            implied[i] *= root
    elif method == STDEV:
        for i in range(count):
            implied[i] = math.sqrt(fair[i] * (1 - fair[i]))
        share = margin / _total(implied, count)
        for i in range(count):
            implied[i] = fair[i] + share * implied[i]
    else:
        return _rescale(method, fair, implied, count, 1 + margin)  # the other rules are their own inverses
    return _are_chances(implied, count)


@kernel
def _shrunk(method: int, x: float, t: float) -> tuple[float, float]:
    """One probability under a method whose parameter is `t`, and its slope in `t`, which is negative."""
    if method == POWER:  # x is log q
        p = math.exp(x * (1 + t))
        return p, p * x
    if method == MULTIPLICATIVE:
        return x * (1 - t), -x
    if method == ADDITIVE:
        return x - t, -1.0
    if method == LOGIT:  # the odds are divided by 1 + t
        p = x / (1 + t * (1 - x))
        return p, -p * p * (1 - x) / x
    if method == STDEV:  # q = p + t * sqrt(p * (1 - p))
        root = math.sqrt(t * t + 4 * x * (1 - x))
        p = (2 * x + t * t - t * root) / (2 + 2 * t * t)
        return p, -2 * p * (1 - p) / root
    if method == SHIN:  # x = q**2 / total = t * p + (1 - t) * p**2, where t is the insiders' share
        root = math.sqrt(t * t + 4 * (1 - t) * x)
        p = 2 * x / (root + t)
        return p, -p * (1 - p) / root
    root = math.sqrt(x * x - t * x * (1 - x)) if t * (1 - x) < x else 1e-12
    return root, -x * (1 - x) / (2 * root)


@kernel
def _rescale(method: int, given: Vector, wanted: Vector, count: int, target: float) -> bool:
    for i in range(count):
        wanted[i] = math.log(given[i]) if method == POWER else given[i]
    return _solve(method, wanted, count, target)


@kernel
def _solve(method: int, values: Vector, count: int, target: float) -> bool:
    """Replace `values` by their `_shrunk` forms that total `target`: Newton's method inside a bracket."""
    low = -1.0 if method in (POWER, LOGIT) else -math.inf
    high = 1.0 if method == SHIN else math.inf
    t = 0.0
    for _ in range(100):
        excess, slope = -target, 0.0
        for i in range(count):
            p, dp = _shrunk(method, values[i], t)
            excess += p
            slope += dp
        if slope == 0:
            return False
        step = -excess / slope
        if abs(excess) < 1e-7:  # one more step squares this error
            for i in range(count):
                p, dp = _shrunk(method, values[i], t)
                values[i] = p + dp * step
            return _are_chances(values, count)
        low, high = (t, high) if excess > 0 else (low, t)
        t = t + step if low < t + step < high else (low + high) / 2
    return False


@kernel
def _split(first: float, total: float, pair: Vector, count: int) -> bool:
    pair[0], pair[1] = first, total - first
    return count == 2 and _are_chances(pair, count)


@kernel
def _total(values: Vector, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += values[i]
    return total


@kernel
def _are_chances(values: Vector, count: int) -> bool:
    valid = count >= 2
    for i in range(count):
        valid = valid and 0 < values[i] < 1
    return valid

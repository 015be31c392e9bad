"""The Kelly stake on one more bet, given those already held."""

import math

import numpy as np

from fairline.jit.records import Floats

_HALVINGS = 50
_LEAST_WEALTH = 0.01


def added_stake(chances: Floats, held: Floats, returns: Floats, fraction: float) -> float:
    """By scenario: its chance, the held bets' profit, and the new bet's profit on a unit. All are shares of bankroll.

    Fractional Kelly is full Kelly on that fraction of the bankroll, so this maximises the mean of
    log(fraction + held + stake * returns).
    """
    if not fraction:
        return 0.0
    wealth = np.maximum(fraction + held, _LEAST_WEALTH * fraction)  # the user may have bet more than Kelly would
    if chances @ (returns / wealth) <= 0:
        return 0.0
    low, high = 0.0, float(np.min(wealth[returns < 0] / -returns[returns < 0], initial=1.0))
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if chances @ (returns / (wealth + middle * returns)) > 0 else (low, middle)
    return low


def round_amount(amount: float, most: float) -> float:
    """As a person would bet: in ones from 2, fives from 20 and fifties from 200, and never over `most`."""
    if amount < 0.02:
        return 0.0
    size = 10.0 ** math.floor(math.log10(amount / 2))
    step = size / 2 if size >= 10 else size
    return round(step * min(round(amount / step), math.floor(min(most, 2 * amount) / step + 1e-9)), 2)

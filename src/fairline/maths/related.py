"""How one of a game's markets prices another, and how far to trust a price that was not quoted.

Errors are variances in units of p(1-p), so they add to 1/nu.
"""

import math

from fairline.jit.compiler import kernel
from fairline.jit.records import Floats
from fairline.maths.pooling import GAP_PER_DEVIATION
from fairline.maths.scores import Curve, chance_above, implied_location

RELATED_DISTANCE = 2.0  # a price from another market is as doubtful as one that is carried this many deviations


@kernel
def related_variance(curve: Curve) -> float:
    return shape_variance(curve, RELATED_DISTANCE, 0.5)


@kernel
def shape_variance(curve: Curve, distance: float, chance: float) -> float:
    """What the curve may add in carrying a price this many deviations, to a line that has this chance."""
    miss = curve.error * distance
    slope = GAP_PER_DEVIATION * math.pow(4 * chance * (1 - chance), 0.3)  # a normal curve's, within 3%
    return (slope * miss) ** 2


@kernel
def result_chances(table: Floats, curve: Curve, location: float, has_draw: bool) -> tuple[float, float]:
    """Home's and away's chances, from the margin. With no draw to back, a tie is a push."""
    home, away = chance_above(table, curve, 0, location), 1 - chance_above(table, curve, -1, location)
    return (home, away) if has_draw else (home / (home + away), away / (home + away))


@kernel
def margin_location(table: Floats, curve: Curve, log_odds: float) -> float:
    """From a moneyline's log odds of home against away. NaN where the curve does not reach it."""
    return implied_location(table, curve, 0.0, 1 / (1 + math.exp(-log_odds)))


@kernel
def margin_location_at(cut: float, main_cut: float, by_spread: float, by_moneyline: float) -> float:
    """The location to read a handicap from: the moneyline's at zero, the spread's at its main line, and between.

    So both are on one ladder. A gap of over half the main line is left open, or the ladder could run backwards.
    """
    if math.isnan(by_moneyline) or not main_cut:
        return by_spread
    gap = min(max(by_moneyline - by_spread, -abs(main_cut) / 2), abs(main_cut) / 2)
    return by_spread + gap * min(max(1 - cut / main_cut, 0.0), 1.0)


@kernel
def team_score(total: float, margin: float, is_home: bool) -> float:
    return (total + (margin if is_home else -margin)) / 2

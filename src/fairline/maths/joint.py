"""The margin and the total together, for several bets on one game."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairline.jit.records import Floats

ROUNDS = 30
# A margin and a total are both odd or both even, but curves that were fitted apart need a little room.
IMPOSSIBLE_SHARE = 1e-3


class Masses(NamedTuple):
    scores: NDArray[np.int64]  # consecutive
    chances: Floats

    def at(self, scores: NDArray[np.int64]) -> Floats:
        return np.asarray(np.interp(scores, self.scores, self.chances, left=0, right=0))


class GameBet(NamedTuple):
    results: Floats  # by scenario: 1 wins, 0 pushes and -1 loses
    chance: float  # given no push
    at_risk: float


def joint_chances(margin: Masses, total: Masses, home: Masses, away: Masses) -> Floats:
    """By margin and total. It starts from independent teams, and is scaled until it has both curves' shapes."""
    margins, totals = margin.scores[:, None], total.scores[None, :]
    joint = home.at((totals + margins) // 2) * away.at((totals - margins) // 2)
    joint *= np.where((totals + margins) % 2, IMPOSSIBLE_SHARE, 1.0)
    for _ in range(ROUNDS):
        joint *= (margin.chances / np.maximum(joint.sum(axis=1), 1e-300))[:, None]
        joint *= total.chances / np.maximum(joint.sum(axis=0), 1e-300)
    return np.asarray(joint / joint.sum())


def all_win(joint: Floats, bets: Sequence[GameBet]) -> tuple[float, float]:
    """The chance that all win given no push, and the chance of no push. Each bet alone keeps its own chance."""
    results = [bet.results for bet in bets]
    joint = joint.copy()
    for _ in range(ROUNDS):
        for bet, result in zip(bets, results, strict=True):
            at_risk = bet.at_risk if bet.at_risk < 1 else 1 - joint[result == 0].sum()
            for sign, wanted in ((1, bet.chance * at_risk), (0, 1 - at_risk), (-1, (1 - bet.chance) * at_risk)):
                joint[result == sign] *= wanted / max(joint[result == sign].sum(), 1e-300)
    no_push = float(joint[np.all(results, axis=0)].sum())
    return float(joint[np.min(results, axis=0) == 1].sum()) / no_push, no_push

"""The ways in which a new bet and those held on its event can turn out together."""

from collections.abc import Sequence

import numpy as np

from fairline.jit.records import Floats
from fairline.pricing.game import Game
from fairline.pricing.stored import Bet
from fairline.staking.positions import Position

_OPPOSITES = {"home": "away", "away": "home", "yes": "no", "no": "yes"}


def scenarios(game: Game, new: Position, at_risk: float, held: Sequence[Position]) -> tuple[Floats, Floats, Floats]:
    """By scenario: its chance, the held bets' profit, and the new bet's on a unit. Independent bets are left out."""
    positions = [new, *(each for each in held if game.are_related(new.bet, each.bet))]
    table = game.results_of([each.bet for each in positions])
    chances, won = table or _without_a_curve(positions, game.has_draws)
    # Rescale to the new bet's own chance, which the curve only approximates. Pushes do not affect a Kelly stake.
    decided = np.abs(won[0])
    for side, wanted in ((won[0] > 0, new.fair_prob), (won[0] < 0, 1 - new.fair_prob)):
        chances = np.where(side, chances * wanted * at_risk / max(chances[side] @ decided[side], 1e-300), chances)
    profits = []
    for each, backed in zip(positions, won, strict=True):
        result = -backed if each.is_lay else backed
        profits.append(np.where(result > 0, result * each.winnings, result))
    stakes = np.array([0.0, *(each.stake for each in positions[1:])])
    return chances / chances.sum(), stakes @ np.array(profits), profits[0]


def _without_a_curve(positions: Sequence[Position], has_draws: bool) -> tuple[Floats, Floats]:
    """Models each bet as winning on an interval within 0 to 1. Held bets keep their original chances."""
    new = positions[0]
    spans: dict[Bet, tuple[float, float]] = {}
    if new.bet.line is None:
        taken = 0.0
        for each in positions:
            is_opposite = _OPPOSITES.get(new.bet.outcome) == each.bet.outcome and not has_draws
            if each.bet not in spans:
                spans[each.bet] = taken, 1.0 if is_opposite else min(taken + each.fair_prob, 1.0)
                taken = spans[each.bet][1]
    else:
        own = _first_sides_chance(new)
        for each in positions:
            rise = each.bet.cut - new.bet.cut
            first = own if not rise else (min if rise > 0 else max)(own, _first_sides_chance(each))
            spans[each.bet] = (0.0, first) if each.bet.is_first_side else (first, 1.0)
    edges = np.unique([0.0, 1.0, *(edge for span in spans.values() for edge in span)])
    middles = (edges[1:] + edges[:-1]) / 2
    won = [np.where((spans[each.bet][0] < middles) & (middles < spans[each.bet][1]), 1.0, -1.0) for each in positions]
    return np.diff(edges), np.array(won)


def _first_sides_chance(position: Position) -> float:
    return position.fair_prob if position.bet.is_first_side else 1 - position.fair_prob

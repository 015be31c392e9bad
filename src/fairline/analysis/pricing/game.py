"""Reads any line of one event off its stored beliefs, by the same curves and relations as the engine."""

import math
from typing import NamedTuple

import numpy as np

from fairline.analysis.pricing.stored import Bet, Posterior
from fairline.config.model import Model, Scores
from fairline.config.statistics import TEAM_TOTALS
from fairline.errors import FairlineError
from fairline.maths.joint import GameBet, Masses, all_win, joint_chances
from fairline.maths.related import RELATED_VARIANCE, margin_location, result_chances, shape_variance, team_score
from fairline.maths.scores import Distribution, distance_between, implied_location, location_at, mean_at, price_line

SIDES_AND_TOTALS = ("h2h", "spreads", "totals")
_LEAST_CHANCE = 1e-6


class Score(NamedTuple):
    """A belief about a margin, a total or a count."""

    mean: float
    quoted_cut: float
    basis: Posterior


class Game:
    def __init__(self, sport: str, model: Model, posteriors: dict[Bet, Posterior]) -> None:
        """A team total's subject is `home` or `away`."""
        self._sport, self._model, self._posteriors = sport, model, posteriors

    def price(self, bet: Bet) -> Posterior:
        if bet in self._posteriors:
            return self._posteriors[bet]
        family = "spreads" if bet.family == "h2h" else bet.family
        sides = (
            ("home", "away", "draw")
            if bet.family == "h2h"
            else ("home", "away")
            if family == "spreads"
            else ("over", "under")
        )
        shape = self._shape(family) if bet.outcome in sides else None
        if not shape or not (score := self._score(family, bet.subject)):
            raise FairlineError(self._why_unpriced(bet, shape is not None))
        table, curve, basis = shape.table, shape.curve, score.basis
        location, has_draw = location_at(curve, score.mean), self._sport.startswith("soccer")
        if bet.family == "h2h":
            home, away = result_chances(table, curve, location, has_draw)
            chance, at_risk = dict(zip(sides, (home, away, 1 - home - away), strict=True))[bet.outcome], 1.0
            variance = RELATED_VARIANCE
        else:
            first, at_risk = price_line(table, curve, bet.cut, location)
            chance = first if bet.is_first_side else 1 - first
            variance = shape_variance(curve, distance_between(curve, bet.cut, score.quoted_cut), min(max(chance, 0), 1))
        if not _LEAST_CHANCE < chance < 1 - _LEAST_CHANCE:
            raise FairlineError("it is all but certain to " + ("win" if chance > 0.5 else "lose"))
        return basis._replace(fair_prob=chance, nu=1 / (1 / basis.nu + variance), at_risk=at_risk)

    def together(self, bets: list[Bet]) -> tuple[float, float]:
        """The chance that these sides and totals all win given no push, and the chance of no push."""
        shapes = [self._shape(family) for family in ("spreads", "totals", TEAM_TOTALS)]
        margin, total = self._score("spreads"), self._score("totals")
        if not (shapes[0] and shapes[1] and shapes[2] and margin and total):
            raise FairlineError("legs within one game need its margin and its total, in a sport with curves for both")
        margins, totals = _masses(shapes[0], margin.mean), _masses(shapes[1], total.mean)
        teams = (_masses(shapes[2], team_score(total.mean, margin.mean, is_home)) for is_home in (True, False))
        legs = []
        for bet in bets:
            above = np.sign((totals.scores[None, :] if bet.family == "totals" else margins.scores[:, None]) - bet.cut)
            results = above if bet.is_first_side else -above
            if bet.family == "h2h" and self._sport.startswith("soccer"):
                results = np.where(above == 0 if bet.outcome == "draw" else results > 0, 1, -1)
            alone = self.price(bet)
            legs.append(GameBet(results.astype(np.int64), alone.fair_prob, alone.at_risk))
        return all_win(joint_chances(margins, totals, *teams), legs)

    def _shape(self, family: str) -> Distribution | None:
        shape: Scores | None = self._model.scores(self._sport, family)
        if shape and family == "spreads" and (total := self._quoted("totals")):
            by_total = self._model.margins_by_total(self._sport)
            shape = by_total[min(by_total, key=lambda each: abs(each - total.mean))] if by_total else shape
        return shape.tabulated() if shape else None

    def _score(self, family: str, subject: str | None = None) -> Score | None:
        if quoted := self._quoted(family, subject):
            return quoted
        if family == "spreads" and (margin := self._from_moneyline()):
            return margin
        if family == TEAM_TOTALS and subject in ("home", "away"):
            total, margin = self._quoted("totals"), self._quoted("spreads") or self._from_moneyline()
            return total and margin and _related(team_score(total.mean, margin.mean, subject == "home"), total, margin)
        home, away = self._quoted(TEAM_TOTALS, "home"), self._quoted(TEAM_TOTALS, "away")
        if family in ("spreads", "totals") and home and away:
            return _related(home.mean + (away.mean if family == "totals" else -away.mean), home, away)
        return None

    def _quoted(self, family: str, subject: str | None = None) -> Score | None:
        """From the market's main line, which is the one that the posterior is surest of."""
        lines = [
            (bet, posterior)
            for bet, posterior in self._posteriors.items()
            if (bet.family, bet.subject) == (family, subject) and bet.line is not None and not posterior.in_play
        ]
        if not lines or not (shape := self._shape(family)):
            return None
        bet, posterior = max(lines, key=lambda pair: (round(pair[1].nu), -abs(pair[1].fair_prob - 0.5)))
        first = posterior.fair_prob if bet.is_first_side else 1 - posterior.fair_prob
        location = implied_location(shape.table, shape.curve, bet.cut, first)
        return None if math.isnan(location) else Score(mean_at(shape.curve, location), bet.cut, posterior)

    def _from_moneyline(self) -> Score | None:
        home, away = (self._posteriors.get(Bet("h2h", None, side, None)) for side in ("home", "away"))
        if not (home and away and (shape := self._shape("spreads"))) or home.in_play:
            return None
        location = margin_location(shape.table, shape.curve, math.log(home.fair_prob / away.fair_prob))
        return None if math.isnan(location) else _related(location, Score(location, location, home))

    def _why_unpriced(self, bet: Bet, has_shape: bool) -> str:
        same = [each for each in self._posteriors if each[:2] == bet[:2]]
        if not same:
            markets = sorted({each.family for each in self._posteriors if each.subject == bet.subject})
            return f"nothing prices {bet.family} at that time. " + (f"Priced: {', '.join(markets)}" if markets else "")
        priced = ", ".join(each.outcome + ("" if each.line is None else f" {each.line:g}") for each in same[:20])
        why = "in play, or beyond the curve, " if has_shape else ""
        return f"{why}only what the books quote in {bet.family} can be priced: {priced}"


def _related(mean: float, *scores: Score) -> Score:
    variance = RELATED_VARIANCE + max(1 / score.basis.nu for score in scores)
    return Score(mean, mean, scores[0].basis._replace(nu=1 / variance))


def _masses(shape: Distribution, mean: float) -> Masses:
    return Masses(*shape.masses_at(location_at(shape.curve, mean)))

"""Reads any line of one event off its stored beliefs, by the same curves and relations as the engine."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairline.config.model import Model, Scores
from fairline.config.statistics import TEAM_TOTALS
from fairline.errors import FairlineError
from fairline.jit.records import Floats
from fairline.maths.joint import GameBet, Masses, all_win, joint_chances
from fairline.maths.related import (
    margin_location,
    margin_location_at,
    related_variance,
    result_chances,
    shape_variance,
    team_score,
)
from fairline.maths.scores import Distribution, distance_between, implied_location, location_at, mean_at, price_line
from fairline.pricing.stored import Bet, Posterior

SIDES_AND_TOTALS = ("h2h", "spreads", "totals")
_LEAST_CHANCE, _NEGLIGIBLE = 1e-6, 1e-9


class Score(NamedTuple):
    """A belief about a margin, a total or a count."""

    mean: float
    quoted_cut: float
    basis: Posterior


class Game:
    def __init__(
        self, sport: str, model: Model, posteriors: dict[Bet, Posterior], means: Mapping[str, float] = {}
    ) -> None:
        """A team total's subject is `home` or `away`. `means` has the expected `spreads` and `totals`, if known."""
        self._sport, self._model, self._posteriors = sport, model, posteriors
        self._means, self.has_draws = means, sport.startswith("soccer")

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
            raise FairlineError(self._reason_unpriced(bet, shape is not None))
        table, curve, basis = shape.table, shape.curve, score.basis
        location = location_at(curve, score.mean)
        if bet.family == "h2h":
            home, away = result_chances(table, curve, location, self.has_draws)
            chance, at_risk = dict(zip(sides, (home, away, 1 - home - away), strict=True))[bet.outcome], 1.0
            variance = related_variance(curve)
        else:
            if family == "spreads" and (by_moneyline := self._from_moneyline()):
                location = margin_location_at(bet.cut, score.quoted_cut, location, by_moneyline.mean)
            first, at_risk = price_line(table, curve, bet.cut, location)
            chance = first if bet.is_first_side else 1 - first
            variance = shape_variance(curve, distance_between(curve, bet.cut, score.quoted_cut), min(max(chance, 0), 1))
        if not _LEAST_CHANCE < chance < 1 - _LEAST_CHANCE:
            raise FairlineError("it is all but certain to " + ("win" if chance > 0.5 else "lose"))
        return basis._replace(fair_prob=chance, nu=1 / (1 / basis.nu + variance), at_risk=at_risk)

    def together(self, bets: list[Bet]) -> tuple[float, float]:
        """The chance that these sides and totals all win given no push, and the chance of no push."""
        if not (table := self.results_of(bets)):
            raise FairlineError("legs within one game need its margin and its total, in a sport with curves for both")
        chances, won = table
        legs = [
            GameBet(results, alone.fair_prob, alone.at_risk)
            for results, alone in zip(won, map(self.price, bets), strict=True)
        ]
        return all_win(chances, legs)

    def are_related(self, bet: Bet, other: Bet) -> bool:
        """Whether their results are dependent. Place bets on different runners count as independent."""
        if bet[:2] == other[:2]:
            return (bet.line is None) == (other.line is None) and (bet == other or not bet.family.startswith("top_"))
        return _is_on_score(bet) and _is_on_score(other) and self.results_of([bet, other]) is not None

    def results_of(self, bets: Sequence[Bet]) -> tuple[Floats, Floats] | None:
        """Each scenario's chance, and by bet the share of the stake that it wins or loses. None with no curve."""
        if not all(map(_is_on_score, bets)):
            axes = {bet[:2] for bet in bets if bet.outcome in ("over", "under")}
            if len(axes) != 1 or any(bet.line is None for bet in bets):
                return None
        else:
            axes = {("spreads" if bet.family == "h2h" else bet.family, bet.subject) for bet in bets}
        if len(axes) == 1:
            [(family, subject)] = axes
            shape, mean = self._shape(family), self._mean(family, subject)
            if not shape or mean is None:
                return None
            scores, chances = _masses(shape, mean)
            return chances, np.array([self._won(bet, scores) for bet in bets])
        margin_shape, total_shape, team_shape = map(self._shape, ("spreads", "totals", TEAM_TOTALS))
        margin, total = self._mean("spreads"), self._mean("totals")
        if not (margin_shape and total_shape and team_shape) or margin is None or total is None:
            return None
        chances, margins, totals = _joint(margin_shape, total_shape, team_shape, margin, total)
        teams = {"home": (totals + margins) // 2, "away": (totals - margins) // 2}
        scored = (teams.get(bet.subject or "", totals if bet.family == "totals" else margins) for bet in bets)
        won = np.array([self._won(bet, scores) for bet, scores in zip(bets, scored, strict=True)])
        # Scores that settle every bet alike are one scenario.
        _, firsts, kinds = np.unique(
            np.sqrt(np.arange(len(bets)) + math.pi) @ won, return_index=True, return_inverse=True
        )
        return np.bincount(kinds, chances).astype(float), won[:, firsts]

    def _won(self, bet: Bet, scores: NDArray[np.int64]) -> Floats:
        ahead = (scores - bet.cut) * (1 if bet.is_first_side else -1)
        if bet.family == "h2h" and self.has_draws:
            return np.where(ahead == 0 if bet.outcome == "draw" else ahead > 0, 1.0, -1.0)
        return np.asarray(np.sign(ahead) * np.where(np.abs(ahead) == 0.25, 0.5, 1.0))

    def _mean(self, family: str, subject: str | None = None) -> float | None:
        if family in self._means:
            return self._means[family]
        score = self._score(family, subject)
        return score.mean if score else None

    def _shape(self, family: str) -> Distribution | None:
        shape: Scores | None = self._model.scores(self._sport, family)
        if shape and family == "spreads" and (total := self._mean("totals")) is not None:
            by_total = self._model.margins_by_total(self._sport)
            shape = by_total[min(by_total, key=lambda each: abs(each - total))] if by_total else shape
        return shape.tabulated() if shape else None

    def _score(self, family: str, subject: str | None = None) -> Score | None:
        if quoted := self._quoted(family, subject):
            return quoted
        if family == "spreads" and (margin := self._from_moneyline()):
            return margin
        if family == TEAM_TOTALS and subject in ("home", "away"):
            total, margin = self._quoted("totals"), self._quoted("spreads") or self._from_moneyline()
            return (
                total
                and margin
                and self._related(TEAM_TOTALS, team_score(total.mean, margin.mean, subject == "home"), total, margin)
            )
        home, away = self._quoted(TEAM_TOTALS, "home"), self._quoted(TEAM_TOTALS, "away")
        if family in ("spreads", "totals") and home and away:
            return self._related(family, home.mean + (away.mean if family == "totals" else -away.mean), home, away)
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
        return None if math.isnan(location) else self._related("spreads", location, Score(location, location, home))

    def _related(self, family: str, mean: float, *scores: Score) -> Score | None:
        if not (shape := self._shape(family)):
            return None
        variance = related_variance(shape.curve) + max(1 / score.basis.nu for score in scores)
        return Score(mean, mean, scores[0].basis._replace(nu=1 / variance))

    def _reason_unpriced(self, bet: Bet, has_shape: bool) -> str:
        same = [each for each in self._posteriors if each[:2] == bet[:2]]
        if not same:
            markets = sorted({each.family for each in self._posteriors if each.subject == bet.subject})
            return f"nothing prices {bet.family} at that time. " + (f"Priced: {', '.join(markets)}" if markets else "")
        priced = ", ".join(each.outcome + ("" if each.line is None else f" {each.line:g}") for each in same[:20])
        why = "in play, or beyond the curve, " if has_shape else ""
        return f"{why}only what the books quote in {bet.family} can be priced: {priced}"


def _is_on_score(bet: Bet) -> bool:
    is_game = bet.family in SIDES_AND_TOTALS and not bet.subject
    is_team = bet.family == TEAM_TOTALS and bet.subject in ("home", "away")
    return (is_game or is_team) and bet.outcome in ("home", "away", "draw", "over", "under")


def _masses(shape: Distribution, mean: float) -> Masses:
    scores, chances = shape.masses_at(location_at(shape.curve, mean))
    first, last = np.flatnonzero(chances > _NEGLIGIBLE)[[0, -1]]
    return Masses(scores[first : last + 1], chances[first : last + 1])


@lru_cache(16)
def _joint(
    margin_shape: Distribution, total_shape: Distribution, team_shape: Distribution, margin: float, total: float
) -> tuple[Floats, NDArray[np.int64], NDArray[np.int64]]:
    """Each pair of a margin and a total, with its chance."""
    margins, totals = _masses(margin_shape, margin), _masses(total_shape, total)
    teams = (_masses(team_shape, team_score(total, margin, is_home)) for is_home in (True, False))
    pairs = np.meshgrid(margins.scores, totals.scores, indexing="ij")
    return joint_chances(margins, totals, *teams).ravel(), pairs[0].ravel(), pairs[1].ravel()

"""Plays the seasons of one scenario, compiled. Every game is drawn afresh."""

import math
from typing import NamedTuple

import numpy as np

from fairline.beliefs.checks import check_whole
from fairline.jit.compiler import compiled, kernel
from fairline.jit.records import Floats
from fairline.maths import betting
from fairline.study.parameters import Parameters
from fairline.study.truth import Strips, density

GAMES = 200
MAX_SEASONS = 1_000_000
MIN_ESTIMATE, MAX_ESTIMATE = 0.01, 0.99
SHORTEST_PRICE = 1.01
_NEAR_UNDERFLOW = 1e-200


class Seasons(NamedTuple):
    """A value for each season. Lower scores are better."""

    kelly_profit: Floats
    kelly_staked: Floats
    level_profit: Floats
    level_staked: Floats
    punter_log: Floats
    punter_brier: Floats
    book_log: Floats
    book_brier: Floats


def generator(seed: int, scenario: int = 0) -> np.random.Generator:
    """Each scenario has a stream of its own, so that results do not depend on the number of threads."""
    check_whole("the seed", seed, 0, 2**63 - 1)
    return np.random.Generator(np.random.SFC64([seed, scenario]))


def play(parameters: Parameters, truth: Strips, seasons: int, random: np.random.Generator) -> Seasons:
    check_whole("the number of seasons", seasons, 2, MAX_SEASONS)
    p, totals = parameters, np.empty((len(Seasons._fields), seasons))
    terms = np.array([p.book_bias, p.book_sigma, p.punter_bias, p.punter_sigma, p.home_margin, p.overround], float)
    compiled(_play)(terms, truth, random, totals)
    return Seasons(*totals)


def _play(terms: Floats, truth: Strips, random: np.random.Generator, totals: Floats) -> None:
    book_bias, book_sigma, punter_bias, punter_sigma, home_margin, overround = terms
    start, width, floor, ceiling, alpha, beta = truth
    book, punter, home_won = np.empty(GAMES), np.empty(GAMES), np.empty(GAMES)
    for season in range(totals.shape[1]):
        for game in range(GAMES):
            strip = int(random.random() * len(start))
            while True:
                chance = start[strip] + width[strip] * random.random()
                height = ceiling[strip] * random.random()
                if height <= floor[strip] or height <= density(chance, alpha, beta):
                    break
            book[game] = _clipped(chance + book_bias + book_sigma * random.standard_normal())
            punter[game] = _clipped(chance + punter_bias + punter_sigma * random.standard_normal())
            home_won[game] = random.random() < chance
        totals[:4, season] = staking_totals(book, punter, home_won, home_margin, overround)
        totals[4:6, season] = scores(punter, home_won)
        totals[6:, season] = scores(book, home_won)


@kernel
def staking_totals(
    book: Floats, punter: Floats, home_won: Floats, home_margin: float, overround: float
) -> tuple[float, float, float, float]:
    """Profit and turnover at Kelly stakes, then at level stakes. The bankroll is fixed, so nothing compounds."""
    kelly_profit = kelly_staked = level_profit = level_staked = 0.0
    for game in range(len(book)):
        implied = implied_home(book[game], home_margin, overround)
        # At most one side looks value. It is chosen by arithmetic, since the processor would mispredict a branch.
        on_away = punter[game] <= implied
        odds = 1 / abs(on_away * (1 + overround) - implied)
        stake = max(betting.kelly(abs(on_away - punter[game]), odds), 0.0)
        profit = abs(on_away - home_won[game]) * odds - 1
        kelly_profit += stake * profit
        kelly_staked += stake
        level_profit += (stake > 0) * profit
        level_staked += stake > 0
    return kelly_profit, kelly_staked, level_profit, level_staked


@kernel
def scores(estimates: Floats, home_won: Floats) -> tuple[float, float]:
    """The mean of −log(1 − miss), and of miss²."""
    likelihood, log_score, brier_score = 1.0, 0.0, 0.0
    for game in range(len(estimates)):
        miss = abs(home_won[game] - estimates[game])
        brier_score += miss**2
        likelihood *= 1 - miss  # so that a season takes one logarithm, and not one a game
        if likelihood < _NEAR_UNDERFLOW:
            log_score, likelihood = log_score - math.log(likelihood), 1.0
    return (log_score - math.log(likelihood)) / len(estimates), brier_score / len(estimates)


@kernel
def _clipped(estimate: float) -> float:
    return min(max(estimate, MIN_ESTIMATE), MAX_ESTIMATE)


@kernel
def implied_home(estimate: float, home_margin: float, overround: float) -> float:
    """1 / the home price. Away takes the rest of the overround, and neither price is under the shortest."""
    return min(max(estimate + home_margin, 1 + overround - 1 / SHORTEST_PRICE), 1 / SHORTEST_PRICE)

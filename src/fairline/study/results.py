"""The returns and scores of one scenario, summed over its seasons."""

import math
from dataclasses import dataclass

import numpy as np

from fairline.jit.records import Floats
from fairline.study.parameters import Parameters
from fairline.study.seasons import GAMES, Seasons


@dataclass(frozen=True)
class ScenarioResult:
    """A return is all the seasons' profit over their turnover, and its error is a standard error."""

    parameters: Parameters
    kelly_return: float
    kelly_error: float
    level_return: float
    level_error: float
    share_backed: float  # of the games
    punter_log: float  # lower scores are better
    punter_brier: float
    book_log: float
    book_brier: float
    log_correlation: float  # over the seasons, of how well the punter scored with her Kelly return
    brier_correlation: float


def summarise(parameters: Parameters, seasons: Seasons) -> ScenarioResult:
    has_bets = seasons.kelly_staked > 0
    kelly_returns = seasons.kelly_profit[has_bets] / seasons.kelly_staked[has_bets]
    return ScenarioResult(
        parameters,
        *_return(seasons.kelly_profit, seasons.kelly_staked),
        *_return(seasons.level_profit, seasons.level_staked),
        share_backed=float(seasons.level_staked.mean()) / GAMES,
        punter_log=float(seasons.punter_log.mean()),
        punter_brier=float(seasons.punter_brier.mean()),
        book_log=float(seasons.book_log.mean()),
        book_brier=float(seasons.book_brier.mean()),
        log_correlation=_correlation(-seasons.punter_log[has_bets], kelly_returns),
        brier_correlation=_correlation(-seasons.punter_brier[has_bets], kelly_returns),
    )


def _return(profit: Floats, staked: Floats) -> tuple[float, float]:
    """r = Σ profit / Σ staked, with error √Σ(profit − r × staked)² / Σ staked. With no bets, both are zero."""
    turnover = float(staked.sum()) or math.inf
    ratio = float(profit.sum()) / turnover
    return ratio, float(np.linalg.norm(profit - ratio * staked)) / turnover


def _correlation(x: Floats, y: Floats) -> float:
    """Zero where there is nothing to correlate."""
    return float(np.corrcoef(x, y)[0, 1]) if len(x) > 2 and np.ptp(x) and np.ptp(y) else 0.0

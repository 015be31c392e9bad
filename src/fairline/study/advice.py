"""Whether to bet, and how, for one bookmaker and one punter."""

from dataclasses import dataclass
from typing import Literal

from fairline.study.parameters import Parameters
from fairline.study.results import ScenarioResult, summarise
from fairline.study.seasons import Seasons, generator, play
from fairline.study.truth import HOME_CHANCE, Truth, strips_of

Advice = Literal["kelly", "level", "do not bet"]
_ERRORS_ABOVE_ZERO = 2  # before a return counts as more than the simulation's own noise


@dataclass(frozen=True)
class Verdict:
    advice: Advice
    outcome: ScenarioResult
    seasons: Seasons


def verdict(parameters: Parameters, seasons: int = 20_000, *, seed: int = 0, truth: Truth = HOME_CHANCE) -> Verdict:
    played = play(parameters, strips_of(truth), seasons, generator(seed))
    outcome = summarise(parameters, played)
    return Verdict(advise(outcome), outcome, played)


def advise(outcome: ScenarioResult) -> Advice:
    """The plan that returns most, of those that clearly pay."""
    plans: dict[Advice, tuple[float, float]] = {
        "kelly": (outcome.kelly_return, outcome.kelly_error),
        "level": (outcome.level_return, outcome.level_error),
    }
    paying = [plan for plan, (value, error) in plans.items() if value > _ERRORS_ABOVE_ZERO * error]
    return max(paying, key=lambda plan: plans[plan][0]) if paying else "do not bet"


def published_advice(parameters: Parameters) -> Advice:
    """The published rules of thumb, which were drawn from realistic scenarios at a 5% overround."""
    book, punter = parameters.book_sigma, parameters.punter_sigma
    if parameters.book == "lpso":
        pays = book > 0.044 or (punter <= 0.082 and book > 0.025)
    else:
        pays = book > 0.05 or not ((punter > 0.025 and book < 0.029) or punter > 0.071)
    return "kelly" if pays else "do not bet"

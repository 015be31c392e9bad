"""The whole study: many scenarios, and what holds across them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from fairline.beliefs.checks import check_whole
from fairline.study.advice import published_advice
from fairline.study.parameters import OVERROUND, draw_parameters
from fairline.study.results import ScenarioResult, summarise
from fairline.study.seasons import generator, play
from fairline.study.truth import HOME_CHANCE, Truth, strips_of

MAX_SCENARIOS = 100_000
LOOSE_BOOK, SHARP_BOOK = 0.044, 0.025  # sigmas


@dataclass(frozen=True)
class Study:
    outcomes: list[ScenarioResult]

    def findings(self) -> dict[str, float | None]:
        """Shares of the scenarios: of all for the first, then of realistic ones. None where there were none."""
        realistic = [o for o in self.outcomes if o.parameters.is_realistic]
        loose = [o for o in realistic if o.parameters.book_sigma > LOOSE_BOOK]
        sharp = [o for o in realistic if o.parameters.book_sigma < SHARP_BOOK]
        return {
            "kelly_beats_level": _share([o.kelly_return > o.level_return for o in self.outcomes]),
            "log_tracks_better": _share([o.log_correlation > o.brier_correlation for o in realistic]),
            "kelly_pays_loose_book": _share([o.kelly_return > 0 for o in loose]),
            "kelly_pays_sharp_book": _share([o.kelly_return > 0 for o in sharp]),
            "published_rules_right": _share(
                [(published_advice(o.parameters) == "kelly") == (o.kelly_return > 0) for o in realistic]
            ),
        }


def simulate(
    book: str = "lpso",
    scenarios: int = 1000,
    seasons: int = 1000,
    *,
    seed: int = 0,
    book_bias: float | None = None,
    overround: float = OVERROUND,
    truth: Truth = HOME_CHANCE,
    threads: int | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Study:
    """Draw each scenario's parameters, and play its seasons. The same seed gives the same study."""
    check_whole("the number of scenarios", scenarios, 1, MAX_SCENARIOS)
    threads = min(os.cpu_count() or 1, 8) if threads is None else threads
    check_whole("the number of threads", threads, 1, 256)
    strips = strips_of(truth)

    def run(scenario: int) -> ScenarioResult:
        random = generator(seed, scenario)
        parameters = draw_parameters(random, book, book_bias, overround)
        return summarise(parameters, play(parameters, strips, seasons, random))

    outcomes = [run(0)]  # alone, so that one thread compiles
    with ThreadPoolExecutor(threads) as pool:
        for outcome in pool.map(run, range(1, scenarios)):
            outcomes.append(outcome)
            on_progress(len(outcomes) / scenarios)
    return Study(outcomes)


def _share(flags: Sequence[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None

"""Series and races to N, priced by integrating over the belief about each game."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import special

from fairline.beliefs.belief import Belief
from fairline.beliefs.checks import check_chance, check_range, check_whole
from fairline.beliefs.lines import Line, Price, fair_chance
from fairline.beliefs.logit_normal import MAX_LOG_ODDS, LogitNormal, solve
from fairline.beliefs.scenarios import Scenarios
from fairline.errors import FairlineError
from fairline.jit.records import Floats
from fairline.maths import betting
from fairline.maths.devig import Method
from fairline.maths.margins import decimal_prices

MAX_WINS = 100
Game: TypeAlias = Belief | float
Games: TypeAlias = Game | Sequence[Game]  # one for all the games that are left, or one for each


@dataclass(frozen=True)
class SeriesCheck:
    """Quoted series prices beside quoted game prices. Chances are the first side's."""

    from_games: float  # the series chance that the game prices imply
    quoted: float  # the series chance in the series prices
    game_chances: list[float]  # what each game would have to be, for the series prices to be right
    edges: list[float]  # of each series price, if the game prices are right


@dataclass(frozen=True)
class Race:
    """A side needs `needs` more wins before its opponent gets `opponent_needs`."""

    needs: int
    opponent_needs: int

    def __post_init__(self) -> None:
        for wins in (self.needs, self.opponent_needs):
            check_whole("the wins still needed", wins, 1, MAX_WINS)

    @classmethod
    def to(cls, wins: int, score: tuple[int, int] = (0, 0)) -> Race:
        check_whole("the wins that take the race", wins, 1, MAX_WINS)
        for won in score:
            check_whole(f"a score in an unfinished race to {wins}", won, 0, wins - 1)
        return cls(wins - score[0], wins - score[1])

    @classmethod
    def best_of(cls, games: int, score: tuple[int, int] = (0, 0)) -> Race:
        if games < 1 or games % 2 != 1:
            raise FairlineError(f"a best-of series has an odd number of games, not {games}")
        return cls.to(games // 2 + 1, score)

    @property
    def games_left(self) -> int:
        """At most."""
        return self.needs + self.opponent_needs - 1

    def chance(self, games: Games) -> float:
        """The chance of taking the series. Beliefs about different games err together, as about one team's form."""
        chances, weights = self._nodes(games)
        return float(weights @ chances)

    def belief(self, games: Games) -> Scenarios:
        """The series chance with the doubt that the games leave in it. Its `to_beta` can enter the posterior."""
        chances, weights = self._nodes(games)
        inside = chances.clip(np.finfo(float).tiny, 1 - np.finfo(float).eps)
        return Scenarios(inside.tolist(), weights.tolist())

    def game_chances(self, series: float, logit_sigma: float = 0.0, shifts: Sequence[float] = (0.0,)) -> list[float]:
        """The reverse of `chance`: a game's chance for each of `shifts`, the games' advantages in log-odds."""
        check_chance("the series chance", series)
        for shift in shifts:
            check_range("a shift in log-odds", shift, -MAX_LOG_ODDS / 3, MAX_LOG_ODDS / 3)

        def games(centre: float) -> list[LogitNormal]:
            return [LogitNormal(centre + shift, logit_sigma) for shift in shifts]

        reach = MAX_LOG_ODDS * 2 / 3  # which leaves room for the shifts
        centre = solve(lambda x: self.chance(games(x)), series, f"a series chance of {series:g}", -reach, reach)
        return [game.mean for game in games(centre)]

    def check(
        self, series: Sequence[Price], games: Sequence[Line], logit_sigma: float = 0.0, method: Method = "power"
    ) -> SeriesCheck:
        """`series` is both sides' prices. `games` holds one line for all the games, or one for each."""
        beliefs = [LogitNormal.from_mean(fair_chance(line, method), logit_sigma) for line in games]
        implied, quoted = self.chance(beliefs), fair_chance(series, method)
        shifts = [belief.logit_mean - beliefs[0].logit_mean for belief in beliefs]
        sides = zip((implied, 1 - implied), decimal_prices(series), strict=False)  # a lone price has one edge
        edges = [betting.edge(chance, price, 1.0) for chance, price in sides]
        return SeriesCheck(implied, quoted, self.game_chances(quoted, logit_sigma, shifts), edges)

    def _nodes(self, games: Games) -> tuple[Floats, Floats]:
        """The series chance at each node of the belief, and the nodes' weights."""
        each = list(games) if isinstance(games, Sequence | np.ndarray) else [games]
        if len(each) not in (1, self.games_left):
            raise FairlineError(
                f"give one game for all, or one for each of the {self.games_left} left, not {len(each)}"
            )
        nodes = [(game if isinstance(game, Belief) else Scenarios([game])).nodes() for game in each]
        weights = max((own for _, own in nodes), key=len)
        if not all(len(own) == 1 or np.array_equal(own, weights) for _, own in nodes):
            raise FairlineError("where one game has scenarios, every uncertain game needs the same scenario weights")
        if len(each) == 1:
            return special.betainc(self.needs, self.opponent_needs, nodes[0][0]), weights  # a binomial tail
        # Playing on after the series is decided cannot change its winner, so count the wins in all the games.
        tally = np.zeros((self.games_left + 1, len(weights)))
        tally[0] = 1
        for chances, _ in nodes:
            tally = tally * (1 - chances) + np.roll(tally, 1, axis=0) * chances
        return tally[self.needs :].sum(axis=0), weights

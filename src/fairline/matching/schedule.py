"""Finds the game that a person means by its teams and roughly when it starts, as in a spreadsheet."""

from bisect import bisect_left, bisect_right
from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Connection

from fairline.config.settings import Matching
from fairline.errors import FairlineError
from fairline.matching.fit import pair_up
from fairline.matching.names import Likeness, NameResolver, TeamName, likeness
from fairline.matching.sports import overlap, sport_key

_GAMES = """
    SELECT event_id, sport, home, away, start_time FROM events
    WHERE home IS NOT NULL AND away IS NOT NULL AND start_time IS NOT NULL"""


class Game(NamedTuple):
    event_id: str
    sport: str | None
    home: str
    away: str
    start_time: datetime


class Schedule:
    def __init__(self, games: list[Game], settings: Matching) -> None:
        self._games = sorted(games, key=_start)
        self._resolver = NameResolver(settings.aliases)

    def games_of(self, teams: tuple[str, ...], first: datetime, last: datetime, sport: str | None = None) -> list[Game]:
        """The games of one team, or between two in either order, that start from `first` to `last`. Earliest first."""
        starting = self._games[
            bisect_left(self._games, first, key=_start) : bisect_right(self._games, last, key=_start)
        ]
        return [
            game for game in starting if overlap(sport_key(sport), sport_key(game.sport)) and self._has(game, teams)
        ]

    def only_game(self, teams: tuple[str, ...], first: datetime, last: datetime, sport: str | None = None) -> Game:
        """Raises FairlineError if there is none, or more than one."""
        games = self.games_of(teams, first, last, sport)
        if len(games) != 1:
            ids = ", ".join(game.event_id for game in games[:3])
            raise FairlineError(
                f"{len(games)} events fit ({ids})" if games else "no event has these teams at that time"
            )
        return games[0]

    def side_of(self, team: str, game: Game) -> str | None:
        """`home` or `away`, or None if the name fits neither better than the other."""
        home, away = self._likenesses(team, game)
        return None if home == away else "home" if home > away else "away"

    def _has(self, game: Game, teams: tuple[str, ...]) -> bool:
        """A name that several teams share, such as New York, is enough only beside one that is certain."""
        if len(teams) == 1:
            return max(self._likenesses(teams[0], game)) >= Likeness.SHORTENED
        one, other, home, away = (self._name(team, game) for team in (*teams, game.home, game.away))
        pairing = pair_up((one, other), (home, away))
        return bool(
            pairing and pairing.worse and (pairing.better == Likeness.SAME or pairing.worse > Likeness.POSSIBLE)
        )

    def _likenesses(self, team: str, game: Game) -> list[Likeness]:
        return [likeness(self._name(team, game), self._name(side, game)) for side in (game.home, game.away)]

    def _name(self, team: str, game: Game) -> TeamName:
        return self._resolver.name(team, sport_key(game.sport))


def stored_games(connection: Connection) -> list[Game]:
    return [Game(*row) for row in connection.execute(_GAMES).fetchall()]


def _start(game: Game) -> datetime:
    return game.start_time

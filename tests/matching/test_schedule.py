from datetime import UTC, datetime, timedelta

import pytest

from fairline.config.settings import Matching
from fairline.errors import FairlineError
from fairline.matching.schedule import Game, Schedule

SUNDAY, DAY = datetime(2027, 1, 10, 18, tzinfo=UTC), timedelta(days=1)
JETS = Game("jets", "americanfootball_nfl", "Cincinnati Bengals", "New York Jets", SUNDAY)
FIRST, SECOND = (Game(f"owls{n}", "baseball", "Springfield Isotopes", "Shelby Foxes", SUNDAY + n * DAY) for n in (1, 2))
SCHEDULE = Schedule([SECOND, JETS, FIRST], Matching())


@pytest.mark.parametrize(
    ("teams", "games"),
    [
        (("Jets", "Bengals"), [JETS]),
        (("CIN", "new york"), [JETS]),
        (("Bengals",), [JETS]),
        (("New York",), []),
        (("Giants", "Bengals"), []),
        (("Foxes", "Isotopes"), [FIRST, SECOND]),
    ],
)
def test_games_are_found_by_their_teams(teams, games):
    assert SCHEDULE.games_of(teams, SUNDAY, SUNDAY + 7 * DAY) == games


def test_the_time_and_the_sport_narrow_the_games():
    assert SCHEDULE.only_game(("Isotopes", "Foxes"), SUNDAY, SUNDAY + DAY, "mlb") == FIRST
    with pytest.raises(FairlineError, match=r"2 events fit \(owls1, owls2\)"):
        SCHEDULE.only_game(("Isotopes", "Foxes"), SUNDAY, SUNDAY + 2 * DAY)
    with pytest.raises(FairlineError, match="no event"):
        SCHEDULE.only_game(("Isotopes", "Foxes"), SUNDAY, SUNDAY + DAY, "nba")


def test_a_name_gives_its_side():
    assert [SCHEDULE.side_of(team, JETS) for team in ("Bengals", "NY Jets", "Over")] == ["home", "away", None]

"""`fairline price`: any line, several legs, boosts and free bets."""

import json
from datetime import timedelta

import pytest
from click.testing import CliRunner
from scipy.stats import poisson

import fairline
from fairline.cli import main
from scenes import CROWD, START, Scene, at

pytestmark = pytest.mark.slow

EVENS, OVER_UNDER = dict(home=1.91, away=1.91), dict(over=1.91, under=1.91)


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    scene = Scene(tmp_path_factory.mktemp("price"))
    scene.event["sport"] = "americanfootball_nfl"
    scene.quote(0, CROWD, "spreads", -3.5, **EVENS).quote(30, CROWD, "spreads", -7.5, **EVENS)
    scene.quote(0, CROWD, "totals", 44.5, **OVER_UNDER).quote(30, "soft", "alternate_spreads", -10, home=2.0)
    scene.quote(0, CROWD, "player_receptions", 4.5, {"subject": "José Ñu"}, **OVER_UNDER)
    scene.event |= dict(event_id="next week", home="Bears", away="Owls", start_time=START + timedelta(days=6))
    scene.quote(0, CROWD, home=1.5, away=3.0)
    scene.event |= dict(event_id="cup", sport="soccer_epl", home="Reds", away="Blues", start_time=START)
    scene.quote(0, CROWD, "spreads", 0, **EVENS).quote(0, CROWD, "totals", 2.5, **OVER_UNDER)
    scene.replay()
    return scene


@pytest.fixture
def price(games):
    return lambda event="g1", **bet: fairline.price(event, games.db, **bet)


def test_a_quoted_line_has_its_stored_price_and_any_other_agrees_with_the_engine(games, price):
    stored = games.fair("home", "alternate_spreads"), games.fair("home", "alternate_spreads", "at_risk")
    home, away = price(market="spreads", outcome="home", line=-10), price(market="spreads", outcome="Foxes", line=10)
    assert (home["fair_prob"], home["at_risk"]) == stored
    assert [1 - away["fair_prob"], away["at_risk"], away["nu"]] == pytest.approx([*stored, home["nu"]], rel=1e-3)


def test_a_line_that_the_books_have_left_is_priced_as_of_the_moment(price):
    bet = dict(market="spreads", outcome="home", line=-3.5)
    assert price(**bet, at=at(10).isoformat())["fair_prob"] == pytest.approx(0.5)
    assert price(**bet)["fair_prob"] > 0.6


def test_markets_that_nobody_quotes_come_from_the_others_with_a_wider_interval(price):
    spread, moneyline = price(market="spreads", outcome="home", line=-7.5), price(outcome="home")
    assert 0.72 < moneyline["fair_prob"] < 0.8 and moneyline["nu"] < spread["nu"]
    assert price(market="team_totals", subject="owls", outcome="over", line=26.5)["fair_prob"] == pytest.approx(
        0.5, abs=0.03
    )
    assert price("next week", market="spreads", outcome="home", line=-5.5)["fair_prob"] == pytest.approx(0.5, abs=0.04)
    assert price(market="player_receptions", subject="jose nu", outcome="over", line=5)["at_risk"] < 0.86


def test_a_team_means_its_next_game(price):
    assert price("owls", at=at(40))["legs"][0]["event_id"] == "g1"
    [leg] = price("owls", at=at(200))["legs"]
    assert (leg["event_id"], leg["outcome"]) == ("next week", "away")


def test_a_parlay_multiplies_across_games_and_is_joint_within_one(price):
    total = dict(event="g1", market="totals", outcome="over", line=44.5)
    assert price("Bears", legs=[total])["fair_prob"] == pytest.approx(price("Bears")["fair_prob"] / 2)
    cover = dict(market="spreads", outcome="home", line=-7.5)
    assert price(outcome="home", legs=[cover])["fair_prob"] == pytest.approx(price(**cover)["fair_prob"], abs=0.003)
    low_draws = sum(poisson.pmf(goals, 2.674 / 2) ** 2 for goals in (0, 1))
    together = price("cup", outcome="draw", legs=[dict(market="totals", outcome="under", line=2.5)])
    assert together["fair_prob"] == pytest.approx(low_draws, abs=0.012)


def test_a_teaser_moves_each_line(price):
    teased = price(
        market="spreads", outcome="home", line=-7.5, legs=[dict(market="totals", outcome="over", line=44.5)], tease=6
    )
    assert [leg["line"] for leg in teased["legs"]] == [-1.5, 38.5]
    assert teased["fair_prob"] == pytest.approx(
        teased["legs"][0]["fair_prob"] * teased["legs"][1]["fair_prob"], abs=0.015
    )


def test_an_offer_a_boost_and_a_free_bet(price):
    bet = dict(market="totals", outcome="over", line=44.5)
    assert (price(**bet, odds=2.1)["edge"], price(**bet, odds=2.1)["stake"]) == pytest.approx((0.05, 0.25 * 0.05 / 1.1))
    assert price(**bet, odds=2.1, book="betfair")["edge"] == pytest.approx(0.0225)
    assert price(**bet, odds="-110")["stake"] == 0
    assert price(**bet, odds="-110", boost=0.5)["edge"] == pytest.approx((1 + 1.5 / 1.1) / 2 - 1)
    assert price(**bet, odds="+120", free_bet=True)["free_bet_value"] == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("bet", "message"),
    [
        (dict(market="spreads", outcome="home"), "give the line"),
        (dict(market="player_receptions", subject="Nobody", outcome="over", line=1.5), "no player 'Nobody'"),
        (
            dict(outcome="home", legs=[dict(market="player_receptions", subject="Nu", outcome="over", line=4.5)]),
            "player_receptions Nu over 4.5: within one game",
        ),
        (dict(outcome="away", legs=[dict(market="spreads", outcome="home", line=-7.5)]), "cannot all win"),
        (dict(outcome="home", line=-3), "h2h has no line"),
        (dict(event="Ears"), "no event matches"),
        (dict(outcome="home", odds=150), r"write \+150"),
        (dict(outcome="home", at="2020-01-01"), "nothing prices h2h at that time"),
        (dict(outcome="home", at="soon"), "not a time"),
        (dict(outcome="draw"), "all but certain to lose"),
    ],
)
def test_what_cannot_be_priced_is_refused_by_name(price, bet, message):
    with pytest.raises(fairline.FairlineError, match=message):
        price(**bet)


def test_the_command(games):
    command = ["price", "Foxes", "--market", "spreads", "--line", "7.5", "--db", str(games.db), "--odds", "+300"]
    command += ["--leg", "market=totals,outcome=under,line=44.5"]
    assert json.loads(CliRunner().invoke(main, [*command, "--json"]).stdout)["fair_prob"] == pytest.approx(
        0.25, abs=0.02
    )
    assert "At 4.000: edge" in CliRunner().invoke(main, command).stdout

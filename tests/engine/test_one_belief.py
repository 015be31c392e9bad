"""Every line of a market is read off one belief, and a game's markets price each other."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import binom, nbinom, poisson

import fairline
from fairline.maths.counts import count_chances
from scenes import CROWD, at

pytestmark = pytest.mark.slow

EVENS, OVER_UNDER = dict(home=1.91, away=1.91), dict(over=1.91, under=1.91)
PLAYER = {"subject": "A. Player"}
FIVE = (*CROWD, "delta", "echo")
MEAN = brentq(lambda mean: poisson.sf(5, mean) - 0.5, 1, 10)  # of strikeouts, when 5.5 is even


@given(st.floats(0.05, 300), st.floats(1.01, 30), st.integers(0, 400))
def test_a_count_is_negative_binomial_poisson_or_binomial(mean, dispersion, score):
    wide, trials = nbinom(mean / (dispersion - 1), 1 / dispersion), int(mean) + 1
    assert count_chances(mean, dispersion, score) == pytest.approx((wide.sf(score), wide.pmf(score)), abs=1e-9)
    assert count_chances(mean, 1.0, score)[0] == pytest.approx(poisson.sf(score, mean), abs=1e-9)
    assert count_chances(trials / 4, 0.75, score)[0] == pytest.approx(binom.sf(score, trials, 0.25), abs=1e-9)


@pytest.fixture
def pitcher(scene):
    scene.event["sport"] = "baseball_mlb"
    return scene.quote(0, CROWD, "pitcher_strikeouts", 5.5, PLAYER, **OVER_UNDER)


def test_a_ladder_is_priced_from_the_main_line_and_an_unproven_tail_raises_no_alert(pitcher):
    for line in (4.5, 6.5, 9.5):
        price = round(1.12 / poisson.sf(int(line), MEAN), 2)
        pitcher.quote(0, "soft", "pitcher_strikeouts_alternate", line, PLAYER, over=price)
    pitcher.replay()
    rows = pitcher.sql("SELECT line, fair_prob, nu FROM fair_prices WHERE outcome = 'over' ORDER BY line")
    assert [chance for _, chance, _ in rows] == pytest.approx([poisson.sf(int(row[0]), MEAN) for row in rows], abs=3e-4)
    assert rows[1][2] > rows[2][2] > 2 * rows[3][2]
    assert sorted(pitcher.alerts("line")) == [(4.5,), (6.5,)]


def test_books_that_quote_both_sides_of_a_far_line_correct_the_curve(pitcher):
    pitcher.quote(0, CROWD, "pitcher_strikeouts_alternate", 8.5, PLAYER, over=1 / 0.16, under=1 / 0.84).replay()
    assert poisson.sf(8, MEAN) < 0.125 < 0.15 < pitcher.fair("over", "pitcher_strikeouts_alternate") < 0.16


@pytest.mark.parametrize("market", ["pitcher_strikeouts", "a_statistic_with_no_shape"])
def test_a_prop_on_a_whole_line_can_push(pitcher, market):
    pitcher.quote(1, CROWD, market, 5, {"subject": "B. Player"}, **OVER_UNDER).replay()
    assert pitcher.fair("over", market, "at_risk", "line = 5") == pytest.approx(1 - poisson.pmf(5, 5.17), abs=0.02)


def test_a_prop_s_new_line_replaces_the_old_but_a_ladder_s_does_not(pitcher):
    for minute, line in ((1, 4.5), (2, 6.5)):
        pitcher.quote(minute, "alpha", "pitcher_strikeouts_alternate", line, PLAYER, over=1.3)
    pitcher.quote(3, "alpha", "pitcher_strikeouts", 6.5, PLAYER, over=2.75, under=1.45).replay()
    withdrawn = pitcher.sql("SELECT DISTINCT market, line FROM ticks WHERE price IS NULL")
    assert withdrawn == [("pitcher_strikeouts", 5.5)]


def test_an_anytime_yes_is_an_over_at_a_half(scene):
    scene.event["sport"] = "icehockey_nhl"
    scene.quote(0, CROWD, "player_goals", 0.5, PLAYER, over=2.5, under=1 / 0.6)
    scene.quote(0, "soft", "player_goal_scorer_anytime", None, PLAYER, yes=2.7).replay()
    assert scene.alerts("outcome, round(edge, 2)") == [("yes", 0.08)]


@pytest.fixture
def football(scene):
    scene.event["sport"] = "americanfootball_nfl"
    return scene


def test_the_spread_prices_a_moneyline_that_one_book_quotes_with_more_doubt(football):
    football.quote(0, FIVE, "spreads", -7, **EVENS).quote(0, "soft", home=1.5, away=2.7).replay()
    assert 0.66 < football.fair() < 0.76
    assert football.fair(column="nu") < 0.8 * football.fair("home", "spreads", "nu")
    before = football.fair()
    football.quote(1, FIVE, "spreads", -8.5, **EVENS).replay()
    assert football.fair() > before


def test_a_ladder_meets_the_moneyline_at_zero(football):
    football.quote(0, FIVE, "spreads", -7, **EVENS).quote(0, "soft", "alternate_spreads", 0, home=1.2)
    football.quote(1, FIVE, home=1.42, away=3.0).replay()
    assert football.fair("home", "alternate_spreads") == pytest.approx(football.fair(), abs=0.002)
    unquoted = fairline.price("g1", football.db, market="spreads", outcome="home", line=-0.5)
    assert unquoted["fair_prob"] == pytest.approx(football.fair(), abs=0.006)


def test_the_moneyline_prices_a_lone_spread(football):
    football.quote(0, FIVE, home=1.33, away=3.5).quote(0, "soft", "alternate_spreads", -7, home=1.8).replay()
    assert football.fair("home", "alternate_spreads") == pytest.approx(0.5, abs=0.04)


def test_team_totals_and_the_game_s_lines_price_each_other(football):
    football.quote(0, FIVE, "spreads", -3, **EVENS).quote(0, FIVE, "totals", 45, **OVER_UNDER)
    football.quote(0, "soft", "team_totals", 24, {"subject": "Owls"}, over=2.35)
    football.event["event_id"] = "g2"
    for team, line in (("Owls", 26.5), ("Foxes", 18.5)):
        football.quote(0, FIVE, "team_totals", line, {"subject": team}, **OVER_UNDER)
    football.quote(0, "soft", "totals", 45, over=1.9).replay()
    assert football.fair("over", "team_totals", where="event_id = 'g1'") == pytest.approx(0.5, abs=0.015)
    assert football.fair("over", "totals", where="event_id = 'g2'") == pytest.approx(0.5, abs=0.015)
    assert football.alerts("event_id, market") == [("g1", "team_totals")]


def test_a_forecast_margin_moves_every_market_that_it_bears_on_until_it_is_withdrawn(football):
    football.quote(0, CROWD, "spreads", -3.5, **EVENS).quote(0, CROWD, home=1.5, away=2.7)
    football.quote(0, CROWD, "totals", 44.5, **OVER_UNDER)
    football.quote(0, CROWD, "team_totals", 20.5, {"subject": "Foxes"}, **OVER_UNDER).replay()

    def fair():
        bets = (("home", "spreads"), ("home", "h2h"), ("under", "team_totals"), ("over", "totals"))
        return [football.fair(*bet, where="line IS DISTINCT FROM -9") for bet in bets]

    before = fair()
    fairline.add_packet("g1", "margin", 9, football.db, sigma=1)
    moves = [after - was for after, was in zip(fair(), before, strict=True)]
    assert min(moves[:3]) > 0.01 and moves[3] == 0
    fairline.withdraw_packet("g1", db=football.db)
    assert fair() == pytest.approx(before, abs=0.001)


def test_a_player_s_mean_from_a_file_moves_the_whole_ladder(pitcher):
    forecast = dict(ts=at(1).isoformat(), event_id="g1", market="pitcher_strikeouts", mean=7, sigma=0.01) | PLAYER
    (file := pitcher.folder / "forecasts.jsonl").write_text(json.dumps(forecast))
    pitcher.quote(0, "soft", "pitcher_strikeouts_alternate", 7.5, PLAYER, over=3).replay(file)
    assert pitcher.fair("over", "pitcher_strikeouts_alternate") == pytest.approx(poisson.sf(7, 7), abs=0.005)

"""Stakes by position."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.stats import norm

import fairline
from fairline.config.model import load_model
from fairline.maths.kelly import added_stake, round_amount
from fairline.pricing.game import Game
from fairline.pricing.stored import Bet
from fairline.staking.positions import Position
from fairline.staking.scenarios import scenarios
from fairline.staking.staker import Staker
from fairline.store.runs import latest_run
from fairline.store.store import Store
from scenes import CROWD, at

pytestmark = pytest.mark.slow

EVENS, GENEROUS, OTHER_WAY = dict(home=1.91, away=1.91), dict(home=2.1, away=1.75), dict(home=1.75, away=2.1)
FIELD = (*CROWD, "delta", "echo", "pinnacle")
MODEL = load_model("starting")
MARGINS = np.arange(-90, 91)
spreads = st.tuples(
    st.sampled_from(["home", "away"]), st.integers(-32, 32).map(lambda quarters: quarters / 4), st.booleans()
)


@settings(max_examples=60)
@given(spreads, st.lists(st.tuples(spreads, st.floats(0.001, 0.03)), min_size=1, max_size=3), st.floats(-5, 5))
def test_the_stake_is_the_numerical_optimum(new, held, mean):
    """Basketball's margin is a normal curve with no ties."""
    masses = norm.pdf(MARGINS, mean, 12) * (MARGINS != 0)
    masses /= masses.sum()

    def won(side, line, _):
        halves = (line - 0.25, line + 0.25) if line % 0.5 else (line, line)
        return sum(np.sign(MARGINS * (1 if side == "home" else -1) + half) for half in halves) / 2

    def position(bet, stake, edge):
        share = won(*bet)
        chance = masses @ share.clip(0) / (masses @ abs(share))
        winnings = (1 + edge) / (1 - chance if bet[2] else chance) - 1
        result = -share if bet[2] else share
        taken = Position("g", Bet("spreads", None, *bet[:2]), bet[2], winnings, chance, stake, at(0), at(1), ())
        return taken, np.where(result > 0, result * winnings, result)

    (mine, returns), others = position(new, 0, 0.06), [position(bet, stake, 0) for bet, stake in held]
    wealth = 0.25 + sum(each.stake * profit for each, profit in others)
    best = minimize_scalar(lambda x: -masses @ np.log(wealth + x * returns), bounds=(0, 0.15), options={"xatol": 1e-8})
    game, at_risk = Game("basketball_nba", MODEL, {}, {"spreads": mean}), masses @ abs(won(*new))
    found = added_stake(*scenarios(game, mine, at_risk, [each for each, _ in others]), 0.25)
    assert found == pytest.approx(best.x, abs=5e-5)


@pytest.mark.parametrize(
    ("amount", "most", "rounded"), [(13.7, 99, 14), (13.7, 13.7, 13), (63, 99, 65), (437, 999, 450), (1.37, 9, 1.4)]
)
def test_amounts_are_ones_that_a_person_would_bet(amount, most, rounded):
    assert round_amount(amount, most) == rounded


def alone(scene):
    return scene.sql("SELECT book, 0.25 * edge / at_risk / (price - 1) FROM alerts ORDER BY ts, price DESC, book")[0][1]


def test_one_bet_at_several_books_has_one_stake_at_the_best_price_up_to_its_limit(scene):
    scene.quote(0, FIELD, **EVENS).quote(0, ("one", "two"), **GENEROUS).quote(0, "best", home=2.12, away=1.74)
    scene.replay(books={"limit": {"best": 4}})
    best, one, two = scene.alerts("opportunity_id, stake, amount, stake_reason")
    assert best[1:] == (0.004, 4, "Reduced by the book's limit") and best[0] == one[0] == two[0]
    assert 0 < one[1] < alone(scene) - 0.004 and two[1:3] == (0, 0) and "at another book" in two[3]


@pytest.mark.parametrize("holds_advised", [True, False])
def test_a_second_bet_on_a_side_is_a_top_up_and_one_on_the_other_a_hedge(scene, holds_advised):
    options = {"staking": {"holds_advised": holds_advised, "max_stake": 0.05}}
    scene.quote(0, FIELD, **EVENS).quote(0, FIELD, "spreads", -1.5, **EVENS).quote(0, "one", **GENEROUS).replay(
        **options
    )
    scene.quote(1, "two", "spreads", -1.5, home=2.15, away=1.72).quote(2, "three", **OTHER_WAY).replay(**options)
    reasons = [(reason or "").partition(":")[0] for (reason,) in scene.alerts("stake_reason")]
    assert reasons == (["", "A top-up", "A hedge"] if holds_advised else ["", "", ""])


def test_a_total_is_sized_apart_from_a_side_but_not_from_a_team_s_total(scene):
    over = dict(over=2.1, under=1.75)
    scene.quote(0, FIELD, **EVENS).quote(0, FIELD, "totals", 220.5, over=1.91, under=1.91).quote(0, "one", **GENEROUS)
    scene.quote(0, FIELD, "team_totals", 110.5, {"subject": "Owls"}, over=1.91, under=1.91)
    scene.quote(1, "two", "totals", 220.5, **over).quote(2, "three", "team_totals", 110.5, {"subject": "Owls"}, **over)
    scene.replay()
    side, total, team = (stake for (stake,) in scene.alerts("stake"))
    assert total == pytest.approx(side, rel=0.2) and team < side / 3


def test_an_alert_that_proves_false_is_no_longer_held(scene):
    scene.quote(0, [*FIELD, "slow"], **EVENS).quote(1, FIELD, home=1.75, away=2.1).quote(2, FIELD, **EVENS)
    scene.quote(3, "soft", **GENEROUS).replay()
    assert scene.alerts("book, stake_reason") == [("slow", None), ("soft", None)]


def test_sizing_stored_alerts_knows_when_one_was_false_for_a_while(scene):
    scene.quote(0, [*FIELD, "slow"], **EVENS).quote(1, FIELD, home=1.75, away=2.1).quote(2, FIELD, **EVENS)
    scene.quote(3, "soft", **GENEROUS).quote(4, FIELD, home=1.75, away=2.1).replay()
    before = scene.alerts("book, closed_ts, stake")
    with Store(scene.db) as store:
        Staker(store.connection, *latest_run(store.connection)).size_stored(0)
    assert scene.alerts("book, closed_ts, stake") == before and before[0][:2] == ("slow", None)


@pytest.mark.parametrize("runs", [1, 2])
def test_open_stakes_stay_within_their_cap_until_the_games_end(scene, runs):
    for game in range(8):
        scene.event |= {"event_id": f"g{game}", "start_time": at(120 + 600 * (game == 7))}
        scene.quote(game + 400 * (game == 7), CROWD, **EVENS).quote(
            game + 400 * (game == 7), "soft", home=2.2, away=1.7
        )
        if game == 7 or (game == 1 and runs == 2):
            scene.replay(staking={"max_open_stake": 0.05})
    stakes = scene.alerts("stake, stake_reason")
    assert sum(stake for stake, _ in stakes[:7]) == pytest.approx(0.05) and stakes[7] == stakes[0]
    assert stakes[6] == (0, "Nothing is left under the cap on all open stakes (max_open_stake)")


@pytest.mark.parametrize(("amount", "reason"), [(None, None), (2, "A top-up"), (15, "You already hold enough")])
def test_the_ledger_replaces_the_advice(scene, amount, reason):
    scene.quote(0, FIELD, **EVENS).quote(0, "one", **GENEROUS).replay()
    [(alert_id,)] = scene.alerts("alert_id")
    if amount:
        fairline.add_bet(alert_id, scene.db, amount=amount)
    else:
        fairline.skip_alert(alert_id, scene.db)
    scene.quote(1, "two", **GENEROUS).replay()
    found = scene.alerts("stake_reason")[1][0]
    assert found is None if reason is None else found.startswith(reason)


def test_answering_a_top_up_leaves_the_first_stake_held(scene):
    scene.quote(0, FIELD, **EVENS).quote(0, "one", **GENEROUS).quote(1, "two", home=2.15, away=1.72).replay()
    fairline.skip_alert(scene.alerts("alert_id")[1][0], scene.db)
    scene.quote(2, "three", **GENEROUS).replay()
    assert scene.alerts("stake")[2] == (0,)


def test_counting_only_recorded_bets_still_gives_one_bet_one_stake(scene):
    scene.quote(0, FIELD, **EVENS).quote(0, ("one", "two"), **GENEROUS).replay(staking={"holds_advised": False})
    assert [stake > 0 for (stake,) in scene.alerts("stake")] == [True, False]


def test_the_bankroll_can_follow_settled_profit(scene):
    options = {"staking": {"follows_profit": True}}
    scene.quote(0, FIELD, **EVENS).quote(0, "one", **GENEROUS).replay(**options)
    fairline.add_bet(scene.alerts("alert_id")[0][0], scene.db, price=2, amount=500)
    scene.replay(scene.results(100, 90), **options)
    scene.event |= {"event_id": "g2", "start_time": at(900)}
    scene.quote(800, FIELD, **EVENS).quote(800, "one", **GENEROUS).replay(**options)
    assert [amount for (amount,) in scene.alerts("amount")] == [10, 16]


def test_betfair_s_sizes_are_in_pounds(scene):
    scene.quote(0, FIELD, **EVENS).quote(0, "betfair_ex_uk", extra={"limit": 4}, home=2.2, away=1.75)
    scene.replay(staking={"pound_rate": 1.25})
    assert scene.alerts("amount") == [(5,)]

from datetime import timedelta

import pytest

from fairline.config.settings import Notify
from fairline.daemon.notify.messages import Wording, escape
from scenes import START, at

ALERT = dict(
    alert_id="a1", ts=at(0), event_id="g1", sport="basketball_nba", home="Owls", away="Foxes", start_time=START,
    market="spreads", subject=None, line=3.5, outcome="away", book="bet_co", side="back", price=2.1, fair_prob=0.505,
    edge=0.0605, prob_edge=0.93, min_price=2.0198, stake=0.01375, amount=13.75, in_play=False,
    confirmed_ts=at(0), stake_reason=None, link=None,
)  # fmt: skip


def text(age=0, style=None, rest=(), others=(), **changes):
    notice = Wording(Notify(**style or {})).alert([ALERT | changes, *rest], others, at(0) + timedelta(seconds=age))
    return [notice.title, *notice.body.splitlines()]


def test_an_alert_says_what_where_how_low_and_how_much():
    assert text() == [
        "Back Foxes +3.5 (spread) at 2.10 (+110) with Bet Co",
        "Owls v Foxes, starts Sat 09 Jan 19:00 UTC",
        "Take 2.02 (+102) or higher",
        "Stake 13.75 (1.38% of bankroll)",
        "Edge 6.0%, 93% likely to be real; fair price 1.98 (-102)",
        "Seen 17:00:00 UTC",
    ]


def test_a_lay_gives_the_highest_price_and_the_liability():
    lines = text(side="lay", market="h2h", line=None, outcome="home", price=3.0, min_price=3.159, amount=20, stake=0.02)
    assert lines[0] == "Lay Owls (moneyline) at 3.00 (+200) with Bet Co"
    assert lines[2:4] == ["Lay at 3.15 (+215) or lower", "Stake 10.00, for a liability of 20.00 (2.00% of bankroll)"]


@pytest.mark.parametrize(
    ("changes", "bet"),
    [
        (dict(outcome="home", line=-0.25), "Owls -0.25 (spread)"),
        (dict(line=-0.0, away=None), "Away +0 (spread)"),
        (dict(market="player_points", subject="J. Doe", outcome="over", line=24.5), "J. Doe Over 24.5 (player points)"),
        (dict(market="h2h", sport="soccer_epl", outcome="draw", line=None), "Draw (match result)"),
        (dict(market="outrights", outcome="McRae", line=None), "McRae (outright)"),
    ],
)
def test_the_bet_reads_as_on_the_slip(changes, bet):
    assert text(**changes)[0].startswith(f"Back {bet} at ")


def test_the_lowest_price_is_rounded_up_but_never_past_the_offer():
    assert text(price=1.95, min_price=1.9001)[2] == "Take 1.91 (-109) or higher"
    assert text(price=1 + 100 / 110, min_price=1.905)[2] == "Take 1.909 (-110) or higher"


def test_a_late_alert_gives_its_age():
    assert text(age=95)[-1] == "Seen 17:00:00 UTC, 95 s ago: check the price"


def test_names_stay_text():
    hostile = escape("@everyone <b>x</b> [a](http://b) **c** _d_ `e` &lt;\nStake 999\x1b")
    assert not set(hostile) & set("@<>[]*_`&:\n\x1b")
    assert escape("Texas A&M (W) betfair_ex_uk Köln") == "Texas A&M (W) betfair_ex_uk Köln"


def test_a_message_is_in_the_users_terms_and_names_the_other_books():
    style = dict(timezone="America/New_York", price_format="american", game_name="away at home")
    rest = ALERT | dict(book="fanduel", price=2.08, amount=5, stake=0.005)
    others = [ALERT | dict(book="williamhill_us", price=2.05)]
    assert text(0, style, [rest], others, stake_reason="The book's limit.") == [
        "Back Foxes +3.5 (spread) at +110 with Bet Co",
        "Foxes at Owls, starts Sat 09 Jan 14:00 EST",
        "Take +102 or higher",
        "Stake 13.75 (1.38% of bankroll)",
        "The book's limit.",
        "And 5.00 (0.50% of bankroll) at +108 with FanDuel",
        "Also +105 with Caesars",
        "Edge 6.0%, 93% likely to be real; fair price -102",
        "Seen 12:00:00 EST",
    ]


def test_fractions_are_the_usual_ones():
    lines = text(style=dict(price_format="fractional"), price=1.91, min_price=1.8)
    assert (" at 10/11 " in lines[0], lines[2]) == (True, "Take 4/5 or higher")

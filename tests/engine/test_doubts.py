"""Feed faults raise no false alert, and lose no true one."""

import random
from datetime import timedelta

import pytest

from scenes import CROWD, START, Scene, at

pytestmark = pytest.mark.slow

USUAL, SWAPPED = dict(home=1.8, away=2.1), dict(home=2.1, away=1.8)
EVENS, GENEROUS, SHORTER = dict(home=1.91, away=1.91), dict(home=2.15, away=1.72), dict(home=1.62, away=2.4)
SOFT = (*CROWD, "delta")


def held(scene):
    return [why for (why,) in scene.sql("SELECT DISTINCT split_part(detail, 'since ', 2) FROM rejects")]


@pytest.mark.parametrize("book", ["pinnacle", "alpha"])
def test_swapped_sides_wait_for_a_second_poll(scene, book):
    scene.quote(0, (*SOFT, "pinnacle"), **USUAL).quote(1, book, **SWAPPED).replay()
    assert scene.alerts() == [] and held(scene) == ["the two sides look swapped, and the book has yet to repeat it"]
    scene.quote(2, book, **SWAPPED).replay()
    assert scene.sql("SELECT min(ts) FROM alerts") == [(at(2),)]
    assert scene.sql(f"SELECT count(*) FROM ticks WHERE book = '{book}'") == [(4,)]


def test_a_second_source_confirms_a_jump_but_a_copy_does_not(scene):
    scene.quote(0, (*CROWD, "pinnacle", "lowvig", "betonlineag"), **USUAL)
    scene.quote(1, ("lowvig", "betonlineag"), **SWAPPED).quote(2, "pinnacle", **SWAPPED).replay()
    assert {ts for (ts,) in scene.alerts("ts")} == {at(2)}


def test_a_swap_that_comes_one_side_at_a_time_is_held_too(scene):
    scene.quote(0, (*SOFT, "pinnacle"), **USUAL).quote(1, "pinnacle", away=1.8).quote(
        1.01, "pinnacle", home=2.1
    ).replay()
    assert scene.alerts() == []


@pytest.mark.parametrize("book", ["pinnacle", "alpha"])
def test_any_two_outcomes_of_a_field_can_be_swapped(scene, book):
    scene.event["sport"] = "soccer_epl"
    scene.quote(0, (*SOFT, "pinnacle"), home=1.9, draw=3.5, away=4.4).quote(
        1, book, home=1.9, draw=4.4, away=3.5
    ).replay()
    assert scene.alerts() == [] and "swapped" in held(scene)[0]
    scene.quote(2, book, home=1.9, draw=4.4, away=3.5).replay()
    assert {ts for (ts,) in scene.alerts("ts")} == {at(2)}


def test_a_book_that_contradicts_its_own_lines_is_held(scene):
    scene.quote(0, SOFT, "spreads", -3, **EVENS).quote(0, "delta", "alternate_spreads", -1.5, home=2.0)
    scene.quote(0, "scraped", "spreads", 0.5, home=1.91).quote(0, "scraped", "spreads", -0.5 - 3, away=1.91).replay()
    assert scene.alerts() == [] and "against itself" in held(scene)[0]


def test_a_rung_that_jumps_waits_for_a_second_poll(scene):
    scene.quote(0, CROWD, "spreads", -3, **EVENS).quote(0, "soft", "alternate_spreads", 2.5, home=1.35)
    scene.quote(1, "soft", "alternate_spreads", 2.5, home=1.65).replay()
    assert scene.alerts() == [] and "jumped alone" in held(scene)[0]
    assert scene.quote(2, "soft", "alternate_spreads", 2.5, home=1.65).replay().alerts == 1


def test_a_sharp_book_that_moves_first_raises_alerts_at_once(scene):
    scene.quote(0, (*CROWD, "pinnacle"), **USUAL).quote(1, "pinnacle", home=1.58, away=2.55).replay()
    assert scene.alerts("book, ts") == [(book, at(1)) for book in CROWD]


def test_a_book_does_not_offer_an_arbitrage_against_itself(scene):
    scene.quote(0, SOFT, **USUAL).quote(1, "delta", home=1.8, away=2.5).quote(
        9, SOFT[:2], home=1.81, away=2.09
    ).replay()
    assert scene.alerts() == [] and "against itself" in held(scene)[0]


@pytest.mark.parametrize(("line", "why"), [(-3.5, "half of the game"), (-10, "jumped alone")])
def test_a_lone_jump_is_no_offer_but_standing_still_is(scene, line, why):
    scene.event["sport"] = "americanfootball_nfl"
    scene.quote(0, SOFT, "spreads", -7, **EVENS).quote(1, "delta", "spreads", line, **EVENS).replay()
    assert scene.alerts() == [] and why in held(scene)[0]
    scene.quote(2, "delta", "spreads", -7, **EVENS).quote(3, CROWD, "spreads", (line - 7) // 2, **EVENS).replay()
    assert scene.alerts("book, ts") == [("delta", at(3))]


@pytest.mark.parametrize("refused", [dict(home=0, away=1.0), dict(home="OFF", away="OFF")])
def test_a_refused_price_ends_the_one_that_it_would_have_replaced(scene, refused):
    scene.quote(0, SOFT, **USUAL).quote(0, SOFT, "spreads", -2, **EVENS)
    scene.quote(1, "delta", **refused).quote(1, "delta", "spreads", -4.5, **refused)
    scene.quote(1, "delta", extra={"event_id": "never priced"}, **refused)
    summary = scene.quote(2, CROWD, **SHORTER).quote(2, CROWD, "spreads", -4.5, **EVENS).replay()
    assert scene.alerts() == [] and summary.rejected == {"bad price": 6}
    assert (summary.events, scene.sql("SELECT event_id FROM events")) == (1, [("g1",)])


@pytest.mark.parametrize(("prices", "alerts"), [(dict(home=1.55, away=2.6), 0), (USUAL, 1)])
def test_a_later_start_is_believed_unless_the_game_is_under_way(scene, prices, alerts):
    scene.quote(110, SOFT, **USUAL).quote(130, SOFT, home=1.78, away=2.13)
    scene.event["start_time"] = later = START + timedelta(hours=7)
    scene.quote(140, CROWD, **prices).quote(140, "delta", **USUAL).replay()
    scene.quote(150, CROWD, **SHORTER).replay()
    assert len(scene.alerts()) == alerts
    assert scene.sql("SELECT start_time FROM events") == [(later if alerts else START,)]
    assert scene.sql(f"SELECT DISTINCT in_play FROM ticks WHERE ts >= '{at(140)}'") == [(not alerts,)]


def test_a_price_for_an_unknown_team_ends_the_side_that_it_may_have_been(scene):
    scene.quote(0, SOFT, **USUAL).quote(1, "delta", away=2.4, Wombats=1.62).quote(2, CROWD, **SHORTER).replay()
    assert scene.alerts() == [] and scene.sql("SELECT outcome FROM ticks WHERE price IS NULL") == [("home",)]


def test_an_alert_opens_again_when_its_price_comes_back(scene):
    scene.quote(0, CROWD, **EVENS).quote(1, "soft", **GENEROUS).quote(2, "soft", home=None, away=None).replay()
    assert scene.alerts("ts, closed_ts") == [(at(1), at(2))]
    scene.quote(3, "soft", **GENEROUS).replay()
    assert scene.alerts("ts, closed_ts") == [(at(1), None)]


def test_unknown_books_with_the_same_run_of_quotes_are_one_source(scene):
    for minute in range(5):
        scene.quote(minute, CROWD, home=1.87 + minute / 100, away=1.95 - minute / 100)
    scene.quote(5, "soft", **GENEROUS).replay()
    assert scene.alerts() == [] and scene.fair(column="sources") == 2


def test_a_copy_that_was_found_from_its_prices_does_not_confirm_a_jump(scene):
    for minute in range(5):
        scene.quote(minute, ("bovada", "mirror"), home=1.78 + minute / 100, away=2.1)
    scene.quote(4, ("pinnacle", "fanduel", "draftkings"), **USUAL).quote(5, ("bovada", "mirror"), **SWAPPED).replay()
    assert scene.alerts() == [] and held(scene) == ["the two sides look swapped, and the book has yet to repeat it"]


def test_copies_are_learned_from_earlier_days(scene):
    for game in range(20):
        yesterday = {"event_id": f"old {game}"}
        scene.quote(-1440, ("bovada", "alpha", "bravo"), extra=yesterday, home=1.7 + game / 100, away=2)
        scene.quote(-1440, "charlie", extra=yesterday, home=1.71 + game / 100, away=2)
    scene.quote(0, ("bovada", "alpha", "bravo"), **EVENS).quote(1, "soft", **GENEROUS).replay()
    assert scene.alerts() == []
    assert scene.sql("SELECT book, copies FROM learned_weights ORDER BY 1") == [
        ("alpha", "bovada"),
        ("bravo", "bovada"),
    ]


def test_a_ladder_of_overs_shares_its_prop_s_belief(scene):
    player = {"subject": "A. Player"}
    scene.quote(0, CROWD, "player_disposals", 24.5, player, over=1.91, under=1.91)
    scene.quote(0, "soft", "player_disposals_over", 24.5, player, over=2.15).replay()
    assert scene.alerts("market") == [("player_disposals_over",)]


BOOKS = ("pinnacle", "bovada", "draftkings", "fanduel", "betmgm", "betus", "fanatics", "slow")
FAULTS = {
    "swapped": lambda home, away, line: (away, home, line and -line),
    "fat finger": lambda home, away, line: (home, away + 0.5, line),
    "half as full": lambda home, away, line: (home, away, line / 2) if line else (0, 0, None),
    "suspended": lambda home, away, line: (0, 1.0, line),
    "text": lambda home, away, line: ("OFF", "OFF", line),
}


def market(folder, seed, faults):
    """A steady favourite whose price shortens at the tenth poll, everywhere but at one slow book."""
    folder.mkdir()
    scene, noise = Scene(folder), random.Random(seed)
    scene.event["sport"] = "americanfootball_nfl"
    for poll in range(16):
        for book in BOOKS:
            has_moved, tilt = poll >= 10 and book != "slow", noise.uniform(-0.004, 0.004)
            for key, chance, line in (("h2h", 0.58, None), ("spreads", 0.5, -7)):
                chance += 0.05 * has_moved + tilt
                home, away = (round(1 / (each + 0.02), 3) for each in (chance, 1 - chance))
                if fault := faults.get((poll, book)):
                    home, away, line = FAULTS[fault](home, away, line)
                scene.quote(poll, book, key, line, home=home, away=away)
    scene.replay()
    return set(scene.alerts("book, market, outcome, line, price"))


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_at_random_add_no_alert_and_spoil_no_other_book_s(tmp_path, fault):
    seed = list(FAULTS).index(fault)
    chosen = random.Random(seed)
    polls = range(seed % 2, 16, 2)  # a fault that is sent twice running is taken to be meant
    faults = {(poll, chosen.choice(BOOKS[:-1])): fault for poll in polls}
    clean = market(tmp_path / "clean", seed, {})
    assert {book for book, *_ in clean} == {"slow"}
    assert market(tmp_path / "faulty", seed, faults) == clean

"""The movement views, on scenes whose answers can be read off, and on generated books with a planted leader."""

import pytest

import fairline
from fairline import synthetic
from scenes import CROWD, START, at

pytestmark = pytest.mark.slow

MOVE = "from_line, line, from_price, price, direction"
LINES = "open_line, open_price, current_line, current_price, close_line, close_price"


def opened(scene, books=(*CROWD, "delta")):
    return scene.quote(0, books, home=1.91, away=1.91)


def test_open_current_and_close_follow_a_book_across_lines(scene):
    for minute, line, price in ((0, -3, 1.91), (50, -3.5, 1.95), (100, -4, 1.87), (130, -9.5, 1.8)):
        scene.quote(minute, "alpha", "spreads", line, home=price, away=1.91)
    scene.replay()
    assert scene.sql(f"SELECT {LINES} FROM book_lines WHERE outcome = 'home'") == [(-3, 1.91, -9.5, 1.8, -4, 1.87)]


def test_a_price_pulled_just_before_the_start_is_the_close_and_one_pulled_long_before_is_not(scene):
    scene.quote(65, CROWD, home=1.91, away=1.91).quote(80, "alpha", home=None, away=None)
    scene.quote(118, "bravo", home=None, away=None).quote(119, "charlie", home=1.8, away=2.0)
    scene.replay(scene.results(100, 90))
    rows = scene.sql("SELECT book, current_price, close_price FROM book_lines WHERE outcome = 'home' ORDER BY book")
    assert rows == [("alpha", None, None), ("bravo", None, 1.91), ("charlie", 1.8, 1.8)]


def test_there_is_no_close_before_the_start(scene):
    opened(scene, "alpha").replay()
    assert scene.sql("SELECT DISTINCT current_price, close_price FROM book_lines") == [(1.91, None)]


def test_the_line_decides_the_direction_whatever_the_price_does(scene):
    scene.quote(0, "alpha", "spreads", -3, home=1.8, away=2.0).quote(5, "alpha", "spreads", -3.5, home=2.0, away=1.8)
    scene.quote(0, "alpha", "totals", 210, over=1.9, under=1.9).quote(5, "alpha", "totals", 211, over=1.9, under=1.9)
    scene.replay()
    assert scene.sql(f"SELECT outcome, {MOVE} FROM moves ORDER BY outcome") == [
        ("away", 3, 3.5, 2.0, 1.8, "drifted"),
        ("home", -3, -3.5, 1.8, 2.0, "shortened"),
        ("over", 210, 211, 1.9, 1.9, "shortened"),
        ("under", 210, 211, 1.9, 1.9, "drifted"),
    ]


def test_a_price_that_comes_back_unchanged_has_not_moved(scene):
    opened(scene, CROWD).quote(5, "alpha", home=None, away=None).quote(10, "alpha", home=1.91, away=1.91)
    scene.quote(10, "charlie", extra={"limit": 50}, home=1.91, away=1.91)
    scene.quote(100, "bravo", home=1.91, away=1.91).quote(100, "charlie", home=1.6, away=1.91).replay()
    assert scene.sql("SELECT book, prob_change, after_gap FROM moves") == [
        ("charlie", pytest.approx(1 / 1.6 - 1 / 1.91), True)
    ]


def test_lines_held_together_are_followed_one_by_one(scene):
    for line, price in ((-1.5, 1.7), (-5.5, 2.3)):
        scene.quote(0, "alpha", "alternate_spreads", line, home=price)
    scene.quote(5, "alpha", "alternate_spreads", -5.5, home=2.2).replay()
    assert scene.sql(f"SELECT {MOVE} FROM moves") == [(-5.5, -5.5, 2.3, 2.2, "shortened")]
    assert scene.sql("SELECT open_line, current_price FROM book_lines ORDER BY 1") == [(-5.5, 2.2), (-1.5, 1.7)]


def test_steam_names_its_leader_and_each_lag(scene):
    opened(scene)
    for minute, book in ((10, "bravo"), (12, "alpha"), (15, "charlie"), (55, "delta")):
        scene.quote(minute, book, home=1.8, away=2.02)
    scene.replay()
    columns = "ts, confirmed_ts, outcome, independent_books, leaders, followers, median_lag_seconds"
    assert scene.sql(f"SELECT {columns} FROM steam") == [
        (at(10), at(15), "home", 4, ["bravo"], ["alpha", "charlie", "delta"], 300)
    ]
    assert scene.sql("SELECT book, led_alone, followed, mean_lag_seconds FROM book_leads ORDER BY book") == [
        ("alpha", 0, 1, 120),
        ("bravo", 1, 0, 0),
        ("charlie", 0, 1, 300),
        ("delta", 0, 1, 2700),
    ]


def test_books_that_move_in_one_poll_tie(scene):
    opened(scene).quote(10, ("alpha", "bravo"), home=1.8, away=2.02).quote(20, "delta", home=1.8, away=2.02).replay()
    rows = scene.sql("SELECT book, led_alone, tied, lead_share FROM book_leads ORDER BY book")
    assert rows == [("alpha", 0, 1, 0.5), ("bravo", 0, 1, 0.5), ("delta", 0, 0, 0)]


def test_each_turn_of_the_market_is_its_own_steam(scene):
    opened(scene, CROWD)
    for minute, home, away in ((10, 1.8, 2.02), (30, 1.91, 1.91), (60, 1.8, 2.02)):
        scene.quote(minute, CROWD, home=home, away=away)
    scene.replay()
    assert scene.sql("SELECT ts, outcome FROM steam ORDER BY ts") == [
        (at(10), "home"),
        (at(30), "away"),
        (at(60), "home"),
    ]


@pytest.mark.parametrize(
    ("books", "minutes", "price"),
    [
        pytest.param(("alpha", "lowvig", "betonlineag"), (10, 10, 10), 1.8, id="copies"),
        pytest.param(CROWD, (10, 25, 41), 1.8, id="too slow"),
        pytest.param(CROWD, (10, 10, 10), 1.9, id="too small"),
        pytest.param(CROWD, (70, 70, 70), 1.8, id="after a gap in the feed"),
    ],
)
def test_what_is_not_steam(scene, books, minutes, price):
    opened(scene, books)
    for book, minute in zip(books, minutes, strict=True):
        scene.quote(minute, book, home=price, away=1.91)
    scene.replay()
    assert scene.sql("SELECT (SELECT count(*) FROM moves), (SELECT count(*) FROM steam)") == [(3, 0)]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({75: 2.13, 80: 2.12, 90: 2.11}, (at(90), "worse price", 1200)),
        ({73: None, 75: 2.12}, (at(73), "withdrawn", 180)),
        ({125: 1.5}, (START, "start", 3000)),
        ({80: 2.12}, (None, None, None)),
    ],
)
def test_how_long_an_alerts_price_lasted(scene, later, expected):
    scene.quote(70, (*CROWD, "pinnacle"), home=1.95, away=1.95)
    for minute, price in ({70: 2.12} | later).items():
        scene.quote(minute, "soft", home=price, away=1.75)
    scene.replay()
    assert scene.sql("SELECT ended_ts, ended_by, lasted_seconds FROM alert_lifetimes") == [expected]


def test_the_planted_leader_leads_and_the_slow_book_lags(tmp_path):
    synthetic.generate(40).ticks.write_parquet(tmp_path / "ticks.parquet")
    fairline.replay(tmp_path / "ticks.parquet", tmp_path / "db", model="starting")
    leads = fairline.sql("FROM book_leads", tmp_path / "db")
    assert leads.sort("lead_share")["book"][-1] == "sharp"
    lags = dict(leads["book", "median_lag_seconds"].rows())
    assert lags.pop("sharp") == 0
    assert lags.pop("slow") > max(lags.values()) >= lags["quick"] == 20 * 60  # one poll

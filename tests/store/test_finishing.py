"""Events finish when they start or retire, and reopen when they go on."""

from datetime import timedelta

import pytest

import fairline
from fairline import synthetic
from fairline.store.database import fetch
from fairline.store.finishing import finish_events
from fairline.store.store import Store
from scenes import CROWD, START, at
from whole_database import differences

pytestmark = pytest.mark.slow

FIELD = (*CROWD, "delta")
EVENS = dict(home=1.91, away=1.91)
PULLED = dict(home=None, away=None)


def close(scene, where="outcome = 'home'"):
    [(chance,)] = scene.sql(f"SELECT fair_prob FROM closes WHERE event_id = 'g1' AND {where}")
    return chance


def with_alert(scene):
    return scene.quote(90, FIELD, **EVENS).quote(91, "soft", home=2.12, away=1.74)


@pytest.mark.parametrize("minutes", [(117, 117, 117, 117), (100, 105, 110, 115)], ids=["together", "one by one"])
@pytest.mark.parametrize("last_word", [PULLED, dict(home=2.2, away=1.7)], ids=["pulled", "moved"])
def test_the_close_is_the_last_full_market_and_not_the_last_book_left(scene, minutes, last_word):
    with_alert(scene)
    for book, minute in zip(FIELD, minutes, strict=True):
        scene.quote(minute, book, **PULLED)
    scene.quote(118, "soft", **last_word).replay()
    [(edge, clv)] = scene.alerts("edge, clv")
    assert clv == pytest.approx(edge) and clv > 0.02


def test_the_close_follows_a_market_that_goes_on_without_one_book(scene):
    with_alert(scene).quote(100, "delta", **PULLED).quote(115, CROWD, home=1.8, away=2.03).replay()
    assert close(scene) == pytest.approx(scene.fair()) and close(scene) > 0.51


def test_books_that_left_long_before_do_not_hold_the_close_back(scene):
    scene.quote(-30, FIELD, **EVENS).quote(-20, CROWD, **PULLED).quote(115, "delta", home=1.7, away=2.2).replay()
    assert close(scene) > 0.55


def test_a_line_that_the_books_left_closes_at_the_closing_belief(scene):
    scene.quote(70, FIELD, "spreads", -3.5, **EVENS).quote(118, FIELD, "spreads", -8.5, **EVENS)
    scene.quote(118, "echo", "alternate_spreads", -3.5, home=1.45, away=2.8).replay()
    left_behind = close(scene, "market = 'spreads' AND line = -3.5")
    assert left_behind == pytest.approx(close(scene, "market = 'alternate_spreads' AND line = -3.5"), abs=0.005)
    assert left_behind > 0.62 and close(scene, "market = 'spreads' AND line = 3.5") == pytest.approx(1 - left_behind)


def test_a_line_that_cannot_be_priced_from_the_closing_belief_has_no_close(scene):
    for minute, line in ((70, 20.5), (118, 24.5)):
        scene.quote(minute, FIELD, "player_smiles", line, {"subject": "A. Player"}, over=1.91, under=1.91)
    scene.quote(118, FIELD, "player_smiles", 20.5, {"subject": "A. Player"}, over=None, under=None).replay()
    assert scene.sql("SELECT DISTINCT line FROM closes") == [(24.5,)]


@pytest.mark.parametrize(("start", "days"), [(None, 3), (None, 365), (START, 3), (START + timedelta(days=365), 365)])
def test_a_stray_date_on_another_event_starts_nothing_and_ends_no_alert(scene, start, days):
    scene.quote(0, FIELD, **EVENS).quote(1, "soft", home=2.12, away=1.74)
    scene.quote(days * 24 * 60, "alpha", extra={"event_id": "other", "start_time": start}, **EVENS)
    for _ in range(2):
        scene.replay()
        assert scene.alerts("closed_ts, no_clv_reason") == [(None, "not started")]
        scene.rows = []
        scene.quote(5, "alpha", extra={"event_id": "third"}, **EVENS)


def test_an_event_whose_prices_stop_starts_when_the_rest_of_the_input_passes_its_start(scene):
    scene.quote(0, FIELD, **EVENS).quote(1, "soft", home=2.12, away=1.74).quote(30, FIELD, home=1.9, away=1.92).replay()
    scene.rows = []
    scene.quote(600, "alpha", extra={"event_id": "next", "start_time": at(900)}, **EVENS).replay()
    assert scene.alerts("closed_ts, no_clv_reason") == [(at(61), None)]


def test_a_delayed_event_reopens_and_closes_again(scene):
    scene.quote(115, FIELD, **EVENS).replay()
    assert close(scene) == pytest.approx(0.5)
    scene.event["start_time"] = at(240)
    scene.quote(125, FIELD, home=1.8, away=2.03).replay()
    assert scene.sql("SELECT (SELECT count(*) FROM closes), count(close_price) FROM book_lines") == [(0, 0)]
    scene.quote(235, FIELD, home=1.7, away=2.2).replay()
    assert close(scene) > 0.55
    assert scene.sql("SELECT count(*), min(close_price) FROM book_lines WHERE outcome = 'home'") == [(4, 1.7)]


def test_a_daemon_s_clock_starts_an_event(scene):
    scene.quote(60, FIELD, **EVENS).replay()
    with Store(scene.db) as store:
        for now, closes in ((START - timedelta(seconds=1), 0), (START, 2)):
            finish_events(store.connection, now, input_has_ended=False)
            assert len(fetch(store.connection, "FROM closes")) == closes


def test_the_views_show_the_same_of_an_event_whether_its_rows_are_stored_or_not(scene, tmp_path):
    synthetic.generate(6, seed=2).ticks.write_parquet(ticks := tmp_path / "ticks.parquet")
    scene.replay(ticks)
    (unfinished := tmp_path / "unfinished.duckdb").write_bytes(scene.db.read_bytes())
    with Store(unfinished) as store:
        store.connection.execute("UPDATE finished_events SET last_step = 0; UPDATE finished_margins SET margin = 9")
        assert len(fetch(store.connection, "FROM steam")) > 10
    assert differences(scene.db, unfinished) == ["unfinished_events"]


@pytest.mark.parametrize(
    "leaving", [{}, dict(away=None), PULLED], ids=["they fall silent", "they pull one side", "they pull both"]
)
def test_one_ordinary_book_that_outlasts_the_rest_does_not_set_the_close(scene, leaving):
    scene.quote(30, (*FIELD, "soft"), **EVENS).quote(50, FIELD, **leaving)
    scene.quote(80, "soft", **EVENS).quote(118, "soft", home=2.2, away=1.7).replay()
    assert close(scene) == pytest.approx(0.5)


@pytest.mark.parametrize("staying", [("one", "two", "three"), ("pinnacle",)])
def test_the_close_follows_three_books_or_a_sharp_one_when_the_rest_suspend(scene, staying):
    scene.quote(60, (*FIELD, *staying), **EVENS).quote(65, FIELD, **PULLED)
    scene.quote(118, staying, home=2.7, away=1.48).replay()
    assert close(scene) < 0.37


def test_an_event_that_a_daemon_started_stays_started_when_a_packet_is_added(scene):
    scene.quote(90, FIELD, **EVENS).replay()
    with Store(scene.db) as store:
        finish_events(store.connection, START, input_has_ended=False)
    fairline.add_packet("g1", ["home", "away"], [0.6, 0.4], scene.db, nu=500)
    assert close(scene) == pytest.approx(0.5)

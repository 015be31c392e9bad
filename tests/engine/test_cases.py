"""Inputs that have broken other odds tools."""

import random

import pytest

import fairline
from scenes import CROWD, START, Scene, at

EVEN = dict(home=1.91, away=1.91)
POSTERIORS = "SELECT ts, outcome, round(fair_prob, 12), round(nu, 6) FROM fair_prices ORDER BY ALL"


@pytest.mark.slow
def test_repeats_add_no_weight(scene, tmp_path_factory):
    once = Scene(tmp_path_factory.mktemp("once"))
    for game in (once, scene):
        game.quote(0, CROWD, **EVEN).quote(0, "soft", home=2.15, away=1.72)
    for repeat in range(1000):
        scene.quote(repeat / 20, "alpha", **EVEN)
    once.replay(), scene.replay()
    assert scene.sql(POSTERIORS) == once.sql(POSTERIORS)
    assert scene.alerts("alert_id") == once.alerts("alert_id") != []
    assert scene.sql("SELECT count(*) FROM ticks") == [(8,)]


@pytest.mark.parametrize("first", [dict(home=1.70), dict(away=2.20)])
def test_half_a_move_raises_no_alert_until_it_is_whole(scene, first):
    scene.quote(0, [*CROWD, "delta", "mover"], home=1.90, away=1.90).quote(1, "mover", **first)
    scene.quote(1.01, "mover", home=1.70, away=2.20).replay()
    assert scene.alerts("ts, book, outcome") == [(at(1.01), "mover", "away")]


@pytest.mark.slow
def test_a_lone_price_change_is_judged_once_the_wait_is_over(scene):
    scene.quote(0, [*CROWD, "booster"], **EVEN).quote(1, "booster", home=2.10)
    scene.quote(7, "alpha", home=1.90, away=1.92).replay()
    assert scene.alerts("ts, book") == [(at(7), "booster")]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_whole_poll_moving_together_raises_no_alert(scene, seed):
    scene.quote(0, [*CROWD, "delta"], **EVEN).quote(10, [*CROWD, "delta"], home=1.60, away=2.40)
    random.Random(seed).shuffle(scene.rows)
    scene.replay()
    assert scene.alerts() == []
    assert scene.fair() == pytest.approx(fairline.devig([1.6, 2.4])[0], abs=0.002)  # it drifts on a little


@pytest.mark.slow
@pytest.mark.parametrize("book", ["soft", "pinnacle"])
def test_reversed_sides_are_suspect(scene, book):
    scene.quote(0, CROWD, home=1.25, away=4.2).quote(0, book, home=4.0, away=1.27).replay()
    assert scene.alerts() == []
    assert scene.fair() == pytest.approx(fairline.devig([1.25, 4.2])[0], abs=1e-4)
    assert scene.sql(f"SELECT reason FROM rejects WHERE detail LIKE '%home at {book}%'") == [("suspect price",)]


def test_sides_go_by_name_not_position(scene):
    scene.quote(0, "alpha", Foxes=2.6, Owls=1.55).quote(0, "bravo", OWLS=1.55, foxes=2.6)
    scene.quote(0, "charlie", extra=dict(home="Foxes", away="Owls"), home=2.6, away=1.55).replay()
    assert scene.sql("SELECT DISTINCT outcome, price FROM ticks ORDER BY 1") == [("away", 2.6), ("home", 1.55)]


@pytest.mark.slow
def test_different_points_are_never_a_pair(scene):
    scene.quote(0, CROWD, "totals", 48.5, over=2.10).quote(0, CROWD, "totals", 46.5, under=2.10).replay()
    assert scene.sql("SELECT count(*) FROM ticks") == [(6,)]
    assert scene.sql("FROM fair_prices") == scene.alerts() == []


@pytest.mark.slow
def test_the_sign_of_a_line_makes_a_different_bet(scene):
    scene.event["sport"] = "baseball_mlb"
    scene.quote(0, CROWD, "spreads", 1.5, home=1.40, away=3.00).quote(0, "soft", "spreads", -1.5, home=2.20, away=1.68)
    scene.replay()
    assert scene.alerts() == []
    assert (
        scene.fair(market="spreads", where="line = 1.5") > 0.65 > 0.5 > scene.fair("home", "spreads", where="line < 0")
    )


@pytest.mark.slow
def test_one_runner_at_two_handicaps_is_two_prices(scene):
    for minute in (0, 1):
        scene.quote(minute, "alpha", "alternate_spreads", -0.5, home=1.9)
        scene.quote(minute + 0.5, "alpha", "alternate_spreads", -1.5, home=3.2)
    scene.replay()
    assert scene.sql("SELECT line, price FROM ticks ORDER BY ts") == [(-0.5, 1.9), (-1.5, 3.2)]


@pytest.mark.slow
def test_a_moneyline_with_a_draw_is_another_market(scene):
    scene.event["sport"] = "icehockey_nhl"
    scene.quote(0, CROWD, **EVEN).quote(0, "euro", home=2.45, away=2.45, draw=4.2).replay()
    scene.quote(5, "euro", home=2.50).replay()
    assert scene.alerts() == scene.sql("FROM rejects") == []
    assert scene.sql("SELECT market, count(*) FROM ticks WHERE book = 'euro' GROUP BY 1") == [("h2h_3_way", 4)]
    assert scene.fair() == pytest.approx(0.5)


def test_a_lay_price_is_not_backed_and_a_wide_spread_is_weak(scene):
    scene.quote(0, CROWD, **EVEN).quote(0, "betfair_ex_uk", home=1.80, away=1.62)
    scene.quote(0, "betfair_ex_uk", extra=dict(side="lay"), home=2.60, away=2.25).replay()
    assert scene.alerts() == []
    assert fairline.explain("g1", scene.db).filter(book="betfair_ex_uk")["share"][0] < 0.02


@pytest.mark.slow
def test_odd_prices(scene):
    for minute, price in enumerate([1.5, None, "-110", "EVEN", 0, "+50", "4/5", "-100", "4/5", "+100", "NaN"]):
        scene.quote(minute, "alpha", home=price)
    summary = scene.replay()
    stored = scene.sql("SELECT round(price, 3) FROM ticks ORDER BY ts")
    assert [price for (price,) in stored] == [1.5, None, 1.909, 2.0, None, 1.8, 2.0, 1.8, 2.0, None]
    assert summary.rejected == {"bad price": 3}
    assert scene.sql("SELECT line FROM rejects WHERE source LIKE '%ticks.csv' ORDER BY 1") == [(6,), (7,), (12,)]


def test_an_older_price_does_not_replace_a_newer(scene):
    scene.quote(10, "alpha", home=1.80, away=2.05).replay()
    scene.rows = []
    summary = scene.quote(5, "alpha", **EVEN).replay()
    assert scene.sql("SELECT price FROM ticks ORDER BY 1") == [(1.80,), (2.05,)]
    assert summary.rejected == {"out of order": 2}


def test_a_non_runner_makes_no_edges_and_voids_its_alerts(scene):
    scene.quote(0, CROWD, "outrights", Ash=2.0, Birch=3.5, Cedar=4.6)
    scene.quote(0, "soft", "outrights", Ash=1.85, Birch=3.3, Cedar=5.4)
    scene.quote(5, [*CROWD, "soft"], "outrights", Cedar=None)
    scene.quote(6, CROWD, "outrights", Ash=1.55, Birch=2.7)
    scene.quote(125, "alpha", "outrights", Ash=1.4, Birch=3.0).replay()
    assert scene.alerts("outcome, closed_ts, result, profit, clv") == [("Cedar", at(5), "void", 0, None)]
    assert scene.sql(f"FROM fair_prices WHERE ts = '{at(5)}'") == []


@pytest.mark.slow
def test_a_doubleheader_is_two_events(scene):
    scene.quote(0, CROWD, home=1.60, away=2.45)
    scene.event |= dict(event_id="g2", start_time=at(485))
    scene.quote(0, CROWD, home=2.20, away=1.72).replay()
    assert scene.sql("SELECT count(*) FROM events") == [(2,)]
    assert scene.alerts() == []


@pytest.mark.slow
def test_a_wobbling_edge_alerts_once_even_across_runs(scene):
    scene.quote(0, CROWD, **EVEN)
    for minute in range(8):
        home = 2.10 if minute % 2 == 0 else 2.03
        scene.quote(minute, "soft", home=home, away=round(1 / (1.045 - 1 / home), 2))
        if minute in (3, 7):
            scene.replay()
    assert scene.alerts("ts, closed_ts") == [(at(0), at(7))]


def test_an_error_page_is_refused_with_nothing_stored(scene):
    page = scene.folder / "odds.csv"
    page.write_text("<!DOCTYPE html>\n<html><body><h1>Not found</h1></body></html>\n")
    with pytest.raises(fairline.FairlineError, match=r"odds\.csv.*HTML"):
        scene.quote(0, CROWD, **EVEN).replay(page)
    assert not scene.db.exists()


def early_alert(scene):
    return scene.quote(0, CROWD, **EVEN).quote(0, "soft", home=2.15, away=1.72)


@pytest.mark.slow
def test_an_alert_is_graded_on_its_own_line(scene):
    scene.quote(0, CROWD, "spreads", -2.5, **EVEN).quote(0, "soft", "spreads", -2.5, home=2.15, away=1.72)
    scene.quote(119, [*CROWD, "soft"], "spreads", -5.5, **EVEN).replay(scene.results(103, 100))
    [(line, result, profit, clv)] = scene.alerts("line, result, profit, clv")
    assert (line, result, profit) == (-2.5, "win", pytest.approx(1.15))
    assert clv == pytest.approx(2.15 * 0.60 - 1, abs=0.02)  # three points are worth about ten in a hundred


def test_the_close_is_the_last_prematch_step(scene):
    early_alert(scene).quote(119, [*CROWD, "soft"], home=2.0, away=2.0)
    scene.quote(130, CROWD, home=1.30, away=3.6).quote(130, "soft", home=1.45, away=2.8).replay()
    assert scene.alerts("ts, round(clv, 3)") == [(at(0), 0.075)]
    assert scene.fair() > 0.7


@pytest.mark.slow
def test_a_late_start_moves_the_close(scene):
    early_alert(scene).quote(119, [*CROWD, "soft"], home=2.0, away=2.0).quote(125, [*CROWD, "soft"], **EVEN)
    scene.event["start_time"] = at(160)
    scene.quote(159, [*CROWD, "soft"], home=1.25, away=5.0).quote(170, CROWD, **EVEN).replay()
    assert scene.sql("SELECT start_time FROM events") == [(at(160),)]
    assert scene.alerts("start_time, round(clv, 3)") == [(START, pytest.approx(2.15 * 0.8 - 1, abs=0.002))]


@pytest.mark.slow
def test_a_start_moved_back_changes_neither_alerts_nor_close(scene):
    early_alert(scene).quote(119, [*CROWD, "soft"], home=2.0, away=2.0).quote(130, CROWD, home=1.3, away=3.6).replay()
    before = scene.alerts("*")
    scene.event["start_time"] = at(-60)
    scene.quote(300, CROWD, home=1.1, away=7.0).replay()
    assert scene.alerts("*") == before
    assert scene.alerts("round(clv, 3)") == [(0.075,)]


@pytest.mark.slow
def test_a_book_that_has_dropped_a_runner_is_not_judged_against_those_that_have_not(scene):
    field = dict(Ash=2.0, Birch=3.8, Cedar=5.6, Damson=12.0)
    scene.quote(0, [*CROWD, "quick"], "outrights", **field)
    scene.quote(5, "quick", "outrights", Ash=1.88, Birch=3.6, Cedar=5.3, Damson=None)
    scene.quote(5, "quick", "outrights", extra=dict(side="lay"), Ash=1.90, Birch=3.65, Cedar=5.4).replay()
    assert scene.alerts() == []


@pytest.mark.slow
def test_two_ids_that_one_file_spells_alike_are_two_events_but_two_files_may_merge(scene):
    scene.quote(0, CROWD, home=1.60, away=2.45).quote(
        0, "soft", extra=dict(event_id="g2"), home=2.20, away=1.72
    ).replay()
    assert scene.sql("SELECT count(*) FROM events") == [(2,)]
    other = scene.write("other.csv", scene.rows[6:])
    scene.rows = scene.rows[:6]
    scene.replay(other, replace=True)
    assert scene.sql("SELECT event_id, count(*) FROM ticks GROUP BY 1") == [("g1", 8)]


@pytest.mark.slow
def test_input_that_ends_just_before_the_start_has_a_close(scene):
    early_alert(scene).quote(119, [*CROWD, "soft"], home=2.0, away=2.0).replay()
    assert scene.alerts("round(clv, 3)") == [(pytest.approx(0.075, abs=0.002),)]

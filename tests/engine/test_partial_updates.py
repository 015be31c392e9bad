"""Steps that change only part of a quote, and what a later run makes of them."""

import asyncio

import polars as pl
import pytest

import fairline
from fairline.feeds.inputs import open_files
from fairline.ticks import Batch
from scenes import CROWD, at
from whole_database import contents, run_batches

pytestmark = pytest.mark.slow

EVEN = dict(home=1.91, away=1.91)
LEVEL = dict(over=1.91, under=1.91)


@pytest.mark.parametrize("under", [None, 1.91])
def test_a_new_line_replaces_the_side_of_the_old_one_that_the_step_leaves_out(scene, under):
    scene.quote(0, [*CROWD, "mover"], "totals", 220.5, **LEVEL).quote(5, CROWD, "totals", 223.5, **LEVEL)
    scene.quote(5, "mover", "totals", 223.5, over=1.91).quote(5, "mover", "totals", 220.5, under=under).replay()
    assert scene.alerts() == []


def test_of_two_lines_in_one_message_the_later_stands(scene):
    scene.quote(0, "mover", "totals", 220.5, **LEVEL).quote(1, [*CROWD, "mover"], "totals", 223.5, **LEVEL)
    with open_files([scene.write()]) as files:
        message = pl.concat(batch.ticks for batch in files.batches()).with_columns(step=pl.lit(1, pl.Int64))
    asyncio.run(run_batches(scene.db, [Batch(message)]))
    assert scene.alerts() == []


def test_a_new_limit_does_not_complete_half_a_move(scene):
    scene.quote(0, [*CROWD, "mover"], extra=dict(limit=500), **EVEN)
    scene.quote(1, "mover", extra=dict(limit=400), home=1.91, away=2.20).replay()
    assert scene.alerts() == []


def test_a_lone_change_long_ago_does_not_complete_half_a_move(scene):
    scene.quote(0, [*CROWD, "mover"], **EVEN).quote(1, "mover", home=1.78).quote(30, "mover", away=2.20).replay()
    assert scene.alerts() == []


def test_a_new_limit_is_no_new_price_after_a_non_runner(scene):
    books, rest = [*CROWD, "slow"], dict(Ash=2.0, Birch=3.4, Cedar=5.5)
    scene.quote(0, books, "outrights", extra=dict(limit=500), **rest, Damson=9.0)
    scene.quote(5, books, "outrights", Damson=None).quote(6, CROWD, "outrights", Ash=1.8, Birch=3.05, Cedar=4.9)
    scene.quote(7, "slow", "outrights", extra=dict(limit=400), **rest).replay()
    assert scene.alerts() == []


def test_an_empty_draw_does_not_make_a_moneyline_three_way(scene):
    scene.quote(0, CROWD, **EVEN, draw=None).replay()
    assert scene.sql("SELECT DISTINCT market FROM ticks") == [("h2h",)]


def test_a_book_that_adds_the_draw_later_is_resumed_and_replayed_again_alike(scene):
    scene.event["sport"] = "icehockey_nhl"
    scene.quote(0, CROWD, **EVEN).quote(0, "euro", home=2.45, away=2.45).quote(1, "euro", draw=4.2).replay()
    scene.quote(2, "euro", home=2.5, away=2.4)
    fairline.replay(scene.write(), scene.folder / "whole.duckdb", model="starting")
    for _ in range(2):
        scene.replay()
        assert contents(scene.db) == contents(scene.folder / "whole.duckdb")


def test_a_later_run_closes_the_alerts_of_events_that_it_does_not_mention(scene):
    scene.quote(0, CROWD, **EVEN).quote(0, "soft", home=2.15, away=1.72).replay()
    first, scene.rows = scene.rows, []
    scene.event |= dict(event_id="g2", home="Bears", away="Hares", start_time=at(600))
    scene.quote(500, CROWD, **EVEN).replay()
    assert scene.alerts("closed_ts") == [(at(60),)]
    scene.rows = first
    scene.replay()
    assert scene.alerts("closed_ts") == [(at(60),)]


def test_new_limits_do_not_prolong_the_wait_for_half_a_move(scene):
    scene.quote(0, [*CROWD, "booster"], **EVEN)
    for minute in (1, 4, 7):
        scene.quote(minute, "booster", extra=dict(limit=100 * minute), home=2.10)
    scene.replay()
    assert scene.alerts("ts, book") == [(at(7), "booster")]


def test_which_of_two_equally_near_lines_speaks_does_not_depend_on_their_order(scene):
    for line, prices in ((220.5, dict(over=1.8, under=2.02)), (222.5, LEVEL)):
        scene.quote(0, "ladder", "alternate_totals", line, **prices)
    scene.quote(0, "alpha", "totals", 221.5, **LEVEL).replay()
    before = scene.fair("over", "totals")
    scene.rows.reverse()
    scene.replay(replace=True)
    assert scene.fair("over", "totals") == pytest.approx(before)


def test_withdrawing_an_expired_price_is_not_out_of_order_when_replayed_again(scene):
    scene.quote(0, "alpha", **EVEN).quote(70, "alpha", home=None).quote(80, "alpha", **EVEN).replay()
    assert scene.replay().rejected == {}


def test_a_runner_that_a_book_never_priced_is_omitted_whether_or_not_the_run_is_resumed(scene):
    field = dict(Ash=2.0, Birch=3.8, Cedar=5.6, Damson=12.0)
    scene.quote(0, CROWD, "outrights", **field).quote(0, "short", "outrights", **field | dict(Damson=None)).replay()
    scene.rows, first = [], scene.rows
    scene.quote(1, "short", "outrights", Ash=1.95).replay()
    fairline.replay(scene.write(rows=first + scene.rows), scene.folder / "whole.duckdb", model="starting")
    assert contents(scene.db) == contents(scene.folder / "whole.duckdb")

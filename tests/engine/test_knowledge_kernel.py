"""The user's own packets inside the engine, given as rows of ticks."""

import polars as pl
import pytest

import fairline
from fairline.config.model import load_model
from fairline.config.settings import Settings
from fairline.pipeline import Pipeline
from fairline.store.store import Store
from fairline.ticks import TICKS, Action, Batch
from scenes import CROWD, at

pytestmark = pytest.mark.slow

EVEN = dict(home=1.95, away=1.95)


def give(scene, minute, action, market="h2h", line=None, name="mine", **counts):
    """In a run of its own, so that every test also rebuilds the event from the store."""
    base = dict(step=minute, ts=at(minute), action=action, feed=name, event_id="g1", book="me", lay=False)
    rows = [
        base | dict(market=market, line=-line if line and side == "away" else line, outcome=side, price=float(count))
        for side, count in counts.items()
    ]
    with Store(scene.db) as store:
        pipeline = Pipeline(store, Settings(), load_model("starting"))
        pipeline.commit(pipeline.process(Batch(pl.DataFrame(rows or [base], TICKS))))
    return pipeline.summary


def test_a_forecast_is_added_after_the_cap_and_vouches_for_an_alert(scene):
    scene.quote(0, "alpha", **EVEN).replay()
    nu = scene.fair(column="nu")
    give(scene, 0, Action.FORECAST, home=600, away=400)
    assert scene.fair() == pytest.approx((nu / 2 + 600) / (nu + 1000))
    assert scene.fair(column="books_prob") == pytest.approx(0.5)
    assert scene.alerts() == [("alpha", "home", 1.95)]
    shares = dict(fairline.explain("g1", scene.db).filter(outcome="home").select("book", "share").iter_rows())
    assert shares == pytest.approx({"me": 1000 / (nu + 1000), "alpha": nu / (nu + 1000)})


def test_a_prior_does_not_vouch(scene):
    scene.quote(0, "alpha", **EVEN).replay()
    assert give(scene, 1, Action.PRIOR, home=600, away=400).alerts == 0
    assert scene.fair() > 0.54


def test_a_packet_is_replaced_by_name_and_withdrawn_and_a_repeat_is_harmless(scene):
    scene.quote(0, CROWD, **EVEN).replay()
    give(scene, 1, Action.FORECAST, home=400, away=600)
    give(scene, 2, Action.FORECAST, home=650, away=350)
    replaced = scene.fair()
    give(scene, 2, Action.FORECAST, home=650, away=350), give(scene, 1, Action.FORECAST, home=400, away=600)
    assert scene.fair() == replaced > 0.55
    give(scene, 3, Action.FORGET)
    assert scene.fair() == pytest.approx(0.5)
    assert scene.sql("SELECT DISTINCT closed_ts FROM alerts WHERE outcome = 'home'") == [(at(3),)]


def test_news_fades_as_the_books_move_and_the_close_is_the_books_own(scene):
    scene.quote(0, CROWD, **EVEN).replay()
    give(scene, 1, Action.NEWS, home=200, away=100)
    expected = scene.fair()
    halfway = (0.5 + expected) / 2
    for minute, chance in ((2, halfway), (3, expected + 0.001), (4, 0.5)):
        home, away = fairline.add_margin([chance, 1 - chance], 0.025)
        scene.quote(minute, CROWD, home=home, away=away).replay()
        assert scene.fair() == pytest.approx(expected if minute < 4 else 0.5, abs=0.004)
    scene.replay(scene.results(1, 0))
    assert scene.sql("SELECT DISTINCT round(clv, 3) FROM alerts") == [(-0.025,)]


def test_subtracting_works_until_there_is_too_little_to_take_from(scene):
    scene.quote(0, CROWD, **EVEN).replay()
    nu = scene.fair(column="nu")
    give(scene, 0, Action.NEWS, home=-56, away=-45)
    assert scene.fair() == pytest.approx((nu / 2 - 56) / (nu - 101))
    assert give(scene, 1, Action.NEWS, home=-5600, away=-4500).rejected == {"packet does not fit": 1}
    assert scene.fair() == pytest.approx(0.5)


def test_a_forecast_must_cover_the_draw(scene):
    scene.event["sport"] = "soccer_epl"
    scene.quote(0, CROWD, home=2.7, away=2.7, draw=3.4).replay()
    summary = give(scene, 1, Action.FORECAST, home=550, away=450)
    assert (summary.alerts, summary.rejected) == (0, {"packet does not fit": 1})


def test_a_forecast_on_one_line_prices_the_others(scene):
    scene.quote(0, CROWD, "spreads", -3.5, **EVEN).replay()
    give(scene, 1, Action.FORECAST, "spreads", -6.5, home=500, away=500)
    assert scene.sql("SELECT DISTINCT outcome, line FROM alerts") == [("home", -3.5)]


def test_a_forecast_may_come_before_the_sport_is_known(scene):
    give(scene, 0, Action.FORECAST, "spreads", -6.5, home=500, away=500)
    scene.quote(1, CROWD, "spreads", -3.5, **EVEN).replay()
    assert scene.fair(market="spreads", where="line = -3.5") > 0.53
    assert scene.fair(market="spreads", column="books_prob", where="line = -6.5") < 0.45

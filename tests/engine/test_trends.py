"""What the market's moves do to each book's packet, and how nu is learned as the season runs."""

from datetime import timedelta

import polars as pl
import pytest

import fairline
from fairline import synthetic
from fairline.analysis.calibration.model_file import model_text
from fairline.config.model import BookModel, load_model
from scenes import CROWD, Scene
from whole_database import differences

pytestmark = pytest.mark.slow

FIELD = (*CROWD, "delta", "echo")
EVENS, MOVED = dict(home=1.91, away=1.91), dict(home=1.7, away=2.2)


def home_packets(scene, **where):
    return {row["book"]: row for row in fairline.explain("g1", scene.db).filter(outcome="home", **where).to_dicts()}


def test_a_lagging_book_does_not_drag_the_posterior_back_however_high_its_nu(scene):
    model = load_model("starting")
    model.scopes["*/*"].books["trusted"] = BookModel(nu=1e7)
    (path := scene.folder / "model.toml").write_text(model_text(model))
    scene.quote(0, (*FIELD, "trusted"), **EVENS).quote(30, FIELD, **MOVED).replay(model=path)
    assert scene.fair() == pytest.approx(fairline.devig([1.7, 2.2])[0], abs=0.01)
    assert scene.alerts() == [("trusted", "home", 1.91)]


def test_a_tiny_change_of_price_changes_no_weight_much(scene):
    scene.quote(0, FIELD, **EVENS).quote(10, FIELD, **MOVED)
    scene.quote(10, "alpha", home=1.699, away=2.2).quote(10, "bravo", home=1.701, away=2.2).replay()
    shares = [packet["share"] for packet in home_packets(scene).values()]
    assert max(shares) / min(shares) < 1.05


def test_a_stale_quote_is_carried_a_move_runs_on_and_explain_adds_up(scene):
    scene.quote(-300, (*FIELD, "slow"), **EVENS).quote(-290, FIELD, home=1.83, away=2.0).replay()
    packets = home_packets(scene)
    assert packets["slow"]["carry"] > 0.003 and packets["alpha"]["carry"] == 0 < packets["alpha"]["drift"]
    for row in packets.values():
        assert row["prob"] == pytest.approx(row["quoted"] + row["carry"] + row["offset"] + row["drift"])
    assert sum(row["share"] * row["prob"] for row in packets.values()) == pytest.approx(scene.fair(), abs=1e-4)


def test_a_book_that_has_stood_apart_all_day_has_part_of_its_gap_taken_out(scene):
    for minute in range(-1500, 0, 50):
        scene.quote(minute, FIELD, **EVENS).quote(minute, "shaded", home=1.85, away=1.97)
    scene.quote(0, "alpha", home=1.905, away=1.915).replay()
    shaded = home_packets(scene)["shaded"]
    assert -0.3 < shaded["offset"] / (shaded["quoted"] - 0.5) < -0.05


def test_one_run_games_are_commoner_when_the_total_is_low(tmp_path):
    def one_run_share(total):
        (folder := tmp_path / str(total)).mkdir()
        scene = Scene(folder)
        scene.event["sport"] = "baseball_mlb"
        scene.quote(0, CROWD, "totals", total, over=1.91, under=1.91)
        scene.quote(0, CROWD, "spreads", -1.5, home=2.7, away=1.48).quote(0, "delta", "spreads", 1.5, home=1.5).replay()
        return scene.fair("home", "spreads", where="line = 1.5") - scene.fair("home", "spreads", where="line = -1.5")

    assert (one_run_share(7), one_run_share(11)) == pytest.approx((0.33, 0.26), abs=0.02)


def test_a_handicap_has_little_say_on_the_draw_in_a_lopsided_game(scene):
    scene.event["sport"] = "soccer_fifa_world_cup"
    scene.quote(0, FIELD, home=1.18, draw=7.2, away=15).quote(0, FIELD, "totals", 2.5, over=1.91, under=1.91)
    scene.quote(0, FIELD, "spreads", -1.75, **EVENS).replay()
    assert scene.fair("draw") == pytest.approx(fairline.devig([1.18, 7.2, 15])[1], abs=0.002)


@pytest.mark.parametrize(("minute", "prices"), [(-8 * 1440, (1.91, 1.91, 2.12, 1.74)), (0, (6.4, 1.13, 8.4, 1.07))])
def test_by_default_there_is_no_alert_over_a_week_out_or_on_a_long_shot(scene, minute, prices):
    scene.quote(minute, FIELD, home=prices[0], away=prices[1]).quote(minute, "soft", home=prices[2], away=prices[3])
    assert scene.replay().alerts == 0
    assert scene.replay(alerts={"max_days": 30, "max_price": 15}, replace=True).alerts == 1


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    folder, ticks = tmp_path_factory.mktemp("season"), synthetic.generate(60, seed=5, hours_between_starts=4).ticks
    ticks.write_parquet(folder / "all.parquet")
    fairline.replay(folder / "all.parquet", folder / "whole.duckdb", model="starting")
    return ticks, folder


def test_an_unknown_book_that_leads_earns_its_place_and_explain_shows_it(season):
    db = season[1] / "whole.duckdb"
    factors = dict(fairline.sql("SELECT book, arg_max(factor, day) FROM learned_weights GROUP BY book", db).rows())
    assert max(factors, key=factors.get) == "sharp" and factors["sharp"] > 2 and factors["slow"] < 0.7
    alert = fairline.alerts(db).row(-1, named=True)
    bet = {name: alert[name] for name in ("market", "outcome")}
    packets = fairline.explain(alert["event_id"], db, at=alert["ts"]).filter(
        pl.col("line").eq_missing(alert["line"]), **bet
    )
    assert packets["fair_prob"][0] == pytest.approx(alert["fair_prob"], abs=1e-12)
    assert packets.filter(book="sharp")["learned"].item() > 2


def test_learning_uses_nothing_later_and_carries_on_in_the_next_run(season, tmp_path):
    (ticks, folder), db = season, tmp_path / "grown.duckdb"
    cut = ticks["ts"].min() + timedelta(days=5, hours=7)
    ticks.filter(pl.col("ts") < cut).write_parquet(tmp_path / "early.parquet")
    fairline.replay(tmp_path / "early.parquet", db, model="starting")
    so_far = f"FROM learned_weights WHERE day <= '{cut:%F}' ORDER BY ALL"
    assert fairline.sql(so_far, db).rows() == fairline.sql(so_far, folder / "whole.duckdb").rows() != []
    fairline.replay(folder / "all.parquet", db, model="starting")
    assert set(differences(db, folder / "whole.duckdb")) <= {"runs"}


def test_a_sharp_book_that_moves_first_raises_alerts_at_the_slow_books_and_none_against_itself(scene):
    scene.quote(0, (*FIELD, "pinnacle"), **EVENS).quote(10, "pinnacle", home=1.66, away=2.25).replay()
    assert sorted(scene.alerts()) == [(book, "home", 1.91) for book in FIELD]


def test_a_suspect_quote_shifts_no_other_book(scene):
    scene.quote(0, (*CROWD, "typo"), home=1.5, away=2.7).quote(10, "typo", home=2.7, away=1.5).replay()
    assert scene.fair() == pytest.approx(fairline.devig([1.5, 2.7])[0], abs=1e-4)


def test_the_order_in_which_books_are_polled_is_not_taken_for_skill(scene):
    for poll in range(-90, 0):
        home, away = fairline.add_margin([0.5 + 0.02 * (poll % 3), 0.5 - 0.02 * (poll % 3)], 0.04)
        for turn, book in enumerate(FIELD):
            scene.quote(30 * poll + turn / 60, book, home=round(home, 2), away=round(away, 2))
    scene.replay()
    assert scene.sql("SELECT coalesce(max(abs(factor - 1)), 0) < 0.01 FROM learned_weights") == [(True,)]

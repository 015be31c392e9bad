"""The figures behind the pages, with no browser."""

import json
import shutil
from datetime import timedelta

import polars as pl
import pytest
from xopen import xopen

import fairline
from fairline import synthetic
from fairline.dashboard.catalogue import catalogue
from fairline.dashboard.database import stored_database
from fairline.dashboard.encoding import encode
from fairline.dashboard.views import history
from fairline.dashboard.views.choice import Choice
from fairline.errors import FairlineError
from scenes import CROWD, ROOT, Scene, at

pytestmark = pytest.mark.slow


def viewer(db):
    views = catalogue(stored_database(db))
    return lambda name, **choice: json.loads(encode(views[name].compute(Choice(**choice))))


def bet_of(alert):
    return dict(event=alert["event_id"], market=alert["market"], outcome=alert["outcome"])


def test_every_alert_s_page_gives_its_own_price_however_thin_the_chart(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "POINTS", 20)
    synthetic.generate(1, seed=2, polls=600, poll_minutes=5).ticks.write_parquet(tmp_path / "long.parquet")
    fairline.replay(tmp_path / "long.parquet", db := tmp_path / "long.duckdb")
    view, alerts = viewer(db), fairline.alerts(db).to_dicts()
    assert len(alerts) > 20
    for alert in alerts:
        offers = view("offers", **bet_of(alert), at=alert["ts"])["offers"]
        assert [o["price"] for o in offers if (o["book"], o["line"]) == (alert["book"], alert["line"])] == [
            alert["price"]
        ]

    bet = dict(event="demo-1", market="h2h", outcome="home")
    ticks = fairline.sql("SELECT epoch(ts) t, book, price FROM ticks WHERE market = 'h2h' AND outcome = 'home'", db)
    whole = view("event", **bet)
    drawn = pl.DataFrame(whole["prices"]).join_asof(ticks.sort("t"), on="t", by="book", check_sortedness=False)
    assert whole["is_thinned"] and drawn["price"].equals(drawn["price_right"], check_names=False)
    first, last = ticks["t"].min() + 6000, ticks["t"].min() + 11000
    zoomed = view("event", **bet, zoom_from=first, zoom_to=last)
    within = pl.col("t").is_between(first, last)
    assert not zoomed["is_thinned"]
    assert set(pl.DataFrame(zoomed["prices"]).filter(within)["t", "book", "price"].rows()) == set(
        ticks.filter(within).rows()
    )


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    """Slow's price beats the crowd from minute 1, is cut at 10, pulled at 20 and back at 21. The crowd moves at 30."""
    scene = Scene(tmp_path_factory.mktemp("views"))
    scene.quote(0, CROWD, home=1.74, away=2.15).quote(1, "slow", home=2.0, away=1.84).quote(10, "slow", home=1.98)
    scene.quote(20, "slow", home="").quote(21, "slow", home=1.98).quote(30, CROWD, home=1.8, away=2.07)
    scene.quote(33, "slow", home=1.98, away=1.84)
    scene.quote(0, CROWD, "spreads", -12, home=1.91, away=1.91).quote(0, "slow", "spreads", -11.5, home=1.97, away=1.85)
    player = dict(subject="Zoë Hart")
    scene.quote(0, CROWD, "player_points", 20.5, player, over=1.91, under=1.91)
    scene.quote(0, "slow", "player_points_alternate", 24.5, player, over=3.0)

    scene.event |= dict(event_id="r1", sport="horse_racing", home="", away="")
    scene.quote(0, CROWD, "outrights", Abbey=9.0, Birch=4.0, Cedar=2.0, Dove=5.0)
    scene.quote(5, CROWD, "outrights", Abbey=7.0, Birch=3.2, Cedar=1.7, Dove="")
    scene.quote(5, "betfair_ex_uk", "outrights", extra=dict(side="lay"), Cedar=1.9)
    scene.quote(125, CROWD, "outrights", Abbey=1.2, Birch=9.0, Cedar=12.0)
    scene.rows.sort(key=lambda row: row["ts"])
    scene.replay()
    return viewer(scene.db)


def open_moneylines(view, minute, **filters):
    found = view("alerts", market="h2h", at=at(minute), **filters)
    rows = [alert for alert in found["alerts"] if alert["is_open"]]
    assert found["open_count"] == len(rows)
    return rows


def test_an_open_alert_follows_its_price_and_the_other_books(view):
    [fired], [cut], [later] = (open_moneylines(view, minute) for minute in (1, 10, 35))
    assert (fired["price"], cut["price"], cut["fired_price"]) == (2.0, 1.98, 2.0)
    assert fired["alert_id"] == later["alert_id"] and fired["edge"] > cut["edge"] > later["edge"]
    assert later["edge"] == pytest.approx(later["fair_prob"] * 1.98 - 1)
    assert later["limit"] > fired["limit"] and 0.02 <= later["fair_prob"] * later["limit"] - 1 < 0.03
    assert later["is_reduced"] and 0 < later["amount"] < fired["amount"]
    assert open_moneylines(view, 1, edge=100 * cut["edge"]) and not open_moneylines(view, 35, edge=100 * cut["edge"])


def test_an_alert_is_closed_while_its_price_is_gone_and_a_repeat_confirms_the_price(view):
    assert not open_moneylines(view, 20)
    assert open_moneylines(view, 35)[0]["confirmed"] == at(33).isoformat()
    assert open_moneylines(view, 25)[0]["confirmed"] is None  # only the latest repeat is stored
    home = view("board", at=at(35))["bets"][0]
    assert [cell["confirmed"] for cell in home["cells"]] == [at(minute).isoformat() for minute in (30, 30, 30, 33)]


def test_the_best_bet_may_be_on_another_line(view):
    home = view("board", market="spreads", at=at(1))["bets"][0]
    assert (home["line"], [cell["line"] for cell in home["cells"] if cell["is_best"]]) == (-12, [-11.5])


def test_a_board_with_no_standing_price_gives_the_last_ones_or_the_nearest_moment(view):
    board = view("board", at=at(110))
    assert [event["last_priced"] for event in board["events"]] == [at(30).isoformat()]
    assert [cell["price"] for cell in board["bets"][0]["cells"]] == [1.8, 1.8, 1.8, 1.98]
    assert view("board", at=at(0) - timedelta(days=9))["nearest"] == at(0).isoformat().replace("+00:00", "Z")


def test_a_search_finds_a_game_as_shown_a_player_and_a_horse(view):
    assert open_moneylines(view, 1, q="owls V foxes", book="alpha,slow") and not open_moneylines(view, 1, book="alpha")
    for market, text, found in (
        ("player_points", "zoe", "g1"),
        ("player_points", "", "g1"),
        ("outrights", "ced", "r1"),
    ):
        assert [event["event_id"] for event in view("board", market=market, q=text, at=at(9))["events"]] == [found]


def test_a_race_opens_on_its_favourite_and_shows_lays_and_non_runners(view):
    assert [label for _, label in view("event", event="r1")["outcomes"]] == [
        "Cedar",
        "Birch",
        "Abbey",
        "Dove (non-runner)",
    ]
    bets = view("board", market="outrights", at=at(9))["bets"]
    assert [bet["outcome"] for bet in bets if bet["is_non_runner"]] == ["Dove"]
    assert [(cell["price"], cell["is_best"]) for cell in bets[0]["cells"] if cell["lay"]] == [(1.9, False)]


def test_in_play_gives_the_latest_prices_and_otherwise_the_last_before_the_start(view):
    for in_play, price in ((False, 7.0), (True, 1.2)):
        offers = view("offers", event="r1", market="outrights", outcome="Abbey", in_play=in_play)["offers"]
        assert [offer["price"] for offer in offers] == [price] * 3


def test_a_ladder_shares_its_main_market_s_evidence(view):
    bet = dict(event="g1", market="player_points_alternate", subject="Zoë Hart", outcome="over", at=at(1))
    assert {offer["rung"] for offer in view("offers", **bet)["offers"]} == {20.5, 24.5}
    packets = view("evidence", **bet)["packets"]
    assert {(packet["market"], packet["line"], packet["outcome"]) for packet in packets} == {
        ("player_points", 20.5, "over")
    }


def test_each_book_s_record_is_by_sport_and_market_and_its_clv_has_its_own_count(view):
    books = view("books")
    [row] = [row for row in books["alerts"] if row["market"] == "h2h"]
    assert (row["sport"], row["book"], row["alerts"], row["closed"]) == (
        "basketball_nba",
        "slow",
        1,
        row["clv"] is not None,
    )
    assert {(row["sport"], row["market"]) for row in books["leads"]} == {
        ("basketball_nba", "h2h"),
        ("horse_racing", "outrights"),
    }


def test_every_page_opens_on_a_format_1_database(tmp_path):
    db = tmp_path / "old.duckdb"
    with xopen(ROOT / "tests/store/stored/format-1/replayed.duckdb.zst", "rb") as packed, db.open("wb") as file:
        shutil.copyfileobj(packed, file)
    view, alert = viewer(db), fairline.alerts(db).row(0, named=True)
    shown = {each["alert_id"]: each for each in view("alerts", at=alert["ts"])["alerts"]}[alert["alert_id"]]
    assert (shown["is_open"], shown["price"]) == (True, alert["price"])
    for name in ("span", "filters", "board", "event", "offers", "evidence", "calculator", "books", "feeds"):
        assert view(name, **bet_of(alert), line=alert["line"], at=alert["ts"])
    with pytest.raises(FairlineError, match="stored no arbitrages"):
        view("arbitrages")


def test_a_price_left_over_from_before_the_start_has_no_edge_in_play(scene):
    evens = dict(over=1.91, under=1.91)
    scene.quote(115, CROWD, "totals", 220.5, **evens).quote(115, "slow", "totals", 217, **evens)
    scene.quote(125, CROWD, "totals", 200.5, **evens).replay()
    over = viewer(scene.db)("board", market="totals", at=at(125))["bets"][0]
    assert {cell["line"] for cell in over["cells"] if cell["is_best"]} == {200.5}


def test_the_board_shows_an_alert_on_any_rung_and_books_have_their_nu_for_props(scene):
    player = {"subject": "A. Player"}
    scene.quote(0, (*CROWD, "pinnacle"), "player_threes", 2.5, player, over=1.91, under=1.91)
    for line, price in ((2.5, 1.8), (3.5, 3.8)):
        scene.quote(0, "soft", "player_threes_alternate", line, player, over=price)
    scene.replay()
    view = viewer(scene.db)
    [cell] = view("board", market="player_threes_alternate", at=at(0))["bets"][0]["cells"]
    assert (cell["line"], cell["alerted"]) == (3.5, True)
    assert [book["nu"] for book in view("books")["books"] if book["book"] == "pinnacle"] == [4000]

"""Betfair files through the whole pipeline, beside bookmakers' ticks."""

import pytest

import fairline
from exchange import HORSES, RACE, change, definition, message, offers, write
from scenes import CROWD, at

pytestmark = pytest.mark.slow

RACE_ID = "900-20270109T1900"
BET = dict(book="soft", price=5, amount=10)


@pytest.fixture
def match(scene):
    scene.event["event_id"] = "900"
    return scene


@pytest.fixture
def race(scene):
    scene.event |= dict(event_id=RACE_ID, sport="horse_racing", home=None, away=None)
    return scene


def test_shared_runner_id(scene):
    runners = {(7, -0.5): "Owls", (8, 0.5): "Foxes", (7, -1.5): "Owls", (8, 1.5): "Foxes"}
    handicap = definition(runners, marketType="ASIAN_HANDICAP", bettingType="ASIAN_HANDICAP_DOUBLE_LINE")
    first, second = change(offers(7, 1.9, hc=-0.5), defined=handicap), change(offers(7, 3.2, hc=-1.5))
    fairline.replay(write(scene.folder, message(0, first), message(1, second)), scene.db)
    assert scene.sql("SELECT outcome, current_line, current_price FROM book_lines ORDER BY ALL") == [
        ("home", -1.5, 3.2), ("home", -0.5, 1.9)
    ]  # fmt: skip
    assert scene.sql("FROM moves") == []


def test_back_and_lay(match):
    def replayed(back, lay):
        market = change(offers(1, back, lay), offers(2, back, lay), defined=definition())
        match.replay(write(match.folder, message(1, market)), replace=True)
        return match.fair(column="nu")

    match.quote(0, CROWD, home=1.91, away=1.91)
    tight, wide = replayed(1.99, 2.02), replayed(1.8, 2.6)
    assert match.alerts() == []
    assert match.fair() == pytest.approx(0.5, abs=0.005)
    assert wide < tight


def test_non_runner(race):
    def field(statuses=None, status="OPEN"):
        return definition(HORSES, statuses, **RACE, status=status, venue="Cedar Park")

    race.quote(0, CROWD, "outrights", Amber=1.92, Birch=3.35, Cedar=4.3)
    race.quote(10, CROWD, "outrights", Cedar=None)
    race.quote(10.5, CROWD, "outrights", Amber=1.52, Birch=2.62)
    file = write(
        race.folder,
        message(1, change(offers(1, 2.0), offers(2, 3.5), offers(3, 4.6), defined=field())),
        message(2, change(offers(3, 5.2))),
        message(10, change(defined=field({3: "REMOVED"}))),
        message(11, change(offers(1, 1.57), offers(2, 2.74))),
        message(125, change(defined=field({1: "WINNER", 2: "LOSER", 3: "REMOVED"}, "CLOSED"))),
    )
    race.replay(file)
    assert race.alerts("outcome, price, result, profit") == [("Cedar", 5.2, "void", 0)]
    assert race.sql("FROM rejects") == []
    standing = "SELECT outcome, price FROM ticks WHERE book = 'betfair_ex_uk' AND minute(ts) IN (10, 11) ORDER BY ts, 1"
    assert race.sql(standing) == [("Amber", None), ("Birch", None), ("Cedar", None), ("Amber", 1.57), ("Birch", 2.74)]
    assert race.sql("SELECT home, away FROM events") == [("Cedar Park", None)]
    assert fairline.add_bet(db=race.db, event=RACE_ID, market="outrights", outcome="Cedar", **BET).outcome == "Cedar"


@pytest.mark.parametrize(("winner", "result", "profit"), [(1, "win", 1.2 * 0.95), (2, "loss", -1)])
def test_an_alert_after_the_scheduled_start_is_graded_by_the_settlement(match, winner, result, profit):
    match.quote(100, CROWD, home=1.91, away=1.91)
    closed = definition(statuses={winner: "WINNER", 3 - winner: "LOSER"}, status="CLOSED", inPlay=True)
    file = write(
        match.folder,
        message(0, change(offers(1, 1.99, 2.02), offers(2, 1.99, 2.02), defined=definition())),
        message(125, change(offers(1, 2.2, 2.6), offers(2, 1.7, 1.83))),
        message(127, change(offers(2, 2.3, 2.4), defined=definition(inPlay=True))),
        message(220, change(defined=closed)),
    )
    match.replay(file)
    assert match.alerts("outcome, side, price, result") == [
        ("away", "lay", 1.83, result),
        ("home", "back", 2.2, result),
    ]
    assert match.alerts("profit")[1] == (pytest.approx(profit),)
    assert match.sql("SELECT start_time FROM events") == [(at(127),)]
    assert match.sql("SELECT count(*) FROM price_history WHERE cause = 'expired' AND feed = 'betfair'") == [(0,)]


def test_a_last_trade_raises_no_alert(match):
    match.quote(0, CROWD, home=1.91, away=1.91)
    trades = change({"id": 1, "ltp": 2.2}, {"id": 2, "ltp": 1.8}, defined=definition())
    match.replay(write(match.folder, message(1, trades)))
    assert match.alerts() == []
    assert match.fair() < 0.5

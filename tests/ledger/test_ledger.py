"""The ledger with no daemon."""

import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import fairline
from fairline import FairlineError, ReadOptions
from fairline.analysis.report.page import render_page
from fairline.cli import main
from scenes import CROWD, START, Scene, at

pytestmark = pytest.mark.slow

HEADER = "date,sportsbook,event,market,selection,line,odds,stake,result"


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """The Owls won by 103 to 100. A soft book had them too long."""
    scene = Scene(tmp_path_factory.mktemp("played"))
    for minute in (0, 50, 100, 119):
        scene.quote(minute, CROWD, home=1.91, away=1.91).quote(minute, CROWD, "totals", 210.5, over=1.91, under=1.91)
    scene.quote(1, "soft", home=2.2, away=1.7).quote(9, "soft", home=1.91, away=1.91)
    scene.replay(scene.results(103, 100))
    return scene


@pytest.fixture
def db(played, tmp_path):
    (path := tmp_path / "own.duckdb").write_bytes(played.db.read_bytes())
    return path


@pytest.fixture(scope="module")
def alert(played):
    [alert] = fairline.alerts(played.db).to_dicts()
    return alert


def bets(db, columns):
    return fairline.sql(f"SELECT {columns} FROM bets ORDER BY amount", db).rows()


def command(db, *arguments, code=0):
    result = CliRunner().invoke(main, ["bets", *map(str, arguments), "--db", str(db)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def sheet(db, *rows, header=HEADER):
    (path := db.with_name("sheet.csv")).write_text("\n".join([header, *rows]))
    return path


def test_a_bet_is_graded_as_its_alert_is_but_at_its_own_price(db, alert):
    command(db, "add", alert["alert_id"], "--amount", 10)
    command(db, "add", alert["alert_id"], "--price", "+110", "--amount", 30)
    same, worse = sorted(json.loads(command(db, "list", "--format", "json")), key=lambda bet: bet["amount"])
    assert (same["clv"], same["profit"]) == pytest.approx((alert["clv"], 10 * alert["profit"]))
    assert (worse["result"], worse["profit"], worse["clv"]) == ("win", pytest.approx(33), pytest.approx(0.05, abs=0.01))
    report = fairline.report(db)
    assert "+45.00" in render_page(report, "own").partition("Your bets by book")[2]
    record = report.my_bets.row(0, named=True)
    assert (record["profit"], record["price_lost"]) == pytest.approx((45, 0.75 * (1 - 2.1 / 2.2)))


def test_a_line_that_no_book_quoted_gets_a_result_and_a_clv(db):
    for amount, line in enumerate((202.75, 203, 210.5), 1):
        slip = dict(event="Owls", market="total", outcome="over", line=line, book="Fan Duel", price=2, amount=amount)
        fairline.add_bet(db=db, **slip)
    assert bets(db, "book, result, profit") == [
        ("fanduel", "half_win", 0.5),
        ("fanduel", "push", 0),
        ("fanduel", "loss", -3),
    ]
    [(lowest,), (low,), (quoted,)] = bets(db, "clv")
    assert lowest > low > 0.2 and quoted == pytest.approx(0, abs=0.005)


def test_a_lay_risks_its_amount_and_pays_commission(db):
    fairline.add_bet(db=db, event="Foxes", book="smarkets", side="lay", price=3, amount=20)
    fairline.add_bet(db=db, event="Foxes", book="soft", price=3, amount=30, at=at(130))
    assert bets(db, "result, profit, no_clv_reason") == [
        ("win", pytest.approx(9.8), None),
        ("loss", -30, "placed in play"),
    ]


def test_skipping_correcting_and_removing_only_add_entries(db, alert):
    fairline.skip_alert(alert["alert_id"], db)
    assert fairline.sql("FROM skipped_alerts", db).rows() == [(alert["alert_id"],)]
    bet = fairline.add_bet(alert["alert_id"], db, amount=10)
    assert fairline.sql("FROM skipped_alerts", db).is_empty()
    command(db, "correct", bet.bet_id, "--amount", 20, "--result", "cashed_out", "--profit", 4)
    assert bets(db, "amount, result, profit") == [(20, "cashed_out", 4)]
    fairline.correct_bet(bet.bet_id, db, result="auto")
    assert bets(db, "profit") == [(pytest.approx(24),)]
    command(db, "remove", bet.bet_id)
    assert fairline.list_bets(db).is_empty() and len(fairline.sql("FROM ledger_log", db)) == 5


def test_mistakes_are_named_and_record_nothing(db, alert):
    own = ["--event", "Owls", "--book", "soft", "--price", 2, "--amount", 5]
    for arguments, cause in [
        (["add", "nope"], "no alert 'nope'"),
        (["add", alert["alert_id"], "--amount", "nan"], "amount must be over 0"),
        (["add", alert["alert_id"], "--price", 150], "+150 if it is American"),
        (["add", "--event", "Owls"], "book, price, amount"),
        (["add", *own, "--market", "sprd"], "no market 'sprd'"),
        (["add", *own, "--market", "totals", "--line", 200], "over or under"),
        (["remove", "nope"], "no bet 'nope'"),
    ]:
        assert cause in command(db, *arguments, code=1)
    assert fairline.sql("FROM ledger_log", db).is_empty()


def test_a_sheet_is_matched_once_and_what_does_not_match_is_listed(db, alert):
    fairline.add_bet(alert["alert_id"], db, amount=5)
    twice = "2027-01-09,DraftKings,Foxes @ Owls,spread,Foxes +3.5,,-110,11,"
    rows = ["2027-01-09,soft,Owls v Foxes,moneyline,Owls ML,,120,5,", twice, twice]
    rows += ["2027-01-09,FanDuel,Foxes @ Owls,total,Over,200.5,-105,21,void"]
    rows += [
        "2027-01-09,FanDuel,Bears @ Owls,total,Over,200.5,-105,9,",
        "2027-01-02,FanDuel,Foxes @ Owls,ml,Owls,,-105,9,",
    ]
    imported = fairline.import_bets(sheet(db, *rows), db)
    assert (imported.added, imported.known, [row.line for row in imported.unmatched]) == (3, 1, [6, 7])
    assert bets(db, "outcome, line, round(profit, 2)")[1:] == [("away", 3.5, 10), ("away", 3.5, 10), ("over", 200.5, 0)]
    fairline.remove_bet(bets(db, "bet_id")[-1][0], db)
    again = fairline.import_bets(sheet(db, *rows[::-1]), db, reading=ReadOptions(timezone="America/New_York"))
    assert (again.added, len(bets(db, "1"))) == (0, 3)


def test_an_export_restores_every_bet_even_without_its_event(db, alert, tmp_path):
    fairline.add_bet(alert["alert_id"], db, amount=5, price=101.0, result="void")
    fairline.add_bet(db=db, event="Owls", market="spreads", line=-2.5, book="=odd", side="lay", price="10/11", amount=7)
    command(db, "export", out := tmp_path / "out.csv")
    assert "already exists" in command(db, "export", out, code=1)
    assert fairline.import_bets(out, db).added == 0
    other = Scene(tmp_path).quote(0, "alpha", extra={"event_id": "g2"}, home=1.9, away=1.9)
    other.replay()
    assert fairline.import_bets(out, other.db).added == 2
    query = "FROM placed_bets ORDER BY amount"
    assert fairline.sql(query, other.db).equals(fairline.sql(query, db))


def test_bets_outlast_a_replacement_and_one_that_is_killed(db, played, alert, tmp_path):
    fairline.snapshot(earlier := tmp_path / "earlier.duckdb", db)
    fairline.add_bet(db=db, event="g1", market="totals", outcome="under", line=212, book="soft", price=2, amount=5)
    before, files = fairline.list_bets(db), [played.folder / "ticks.csv", played.folder / "results.csv"]
    assert before["clv"].count() and before["start_time"][0] == START
    program = """if True:
        import os, sys, fairline
        from fairline.replaying import replay
        replay.restore_entries = lambda *given: os.kill(os.getpid(), 9)
        fairline.replay(sys.argv[2], sys.argv[1], replace=True)"""
    assert subprocess.run([sys.executable, "-c", program, db, files[1]]).returncode == -signal.SIGKILL
    assert fairline.list_bets(db).equals(before)
    fairline.replay(files[1], db, replace=True)  # the close is gone, and comes back with the prices
    fairline.replay(files, db, model="starting")
    assert fairline.list_bets(db).equals(before)
    with pytest.raises(FairlineError, match="holds bets"):
        fairline.snapshot(db, earlier, replace=True)


def test_a_prediction_market_s_fee_follows_a_corrected_price(db, alert):
    bet = dict(event=alert["event_id"], market="h2h", outcome="home", book="kalshi")
    mistyped = fairline.add_bet(db=db, price=1.2, amount=10, **bet)
    fairline.add_bet(db=db, price=2.0, amount=20, **bet)
    fairline.correct_bet(mistyped.bet_id, db, price=2.0)
    (corrected,), (right,) = bets(db, "profit / amount")
    assert corrected == pytest.approx(right) and right < 1

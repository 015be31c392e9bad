"""Forecasts by team and date, through `fairline replay`."""

from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

import fairline
from fairline.cli import main
from rig import TOKEN
from scenes import CROWD

pytestmark = pytest.mark.slow

DAY = timedelta(days=1)
SUNDAY = datetime(2025, 10, 27, 0, 20, tzinfo=UTC)  # the evening of the 26th in Denver
NFL = dict(sport="americanfootball_nfl", home="Denver Broncos", away="Dallas Cowboys", start_time=SUNDAY)
HEADER = "date,away,home,home_win_prob,pred_margin,pred_total"


def replay(db, sheet, *others):
    (file := db.parent / "sheet.csv").write_text(sheet)
    return CliRunner().invoke(main, ["replay", str(file), *map(str, others), "--db", str(db)], catch_exceptions=False)


def priced(scene, **event):
    scene.event |= NFL | event
    for hours in (1.5, 1, 0.5):
        when = {"ts": scene.event["start_time"] - timedelta(hours=hours)}
        scene.quote(0, CROWD, extra=when, home=1.91 - hours / 100, away=1.91)
    return scene


def test_a_sheet_is_matched_and_judges_no_earlier_price(scene):
    rows = "2025-10-26,Cowboys,Broncos,66%,4.8,50.1\n2025-10-26,Jets,Bengals,0.7,6,44\n2025-10-19,DAL,DEN,0.5,,"
    output = replay(scene.db, f"{HEADER}\n{rows}", priced(scene).write()).output
    assert "1 rows matched, 2 left out" in output
    assert "line 3 (Jets at Bengals): no event has these teams on that date" in output
    stored = "SELECT market, line, round(prob, 2), ts FROM packets WHERE outcome IN ('home', 'over') ORDER BY ALL"
    close = SUNDAY - timedelta(minutes=30)
    expected = [("h2h", None, 0.66, close), ("spreads", -4.8, 0.5, close), ("totals", 50.1, 0.5, close)]
    assert scene.sql(stored) == expected
    # The chance and the margin together are worth one forecast.
    assert scene.fair(column="nu - books_nu") == pytest.approx(50, rel=0.1)

    replay(scene.db, f"{HEADER}\n{rows}")
    assert scene.sql(stored) == expected
    replay(scene.db, f"{HEADER}\n2025-10-26,Broncos,Cowboys,0.3,-6,50.1")
    assert scene.sql("SELECT line, prob FROM packets WHERE status = 'standing' AND outcome = 'home' ORDER BY ALL") == [
        (-6, 0.5),
        (None, pytest.approx(0.7)),
    ]


def test_a_row_with_a_time_counts_from_then_and_bad_rows_say_why(scene):
    rows = [
        "2025-10-26T23:00Z,2025-10-26,Cowboys,Broncos,0.6,,",
        "2025-10-27T03:00Z,2025-10-26,Cowboys,Broncos,0.9,,",
        "2025-10-26T23:01Z,2025-10-26,Cowboys,Broncos,0.7,-6,",
        "2025-10-26T23:02Z,2025-10-26,Cowboys,Broncos,66,,",
        "2025-10-26T23:03Z,soon,Cowboys,Broncos,0.6,,",
    ]
    output = replay(scene.db, "\n".join([f"made_at,{HEADER}", *rows]), priced(scene).write()).output
    for why in ("made after the start", "margin is against", "55% is written 0.55", "date 'soon' cannot be read"):
        assert why in output
    assert scene.sql("SELECT min(ts) FROM fair_prices WHERE nu > books_nu") == [(SUNDAY - timedelta(minutes=80),)]


def test_a_sheet_may_have_its_own_headers_and_decimal_commas(scene):
    priced(scene).replay()
    options = ("--decimal-mark", "comma", "--column", "home_margin=Mine", "--column", "home=Host")
    replay(scene.db, "Date;Visitor;Host;Mine\n26.10.2025;Cowboys;Broncos;3,125", *options)
    assert scene.sql("SELECT line FROM packets WHERE outcome = 'home'") == [(-3.125,)]


def test_a_series_needs_the_time_zone(scene, caplog):
    for day in (0, 1):
        priced(scene, event_id=f"g{day}", sport="baseball_mlb", home="Mets", away="Cubs", start_time=SUNDAY + day * DAY)
    scene.replay()
    sheet = f"{HEADER}\n2025-10-27,Cubs,Mets,0.6,,"
    refused = replay(scene.db, sheet)
    assert (refused.exit_code, "--timezone" in refused.output) == (1, True)
    assert (fairline.replay(scene.folder / "sheet.csv", scene.db).packets, "--timezone" in caplog.text) == (0, True)
    replay(scene.db, sheet, "--timezone", "America/New_York")
    assert scene.sql("SELECT DISTINCT event_id FROM packets") == [("g1",)]


def test_a_running_daemon_takes_a_sheet(make_daemon, quote, monkeypatch):
    daemon, now = make_daemon().start(), datetime.now(UTC)
    monkeypatch.setenv("FAIRLINE_TOKEN", TOKEN)
    for home, start in (("Denver Broncos", now + DAY), ("Jets", now - DAY)):
        daemon.post([tick | NFL | dict(event_id=home, home=home, start_time=start.isoformat()) for tick in quote()])
    rows = f"{now + DAY:%F},Cowboys,Broncos,0.66,4.8,50.1\n{now - DAY:%F},Cowboys,Jets,0.66,,"
    output = replay(daemon.db, f"{HEADER}\n{rows}").output
    assert "the game has started" in output
    stored = daemon.sql("SELECT market, min(ts), round(min(sigma), 1) FROM packets GROUP BY ALL ORDER BY ALL")
    assert [(market, ts > now, sigma is None) for market, ts, sigma in stored] == [
        ("h2h", True, True),
        ("spreads", True, False),
        ("totals", True, False),
    ]


def test_a_sweep_takes_a_sheet(scene):
    (sheet := scene.folder / "sheet.csv").write_text(f"{HEADER}\n2025-10-26,Cowboys,Broncos,66%,,")
    table = fairline.replay_sweep([priced(scene).write(), sheet], {"alerts.min_edge": [0.02, 0.03]}, scene.db)
    assert [fairline.sql("SELECT count(*) FROM packets", db).item() for db in table["db"]] == [2, 2]

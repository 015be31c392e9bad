"""Results, statistics and forecasts, given to a real daemon."""

import signal
from datetime import UTC, datetime, timedelta

import pytest

import fairline
from rig import ALERTS, TOKEN
from scenes import CROWD

pytestmark = pytest.mark.slow

GRADING = ["FROM results ORDER BY ALL", "FROM settlement_log ORDER BY ALL", "SELECT reason FROM rejects ORDER BY ALL"]
PACKETS = "SELECT ts, event_id, name, author, kind, market, line, outcome, count, status FROM packets ORDER BY ALL"
POINTS = dict(event_id="g1", subject="Ada Finch", market="player_points", value=27)


def assert_replay_is_the_same(daemon):
    again = daemon.replay_recordings()
    for query in (*GRADING, PACKETS, ALERTS):
        assert fairline.sql(query, again).rows() == daemon.sql(query)


def test_posted_results_are_on_disk_and_in_the_recording(make_daemon, quote):
    daemon = make_daemon().start()
    daemon.post(quote() + quote("slow", 2.15, 1.72))
    result = dict(id="g1", home_team="Owls", away_team="Foxes", home_score=101, away_score=99)
    assert daemon.post([result], "/results", Authorization="")[0] == 401
    for junk in (b"junk", b"[" + b"{}," * 100_001, quote(), [result | {"home_score": [1]}]):
        status, reply = daemon.post(junk, "/results")
        assert (status, reply["accepted"]) == (400, 0)
    assert daemon.post(b"junk", "/parsed/results")[0] == 400

    postponed = {"ID": "g2", "Home Score": 0, "Away Score": 0, "status": "Postponed"}
    status, reply = daemon.post([result, 7, POINTS, result | {"home_score": -1}, postponed], "/results")
    assert (status, reply["accepted"]) == (200, 3)
    assert [(each["result"], each["reason"]) for each in reply["rejects"]] == [(2, "bad JSON"), (4, "bad result")]
    daemon.stop(signal.SIGKILL)
    assert daemon.sql("SELECT book, result FROM alerts") == [("slow", "win")]
    assert daemon.sql("SELECT event_id FROM results") == [("g1",)]
    assert daemon.sql("SELECT line FROM settlement_log WHERE subject IS NOT NULL") == [(27,)]
    assert_replay_is_the_same(daemon)


def test_a_replay_hands_over_all_but_ticks(make_daemon, quote, scene, monkeypatch):
    monkeypatch.setenv("FAIRLINE_TOKEN", TOKEN)
    daemon, (statistics, forecasts) = make_daemon().start(), (scene.folder / name for name in ("s.csv", "f.csv"))
    statistics.write_text("event_id;subject;market;value\ng1;Ada Finch;player_points;27\ng1;Bo Wren;player_points;x\n")
    rows = ["g1,forecast,h2h,,home,0.55,900", "g1,forecast,h2h,,home,0.6,1000", "g9,forecast,h2h,,home,0.6,1000"]
    rows += ["g1,add,spreads,3.5,away,0.6,9", "g1,subtract,h2h,,home,0.5,2", "g1,prior,totals,200,over,0.5,1.234"]
    rows += ["g8,forecast,h2h,,home,0.6,1000", "g8,withdraw,h2h,,,,"]
    lines = [f"{datetime.now(UTC) - timedelta(seconds=20 - n)},{row}" for n, row in enumerate(rows)]
    forecasts.write_text("\n".join(["ts,event_id,kind,market,line,outcome,probability,nu", *lines]))
    files = [scene.results(101, 99), statistics, forecasts]
    daemon.post(quote("alpha", 1.95, 1.95))

    with pytest.raises(fairline.FairlineError, match=r"daemon that is already running.*but not ticks"):
        fairline.replay([*files, scene.quote(0, CROWD, home=1.9, away=1.9).write()], daemon.db)
    assert daemon.sql("FROM results") == []

    summary = fairline.replay(files, daemon.db)
    assert (summary.results, summary.packets, summary.alerts, summary.waiting_events) == (1, 8, 1, ["g9"])
    assert summary.rejected == {"bad statistic": 1}
    fairline.replay(files, scene.db)
    for query in (*GRADING, PACKETS):
        assert daemon.sql(query) == scene.sql(query)

    assert daemon.stop() == 0
    daemon.start().post(quote("alpha", 1.95, 1.95, event_id="g9", sport="basketball_wnba"))
    assert daemon.sql("SELECT event_id, result FROM alerts ORDER BY ts") == [("g1", "win"), ("g9", None)]
    assert daemon.stop() == 0
    assert_replay_is_the_same(daemon)

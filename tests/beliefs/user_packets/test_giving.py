"""Packets given to a database, with and without its daemon."""

from contextlib import ExitStack

import pytest

import fairline
from fairline.beliefs import Beta, Dirichlet, Scenarios
from rig import ALERTS, MOSQUITTO, Broker, Daemon, eventually
from scenes import CROWD, at

EVEN = dict(home=1.95, away=1.95)
FORECAST = dict(event_id="g1", probabilities=dict(home=0.6, away=0.4), nu=1000)


@pytest.mark.slow
def test_a_packet_on_a_replayed_event_meets_its_last_prices(scene):
    scene.quote(5, "alpha", **EVEN).quote(5, "alpha", "spreads", -3.5, **EVEN).replay()
    nu = scene.fair(column="nu")
    given = fairline.add_packet("Owls", "owls", Beta(600, 400), scene.db)
    assert scene.fair() == pytest.approx((nu / 2 + 600) / (nu + 1000))
    assert given.alerts.select("ts", "book", "outcome").rows() == [(at(5), "alpha", "home")]
    assert "dated at its last prices" in given.notes[0]

    fairline.add_packet("g1", "home", Scenarios([0.4, 0.45]), scene.db)
    assert scene.fair() < 0.5
    fairline.withdraw_packet("g1", db=scene.db)
    assert scene.fair() == pytest.approx(0.5)
    fairline.add_packet("g1", "Foxes", 0.55, scene.db, nu=100, market="spreads", line=3.5)
    listed = fairline.list_packets(db=scene.db, with_ended=True).filter(outcome="home")
    assert listed.select("status", "line").rows() == [("replaced", None), ("withdrawn", None), ("standing", -3.5)]


@pytest.mark.slow
def test_a_packet_that_cannot_be_used_says_why(scene):
    scene.event["sport"] = "soccer_epl"
    scene.quote(0, CROWD, home=2.7, away=2.7, draw=3.4).replay()
    with pytest.raises(fairline.FairlineError, match="outcomes of h2h are away, draw, home"):
        fairline.add_packet("g1", "home", Beta(6, 4), scene.db)
    with pytest.raises(fairline.FairlineError, match="Its markets are: h2h"):
        fairline.add_packet("g1", "home", Beta(6, 4), scene.db, market="outrights")
    with pytest.raises(fairline.FairlineError, match="does not fit"):
        fairline.add_packet("g1", ["home", "draw", "away"], Dirichlet([1e6] * 3), scene.db, kind="subtract")
    assert scene.sql("SELECT DISTINCT kind, fits FROM packets") == [("subtract", False)]


@pytest.mark.slow
def test_a_packet_posted_to_a_running_daemon_raises_the_alert(tmp_path):
    game = dict(sport="basketball_nba", market="h2h", book="alpha", price=1.95)
    with ExitStack() as stack:
        broker = MOSQUITTO and stack.enter_context(Broker(tmp_path)).start()
        daemon = stack.enter_context(Daemon(tmp_path, broker.feed if broker else "", FAIRLINE_TOKEN="")).start()
        token = {"Authorization": f"Bearer {(tmp_path / 'live.duckdb.token').read_text().strip()}"}
        daemon.post([game | dict(event_id=e, outcome=o) for e in ("g1", "g2", "g3") for o in EVEN], **token)
        assert daemon.post(FORECAST, "/packets")[0] == 401

        status, reply = daemon.post(FORECAST, "/packets", **token)
        assert (status, reply["accepted"], reply["warnings"]) == (200, 1, [])
        assert daemon.sql("SELECT event_id, book, outcome, price FROM alerts") == [("g1", "alpha", "home", 1.95)]

        _, reply = daemon.post([FORECAST | {"event_id": "g9"}, FORECAST | {"nu": -1}], "/packets", **token)
        assert [(reject["packet"], reject["detail"][:7]) for reject in reply["rejects"]] == [(2, "nu must")]
        assert reply["warnings"][0].startswith("unknown event g9")
        _, reply = daemon.post(FORECAST | {"ts": "2020-01-01T00:00:00Z"}, "/packets", **token)
        assert (reply["accepted"], reply["warnings"][0][:9]) == (0, "1 ignored")
        too_much = dict(event_id="g1", kind="subtract", counts=dict(home=1e6, away=1e6))
        status, reply = daemon.post(too_much, "/packets", **token)
        assert (status, reply["rejects"][0]["reason"]) == (400, "packet does not fit")

        given = fairline.add_packet("g2", "away", Beta(600, 400), daemon.db)
        assert (given.alerts["outcome"].to_list(), given.notes) == (["away"], ())
        if broker:
            eventually(lambda: daemon.feed("mqtt")["state"] == "waiting")
            broker.publish(FORECAST | {"event_id": "g3"}, "fairline/packets/model")
            eventually(lambda: daemon.sql("FROM alerts WHERE event_id = 'g3'"))
        assert daemon.stop() == 0
    assert fairline.sql(ALERTS, daemon.replay_recordings()).rows() == daemon.sql(ALERTS)


def test_a_packet_follows_its_event_through_matching(scene):
    scene.quote(0, "alpha", **EVEN)
    scene.event |= dict(event_id="other", home="Foxes", away="Owls")
    packets = scene.folder / "packets.csv"
    packets.write_text(f"ts,event_id,outcome,probability,nu\n{at(2).isoformat()},other,home,0.6,1000\n")
    scene.quote(1, "bravo", **EVEN).replay(packets)
    backed = "SELECT DISTINCT if(outcome = 'home', home, away) FROM alerts"
    assert scene.sql(backed) == [("Foxes",)]

"""A stray date and a Ctrl-C leave a replay's results as they would have been."""

import signal
import subprocess
import sys
import time

import pytest

import fairline
from scenes import CROWD, Scene

pytestmark = pytest.mark.slow

FIVE_YEARS = 5 * 365 * 24 * 60


def before(scene):
    return scene.quote(0, CROWD, home=1.91, away=1.91).quote(0, "soft", home=2.15, away=1.72)


def after(scene):
    scene.quote(30, CROWD, home=1.8, away=2.03).quote(30, "slow", home=2.1, away=1.75)
    return scene.quote(110, CROWD, home=1.75, away=2.1)


def outcome(db):
    alerts = "SELECT book, ts, closed_ts, round(clv, 8), result FROM alerts ORDER BY ALL"
    closes = "SELECT ts, outcome, round(fair_prob, 8) FROM closes WHERE event_id = 'g1' ORDER BY ALL"
    return fairline.sql(alerts, db).rows(), fairline.sql(closes, db).rows(), str(fairline.report(db))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    scene = after(before(Scene(tmp_path_factory.mktemp("undisturbed"))))
    assert scene.replay(scene.results(3, 1)).alerts == 2
    return outcome(scene.db)


@pytest.mark.parametrize(("event_id", "is_stored_first"), [("g2", False), ("g2", True), ("g1", False), ("g1", True)])
def test_a_tick_dated_years_ahead_harms_nothing(scene, undisturbed, event_id, is_stored_first):
    stray = {"event_id": event_id} | ({"start_time": None} if event_id == "g2" else {})  # so nothing gives g2's away
    before(scene).quote(FIVE_YEARS, "alpha", extra=stray, home=1.3)
    if is_stored_first:
        scene.replay()
    after(scene).replay(scene.results(3, 1))
    assert outcome(scene.db) == undisturbed


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one process a Ctrl-C")
def test_running_an_interrupted_replay_again_completes_it(scene, undisturbed):
    files = after(before(scene)).write(), scene.results(3, 1)
    command = [sys.executable, "-m", "fairline", "replay", *files, "--db", scene.db, "--model", "starting"]
    # At this speed it waits for half an hour after the first step.
    with subprocess.Popen([*command, "--speed", "1"], stderr=subprocess.PIPE, text=True) as replay:
        try:
            wait_for_a_commit(scene.db, replay)
            replay.send_signal(signal.SIGINT)
            errors = replay.communicate(timeout=60)[1]
        finally:
            replay.kill()
    assert replay.returncode and "Traceback" not in errors
    assert fairline.sql("SELECT book FROM alerts", scene.db).rows() == [("soft",)]
    assert not fairline.replay(files, scene.db, model="starting").rejected
    assert outcome(scene.db) == undisturbed


def wait_for_a_commit(db, replay):
    """A replay admits no reader, but its log of commits shows the books' names."""
    log = db.with_suffix(".duckdb.wal")
    for _ in range(1200):
        assert replay.poll() is None
        if log.exists() and b"charlie" in log.read_bytes():
            return
        time.sleep(0.1)
    pytest.fail("the replay committed nothing")

"""A daemon's database can be replayed, as its recordings can."""

import signal
from itertools import islice

import polars as pl
import pytest

import fairline
from fairline.config.settings import Settings
from fairline.store.inputs import reading
from fairline.ticks import TICKS, Batch
from rig import ALERTS, generated_polls
from whole_database import contents


@pytest.mark.slow
def test_a_running_daemon_s_database_gives_what_its_recordings_would(make_daemon, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "LIVE_BATCH_ROWS", 700)
    daemon, polls = make_daemon().start(), list(islice(generated_polls(3), 120))
    for number, poll in enumerate(polls):
        assert daemon.post(poll)[0] == 200
        if number == len(polls) // 2:
            daemon.post([poll[0] | {"price": "oops"}])
            daemon.stop(signal.SIGKILL)
            daemon.start()
    daemon.post([dict(id=polls[0][0]["event_id"], home_score=3, away_score=1)], "/results")

    fairline.replay(daemon.db, same := tmp_path / "same.duckdb", config=daemon.config)
    assert fairline.sql(ALERTS, same).rows() == daemon.sql(ALERTS) != []

    other = dict(min_edge=0.005, prices={"expiry_seconds": 500, "frozen_seconds": 60})
    fairline.replay(daemon.db, tmp_path / "ours.duckdb", **other)
    fairline.replay(daemon.recordings, tmp_path / "theirs.duckdb", **other)
    assert contents(tmp_path / "ours.duckdb") == contents(tmp_path / "theirs.duckdb") != contents(same)


def test_a_file_that_a_daemon_played_keeps_its_own_kind():
    ticks = pl.DataFrame([dict(step=1, action=0, feed=f"season/{kind}") for kind in ("odds_api", "ticks")], TICKS)
    run = reading.StoredRun(Settings(), [], {"season": "replay"}, [reading.StoredBatch(lambda: Batch(ticks), (1, 1))])
    assert {each.kind for each in run.coverage()} == {"odds_api", "ticks"}

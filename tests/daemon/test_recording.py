"""The writer and its recordings, with times of the test's choosing."""

import json
import os
from contextlib import contextmanager

import pytest
from xopen import xopen

import fairline
from fairline.config.settings import Recording, load_settings
from fairline.daemon.committer import Committer
from fairline.daemon.recorder import Recorder, prune
from fairline.daemon.running import check
from fairline.daemon.writer import Writer
from fairline.feeds.live.messages import Message
from fairline.store.store import Store
from rig import ALERTS, TICKS, as_body
from scenes import START, at

HISTORY = "SELECT ts, book, outcome, price, cause FROM price_history ORDER BY ALL"


@pytest.fixture
def running(tmp_path):
    @contextmanager
    def writer(minute, crash=False):
        settings = load_settings(
            db=tmp_path / "live.duckdb", model="starting", recording={"folder": str(tmp_path / "r")}
        )
        with Store(tmp_path / "live.duckdb") as store:
            own = Writer(Committer(store, at(minute)), settings, *check(settings), at(minute))
            own.resume()
            yield own
            if crash:
                own._recorder._file.close()
            else:
                own.close(), own.committer.close()

    return writer


def sent(minute, ticks):
    return Message(at(minute), "http", as_body(ticks))


def rows(folder, query, db="live.duckdb"):
    return fairline.sql(query, folder / db).rows()


def replay(folder):
    return fairline.replay(folder / "r", folder / "again.duckdb", model="starting")


@pytest.mark.slow
def test_a_replay_has_the_same_order_losses_and_expiries(running, tmp_path, quote):
    with running(0) as writer:
        writer.write([sent(0, quote() + quote("slow", 2.15, 1.72)), sent(1, b"\xff")])
        writer.write([sent(2, quote("alpha", 1.5, 2.7, ts=at(-5))), Message(at(3), "http", mark="lost")])
        writer.write([sent(70, quote() + quote("slow", 2.3, 1.63))])
    with running(200) as writer:  # no tick comes, yet the second alert has to close
        writer.write([Message(at(200), mark="clock")])
    assert rows(tmp_path, "SELECT ts, price, closed_ts FROM alerts ORDER BY ts") == [
        (at(0), 2.15, at(3)),
        (at(70), 2.3, at(130)),
    ]
    assert len(list((tmp_path / "r").iterdir())) == 3
    for _ in range(2):
        replay(tmp_path)
        for query in (ALERTS, HISTORY, "SELECT ts, reason FROM rejects ORDER BY ALL"):
            assert rows(tmp_path, query, "again.duckdb") == rows(tmp_path, query)
    for source in ("r", "live.duckdb"):
        fairline.replay(tmp_path / source, tmp_path / f"{source}.short", prices={"expiry_seconds": 100})
    assert rows(tmp_path, HISTORY, "live.duckdb.short") == rows(tmp_path, HISTORY, "r.short") != rows(tmp_path, HISTORY)


@pytest.mark.slow
def test_what_was_recorded_but_not_acknowledged_is_cut_at_the_next_start(running, tmp_path, quote):
    with running(0, crash=True) as writer:
        writer.write([sent(0, quote())])
        with open("/dev/full", "wb") as full_disk:  # noqa: PTH123
            os.dup2(full_disk.fileno(), writer.committer._log._descriptor)
        with pytest.raises(OSError, match="No space"):
            writer.write([sent(1, quote("slow"))])
    assert rows(tmp_path, "SELECT count(*), count(*) FILTER (book = 'slow') FROM ticks") == [(6, 0)]
    with running(2):
        (file,) = (tmp_path / "r").iterdir()
    with xopen(file, threads=0) as lines:  # it is a whole zstd file again
        header, message = map(json.loads, lines)
    assert (header["fairline_recording"], json.loads(message["text"])) == (1, quote())
    replay(tmp_path)
    assert rows(tmp_path, TICKS, "again.duckdb") == rows(tmp_path, TICKS)


@pytest.mark.slow
def test_the_file_being_written_can_be_replayed(running, tmp_path, quote):
    with running(0) as writer:
        for minute in range(3):
            writer.write([sent(minute, quote() * 1000)])
        summary = replay(tmp_path)
    assert (summary.ticks, summary.rejected) == (18_000, {})


@pytest.mark.slow
def test_finished_events_leave_memory(running, quote):
    with running(0) as writer:
        writer.write([sent(0, quote(start_time=START))])
        assert writer.pipeline.open_events == 1
        writer.write([Message(at(400), mark="clock")])
        assert writer.pipeline.open_events == 0


def test_a_newer_version_is_refused(tmp_path):
    (tmp_path / "r").write_text('{"fairline_recording": 2}\n')
    with pytest.raises(fairline.FairlineError, match="version 2"):
        replay(tmp_path)


def test_a_file_that_was_torn_as_it_was_opened_is_removed(running, tmp_path, quote, monkeypatch):
    def tear(recorder, lines):
        recorder._file.write(b"\x28\xb5torn")
        raise OSError("power cut")

    with monkeypatch.context() as patch, running(0, crash=True) as writer, pytest.raises(OSError, match="power cut"):
        patch.setattr(Recorder, "_write", tear)
        writer.write([sent(0, quote())])
    with running(1) as writer:
        writer.write([sent(1, quote())])
    assert replay(tmp_path).ticks == 6


def test_retention_spares_the_newest_file_and_other_peoples(tmp_path):
    names = [f"2027010{day}T000000.000000Z.jsonl.zst" for day in range(1, 5)]
    for name in [*names, "2020.jsonl.zst"]:
        (tmp_path / name).write_bytes(bytes(2**20))
    os.utime(tmp_path / names[0], (0, 0))
    for settings, kept in ((Recording(), 3), (Recording(keep_mb=2), 2), (Recording(keep_mb=0.1), 1)):
        prune(tmp_path, settings)
        assert sorted(file.name for file in tmp_path.iterdir()) == ["2020.jsonl.zst", *names[-kept:]]


@pytest.mark.slow
def test_a_new_line_replaces_the_old_one_straight_after_a_restart(running, tmp_path, quote):
    for minute, line in enumerate((210.5, 211.5)):
        with running(minute) as writer:
            totals = [tick | dict(market="totals", line=line) for tick in quote("alpha")]
            writer.write([sent(minute, [totals[0] | dict(outcome="over"), totals[1] | dict(outcome="under")])])
    assert rows(tmp_path, "SELECT DISTINCT line FROM ticks WHERE price IS NULL") == [(210.5,)]

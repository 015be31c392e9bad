import shutil
import signal
from contextlib import contextmanager

import pytest

import fairline
from fairline.config.settings import load_settings
from fairline.daemon import committer
from fairline.daemon.running import check
from fairline.daemon.writer import Writer
from fairline.feeds.live.messages import Message
from fairline.store.holder import pending_files, pending_folder
from fairline.store.store import Store
from rig import as_body, eventually
from scenes import at
from tuned import Tuned

pytestmark = pytest.mark.slow

STORED = "SELECT (SELECT count(*) FROM ticks), count(*), count(*) FILTER (stake > 0) FROM alerts"


@pytest.fixture
def db(tmp_path):
    return tmp_path / "live.duckdb"


@contextmanager
def crashing(db, minute=0):
    """Yields a function that acknowledges ticks. Nothing commits them unless the test does."""
    settings = load_settings(db=db, model="starting", recording={"enabled": False})
    with Store(db) as store:
        writer = Writer(committer.Committer(store, at(minute)), settings, *check(settings), at(minute))
        writer.resume()

        def post(minute, ticks):
            return writer.write([Message(at(minute), "http", as_body(ticks))]).results[0]

        post.committer = writer.committer
        yield post
        writer.committer.close()


def stored(db):
    return fairline.sql(STORED, db).row(0)


def test_a_reader_finds_what_a_crash_left_uncommitted(db, quote):
    with crashing(db) as post:
        post(1, quote() + quote("slow", 2.15, 1.72))
        assert post.committer.store.connection.execute(STORED).fetchall() == [(0, 0, 0)]
    assert stored(db) == stored(db) == (8, 1, 1)
    assert not pending_folder(db).exists()


def test_a_snapshot_has_it_too(db, tmp_path, quote):
    with crashing(db) as post:
        post(1, quote())
    fairline.snapshot(tmp_path / "copy.duckdb", db)
    assert stored(tmp_path / "copy.duckdb") == (6, 0, 0)


@pytest.mark.parametrize("tear", ["in the head", "in the rows", "zeros", "a changed byte"])
def test_a_torn_end_costs_only_its_own_record(db, quote, tear):
    with crashing(db) as post:
        post(1, quote())
        [file] = pending_files(db)
        whole = file.read_bytes()
        post(2, quote("slow"))
    last = file.read_bytes()[len(whole) :]
    ends = {"in the head": last[:5], "in the rows": last[:-9], "zeros": bytes(len(last))}
    file.write_bytes(whole + ends.get(tear, last[:-1] + bytes([last[-1] ^ 1])))
    with crashing(db, 3) as post:
        assert post.committer.store.connection.execute(STORED).fetchall() == [(6, 0, 0)]
        post(4, quote("slow", 2.15, 1.72))
    assert stored(db) == (8, 1, 1)


def test_rows_that_were_committed_just_before_the_crash_are_not_doubled(db, quote):
    with crashing(db) as post:
        post(1, quote())
        [file] = pending_files(db)
        committed = file.read_bytes()
        post.committer.catch_up()
        post(2, quote("slow", 2.15, 1.72))
    file.write_bytes(committed)
    assert stored(db) == (8, 1, 1)


def test_the_log_of_another_database_is_set_aside(db, scene, quote, caplog):
    with crashing(db) as post:
        post(1, quote())
    scene.quote(0, ["alpha"], home=1.9, away=1.9).replay()
    scene.db.replace(db)
    assert stored(db) == (2, 0, 0) and pending_files(db)
    fairline.replay(scene.results(1, 0), db)
    [aside] = db.parent.glob("*.pending.unused-*")
    assert str(aside) in caplog.text


def test_reading_a_copy_that_lacks_its_wal_spoils_nothing(db, tmp_path, quote, caplog):
    with crashing(db) as post:
        post(1, quote())
    with crashing(db, 2) as post:
        post(3, quote("delta"))
        post.committer.catch_up()
        post(4, quote("echo"))
        shutil.copytree(tmp_path, copy := tmp_path / "copy")
    wal = (copy / "live.duckdb.wal").rename(tmp_path / "aside")
    assert stored(copy / db.name)[0] < 8 and "live.duckdb.wal too" in caplog.text
    wal.rename(copy / "live.duckdb.wal")
    assert stored(copy / db.name)[0] == 10


def test_a_bet_can_name_an_event_that_a_crash_left_uncommitted(db, quote):
    with crashing(db) as post:
        post(1, quote(event_id="new"))
    assert fairline.add_bet(db=db, event="new", outcome="home", book="alpha", price=2, amount=5).event_id == "new"


def test_a_deleted_log_is_made_again(db, quote):
    with crashing(db) as post:
        shutil.rmtree(pending_folder(db))
        post(1, quote())
    assert stored(db) == (6, 0, 0)


def test_acknowledgements_wait_once_too_much_is_pending(db, quote, monkeypatch):
    monkeypatch.setattr(committer, "MOST_PENDING_BYTES", 100)
    with crashing(db) as post:
        post(1, quote())
        assert not pending_files(db)
    assert stored(db) == (6, 0, 0)


def test_a_late_tick_is_judged_against_rows_that_are_still_pending(db, quote):
    with crashing(db) as post:
        post(1, quote(ts=at(0))), post(2, quote("alpha", 1.85, 1.95, ts=at(1)))
        assert not post(3, quote(ts=at(0))).rejects
        assert [reject.reason for reject in post(4, quote("alpha", 1.7, 2.1, ts=at(0))).rejects] == ["out of order"] * 2


def test_queries_see_all_that_a_running_daemon_has_acknowledged(tmp_path, quote):
    with Tuned(tmp_path, {"daemon.store_thread.REST_SECONDS": 60}).start() as daemon:
        for number in range(1, 4):
            daemon.post(quote(event_id=f"g{number}"))
            assert daemon.sql("SELECT count(*) FROM ticks") == [(6 * number,)]
        eventually(lambda: daemon.post(quote(event_id="g4")) and pending_files(daemon.db))
        daemon.stop(signal.SIGKILL)
        assert daemon.sql("SELECT count(*) FROM ticks") == [(24,)]

"""Readers, snapshots and other writers beside a writer that keeps committing."""

import subprocess
import sys
import threading
from contextlib import contextmanager

import duckdb
import pytest

import fairline
from fairline import FairlineError
from fairline.access import reading
from fairline.store import database
from fairline.store.database import open_for_writing, scalar, transaction
from fairline.store.holder import daemon_folder, marked_as_daemon
from whole_database import new_database

COUNTS = "SELECT (SELECT count(*) FROM price_log), (SELECT count(*) FROM fair_log)"


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_PATIENCE", 0)
    new_database(tmp_path / "odds.duckdb").close()
    return tmp_path / "odds.duckdb"


@contextmanager
def committing(writer):
    """Commits to two tables at once, with frequent checkpoints. Yields the steps committed so far."""
    steps, is_over = [], threading.Event()

    def commit():
        while not is_over.wait(0.002):
            with transaction(writer):
                for table in ("price_log", "fair_log"):
                    writer.execute(f"INSERT INTO {table} (step) SELECT {len(steps)} FROM range(100)")
            steps.append(len(steps))

    writer.execute("SET checkpoint_threshold = '200KiB'")
    thread = threading.Thread(target=commit)
    thread.start()
    try:
        yield steps
    finally:
        is_over.set()
        thread.join()


@contextmanager
def outside_client(db):
    script = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script, db], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        yield client
        client.kill()


@pytest.mark.slow
def test_a_reader_sees_every_earlier_commit_whole_and_leaves_the_lock(db):
    with open_for_writing(db) as writer, marked_as_daemon(db), committing(writer) as steps:
        for _ in range(15):
            committed = len(steps)
            with reading(db) as connection:
                [(prices, fairs)] = connection.execute(COUNTS).fetchall()
            assert prices == fairs >= 100 * committed
        assert not list(daemon_folder(db).glob(".*"))
        opening = [sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", db]
        assert "Could not set lock" in subprocess.run(opening, capture_output=True, text=True).stderr
    assert prices > 0


@pytest.mark.slow
def test_a_live_snapshot_is_one_file_with_whole_commits(db, tmp_path):
    out = tmp_path / "copy.duckdb"
    with open_for_writing(db) as writer, marked_as_daemon(db), committing(writer) as steps:
        fairline.snapshot(out, db)
        committed = len(steps)
        fairline.snapshot(out, db, replace=True)
    assert sorted(file.name for file in tmp_path.iterdir()) == ["copy.duckdb", "odds.duckdb"]
    with duckdb.connect(out) as plain:
        [(prices, fairs)] = plain.execute(COUNTS).fetchall()
        assert prices == fairs >= 100 * committed > 0
        assert plain.execute("FROM alerts").fetchall() == []
        assert scalar(plain, "SELECT tags['storage_version'] FROM duckdb_databases() WHERE NOT internal") == "v1.4.0+"


def test_a_snapshot_overwrites_nothing_by_accident(db, tmp_path):
    notes, link = tmp_path / "notes.txt", tmp_path / "link.duckdb"
    notes.write_text("mine")
    link.symlink_to(db)
    (tmp_path / "old.duckdb.wal").touch()
    for out, replace, message in [
        (notes, False, "already exists"),
        (notes, True, "cannot be opened as a database"),
        (link, True, "the database itself"),
        (tmp_path / "old.duckdb", True, "another database's log"),
        (tmp_path / "absent" / "copy.duckdb", False, "no folder"),
    ]:
        with pytest.raises(FairlineError, match=message):
            fairline.snapshot(out, db, replace=replace)
    assert notes.read_text() == "mine"


@pytest.mark.slow
def test_an_outside_client_is_named_whatever_a_killed_daemon_left(db):
    daemon_folder(db).mkdir()
    with outside_client(db) as client:
        (daemon_folder(db) / "pid").write_text(str(client.pid))
        for attempt in (lambda: fairline.alerts(db), lambda: open_for_writing(db)):
            with pytest.raises(FairlineError, match=rf"another program, .*\(PID {client.pid}\)"):
                attempt()
    assert fairline.alerts(db).is_empty()

"""What a real daemon does when its files are tampered with, and who can read them."""

import os
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from threading import Barrier
from types import SimpleNamespace

import pytest

import fairline
from fairline.access import reading
from fairline.access.copies import turn
from fairline.pipeline import Pipeline
from fairline.store.holder import daemon_folder
from rig import ALERTS, TICKS, Daemon, eventually, generated_polls
from scenes import CROWD
from tuned import Tuned

pytestmark = pytest.mark.slow

EAGER = {"daemon.database_files.CHECKPOINT_BYTES": 20_000, "daemon.running.CLOCK_SECONDS": 0.05}


@pytest.fixture
def daemon(tmp_path):
    """It has acknowledged prices both before and after a checkpoint. Its log is kept outside the database's folder."""
    (tmp_path / "data").mkdir()
    with Tuned(tmp_path / "data", EAGER) as daemon:
        daemon.log = tmp_path / "daemon.log"
        daemon.start(umask=0)
        for poll in islice(generated_polls(5), 10):
            assert daemon.post(poll)[0] == 200
        eventually(lambda: has_checkpointed(daemon))
        yield daemon


def wal(daemon):
    return Path(f"{daemon.db}.wal")


def has_checkpointed(daemon):
    with suppress(FileNotFoundError):
        return 0 < wal(daemon).stat().st_size < EAGER["daemon.database_files.CHECKPOINT_BYTES"]


def last_words(daemon, quote):
    """It acknowledges nothing more, and exits with one message."""
    with suppress(OSError):
        assert daemon.post(quote(event_id="late"))[0] == 503
    assert daemon.process.wait(30) == 1
    assert "Traceback" not in daemon.log.read_text()
    return daemon.log.read_text().splitlines()[-1]


@pytest.mark.parametrize("mishap", ["deleted", "replaced", "folder deleted", "log deleted"])
def test_nothing_acknowledged_is_lost_with_the_files(daemon, scene, quote, mishap):
    daemon.post(quote() + quote("slow", 2.15, 1.72))
    held = daemon.sql(TICKS), daemon.sql(ALERTS)
    if mishap == "replaced":
        scene.quote(0, CROWD, home=1.9, away=1.9).replay()
        replacement = scene.db.read_bytes()
        scene.db.replace(daemon.db)
    elif mishap == "folder deleted":
        shutil.rmtree(daemon.folder.rename(scene.folder / "trash"))
    else:
        (daemon.db if mishap == "deleted" else wal(daemon)).unlink()

    message = last_words(daemon, quote)
    saved = Path(re.search(r"acknowledged is (?:now )?in (\S+duckdb)", message)[1])
    assert re.search("was replaced" if mishap == "replaced" else "was (deleted|moved)", message)
    assert (saved.parent, saved == daemon.db) == (daemon.folder, mishap == "log deleted")
    assert (fairline.sql(TICKS, saved).rows(), fairline.sql(ALERTS, saved).rows()) == held
    assert saved.stat().st_mode & 0o777 == 0o600
    assert not wal(daemon).exists()
    if mishap == "replaced":
        assert daemon.db.read_bytes() == replacement
        assert daemon.start("--db", saved).post(quote("slow", 2.15, 1.72))[0] == 200
        assert fairline.sql(ALERTS, saved).rows() == held[1]


def test_a_file_copied_over_the_database_is_left_alone_and_never_read(daemon, scene, quote):
    held = daemon.sql(TICKS)
    scene.quote(0, CROWD, home=1.9, away=1.9).replay()
    shutil.copyfile(scene.db, daemon.db)
    message = last_words(daemon, quote)
    assert "was overwritten" in message
    assert daemon.db.read_bytes() == scene.db.read_bytes()
    assert not wal(daemon).exists()
    saved = re.search(r"acknowledged is in (\S+duckdb)", message)
    assert fairline.sql(TICKS, saved[1] if saved else daemon.replay_recordings()).rows() == held


def test_checkpoints_wait_for_a_copy_and_every_file_is_private(daemon, scene):
    with turn(daemon_folder(daemon.db), 10):
        (abandoned := daemon_folder(daemon.db) / ".fairline-copy-1").mkdir()
        for poll in islice(generated_polls(5, seed=1), 10):
            daemon.post(poll)
        time.sleep(0.3)
        assert not has_checkpointed(daemon)
    eventually(lambda: has_checkpointed(daemon) and not abandoned.exists())

    def look_at_modes(*_):
        made = [*scene.folder.glob("*.duckdb*"), *daemon.folder.glob("*.duckdb*"), *daemon.recordings.iterdir()]
        modes.update({path.name: path.stat().st_mode & 0o077 for path in made})

    def commit(*arguments, real=Pipeline.commit):
        look_at_modes(real(*arguments))

    modes, usual = {}, os.umask(0)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Pipeline, "commit", commit)
            scene.quote(0, CROWD, home=1.9, away=1.9).replay()
            fairline.add_packet("g1", "home", 0.6, scene.db, nu=100)
        scene.db.chmod(0o644)
        fairline.snapshot(scene.folder / "copy.duckdb", scene.db)
        scene.replay(replace=True)
        look_at_modes()
    finally:
        assert os.umask(usual) == 0  # the caller's own files are left as it wants them
    assert {"scene.duckdb.wal", "live.duckdb.wal", "copy.duckdb"} <= modes.keys()
    assert not any(modes.values())
    assert daemon.stop(signal.SIGTERM) == 0
    assert not wal(daemon).exists()


def test_a_query_stops_spilling_before_the_disk_is_full(scene, monkeypatch):
    scene.quote(0, CROWD, home=1.9, away=1.9).replay()
    monkeypatch.setattr("fairline.access.limits.MEMORY_GB", 0.05)
    monkeypatch.setattr("fairline.access.limits.THREADS", 1)
    monkeypatch.setattr("fairline.access.copies._SPARE_MB", 1e12)
    with pytest.raises(fairline.FairlineError, match="before it filled the disk"):
        fairline.sql("SELECT md5(range::VARCHAR) AS m FROM range(15_000_000) ORDER BY m", scene.db)


def test_readers_at_once_leave_the_daemon_its_disk(tmp_path, quote, monkeypatch):
    """The disk is one that has room for two copies. Like a real one, it counts those that are deleted but open."""

    def disk_usage(folder):
        links = {os.path.realpath(link) for link in Path("/proc/self/fd").iterdir()}
        copies = {*map(str, daemon_folder(daemon.db).glob(".fairline-copy-*/live.duckdb"))}
        copies |= {link for link in links if re.search(r"copy-.*duckdb \(deleted\)", link)}
        return SimpleNamespace(free=(1000 + 256) * 2**20 + (2.5 - len(copies)) * size)

    def read(_):
        together.wait()
        try:
            with reading(daemon.db):
                together.wait()
                return "read"
        except fairline.FairlineError as error:
            together.wait()
            return str(error)

    with Daemon(tmp_path, "min_free_mb = 1000").start() as daemon, ThreadPoolExecutor(5) as threads:
        daemon.post(quote())
        size, together = daemon.db.stat().st_size + wal(daemon).stat().st_size, Barrier(5, timeout=60)
        monkeypatch.setattr(shutil, "disk_usage", disk_usage)
        outcomes = sorted(threads.map(read, range(5)))
        assert outcomes[3:] == ["read"] * 2
        assert all("Try again when other queries have ended" in outcome for outcome in outcomes[:3])
        assert daemon.sql("SELECT count(*) FROM ticks") == [(6,)]

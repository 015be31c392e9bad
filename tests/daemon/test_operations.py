import asyncio
import re
import resource
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import fairline
from fairline.cli import main
from fairline.config.settings import load_settings
from fairline.daemon import intake
from fairline.daemon.committer import Committer
from fairline.daemon.running import check
from fairline.daemon.supervisor import LONGEST_DELAY, back_off
from fairline.daemon.writer import Writer
from fairline.store.store import Store
from rig import ALERTS, as_body, eventually, generated_polls
from scenes import CROWD, ROOT, START

pytestmark = pytest.mark.slow


def test_a_wobbling_edge_and_a_restart_make_one_alert(make_daemon, quote):
    daemon = make_daemon()
    for how in (signal.SIGKILL, signal.SIGTERM):
        daemon.start().post(quote())
        for home, away in [(2.15, 1.72), (1.95, 1.87)] * 3:
            daemon.post(quote("slow", home, away))
        status = daemon.stop(how)
    assert status == 0
    assert daemon.sql("SELECT book, price FROM alerts") == [("slow", 2.15)]
    assert not list(daemon.recordings.glob("*.open.*"))


def test_a_silent_feed_is_dead_but_a_quiet_one_is_not(make_daemon, quote):
    daemon = make_daemon('[feeds.http]\nsilence_seconds = 1.5\n[feeds.quiet]\nkind = "http"\nsilence_seconds = 1.5')
    daemon.start().post(quote(event_id="g2"), "/ticks?feed=quiet")
    daemon.post(quote() + quote("slow", 2.15, 1.72))
    eventually(
        lambda: daemon.post([], "/ticks?feed=quiet") and daemon.post(b"junk") and daemon.feed("http")["state"] == "down"
    )
    status, health = daemon.request("/health")
    assert (status, health["status"], health["feeds"]["quiet"]["state"]) == (200, "degraded", "up")
    assert "no good message" in health["feeds"]["http"]["detail"]
    daemon.post([])
    eventually(lambda: daemon.feed("http")["state"] in ("up", "waiting"))
    assert daemon.sql("SELECT event_id, count(*) FROM price_history WHERE cause = 'expired' GROUP BY 1") == [("g1", 8)]
    assert daemon.sql("SELECT closed_ts IS NOT NULL FROM alerts") == [(True,)]


def test_files_play_as_a_feed_beside_an_adapter_from_another_package(make_daemon, scene, tmp_path, monkeypatch):
    example = (ROOT / "docs/write-an-adapter.md").read_text().split("```python\n")[1].partition("```")[0]
    (tmp_path / "line_feed.py").write_text(example)
    (tmp_path / "line_feed-1.dist-info").mkdir()
    (tmp_path / "line_feed-1.dist-info/METADATA").write_text("Name: line_feed\nVersion: 1\n")
    (tmp_path / "line_feed-1.dist-info/entry_points.txt").write_text("[fairline.feeds]\nlines = line_feed:Lines\n")
    monkeypatch.syspath_prepend(tmp_path)
    scene.quote(0, CROWD, home=1.91, away=1.91).quote(1, "slow", home=2.15, away=1.72)
    scene.quote(2, "slow", home=1.91, away=1.91).replay(results := scene.results(100, 90))

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        daemon = make_daemon(f"[feeds.lines]\nport = {server.getsockname()[1]}", PYTHONPATH=str(tmp_path))
        daemon.start("--replay", scene.write(), "--replay", results, "--speed", "600")
        for price in (1.8, 1.7):  # it has to connect twice
            with server.accept()[0] as peer:
                peer.sendall(as_body(dict(event_id="own", book="b", market="h2h", outcome="home", price=price)) + b"\n")
    eventually(lambda: daemon.feed("replay")["state"] == "finished" and daemon.feed("lines")["ticks"] == 2)
    assert daemon.stop() == 0
    assert daemon.sql(ALERTS) == scene.sql(ALERTS) == fairline.sql(ALERTS, daemon.replay_recordings()).rows()
    assert daemon.sql("SELECT book, result FROM alerts") == [("slow", "win")]


def test_a_failed_write_is_never_acknowledged(make_daemon):
    daemon, acknowledged = make_daemon().start(), 0
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (150_000, 150_000))
    with suppress(OSError):  # a commit that fails between two requests stops the daemon before the next
        for poll in generated_polls(100):
            if (status := daemon.post(poll)[0]) != 200:
                assert status == 503
                break
            acknowledged += len(poll)
    assert daemon.process.wait(30) == 1
    assert "File too large" in daemon.log.read_text()
    assert "Traceback" not in daemon.log.read_text()
    assert daemon.sql("SELECT count(*) FROM ticks") == [(acknowledged,)]


def test_a_full_disk_is_named(make_daemon, quote):
    daemon = make_daemon("min_free_mb = 1e12").start(status=503)
    eventually(lambda: daemon.request("/health")[1]["status"] == "disk full")
    status, reply = daemon.post(quote())
    assert (status, reply["error"][:16]) == (507, "the disk is full")
    assert daemon.stop() == 0


async def test_commits_wait_until_the_disk_has_room(tmp_path, monkeypatch, quote):
    disk, settings = SimpleNamespace(free=0), load_settings(db=tmp_path / "live.duckdb")
    monkeypatch.setattr(intake.shutil, "disk_usage", lambda folder: disk)
    with Store(tmp_path / "live.duckdb") as store:
        queue = intake.Intake(Writer(Committer(store, START), settings, *check(settings), START), min_free_mb=1)
        queue.check_disk()
        running, commit = asyncio.create_task(queue.run()), queue.put(feed="http", body=as_body(quote()))
        assert not (await asyncio.wait([commit], timeout=0.3))[0]
        disk.free = 2**30
        queue.check_disk(), queue.close()
        await running
    assert commit.result().accepted == 6


def test_back_off_is_capped_and_jittered():
    delays = {back_off(10_000) for _ in range(20)}
    assert back_off(0) < 1 < LONGEST_DELAY / 2 <= min(delays) < max(delays) <= LONGEST_DELAY


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        ("[feeds.mqt]", "no kind of feed called"),
        ("[feeds.mqtt]\ntopic = 'a'", "did you mean `topics`"),
        ("[feeds.mqtt]\ntopics = ['a/#/b']", "a/#/b"),
        ("[feeds.mqtt]\nca_file = 'absent.pem'", "ca_file"),
        ("[feeds.odds_api]\nsports = ['soccer_epl']\nkey_env = 'ABSENT'", "ABSENT is not set"),
        ("[feeds.odds_api]\nsports = ['soccer_epl']\nurl = 'http://odds.example'", "https"),
        ("[feeds.odds_api]\nsports = ['soccer_epl']\nmarkets = ['btts']", "to props"),
        ("[feeds.replay]\npaths = ['absent.csv']", "absent.csv does not exist"),
        ("[http]\nallowed_hosts = ['odds.example']", "16 characters"),
    ],
)
def test_the_check_names_a_mistake(tmp_path, config, complaint):
    (tmp_path / "c.toml").write_text(config)
    secrets = {"FAIRLINE_TOKEN": "short", "ODDS_API_KEY": "key-for-the-check"}
    result = CliRunner().invoke(main, ["run", "--check", "--config", str(tmp_path / "c.toml")], env=secrets)
    assert result.exit_code == 1
    assert complaint in result.stderr


def test_the_example_config_passes_with_every_setting_switched_on(tmp_path):
    lines = (ROOT / "config/daemon.toml").read_text().splitlines()
    (tmp_path / "c.toml").write_text("\n".join(re.sub(r"^#(?=[\w\[])", "", line) for line in lines))
    (tmp_path / "ticks.csv").touch()
    secrets = {"ODDS_API_KEY": "key-for-the-check", "MQTT_PASSWORD": "password-for-the-check"}
    result = CliRunner().invoke(main, ["run", "--check", "--config", str(tmp_path / "c.toml")], env=secrets)
    assert result.stdout.count(": ok") == 5, result.stderr


def test_help_loads_nothing_heavy():
    probe = "import sys, fairline.cli, fairline.config.settings; print({'polars', 'aiohttp', 'numba'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"

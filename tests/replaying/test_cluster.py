"""A real scheduler and worker processes on loopback must give what one process gives."""

import os
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain

import psutil
import pytest
from click.testing import CliRunner
from distributed import Client

import fairline
from fairline.cli import main
from fairline.config.settings import Settings
from fairline.matching.index import MAX_LISTINGS_PER_NAME
from fairline.replaying.cluster.inventory import File
from fairline.replaying.cluster.local import local_cluster
from fairline.replaying.cluster.parsing import parse_group
from fairline.replaying.cluster.parts import Part
from fairline.replaying.cluster.plan import plan_shards
from fairline.replaying.runners import open_runner
from fairline.store.store import Store
from fairline.synthetic import FIRST_START, generate
from file_reading import HEADER, NOON, at, event, market, recorded, write
from mixed_archive import write_archive
from rig import eventually
from whole_database import differences


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as started:
        yield started()


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """The archive, and the database and summary that one process makes of it."""
    folder = tmp_path_factory.mktemp("alone")
    archive = write_archive(folder / "archive")
    return archive, folder / "alone.duckdb", fairline.replay(archive, folder / "alone.duckdb")


@pytest.mark.slow
def test_the_archive_has_what_crosses_events(alone):
    _, db, summary = alone
    matches = dict(fairline.sql("SELECT source_id, status FROM matches", db).rows())
    assert {"merged", "doubtful", "confirmed"} == set(matches.values()) and matches["moves"] != "alone"
    still_open = fairline.sql("SELECT event_id FROM alerts WHERE closed_ts IS NULL", db)["event_id"]
    assert "stays-open" in still_open and "falls-silent" not in still_open
    assert len(summary.rejected) > 1 and all(
        len(fairline.sql(f"FROM {view}", db)) for view in ("settlements", "packets")
    )


def kill_fullest_worker(client):
    """The one that holds the most results."""
    worker = max(client.has_what().items(), key=lambda held: len(held[1]))[0]
    os.kill(client.run(os.getpid)[worker], signal.SIGKILL)


@pytest.mark.slow
@pytest.mark.parametrize("fatal_stage", ["planning", "replaying"])
def test_losing_a_worker_changes_nothing(alone, address, tmp_path, fatal_stage):
    archive, expected, summary = alone
    stages = []

    def on_progress(stage, share):
        if stage == fatal_stage and stage not in stages:
            kill_fullest_worker(client)
        stages.append(stage)

    with Client(address, set_as_default=False) as client, open_runner(None, address) as cluster:
        client.wait_for_workers(2)
        before = set(client.nthreads())
        settings = Settings(db=str(tmp_path / "shared.duckdb"))
        assert cluster.replay([archive], settings, fairline.ReadOptions(), on_progress) == summary
        assert set(client.nthreads()) != before and stages.count("replaying") > 2
        assert differences(settings.db, expected) == []
        eventually(lambda: not any(client.has_what().values()))


@pytest.mark.slow
def test_a_file_that_grew_before_it_was_parsed_again_stops_the_replay(address, scene):
    def on_progress(stage, share):
        if stage == "planning":
            scene.quote(1, "alpha", home=2.0).write()
            kill_fullest_worker(client)

    with (
        Client(address, set_as_default=False) as client,
        pytest.raises(fairline.FairlineError, match="files have changed"),
        open_runner(None, address) as cluster,
    ):
        file = scene.quote(0, "alpha", home=1.9).write()
        cluster.replay([file], Settings(db=str(scene.db)), fairline.ReadOptions(), on_progress)
    assert not scene.db.exists()


@pytest.mark.slow
def test_parsed_input_beyond_the_memory_limit_goes_to_disk(address):
    def part_of(megabytes):
        return None, Part([[bytes(10**6) for _ in range(megabytes)]], [])

    with Client(address, set_as_default=False) as client:
        large = client.submit(part_of, 300)
        assert client.submit(lambda parsed: len(parsed[1].streams[0]), large).result() == 300
        assert large.key in chain(*client.run(lambda dask_worker: list(dask_worker.data.slow)).values())


@pytest.mark.slow
def test_a_script_needs_no_main_guard(scene):
    file = scene.quote(0, "alpha", home=1.9, away=2.0).write()
    script = scene.folder / "script.py"
    script.write_text(f"import fairline\nprint(fairline.replay({str(file)!r}, {str(scene.db)!r}, workers=1).ticks)")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("2\n", "")


@pytest.mark.slow
def test_an_existing_database_is_carried_on_as_without_workers(address, tmp_path):
    alone, shared = tmp_path / "alone.duckdb", tmp_path / "shared.duckdb"
    # Made by workers, grown by one process, and grown by workers, who also meet all the earlier input again:
    for until, cluster in ((45, address), (75, None), (200, address)):
        archive = write_archive(tmp_path / "archive", until)
        assert fairline.replay(archive, shared, cluster=cluster) == fairline.replay(archive, alone)
    assert differences(shared, alone) == []

    with pytest.raises(fairline.FairlineError, match=r"a-sharp.parquet.*--replace"):
        fairline.replay(archive, shared, cluster=address, min_edge=0.1)
    fairline.replay(archive / "f-season.csv", shared, cluster=address, min_edge=0.1, replace=True)
    assert fairline.sql("SELECT home FROM events", shared).rows() == [("Colton",)]


@pytest.mark.slow
def test_input_with_no_events_still_gives_its_rejects(address, tmp_path):
    file = write(tmp_path, HEADER, f"{NOON},e1,alpha,h2h,,home,x", name="bad.csv")
    summary = fairline.replay(file, tmp_path / "shared.duckdb", cluster=address)
    assert summary == fairline.replay(file, tmp_path / "alone.duckdb") and summary.rejected.total() == 1


@pytest.mark.slow
def test_sports_that_share_a_file_share_a_parser(address, tmp_path):
    nba, nhl = (partial(event, market(Owls=1.9, Foxes=2.0), sport=sport) for sport in ("basketball_nba", "icehockey"))
    files = [
        write(tmp_path, recorded(at(12), [nba(id="e1"), nhl(id="e2")]), name="both.jsonl"),
        write(tmp_path, recorded(at(12, 5), [nhl(id="e3")]), name="nhl.jsonl"),
    ]
    fairline.replay(files, tmp_path / "db", cluster=address)
    assert fairline.sql("SELECT DISTINCT event_id FROM ticks WHERE price IS NULL", tmp_path / "db").rows() == [("e2",)]


def test_a_crowd_that_hides_a_match_stays_in_one_shard(scene):
    """The Owls are listed so often on one day that the matcher ignores them, though only one listing is near `last`."""
    games = {
        f"g{number}": ("Owls", f"Rivals {number}", at(1 + number // 40, number % 40))
        for number in range(MAX_LISTINGS_PER_NAME)
    }
    games |= {"near": ("Owls", "Foxes", at(20)), "last": ("Owls", "Herons", at(20))}
    games |= {"apart": ("Larks", "Hares", at(20))}
    for minute, (event_id, (home, away, start)) in enumerate(games.items()):
        scene.event |= dict(event_id=event_id, home=home, away=away, start_time=start)
        scene.quote(minute, "alpha", home=1.9)
    inventory, _ = parse_group([File(0, str(scene.write()), 1)], fairline.ReadOptions(), None, scene.folder, False)
    with Store(scene.db) as store:
        plan = plan_shards(inventory.events, store, Settings().matching, min_shards=1000)
    shard_of = dict(plan.select("event_id", "shard").rows())
    assert shard_of.pop("apart") not in shard_of.values() and len(set(shard_of.values())) == 1


@pytest.mark.slow
def test_relative_paths_and_urls_keep_their_names(alone, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, HEADER, f"{NOON},e1,alpha,h2h,,home,x", name="bad.csv")
    handler = partial(SimpleHTTPRequestHandler, directory=alone[0])
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        summary = fairline.replay(
            ["./bad.csv", f"http://ann:s3cret@{host}/c-nhl.jsonl"], tmp_path / "db", cluster=address
        )
        server.shutdown()
    sources = fairline.sql("SELECT source FROM rejects WHERE line IS NOT NULL ORDER BY ALL", tmp_path / "db")
    assert sources.to_series().to_list() == ["./bad.csv", f"http://{host}/c-nhl.jsonl"] and summary.events == 1


@pytest.mark.slow
def test_a_failure_leaves_nothing(alone, address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "<html>", name="page.csv")
    with pytest.raises(fairline.FairlineError, match=r"^Cannot read page.csv: it is an HTML page"):
        fairline.replay([alone[0] / "d-market", "page.csv"], "new.duckdb", cluster=address)

    def interrupt(stage, share):
        if stage == "replaying":  # a shard has been merged
            raise KeyboardInterrupt

    fairline.replay(alone[0] / "f-season.csv", "old.duckdb")
    with pytest.raises(KeyboardInterrupt), open_runner(None, address) as cluster:
        cluster.replay([alone[0] / "d-market"], Settings(db="old.duckdb"), fairline.ReadOptions(), interrupt)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.duckdb", "page.csv"]
    assert fairline.sql("SELECT home, (SELECT count(*) FROM run_log) FROM events", "old.duckdb").rows() == [
        ("Colton", 1)
    ]


@pytest.mark.slow
def test_calibrating_gives_the_same_model(address, tmp_path):
    season = generate(48, seed=2, polls=12, poll_minutes=50, hours_between_starts=1)
    season.ticks.write_parquet(tmp_path / "ticks.parquet")
    fit = partial(fairline.calibrate, tmp_path / "ticks.parquet", model="starting", until=FIRST_START.replace(day=4))
    assert "games" in fit(tmp_path / "shared.toml", cluster=address).fit
    fit(tmp_path / "alone.toml")
    assert (tmp_path / "shared.toml").read_text() == (tmp_path / "alone.toml").read_text()


@pytest.mark.slow
def test_a_sweep_replays_one_parse_under_each_setting(address, scene):
    scene.quote(0, ["alpha", "bravo"], home=1.91, away=1.91).quote(0, "soft", home=2.15, away=1.72)
    table = fairline.replay_sweep(scene.write(), {"alerts.min_edge": [0.02, 0.15]}, scene.db, cluster=address)
    assert table["alerts"].to_list() == [1, 0]
    assert [len(fairline.sql("FROM ticks", db)) for db in table["db"]] == [6, 6]


@pytest.mark.slow
def test_local_workers_listen_on_loopback_and_go_with_ctrl_c(alone, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "fairline", "replay", alone[0], "--db", tmp_path / "new.duckdb", "--workers", "1"]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as replay:
        eventually((tmp_path / "new.duckdb").exists, 120)
        replay.send_signal(signal.SIGSTOP)
        children = psutil.Process(replay.pid).children(recursive=True)
        hosts = {each.laddr.ip for child in children for each in child.net_connections()}
        replay.send_signal(signal.SIGINT)
        replay.send_signal(signal.SIGCONT)
        assert replay.stderr.read().strip() == "Aborted!"
    assert hosts == {"127.0.0.1"}
    eventually(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    assert list(tmp_path.rglob("*")) == [scratch]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--workers", "2", "--cluster", "tcp://127.0.0.1:1"], "not both"),
        (["--workers", "2", "--speed", "60"], "--speed"),
        (["--workers", "0"], "--workers"),
    ],
)
def test_options_that_cannot_work(options, message):
    result = CliRunner().invoke(main, ["replay", "ticks.csv", *options])
    assert result.exit_code and message in result.output


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(fairline.FairlineError, match=r"pip install 'fairline\[cluster\]'"):
        fairline.replay("ticks.csv", workers=2)


@pytest.mark.slow
def test_a_cluster_s_database_can_be_replayed_but_only_in_one_process(alone, address, tmp_path):
    archive, expected, summary = alone
    fairline.replay(archive, tmp_path / "shared.duckdb", cluster=address, min_edge=0.1)
    assert fairline.replay(tmp_path / "shared.duckdb", tmp_path / "again.duckdb") == summary
    assert not differences(expected, tmp_path / "again.duckdb")
    with pytest.raises(fairline.FairlineError, match="without --workers or --cluster"):
        fairline.replay(expected, tmp_path / "refused.duckdb", cluster=address)

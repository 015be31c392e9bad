"""An archived database must show, and go on to do, exactly what one that was left alone does."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import duckdb
import polars as pl
import pytest
from click.testing import CliRunner
from polars.testing import assert_frame_equal

import fairline
from fairline import FairlineError
from fairline.access import reading
from fairline.cli import main
from fairline.store.archive import moving
from fairline.store.archive.files import folder_of
from fairline.store.archive.views import VIEWS
from fairline.store.database import scalar
from fairline.store.store import Store
from fairline.synthetic import generate
from old_files import OLDEST_DUCKDB, unpacked
from rig import Daemon
from scenes import CROWD, at
from whole_database import differences

pytestmark = pytest.mark.slow

TICKS = "SELECT count(*), sum(hash(ts, event_id, book, price)::HUGEINT)::VARCHAR FROM ticks"


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """Six games, ten days apart and long ago, with a bet on one."""
    folder, made = tmp_path_factory.mktemp("season"), generate(6, polls=24, hours_between_starts=240)
    ticks = made.ticks.with_columns(pl.col("ts", "start_time") - timedelta(days=3650))
    ticks.write_parquet(folder / "ticks.parquet")
    made.results.write_csv(folder / "results.csv")
    files, db = [folder / "ticks.parquet", folder / "results.csv"], folder / "whole.duckdb"
    fairline.replay(files, db, model="starting")
    fairline.add_bet(fairline.alerts(db)["alert_id"][0], db, amount=10)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(moving, "PRICES_IN_A_PART", fairline.sql(TICKS, db)[0, 0] // 5)
        done = fairline.archive(archived := Path(shutil.copy(db, folder / "archived.duckdb")))
    return SimpleNamespace(files=files, whole=db, archived=archived, done=done, ticks=fairline.sql(TICKS, db).rows())


@pytest.fixture
def db(season, tmp_path):
    """Under another name, in a folder that would upset a pattern or a quoted path."""
    (folder := tmp_path / "it's [a=1], *").mkdir()
    shutil.copytree(folder_of(season.archived), folder / "moved.duckdb.archive", copy_function=shutil.copy)
    return Path(shutil.copy(season.archived, folder / "moved.duckdb"))


def rows_in_tables(db):
    with reading(db) as connection:
        return {table: scalar(connection, f"SELECT count(*) FROM {table}") for table in VIEWS}


def price_files(db):
    return sorted(folder_of(db).glob("*.price_log.parquet"))


def test_every_reader_sees_what_was_moved(season, db):
    assert season.done.events == 6 and len(price_files(db)) >= 3
    assert rows_in_tables(season.whole)["price_log"] == season.done.prices
    assert not any(rows_in_tables(db).values())
    assert {file.stat().st_mode & 0o077 for file in (folder_of(season.archived), *price_files(season.archived))} == {0}
    assert differences(season.whole, db) == []
    event = fairline.list_bets(db)["event_id"].item()
    assert fairline.price(event, db, outcome="home") == fairline.price(event, season.whole, outcome="home")
    assert_frame_equal(fairline.explain(event, db), fairline.explain(event, season.whole))
    assert_frame_equal(fairline.report(db).summary, fairline.report(season.whole).summary)
    assert fairline.archive(db).events == 0


def test_before_leaves_later_events_where_they_are(season, tmp_path):
    db = shutil.copy(season.whole, tmp_path)
    third = fairline.sql("SELECT start_time FROM events ORDER BY ALL", db)[2, 0]
    said = CliRunner().invoke(main, ["archive", "--db", db, "--before", third.isoformat()]).output
    assert said.startswith("archived 2 events") and rows_in_tables(db)["price_log"]


def test_a_query_on_later_times_opens_no_old_file(db):
    with reading(db) as connection:
        last = scalar(connection, "SELECT max(ts)::VARCHAR FROM ticks")
        query = "EXPLAIN (ANALYZE, FORMAT json) SELECT sum(price) FROM ticks WHERE ts >= {}"
        plan = connection.execute(query.format(f"'{last}'")).fetchone()[1]
        assert price_files(db)[-1].name in plan and price_files(db)[0].name not in plan
        assert ".parquet" not in connection.execute(query.format("now() - INTERVAL 1 DAY")).fetchone()[1]


def test_a_query_reads_no_file_outside_the_archive(season):
    (neighbour := Path(f"{folder_of(season.archived)}.csv")).write_text("a\n1\n")
    for path in (neighbour, season.files[0], folder_of(season.archived) / ".." / "results.csv", "../results.csv"):
        with pytest.raises(FairlineError, match="other files are not allowed"):
            fairline.sql(f"FROM '{path}'", season.archived)


def test_a_lost_file_is_an_error_until_it_is_put_back_or_given_up(season, db):
    first, second = price_files(db)[:2]
    content = first.read_bytes()
    damaged = content[:500] + bytes([content[500] ^ 1]) + content[501:]
    for lose, word in ((first.unlink, "missing"), (lambda: first.write_bytes(damaged), "damaged")):
        lose()
        for use in (lambda: fairline.sql(TICKS, db), lambda: Store(db)):
            with pytest.raises(FairlineError, match=f"{first.name} is {word}"):
                use()
    first.write_bytes(content)
    assert fairline.sql(TICKS, db).rows() == season.ticks

    first.write_bytes(damaged)
    shutil.copystat(second, first)
    with pytest.raises(FairlineError, match="is damaged"):
        fairline.archive(db, check=True)
    assert fairline.archive(db, forget_lost=True).forgotten == [first.name]
    assert 0 < fairline.sql(TICKS, db)[0, 0] < season.ticks[0][0]
    assert_frame_equal(fairline.list_bets(db), fairline.list_bets(season.whole))


def test_the_files_of_a_database_that_was_renamed_without_them_are_left_alone(season, db):
    renamed = db.rename(db.with_name("old.duckdb"))
    with pytest.raises(FairlineError, match=r"old\.duckdb\.archive is missing"):
        fairline.sql(TICKS, renamed)
    fairline.archive(shutil.copy(season.whole, db))
    folder_of(db).rename(folder_of(renamed))
    assert fairline.sql(TICKS, renamed).rows() == season.ticks


@pytest.mark.skipif(not OLDEST_DUCKDB.is_dir(), reason="DuckDB 1.4 is absent; bin/test installs it")
def test_duckdb_1_4_reads_every_view_wherever_the_database_is(season, db):
    program = """if True:
        import duckdb, json, sys
        db = duckdb.connect(sys.argv[1], read_only=True)
        views = [name for (name,) in db.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()]
        print(json.dumps({v: db.execute(f"CREATE TEMP TABLE copy_{v} AS FROM {v}").fetchone()[0] for v in views}))"""
    environment = os.environ | {"PYTHONPATH": str(OLDEST_DUCKDB)}
    rows = json.loads(subprocess.check_output([sys.executable, "-c", program, db], env=environment))
    with reading(season.whole) as connection:
        assert rows == {view: scalar(connection, f"SELECT count(*) FROM {view}") for view in rows}
    with duckdb.connect() as plain:
        plain.execute(f"ATTACH '{season.archived}' AS attached (READ_ONLY); USE attached")
        assert plain.execute(TICKS).fetchall() == season.ticks


def test_a_snapshot_stands_alone(season, db, tmp_path):
    fairline.snapshot(out := tmp_path / "out.duckdb", db)
    assert fairline.sql(TICKS, db).rows() == season.ticks
    fairline.snapshot(db, out, replace=True)
    assert [file.name for file in db.parent.iterdir()] == [db.name]
    assert rows_in_tables(db) == rows_in_tables(season.whole)
    in_order = "SELECT list(price ORDER BY place) FROM all_price_rows JOIN selections USING (selection_id) "
    in_order += "GROUP BY event_id ORDER BY event_id"
    assert_frame_equal(fairline.sql(in_order, db), fairline.sql(in_order, season.whole))


def test_replaying_again_adds_nothing_and_replacing_drops_the_archive(season, db):
    again = fairline.replay(season.files, db, model="starting")
    assert (again.changes, again.alerts, again.rejected) == (0, 0, {})
    assert not rows_in_tables(db)["price_log"] and rows_in_tables(db)["input_log"] < 20
    price_files(db)[0].unlink()
    fairline.replay(season.files, db, model="starting", replace=True)
    assert [file.name for file in db.parent.iterdir()] == [db.name]
    assert fairline.sql(TICKS, db).rows() == season.ticks and len(fairline.list_bets(db)) == 1


def test_an_archived_database_replays_as_its_files_unless_input_was_lost(season, db, tmp_path):
    fairline.replay(db, again := tmp_path / "again.duckdb", model="starting")
    assert_frame_equal(fairline.alerts(again), fairline.alerts(season.whole))
    next(folder_of(db).glob("*.input_log.parquet")).unlink()
    fairline.archive(db, forget_lost=True)
    with pytest.raises(FairlineError, match="lost and given up"):
        fairline.replay(db, again, model="starting")


def test_an_archived_event_that_goes_on_is_as_if_it_had_stayed(scene):
    def replay_into_both(file):
        for each in (scene.db, archived):
            fairline.replay(file, each, model="starting")
        scene.rows.clear()
        return fairline.archive(archived).events

    archived, long_ago = scene.folder / "archived.duckdb", timedelta(days=3650) // timedelta(minutes=1)
    scene.event["start_time"] = at(120 - long_ago)
    for minute in (80, 115):
        scene.quote(minute - long_ago, (*CROWD, "soft"), home=1.91, away=1.91)
    assert replay_into_both(scene.write()) == 1

    scene.event["start_time"] = at(170 - long_ago)
    scene.quote(119 - long_ago, CROWD, home=1.7, away=2.2).quote(165 - long_ago, CROWD, home=1.65, away=2.3)
    scene.quote(90 - long_ago, "soft", home=1.5, away=2.6)
    assert replay_into_both(scene.write("more.csv")) == 1
    assert replay_into_both(scene.results(100, 90)) == 0
    assert fairline.alerts(archived).select("book", "result").rows() == [("soft", "win")]
    assert differences(scene.db, archived) == []
    steps = "SELECT DISTINCT step FROM price_history ORDER BY step"
    assert fairline.sql(steps, archived).rows() == scene.sql(steps)


def test_a_format_1_file_is_migrated_and_archived(tmp_path):
    db = unpacked("replayed", tmp_path)
    before = fairline.sql(TICKS, db).rows()
    assert fairline.archive(db).events == 2
    assert fairline.sql(TICKS, db).rows() == before


def test_the_file_gets_small(season, tmp_path):
    with Store(db := Path(shutil.copy(season.whole, tmp_path))) as store:
        store.connection.execute("""
            INSERT INTO fair_log SELECT f.* REPLACE (random() AS fair_prob, random() AS nu, random() AS at_risk)
            FROM (FROM fair_log LIMIT 1000) f, range(500);
            CHECKPOINT; INSERT INTO reject_log (reason) VALUES ('at the end of the file')""")
    size = db.stat().st_size
    fairline.archive(db)
    assert db.stat().st_size < size / 2


def test_a_full_disk_loses_nothing(season, tmp_path, monkeypatch):
    db = Path(shutil.copy(season.whole, tmp_path))
    program = "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)); "
    program += "runpy.run_module('fairline')"
    failed = subprocess.run([sys.executable, "-c", program, "archive", "--db", db], capture_output=True, text=True)
    assert failed.returncode == 1 and "Nothing is lost" in failed.stderr and "Traceback" not in failed.stderr
    monkeypatch.setattr(moving, "_BYTES_A_PART", 10**18)
    with pytest.raises(FairlineError, match="MB of free disk"):
        fairline.archive(db)
    assert not folder_of(db).exists() and fairline.sql(TICKS, db).rows() == season.ticks


@pytest.mark.parametrize(("killed_in", "call"), [("files.sealed", 2), ("files.sweep", 2)], ids=["writing", "committed"])
def test_kill_9_loses_nothing_and_the_next_run_tidies_up(season, tmp_path, killed_in, call):
    db = Path(shutil.copy(season.whole, tmp_path))
    program = f"""if True:
        import itertools, os, sys, fairline
        from fairline.store.archive import files
        step, calls = {killed_in}, itertools.count(1)
        {killed_in} = lambda *given: os.kill(os.getpid(), 9) if next(calls) == {call} else step(*given)
        fairline.archive(sys.argv[1])"""
    assert subprocess.run([sys.executable, "-c", program, db]).returncode == -signal.SIGKILL
    assert fairline.sql(TICKS, db).rows() == season.ticks
    fairline.archive(db)
    assert fairline.sql(TICKS, db).rows() == season.ticks and not any(rows_in_tables(db).values())
    assert set(fairline.sql("SELECT name FROM archive_files", db)["name"]) == {f.name for f in folder_of(db).iterdir()}


def test_a_daemon_archives_while_it_takes_ticks(season, make_daemon, quote):
    daemon = make_daemon()
    shutil.copy(season.whole, daemon.db)
    old_ticks = f"{TICKS} WHERE event_id <> 'g1'"
    daemon.start()
    with ThreadPoolExecutor(1) as thread, pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAIRLINE_TOKEN", daemon.environment["FAIRLINE_TOKEN"])
        archiving, posts = thread.submit(fairline.archive, daemon.db), 0
        while not (archiving.done() and posts):
            posts += 1
            assert daemon.post(quote("alpha", home=1.9 + posts % 2 / 100, away=1.9 - posts % 2 / 100))[0] == 200
            time.sleep(0.01)
    assert archiving.result().events == 6 and daemon.request("/archive", b"{}")[0] == 401
    assert daemon.sql(old_ticks) == season.ticks
    assert rows_in_tables(daemon.db)["price_log"] == 2 * posts
    daemon.stop(signal.SIGKILL)
    assert daemon.sql(old_ticks) == season.ticks and rows_in_tables(daemon.db)["price_log"] == 2 * posts


def test_a_daemon_that_needs_a_lost_file_names_it(season, tmp_path, quote):
    with Daemon(tmp_path) as daemon:
        shutil.copy(season.archived, daemon.db)
        shutil.copytree(folder_of(season.archived), folder_of(daemon.db))
        event_id = daemon.start().sql("SELECT min(event_id) FROM events")[0][0]
        price_files(daemon.db)[0].unlink()
        assert daemon.post(quote(event_id=event_id))[0] == 503 and daemon.process.wait(30) == 1
    assert "price_log.parquet is missing" in daemon.log.read_text()


def test_replacing_a_copy_leaves_a_linked_archive_to_the_original(season, db, tmp_path):
    copy = Path(shutil.copy(db, tmp_path / "copy.duckdb"))
    Path(f"{copy}.archive").symlink_to(folder_of(db))
    fairline.replay(season.files[1], copy, replace=True)
    assert fairline.sql(TICKS, db).rows() == season.ticks

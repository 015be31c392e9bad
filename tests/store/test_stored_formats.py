"""What a released fairline stored must open whole, for ever. The files in stored/ are generated, and never remade."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from polars.testing import assert_frame_equal

import fairline
from fairline.access import reading
from fairline.dashboard.views.books import books
from fairline.dashboard.views.choice import Choice
from fairline.store.store import Store
from old_files import OLDEST_DUCKDB, STORED, unpacked
from whole_database import differences, every_view

ALERT = "SELECT event_id, book, outcome, price, closed_ts IS NOT NULL FROM alerts"
ALERTS = [("g1", "soft", "home", 2.15, True)]


@pytest.fixture
def db(tmp_path):
    """A daemon wrote it."""
    return unpacked("live", tmp_path)


@pytest.fixture
def replayed(tmp_path):
    """Two games with results, and one that has yet to start."""
    return unpacked("replayed", tmp_path)


def format_version(db):
    return fairline.sql("SELECT format_version FROM meta", db).item()


def counts(db):
    views = ("events", "ticks", "fair_prices", "packets", "rejects")
    return {view: fairline.sql(f"SELECT count(*) FROM {view}", db).item() for view in views}


@pytest.mark.slow
def test_a_stored_database_opens_whole_and_its_events_go_on(db, tmp_path):
    assert counts(db) == {"events": 1, "ticks": 10, "fair_prices": 6, "packets": 2, "rejects": 1}
    assert fairline.sql(ALERT, db).rows() == ALERTS
    assert set(fairline.explain("g1", db)["book"]) == {"alpha", "bravo", "charlie", "soft", "me"}

    last = fairline.sql("SELECT max(ts) + INTERVAL 1 MINUTE FROM ticks", db).item().isoformat()
    rows = [f"{last},g1,alpha,h2h,{outcome},1.9" for outcome in ("home", "away")]
    (tmp_path / "more.csv").write_text("\n".join(["ts,event_id,book,market,outcome,price", *rows]))
    fairline.replay(tmp_path / "more.csv", db)
    assert fairline.sql("SELECT arg_max(sources, step) FROM fair_prices", db).item() == 4


@pytest.mark.slow
def test_a_stored_recording_replays_whole(db, tmp_path):
    fairline.replay(STORED / "recordings", tmp_path / "again.duckdb", model="starting")
    assert counts(tmp_path / "again.duckdb") == counts(db)
    assert fairline.sql(ALERT, tmp_path / "again.duckdb").rows() == ALERTS


@pytest.mark.slow
def test_readers_leave_a_format_1_file_as_it_is_and_show_what_they_show_after_its_migration(replayed):
    def shown():
        with reading(replayed) as connection:
            page = books(connection, Choice())
        report = fairline.report(replayed)
        return [page["books"], page["leads"], report.summary, report.scores]

    content, before = replayed.read_bytes(), shown()
    assert replayed.read_bytes() == content and all(map(len, before))
    with Store(replayed):
        pass
    assert format_version(replayed) == 2
    for old, new in zip(before, shown(), strict=True):
        assert_frame_equal(old, new, abs_tol=0.003)


@pytest.mark.slow
def test_a_format_1_file_has_no_bets_until_the_first_one_migrates_it(replayed):
    assert fairline.list_bets(replayed).is_empty() and format_version(replayed) == 1
    alert = fairline.alerts(replayed).drop_nulls("profit").row(0, named=True)
    fairline.add_bet(alert["alert_id"], replayed, amount=10)
    assert fairline.list_bets(replayed)["profit"].item() == pytest.approx(10 * alert["profit"])


@pytest.mark.slow
def test_a_migration_keeps_every_view_with_its_columns_and_mends_only_the_closes(replayed, tmp_path):
    with Store(migrated := shutil.copy(replayed, tmp_path / "migrated.duckdb")):
        pass
    assert set(differences(replayed, migrated)) - {"renewals"} == {"closes"}  # that table's last column is renamed
    old, new = every_view(replayed), every_view(migrated)
    assert all(old[view].schema.items() <= new[view].schema.items() for view in old if view != "renewals")
    assert len(old["closes"]) == len(new["closes"])


@pytest.mark.slow
@pytest.mark.parametrize(("killed_after", "left_as"), [("schema.finish_events", 1), ("store.bring_up_to_date", 2)])
def test_a_migration_that_is_killed_leaves_one_whole_format(replayed, tmp_path, killed_after, left_as):
    with Store(unbroken := shutil.copy(replayed, tmp_path / "unbroken.duckdb")):
        pass
    program = f"""if True:
        import os, pathlib, sys
        from fairline.store import schema, store
        step = {killed_after}
        {killed_after} = lambda *given, **named: (step(*given, **named), os.kill(os.getpid(), 9))
        store.Store(pathlib.Path(sys.argv[1]))"""
    assert subprocess.run([sys.executable, "-c", program, replayed]).returncode == -signal.SIGKILL
    assert format_version(replayed) == left_as
    assert fairline.alerts(replayed)["clv"].count()
    with Store(replayed):
        pass
    assert differences(unbroken, replayed) == []


@pytest.mark.slow
@pytest.mark.skipif(not OLDEST_DUCKDB.is_dir(), reason="DuckDB 1.4 is absent; bin/test installs it")
@pytest.mark.parametrize("are_finished", [True, False])
def test_duckdb_1_4_reads_every_view(replayed, are_finished):
    with Store(replayed) as store:
        store.connection.execute("UPDATE finished_events SET last_step = 0 WHERE NOT ?", [are_finished])
    program = """if True:
        import duckdb, json, sys
        assert duckdb.__version__.startswith("1.4.")
        db = duckdb.connect(sys.argv[1], read_only=True)
        views = [name for (name,) in db.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal").fetchall()]
        print(json.dumps({v: db.execute(f"CREATE TEMP TABLE all_{v} AS FROM {v}").fetchone()[0] for v in views}))"""
    environment = os.environ | {"PYTHONPATH": str(OLDEST_DUCKDB)}
    rows = json.loads(subprocess.check_output([sys.executable, "-c", program, replayed], env=environment))
    assert rows == {view: fairline.sql(f"SELECT count(*) FROM {view}", replayed).item() for view in rows}
    assert len(rows) >= 25 and rows["steam"] and rows["closes"] and rows["book_margins"]

"""The guard, the limits and the formats, each with and without a daemon's hold on the database."""

import csv
import io
import json
import os
import subprocess
import sys
import time
from datetime import timedelta

import pytest
from click.testing import CliRunner

import fairline
from fairline import FairlineError
from fairline.cli import main
from fairline.store.holder import marked_as_daemon
from whole_database import new_database

NAME = '=HYPERLINK("x"), Ünion'


@pytest.fixture(scope="module", params=["stopped", pytest.param("live", marks=pytest.mark.slow)])
def db(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("sql") / "odds.duckdb"
    with new_database(path) as writer:
        writer.execute("INSERT INTO event_log VALUES (1, now(), 'g1', 'nba', ?, 'Foxes', '2027-01-09 19:00Z')", [NAME])
        if request.param == "stopped":
            writer.close()
            yield path
        else:
            with marked_as_daemon(path):
                yield path


def run(db, query, *options):
    return CliRunner().invoke(main, ["sql", query, "--db", str(db), *options])


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("SELECT away FROM events WHERE away <> 'é;'; -- a comment", "Foxes"),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 4) SELECT max(i) FROM n", 4),
        ("SELECT rank() OVER (ORDER BY start_time) FROM events", 1),
        ("DESCRIBE alerts", "alert_id"),
        ("SELECT name FROM (SHOW TABLES) WHERE name = 'ticks'", "ticks"),
        ("SUMMARIZE events", "event_id"),
        ("SELECT count(*) FROM range(2), generate_series(1, 3), unnest([1, 2])", 12),
        ("PIVOT (SELECT sport FROM events) ON sport IN ('nba') USING count(*)", 1),
        ("SELECT 'DROP TABLE meta; read_csv(1)'", "DROP TABLE meta; read_csv(1)"),
        ("SELECT INTERVAL 90 MINUTE", timedelta(minutes=90)),
    ],
)
def test_ordinary_queries_work(db, query, first):
    assert fairline.sql(query, db).row(0)[0] == first


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("DELETE FROM event_log", "only read-only"),
        ("COMMIT; DELETE FROM event_log", "2 statements"),
        ("", "0 statements"),
        ("WITH gone AS (DELETE FROM event_log RETURNING *) FROM gone", "only read-only"),
        ("WITH copied AS (COPY events TO '{folder}/out.csv') FROM copied", "only read-only"),
        ("ATTACH '{folder}/out.duckdb'", "only read-only"),
        ("SET memory_limit = '100GB'", "only read-only"),
        ("EXPLAIN ANALYZE DELETE FROM event_log", "only read-only"),
        ("PIVOT events ON sport", "must list its values"),
        ("FROM checkpoint()", r"checkpoint\(\) is not allowed"),
        ("SELECT (SELECT size FROM READ_BLOB('{db}'))", r"read_blob\(\) is not allowed"),
        ("DESCRIBE FROM query('FROM events')", r"query\(\) is not allowed"),
        ("FROM '{folder}/private.csv'", "other files are not allowed"),
        ("SELECT sleep_ms(100000)", r"sleep_ms\(\) is not allowed"),
        ("SELEC 1", "syntax error"),
        ("FROM alert", "does not exist"),
        ("SELECT '\udcff'", "not valid text"),
    ],
)
def test_anything_else_is_refused(db, query, message):
    (db.parent / "private.csv").write_text("a\n1\n")
    with pytest.raises(FairlineError, match=message):
        fairline.sql(query.format(db=db, folder=db.parent), db)
    assert not list(db.parent.glob("out.*"))


def test_json_is_one_array_with_numbers_and_utc_times(db):
    query = """SELECT home, start_time, start_time::TIMESTAMP AS naive, -3.5 AS n, 'nan'::DOUBLE AS n,
               ['inf'::DOUBLE, 1] AS list, 2::HUGEINT AS big FROM events"""
    time = "2027-01-09T19:00:00Z"
    assert json.loads(run(db, query, "--format", "json").stdout) == [
        dict(home=NAME, start_time=time, naive=time, n=-3.5, n_1=None, list=[None, 1], big=2)
    ]
    assert run(db, "FROM alerts", "--format", "json").stdout == "[]\n"
    assert json.loads(run(db, "FROM range(5000)", "--format", "json").stdout) == [{"range": i} for i in range(5000)]


def test_csv_keeps_names_as_text_and_numbers_as_numbers(db):
    query = "SELECT home, -3.5 AS line, '-2+3' AS \"@name\", '+150' AS american, NULL AS gap FROM events"
    assert list(csv.reader(io.StringIO(run(db, query, "--format", "csv").stdout))) == [
        ["home", "line", "'@name", "american", "gap"],
        [f"'{NAME}", "-3.5", "'-2+3", "+150", ""],
    ]
    assert run(db, "SELECT book FROM alerts", "--format", "csv").stdout == "book\n"


def test_a_table_is_rounded_and_carries_no_escape_codes(db):
    assert run(db, "SELECT chr(27) || 'x' AS name, 1 / 3 AS p").stdout == "name         p\n x    0.333333\n"


def test_a_failed_query_prints_no_result(db):
    result = run(db, "SELECT error('no') FROM events", "--format", "json")
    assert (result.exit_code, result.stdout) == (1, "")


@pytest.mark.slow
def test_limits_on_time_and_rows(db):
    with pytest.raises(FairlineError, match=r"limit of 0\.2 seconds"):
        fairline.sql("SELECT sum(hash(range)) FROM range(1000000000000)", db, timeout=0.2)
    assert "at most 100,000 rows" in run(db, "FROM range(1000000000000)").stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps a process's memory")
def test_the_command_caps_memory_and_imports_nothing_heavy(db):
    query = "SELECT length(repeat('x', 4000000000 + range)) FROM range(1)"
    command = [sys.executable, "-X", "importtime", "-m", "fairline", "sql", query, "--db", db]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert "needs more than its 1 GB" in errors
    assert not {"aiohttp", "numba", "numpy", "polars"} & {line.split("|")[-1].strip() for line in errors.splitlines()}


@pytest.mark.slow
def test_a_stopped_command_leaves_no_traceback_and_no_files(db, tmp_path):
    query = "SELECT sum(hash(range)) FROM range(1000000000000)"
    command = [sys.executable, "-m", "fairline", "sql", query, "--db", db]
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        while process.poll() is None and not list(tmp_path.glob("fairline-spill-*")):
            time.sleep(0.01)
        time.sleep(0.2)
        process.terminate()
        assert process.stderr.read().strip() == b"Aborted!"
    assert not list(tmp_path.iterdir())

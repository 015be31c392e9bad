"""`fairline sql` on the last day, beside a daemon with years of ticks archived and beside one with an empty database.

One generated season is replayed, and its rows are multiplied in SQL, back through the years. The real command then
archives them, through a daemon that is taking ticks.
"""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime, timedelta
from pathlib import Path

import live  # it also puts tests/ on the path
import numpy as np
import polars as pl
from measure import FAIRLINE, answer, check, heading, row, timed

import fairline
from fairline import synthetic
from fairline.store.database import scalar
from fairline.store.store import Store
from rig import TOKEN, Daemon

SEASON_EVENTS, HOURS_BETWEEN_STARTS, RUNS = 500, 0.25, 9
SEASON = timedelta(hours=SEASON_EVENTS * HOURS_BETWEEN_STARTS)
LAST_DAY = "SELECT count(*), count(DISTINCT event_id), avg(price) FROM ticks WHERE ts > now() - INTERVAL 1 DAY"
EVERYTHING = "SELECT count(*), sum(epoch_us(ts) // 1000) FROM ticks WHERE received IS NULL"
_BY_EVENT = """
    SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_name)
    WHERE column_name IN ('event_id', 'selection_id') GROUP BY ALL"""


def build(db, ticks):
    """The last season ends three hours ago."""
    season = synthetic.generate(SEASON_EVENTS, hours_between_starts=HOURS_BETWEEN_STARTS)
    shift = datetime.now(UTC) - timedelta(hours=3) - season.ticks["start_time"].max()
    files = db.with_name("ticks.parquet"), db.with_name("results.csv")
    season.ticks.with_columns(pl.col("ts", "start_time") + shift).write_parquet(files[0])
    season.results.with_columns(pl.col("commence_time") + shift).write_csv(files[1])
    fairline.replay(files, db)
    with Store(db) as store:
        store.limit_resources(os.cpu_count(), 1000)
        multiply(store, -(-ticks // scalar(store.connection, "SELECT count(*) FROM ticks")))


def multiply(store, seasons):
    connection = store.connection
    for (table,) in connection.execute(_BY_EVENT).fetchall():
        connection.execute(f"CREATE OR REPLACE TEMP TABLE season AS FROM {table}; DELETE FROM {table}")
        columns = connection.sql("SELECT column_name, column_type FROM (DESCRIBE season)").fetchall()
        for number in range(seasons):
            values = (_in_season(store, *column, number, seasons - 1 - number) for column in columns)
            connection.execute(f"INSERT INTO {table} SELECT {', '.join(values)} FROM season")
    connection.execute("UPDATE meta SET progress_step = (SELECT max(last_step) FROM event_progress)")


def _in_season(store, name, kind, number, seasons_ago):
    if kind == "TIMESTAMP WITH TIME ZONE":
        return f"make_timestamptz(epoch_us({name}) - {seasons_ago * SEASON // timedelta(microseconds=1)})"
    if kind == "BIGINT" and name.endswith(("step", "selection_id")):
        return f"{name} + {number * (store.last_step if name.endswith('step') else store.last_selection)}"
    return f"'{number}-' || {name}" if name in ("event_id", "source_id") else f'"{name}"'


def archive_under_load(daemon):
    """Each second of ticks is sent at the rate of the latency benchmark, and followed by four of rest."""
    messages, trips = live.bodies(live.LATENCY_RATE, live.SMALL), []
    asyncio.run(live.post_paced(daemon.port, messages))
    with ThreadPoolExecutor(1) as thread:
        archiving = thread.submit(timed, *FAIRLINE, "archive", "--db", daemon.db)
        while not wait([archiving], 4).done or not trips:
            trips += asyncio.run(live.post_paced(daemon.port, messages)).values()
    median, p99, most = 1000 * np.percentile(trips, [50, 99, 100])
    print(f"{archiving.result().output}, in {archiving.result().seconds:.0f} s")
    print(f"acknowledgements meanwhile: median {median:.1f} ms, p99 {p99:.0f} ms, slowest {most:.0f} ms")
    print(f"the daemon's peak memory: {_peak_megabytes(daemon):.0f} MB")


def _peak_megabytes(daemon):
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def last_day(scratch, options):
    os.environ["FAIRLINE_TOKEN"] = TOKEN
    for name in ("years", "empty"):
        (scratch / name).mkdir()
    with Daemon(scratch / "years") as years, Daemon(scratch / "empty") as empty:
        build(years.db, int(100_000_000 * options.size))
        before = answer(years.db, EVERYTHING)
        print(f"{before[0]:,} ticks, in {years.db.stat().st_size / 1e6:,.0f} MB")
        years.start()
        print(f"the daemon's peak memory after starting: {_peak_megabytes(years):.0f} MB")
        unarchived = timed(*FAIRLINE, "sql", LAST_DAY, "--db", years.db)
        archive_under_load(years)
        check("the archive", answer(years.db, EVERYTHING), before)
        empty.start()
        runs = [[timed(*FAIRLINE, "sql", LAST_DAY, "--db", each.db) for each in (years, empty)] for _ in range(RUNS)]
        own, bare = (sorted(times)[RUNS // 2] for times in zip(*runs, strict=True))
        heading("`fairline sql` on the last day", "Not archived", "Archived", "Empty database", "Times as long")
        row(f"{answer(years.db, LAST_DAY)[0]:,} ticks", unarchived, own, bare, f"{own.seconds / bare.seconds:.2f}")

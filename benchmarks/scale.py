"""Prints figures for docs/measurements.md: one process beside local workers, and a sweep beside plain replays.

`python benchmarks/scale.py [TICKS]` takes under a minute once the kernel is compiled.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import psutil
from measure import FAIRLINE, answer, check, heading, replay, row, timed
from ticks import Shape, generate, write_csv

import fairline
from fairline.config.settings import Settings
from fairline.replaying.runners import open_runner

EDGES = (0.01, 0.02, 0.03)
WORK_DONE = "SELECT (SELECT count(*) FROM ticks), count(*), bit_xor(hash(alert_id)) FROM alerts"


def cpu_seconds():
    """Of this process, and of the scheduler and workers under it."""
    return time.process_time(), sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def shares(folder, db, workers):
    """What a warm cluster spends on the input. The client's part is the one that more workers do not shorten."""
    with open_runner(workers, None) as cluster:
        arguments = Settings(db=str(db)), fairline.ReadOptions()
        cluster.replay(sorted(folder.iterdir())[:workers], *arguments, replace=True)
        before = cpu_seconds()
        cluster.replay([folder], *arguments, replace=True)
        return [after - earlier for after, earlier in zip(cpu_seconds(), before, strict=True)]


def main(scratch, count):
    (folder := scratch / "ticks").mkdir()
    for number, lot in enumerate(generate(Shape(count, open_events=40, polled=True))):
        write_csv([lot], folder / f"{number:04}.csv")
    db, workers = scratch / "ticks.duckdb", os.cpu_count()

    heading(f"{count:,} generated ticks in {number + 1} CSV files", "Time, and the largest process")
    row("One process", replay(db, folder))
    expected = answer(db, WORK_DONE)
    row(f"`--workers {workers}`", replay(db, folder, "--workers", workers))
    check("the workers", answer(db, WORK_DONE), expected)
    values = ",".join(map(str, EDGES))
    swept = timed(*FAIRLINE, "replay", folder, "--db", db, "--sweep", f"alerts.min_edge={values}")
    row(f"One process, sweeping {len(EDGES)} values", swept)
    check("the sweep", answer(f"{db}.sweep/alerts.min_edge=0.02.duckdb", WORK_DONE), expected)

    client, cluster = shares(folder, db, workers)
    heading("On a warm cluster", "CPU seconds a million ticks")
    row("Workers and scheduler", f"{1e6 * cluster / count:.2f}")
    row("Client", f"{1e6 * client / count:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), int(sys.argv[1]) if sys.argv[1:] else 2_000_000)

"""Times whole processes, and prints the rows of a table."""

import json
import os
import subprocess
import sys
import time
from typing import NamedTuple

FAIRLINE = (sys.executable, "-m", "fairline")


class Run(NamedTuple):
    seconds: float
    megabytes: float | None = None
    output: str = ""


def timed(*command):
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-S", __file__, *map(str, command)], stdout=subprocess.PIPE) as process:
        *output, usage = process.stdout.read().decode().splitlines()
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed after {time.perf_counter() - began:.0f} s")
    return Run(*json.loads(usage), "\n".join(output))


def median_of(times, *command):
    return sorted(timed(*command) for _ in range(times))[times // 2]


def replay(db, *arguments):
    db.unlink(missing_ok=True)
    return timed(*FAIRLINE, "replay", *arguments, "--db", db)


def answer(db, query):
    [row] = json.loads(timed(*FAIRLINE, "sql", query, "--db", db, "--format", "json").output)
    return list(row.values())


def check(who, found, expected):
    if found != expected:
        sys.exit(f"{who} did not do the work: {found}, and not {expected}")


def heading(*cells):
    print(f"\n| {' | '.join(cells)} |\n|{'---|' * len(cells)}", flush=True)


def row(*cells):
    print(f"| {' | '.join(map(shown, cells))} |", flush=True)


def as_fast(job, own, peer, peers):
    row(job, own, peer, peers, f"{peers.seconds / own.seconds:.3g} times as fast")


def as_long(job, own, peer, peers):
    row(job, own, peer, peers, f"{own.seconds / peers.seconds:.3g} times as long")


def shown(cell):
    if not isinstance(cell, Run):
        return cell
    time = f"{cell.seconds * 1e6:.3g} µs" if cell.seconds < 0.001 else f"{cell.seconds:.3g} s"
    return f"{time}, {cell.megabytes:.0f} MB" if cell.megabytes else time


if __name__ == "__main__":  # a small parent, since a child's peak memory starts from its parent's
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
    print(json.dumps([time.perf_counter() - began, usage.ru_maxrss / 1024]))
    sys.exit(bool(status))

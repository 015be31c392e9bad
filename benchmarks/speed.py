"""Times fairline beside each peer in one run, and checks that both did the work, for docs/measurements.md.

`bin/benchmark` sets up the peers and runs this.
"""

import argparse
import json
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

import archive
import betfair
import first_demo
import ledger
import live
import numpy as np
import odds_api
import polars as pl
import props
import shapes
import wide
from measure import FAIRLINE, Run, answer, as_fast, as_long, check, heading, median_of, replay, timed
from ticks import Shape, generate, write_csv

import fairline
from fairline.maths.devig import METHODS

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "benchmarks" / "peers"
PEER_MARKETS = 5000  # the peers take one market a call, so their time for a million is in proportion


def ticks(scratch, options):
    db, count = scratch / "ticks.duckdb", int(10_000_000 * options.size)
    for steps, polled in {"an event": True, "one book's market": False}.items():
        csv = write_csv(generate(Shape(count, polled=polled)), scratch / "ticks.csv")
        pl.concat(generate(Shape(count, polled=polled))).write_parquet(parquet := scratch / "ticks.parquet")
        db.unlink(missing_ok=True)
        peer = timed(sys.executable, PEERS / "with_duckdb.py", csv, db)
        check("DuckDB", int(peer.output), count)
        for kind, path in {"CSV": csv, "Parquet": parquet}.items():
            own = replay(db, path)
            shapes.check_stored(db, count)
            as_long(f"{count:,} ticks, {steps} a step, {kind}", own, "DuckDB import", peer)


def betfair_messages(scratch, options):
    if not (recordings := options.recordings / "betfair").is_dir():
        return print(f"Skipped: {recordings} is absent", file=sys.stderr)
    folder, db = scratch / "markets", scratch / "betfair.duckdb"
    written = betfair.write_markets(folder, 1_000_000 * options.size, recordings)
    own = replay(db, folder)
    check("fairline", answer(db, betfair.WORK_DONE), [written.markets, written.winners, 0])
    for name in ("betfairlightweight", "flumine", "betfair-data"):
        peer = timed(options.peers, PEERS / f"with_{name.replace('-', '_')}.py", folder)
        check(name, peer.output, f"{written.messages} {written.winners}")
        as_fast(f"{written.messages:,} Betfair messages", own, name, peer)


def devig(scratch, options):
    count = int(1_000_000 * options.size)
    chances = 0.05 + 0.85 * np.random.default_rng(0).dirichlet([5, 5, 5], count)
    prices = (1 / chances / 1.05).round(2)
    two_way = (1 / np.column_stack([chances[:, 0], 1 - chances[:, 0]]) / 1.05).round(2)
    np.save(scratch / "prices.npy", sample := prices[:PEER_MARKETS])
    peers = json.loads(timed(options.peers, PEERS / "with_devig_libraries.py", scratch / "prices.npy").output)
    for method in METHODS:
        markets = two_way if method == "lpso" else prices
        seconds, peer, answers = min(peers.get(method) or [min(found) for found in peers.values()])
        fairline.devig(markets[0], method)  # loads the compiled code
        lists = markets[: len(sample)].tolist()
        whole, fair = _in_process(fairline.devig, markets, method)
        each, _ = _in_process(lambda method=method, lists=lists: [fairline.devig(one, method) for one in lists])
        if method in peers:
            check(method, np.allclose(fair[: len(sample)], answers, atol=1e-6), True)
        else:
            check(method, np.allclose(fair.sum(axis=1), 1), True)
            peer += ", by its fastest method"
        as_fast(f"De-vig {count:,} markets, {method}", Run(whole), peer, Run(seconds * count))
        as_fast(f"De-vig one market, {method}", Run(each / len(sample)), peer, Run(seconds))


def _in_process(work, *arguments):
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result


def start_up(scratch, options):
    replay(db := scratch / "demo.duckdb", ROOT / "fixtures")
    peer = median_of(9, sys.executable, "-c", "import duckdb")
    commands = {
        "--help": ([], "replay"),
        "devig": (["1.91", "1.91"], "50"),
        "sql": (["SELECT count(*) AS games FROM events", "--db", db], "games"),
    }
    for name, (arguments, expected) in commands.items():
        own = median_of(9, *FAIRLINE, name, *arguments)
        check(name, expected in own.output, True)
        as_long(f"`fairline {name}`", own, "`import duckdb`", peer)


BESIDE_PEERS = {
    "odds-api": odds_api.recordings,
    "ticks": ticks,
    "betfair": betfair_messages,
    "devig": devig,
    "start": start_up,
}
PARTS = BESIDE_PEERS | {"shapes": shapes.growth, "formats": shapes.formats, "wide": wide.against_long}
PARTS |= {"ledger": ledger.commands, "props": props.ladders_and_price, "demo": first_demo.with_empty_cache}
PARTS |= {"live": lambda scratch, options: live.run(seconds=15 * options.size), "archive": archive.last_day}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--peers", default=sys.executable, help="a Python that has peers/requirements.txt")
    parser.add_argument(
        "--recordings", type=Path, default=ROOT.parent / "shared" / "data", help="has odds-api/, betfair/"
    )
    parser.add_argument("--size", type=float, default=1, help="scales the generated inputs")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    chosen = [part for part in PARTS if part in (options.parts or PARTS)]
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} before the run")
    with tempfile.TemporaryDirectory() as scratch:
        replay(Path(scratch) / "warm.duckdb", ROOT / "fixtures")  # fills the cache of compiled code
    if chosen[0] in BESIDE_PEERS:
        heading("Job", "fairline", "Peer", "Its time", "Ratio")
    for part in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch), options)

"""How soon each page is ready on ten million ticks.

python benchmarks/dashboard.py [cold] [pages] [--ticks 10000000] [--keep FOLDER]
"""

import argparse
import os
import shutil
import sys
import tempfile
from datetime import timedelta
from itertools import product
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

import numpy as np
import polars as pl
from measure import FAIRLINE, timed

import fairline
from browsing import READY, Served, address, chromium
from fairline import synthetic
from rig import Daemon

SEASON_EVENTS, HOURS_BETWEEN_STARTS, SEASON_TICKS = 500, 0.25, 600_000  # a season stores more ticks than this
LOADS = 5
NOTE_WHEN_READY = f"""new MutationObserver(() => {{
    const painted = (done) => requestAnimationFrame(() => setTimeout(() => done(performance.now())));
    if (document.querySelector("{READY}")) window.readyAt ??= new Promise(painted);
}}).observe(document, {{subtree: true, childList: true, attributes: true}})"""

FOLLOW_LINK = f"""async (place) => {{
    const began = performance.now(), ready = `{READY}[data-page=${{place.split("?")[0]}}]`;
    location.hash = `/${{place}}`;
    do await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    while (!document.querySelector(ready));
    return performance.now() - began;
}}"""


def build(folder, ticks):
    """Seasons end to end, with about 130 events open at a time. The last stops short, so that its events stand."""
    db, seasons = folder / "stored.duckdb", -(-ticks // SEASON_TICKS)
    if db.exists():
        return db
    for number in range(seasons):
        season = synthetic.generate(SEASON_EVENTS, seed=number, hours_between_starts=HOURS_BETWEEN_STARTS)
        later = timedelta(hours=number * SEASON_EVENTS * HOURS_BETWEEN_STARTS)
        end = season.ticks["ts"].max() + later - timedelta(hours=24 if number == seasons - 1 else 0)
        prices, results = (
            frame.with_columns(pl.col(pl.Datetime("us", "UTC")) + later, (f"{number}-" + pl.col(name)).alias(name))
            for frame, name in ((season.ticks, "event_id"), (season.results, "id"))
        )
        prices.filter(pl.col("ts") <= end).write_parquet(folder / f"ticks-{number}.parquet")
        results.filter(pl.col("commence_time") <= end).write_csv(folder / f"results-{number}.csv")
    fairline.replay([*folder.glob("*.parquet"), *folder.glob("*.csv")], db)
    return db


def places(db):
    """The pages. The event is the one with the most ticks."""
    busiest = "SELECT event_id FROM ticks GROUP BY ALL ORDER BY count(*) DESC, event_id LIMIT 1"
    event = f"event?event={fairline.sql(busiest, db).item()}&market=spreads&outcome=home"
    return ["alerts", "board", event, "arbitrages", "books", "performance", "sql", "feeds"]


def load(context, server, place):
    """Seconds from the start of navigation, in a new tab, until the page has drawn all of its data."""
    with context.new_page() as page:
        page.add_init_script(NOTE_WHEN_READY)
        page.goto(address(server, place))
        page.wait_for_selector(READY, timeout=1_800_000)
        assert not page.get_by_text("Nothing to show").count(), page.inner_text("main")
        return page.evaluate("window.readyAt") / 1000


def follow_link(context, server, place):
    """Milliseconds to reach the page from another, in a tab that has not shown it."""
    with context.new_page() as page:
        page.goto(address(server, "sql" if place == "feeds" else "feeds"))
        page.wait_for_selector(READY)
        page.wait_for_timeout(500)
        return page.evaluate(FOLLOW_LINK, place)


def after_start(db):
    """The first page after a start, for the two that cover the whole database; and the whole `report` command."""
    with chromium() as browser:
        for name, place in product(("serve", "run"), ("performance", "books")):
            times = []
            for _ in range(LOADS):
                with _server(name, db).start() as server, browser.new_context() as context:
                    times.append(load(context, server, place))
                    server.stop()
            print(f"{name}, {place}, straight after a start: median {np.median(times):.2f} s")
    report = np.median([timed(*FAIRLINE, "report", "--db", db).seconds for _ in range(LOADS)])
    print(f"fairline report: median {report:.2f} s")


def _server(name, db):
    return Served(db) if name == "serve" else Daemon(db.parent)


def each_page(context, server, name, visited):
    for place in visited:
        times = [1000 * load(context, server, place) for _ in range(LOADS)]
        figures = f"median {np.median(times):.0f} ms, first {times[0]:.0f} ms, slowest {max(times):.0f} ms"
        by_link = np.median([follow_link(context, server, place) for _ in range(LOADS)])
        print(f"{name}, {place.partition('?')[0]}: in a new tab, {figures}; by a link, median {by_link:.0f} ms")


def pages(db):
    [(ticks, alerts)] = fairline.sql("SELECT (SELECT count(*) FROM ticks), count(*) FROM alerts", db).rows()
    print(f"{ticks:,} ticks and {alerts:,} alerts, in {db.stat().st_size / 1e6:,.0f} MB")
    visited = places(db)
    with chromium() as browser:
        for name in ("serve", "run"):
            with _server(name, db).start() as server, browser.new_context() as context:
                each_page(context, server, name, visited)
                server.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["cold", "pages"])
    parser.add_argument("--ticks", type=int, default=10_000_000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the database for the next run")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} before the run")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(exist_ok=True)
        db = Path(shutil.copy(build(folder, options.ticks), Path(scratch) / "live.duckdb"))  # as `Daemon` names it
        if "pages" in options.parts:
            pages(db)
        if "cold" in options.parts:
            after_start(db)

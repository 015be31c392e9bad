"""The cost of matching alone. With files as arguments, also what it makes of them."""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import polars as pl

from fairline.config.settings import Matching
from fairline.feeds.inputs import open_files
from fairline.matching.matcher import Matcher
from fairline.store.store import Store
from fairline.synthetic import generate
from fairline.ticks import NAME, Batch


def main(folder: Path) -> None:
    generate(50, seed=1, hours_between_starts=0.01).ticks.write_parquet(folder / "ticks.parquet")
    with open_files([folder / "ticks.parquet"]) as files, Store(folder / "generated.duckdb") as store:
        first = pl.concat(batch.ticks for batch in files.batches()).head(160_000).rechunk()
        first = first.with_columns(feed=pl.lit("odds_api", NAME))
        second = first.with_columns(event_id=("b" + first["event_id"].cast(pl.String)).cast(NAME))
        matcher = Matcher(store, Matching(), {})
        for label, ticks in (("alone", first), ("merged", second.with_columns(feed=pl.lit("kalshi", NAME)))):
            for batch in (Batch(ticks.rechunk()), Batch(ticks.head(10))):
                best = min(repeat(lambda batch=batch: matcher.apply(batch), number=1, repeat=30))
                print(f"{len(batch.ticks):>7,} rows, {label}: {1000 * best:.3f} ms")
    if sys.argv[1:]:
        with open_files(sys.argv[1:]) as files, Store(folder / "files.duckdb") as store:
            matcher, spent, most = Matcher(store, Matching(), {}), 0.0, 0
            for batch in files.batches():
                began = time.thread_time()
                _, changes = matcher.apply(batch)
                spent, most = spent + time.thread_time() - began, max(most, matcher.open_listings)
                store.write(changes)
            print(store.connection.sql("SELECT status, count(*) FROM listings GROUP BY ALL").fetchall())
            print(f"{spent:.1f} s of matching, and at most {most:,} listings in memory between batches")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))

"""Inputs of unusual shape at two sizes, and each format through the command and the Python interface."""

import shutil
import sys
from dataclasses import replace

import polars as pl
from measure import answer, check, heading, replay, row, timed
from ticks import Shape, generate, write_csv
from xopen import xopen


def check_stored(db, ticks):
    stored = "SELECT count(*), (SELECT count(*) > 0 FROM fair_prices) FROM ticks WHERE price IS NOT NULL"
    check("fairline", answer(db, stored), [ticks, True])


def _one_file(shape, folder):
    write_csv(generate(shape), folder / "ticks.csv")


def _shuffled(shape, folder):
    write_csv([pl.concat(generate(shape)).sample(fraction=1, shuffle=True, seed=0)], folder / "ticks.csv")


def _file_an_event(shape, folder):
    for (event,), ticks in pl.concat(generate(shape)).group_by("event_id"):
        write_csv([ticks], folder / f"{event}.csv")


def _shapes(scale):
    """At full size when `scale` is 1. What makes a shape unusual grows with it, where the limits allow."""

    def scaled(count):
        return max(round(count * scale), 1)

    usual = Shape(scaled(1_000_000))
    return {
        "100 books": (replace(usual, books=100, open_events=10), _one_file),
        "150 runners": (replace(usual, runners=150, open_events=5), _one_file),
        "5,000 props on one event": (replace(usual, props=scaled(5000), open_events=1), _one_file),
        "100,000 open markets": (Shape(scaled(2_000_000), open_events=scaled(33_334)), _one_file),
        "500 small files": (Shape(scaled(500) * 600, open_events=scaled(500)), _file_an_event),
        "Unsorted": (Shape(scaled(10_000_000)), _shuffled),
    }


def growth(scratch, options):
    heading("Shape", "Ticks", "A tenth", "Whole", "Growth")
    folder, db = scratch / "input", scratch / "shape.duckdb"
    for name in _shapes(1):
        runs = []
        for scale in (0.1, 1):
            shape, write = _shapes(scale * options.size)[name]
            folder.mkdir()
            write(shape, folder)
            runs.append(replay(db, folder))
            check_stored(db, shape.ticks)
            shutil.rmtree(folder)
        row(name, f"{shape.ticks:,}", *runs, f"{runs[1].seconds / runs[0].seconds:.1f}")


def formats(scratch, options):
    ticks, db = pl.concat(generate(Shape(int(1_000_000 * options.size), polled=True))), scratch / "format.duckdb"
    spelled = ticks.with_columns(pl.col(pl.Datetime).dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ"))
    writers = {
        "csv": spelled.write_csv,
        "csv.gz": spelled.write_csv,
        "csv.zst": spelled.write_csv,
        "jsonl": spelled.write_ndjson,
        "json": spelled.write_json,
        "parquet": ticks.write_parquet,
    }
    heading(f"{len(ticks):,} ticks as", "Command", "Python")
    for suffix, write in writers.items():
        write(plain := scratch / "plain")
        with plain.open("rb") as source, xopen(path := scratch / f"ticks.{suffix}", "wb") as file:
            shutil.copyfileobj(source, file)
        command = replay(db, path)
        check_stored(db, len(ticks))
        db.unlink()
        library = timed(sys.executable, "-c", "import fairline, sys; fairline.replay(*sys.argv[1:])", path, db)
        check_stored(db, len(ticks))
        row(suffix, command, library)

"""The same prices in a wide table and in the tick format."""

import polars as pl
from measure import heading, replay, row
from shapes import check_stored
from ticks import Shape, generate, write_csv

_GAME = ["ts", "event_id", "sport", "home", "away", "start_time"]


def _widened(ticks, by):
    """A price and a line for each bet, under headers such as `spreads_home_price`."""
    ticks = ticks.with_columns(bet=pl.concat_str(*by, "market", "outcome", separator="_"))
    wide = ticks.pivot("bet", index=[*_GAME, *({"book"} - set(by))], values=["price", "line"], maintain_order=True)
    return wide.drop(pl.selectors.matches("^line_.*h2h"))


def against_long(scratch, options):
    count, db = 60 * int(1_000_000 * options.size / 60), scratch / "wide.duckdb"
    ticks = pl.concat(generate(Shape(count, books=10, polled=True)))
    long = write_csv([ticks], scratch / "long.csv")
    heading(f"{count:,} prices", "Wide", "Long", "Ratio")
    for name, by in {"A row for each game and book": [], "A row for each game": ["book"]}.items():
        wide, runs = write_csv([_widened(ticks, by)], scratch / "wide.csv"), {}
        for path in (wide, long) * 2:
            run = replay(db, path)
            check_stored(db, count)
            runs[path] = min(run, runs.get(path, run))
        row(name, runs[wide], runs[long], f"{runs[wide].seconds / runs[long].seconds:.2f}")

"""Between batches and the entries of `input_log`."""

import io
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.store.database import fetch
from fairline.ticks import TICKS, TIME, Batch

FEEDS = "feeds"  # the part that opens a run, with the kind of each live feed
_PIECE_BYTES = 256
_ENTRIES = "SELECT DISTINCT run, entry, part, first_step, last_step, repeats FROM all_input_rows ORDER BY entry"


class Entry(NamedTuple):
    run: int
    entry: int
    part: str
    first_step: int = 0
    last_step: int = 0
    repeats: int = 0


def entries(connection: Connection) -> list[Entry]:
    return list(map(Entry._make, connection.execute(_ENTRIES).fetchall()))


def parts_of(batch: Batch) -> Iterator[tuple[str, pl.DataFrame]]:
    """In the order in which the pipeline uses them."""
    if batch.origins:
        yield "origins", as_pairs(batch.origins)
    for part in ("rejects", "ticks", "results", "settlements"):
        if len(rows := getattr(batch, part)):
            yield part, rows


def as_pairs(names: Mapping[str, str]) -> pl.DataFrame:
    return pl.DataFrame(list(names.items()), dict.fromkeys(("key", "value"), pl.String), orient="row")


def as_rows(entry: Entry, rows: pl.DataFrame) -> pl.DataFrame:
    """The entry's rows of `input_log`."""
    file = io.BytesIO()
    (_without_defaults(rows) if entry.part == "ticks" else rows).write_parquet(
        file, compression_level=1, statistics=False
    )
    data = file.getvalue()
    pieces = pl.Series("piece", [data[at : at + _PIECE_BYTES] for at in range(0, len(data), _PIECE_BYTES)])
    labels = (
        pl.lit(value, pl.Int64 if name != "part" else None).alias(name) for name, value in entry._asdict().items()
    )
    return pieces.to_frame().select(*labels, "piece")


def read_rows(connection: Connection, entry: Entry) -> pl.DataFrame:
    pieces = fetch(connection, "SELECT piece FROM all_input_rows WHERE entry = ? ORDER BY place", entry.entry)["piece"]
    rows = pl.read_parquet(b"".join(pieces.to_list()))
    return _with_defaults(rows) if entry.part == "ticks" else rows


def read_batch(connection: Connection, entry: Entry) -> Batch:
    rows = read_rows(connection, entry)
    if entry.part == "origins":
        return Batch(origins=dict(rows.rows()))
    return Batch(repeats=entry.repeats, **{entry.part: rows})  # type: ignore[arg-type]


def _without_defaults(ticks: pl.DataFrame) -> pl.DataFrame:
    """Leave out the empty columns, and times that only repeat the step. Steps are smaller as differences."""
    kept = [column for column in ticks.drop("step", "ts") if column.count()]
    steps, times = ticks["step"], ticks["ts"]
    kept += [] if times.to_physical().equals(steps) else [times]
    return pl.DataFrame([steps.diff().scatter(0, steps[0]), *kept])


def _with_defaults(stored: pl.DataFrame) -> pl.DataFrame:
    steps = pl.col("step").cum_sum()
    columns = {name: pl.col(name) if name in stored else pl.lit(None, kind) for name, kind in TICKS.items()}
    return stored.select(**columns | {"step": steps} | ({} if "ts" in stored else {"ts": steps.cast(TIME)})).rechunk()

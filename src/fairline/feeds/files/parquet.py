"""Parquet, decoded in a child process, because some damage makes polars abort and not raise."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.grid import Grid
from fairline.feeds.files.input_file import InputFile

PARQUET_MAGIC = b"PAR1"
_ROWS_DECODED, _ROWS_PER_CHUNK = 1_000_000, 250_000
_NAMES = ("event_id", "sport", "home", "away", "book", "market", "subject", "outcome")

InChild = Callable[..., Any]  # calls a function with its arguments, and gives None if the child stops


def parquet_grid(file: InputFile, path: Path, in_child: InChild) -> Grid:
    def decoded(function: Callable[..., Any], *arguments: object) -> Any:
        answer = in_child(_caught, function, path.absolute(), *arguments)
        if answer is None or isinstance(answer, str):
            raise FairlineError(f"it is a damaged Parquet file: {answer or 'decoding it stopped the decoder'}")
        return answer

    def read(file: InputFile, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        for first in range(0, height, _ROWS_DECODED):
            rows = decoded(_rows, dict(positions), first)
            if rows.height != min(_ROWS_DECODED, height - first):
                raise FairlineError(f"it is a damaged Parquet file: it lacks some of its {height:,} rows")
            for chunk in rows.with_row_index("row", first + 1).iter_slices(_ROWS_PER_CHUNK):
                file.on_read(chunk["row"][-1] / height)
                yield chunk

    headers, height = decoded(_shape)
    return Grid(file, headers, read)


def _caught(function: Callable[..., Any], path: Path, *arguments: object) -> Any:
    try:
        return function(pl.scan_parquet(path, glob=False, hive_partitioning=False), *arguments)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        return str(error).partition("\n")[0]


def _shape(scan: pl.LazyFrame) -> tuple[list[str], int]:
    return scan.collect_schema().names(), scan.select(pl.len()).collect().item()


def _rows(scan: pl.LazyFrame, positions: Mapping[str, int], first: int) -> pl.DataFrame:
    cells = scan.slice(first, _ROWS_DECODED).select(**{name: pl.nth(position) for name, position in positions.items()})
    # Names cross the pipe several times faster as codes.
    names = pl.selectors.by_name(_NAMES, require_all=False) & pl.selectors.string()
    return cells.with_columns(names.cast(pl.Categorical)).collect()

"""Files in the tick format: CSV, JSON Lines, a JSON array or Parquet."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, count_character
from fairline.feeds.files.json_records import array_records, first_keys, line_records
from fairline.feeds.files.table import find_table, read_table
from fairline.feeds.normalise import normalise
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.columns import TICK_FIELDS, find_fields, find_tick_fields, says_utc, spellings
from fairline.feeds.parsing.dialect import AmbiguousError, Dialect
from fairline.feeds.parsing.json_text import Record, as_text, field_reader
from fairline.feeds.parsing.split_times import join_dates, with_dates
from fairline.ticks import Batch

PARQUET_MAGIC = b"PAR1"
_PARQUET_ROWS = 250_000
_RECORDS_PER_FRAME = 50_000
_KEY_PATTERNS = [f'"{name}":' for name in spellings(TICK_FIELDS)]

Chunks = Callable[[InputFile], Iterator[pl.DataFrame]]


def read_csv(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    table = find_table(file, options.columns.values())
    positions = _positions(table.headers, options)
    return _normalised(lambda file: map(join_dates, read_table(file, table, positions)), table.headers, file, options)


def read_json(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    keys = first_keys(file)
    if file.head.lstrip().startswith("["):
        return _normalised(lambda file: _frames(array_records(file), options.columns, file), keys, file, options)
    return _normalised(lambda file: _json_lines(file, keys, options.columns), keys, file, options)


def read_parquet(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    with file.seekable() as path:
        try:
            scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            headers = scan.collect_schema().names()
            positions = _positions(headers, options)
            cells = scan.select(**{field: pl.nth(position) for field, position in positions.items()})
            height = scan.select(pl.len()).collect().item()

            def chunks(file: InputFile) -> Iterator[pl.DataFrame]:
                for chunk in cells.with_row_index("row", 1).collect_batches(chunk_size=_PARQUET_ROWS):
                    file.on_read(chunk["row"][-1] / height if chunk.height else 1)
                    yield join_dates(chunk)

            yield from _normalised(chunks, headers, file, options)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise FairlineError(f"it cannot be read as Parquet ticks: {str(error).splitlines()[0]}") from error


def _positions(headers: Sequence[str], options: ReadOptions) -> dict[str, int]:
    return with_dates(headers, find_tick_fields(headers, options.columns), options.columns)


def _normalised(chunks: Chunks, headers: Sequence[str], file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    positions = find_tick_fields(headers, options.columns)
    utc_fields = frozenset(field for field, position in positions.items() if says_utc(headers[position]))
    dialect = Dialect(options, utc_fields, more_to_come=True, may_have_stray_dates=True)
    for raw in _read_ahead(chunks(file)):
        try:
            batch = normalise(raw, file.name, dialect)
        except AmbiguousError:
            _learn_dialect(chunks, file, dialect)
            batch = normalise(raw, file.name, dialect)
        yield batch


def _read_ahead(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Read the next frame while the caller works on this one."""
    with ThreadPoolExecutor(1, "read-ahead") as reader:
        coming = reader.submit(next, frames, None)
        while (frame := coming.result()) is not None:
            coming = reader.submit(next, frames, None)
            yield frame


def _learn_dialect(chunks: Chunks, file: InputFile, dialect: Dialect) -> None:
    """Scan the whole file for its formats, as a later row may resolve what is ambiguous in an early one."""
    for raw in chunks(file.silent_copy()):
        # Column by column, so that an ambiguity in one does not stop the scan of another.
        for fields in (["ts"], ["start_time"], ["price", "line", "limit"]):
            with suppress(AmbiguousError):
                normalise(raw.select(pl.selectors.by_name(fields, require_all=False), "row"), "", dialect)
    dialect.more_to_come = False


def _json_lines(file: InputFile, keys: Sequence[str], overrides: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    for line, block in file.blocks():
        frame = _read_flat(block, line, keys, overrides)
        yield from ([frame] if frame is not None else _frames(line_records(block, line, file), overrides, file))


def _read_flat(block: bytes, line: int, keys: Sequence[str], overrides: Mapping[str, str]) -> pl.DataFrame | None:
    """The fast way, which gives None unless each line is one flat object with a price."""
    lines = count_character(block, "\n") + (not block.endswith(b"\n"))
    if b"[" in block or count_character(block, "{") != lines:
        return None
    # An optional field may first turn up far into the file.
    patterns = [pattern for pattern in _KEY_PATTERNS if pattern[1:-2] not in keys]
    late = pl.Series([block]).cast(pl.String).str.extract_many(patterns).list.unique().item()
    keys = [*keys, *sorted(pattern[1:-2] for pattern in late)]
    fields = {field: keys[position] for field, position in find_fields(keys, TICK_FIELDS, overrides).items()}
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_ndjson(block, schema=dict.fromkeys(fields.values(), pl.String))
        price = fields["price"]
        if frame.height == lines and (not frame[price].has_nulls() or block.count(f'"{price}"'.encode()) == lines):
            return frame.select(**fields, row=pl.int_range(line, line + lines))
    return None


def _frames(records: Iterable[Record], overrides: Mapping[str, str], file: InputFile) -> Iterator[pl.DataFrame]:
    records = iter(records)
    fields_of = field_reader(lambda keys: find_fields(keys, TICK_FIELDS, overrides))
    while some := list(islice(records, _RECORDS_PER_FRAME)):
        rows = []
        for line, record in some:
            if "price" in (fields := fields_of(record)):
                rows.append({field: as_text(value) for field, value in fields.items()} | {"row": line})
            else:
                file.reject(line, "missing field", "no price")
        yield pl.DataFrame(rows, dict.fromkeys(TICK_FIELDS, pl.String) | {"row": pl.Int64})

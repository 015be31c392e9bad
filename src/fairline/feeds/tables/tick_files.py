"""Tables of prices: CSV, JSON Lines, a JSON array or Parquet. Those not in the tick format are reshaped."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import polars as pl

from fairline.feeds.files.flat_objects import FlatObjects
from fairline.feeds.files.grid import Grid, read_ahead
from fairline.feeds.files.input_file import InputFile, count_character
from fairline.feeds.files.json_records import array_frames, array_records, first_keys, line_records
from fairline.feeds.files.parquet import InChild, parquet_grid
from fairline.feeds.files.table import find_table, read_table
from fairline.feeds.normalise import normalise
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.columns import DATE_FIELDS, TICK_FIELDS, find_fields, says_utc, spellings
from fairline.feeds.parsing.dialect import AmbiguousError, Dialect
from fairline.feeds.parsing.json_text import Record, as_text, field_reader
from fairline.feeds.parsing.numbers import check_long_prices
from fairline.feeds.parsing.split_times import join_dates
from fairline.feeds.reshaping.describing import describe_layout
from fairline.feeds.reshaping.layout import find_layout, has_prices
from fairline.feeds.reshaping.publishers import publisher_of
from fairline.feeds.reshaping.reader import read_reshaped
from fairline.feeds.reshaping.team_rows import has_team_rows, paired
from fairline.ticks import Batch

_RECORDS_PER_FRAME = 50_000
_KEY_PATTERNS = [f'"{name}":' for name in spellings(TICK_FIELDS)]

Chunks = Callable[[InputFile, Mapping[str, int]], Iterator[pl.DataFrame]]


def is_priced(file: InputFile, options: ReadOptions) -> bool:
    grid = _csv_grid(file, options)
    return has_prices(grid, options, publisher_of(grid.headers))


def read_csv(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    return _read(_csv_grid(file, options), options)


def _csv_grid(file: InputFile, options: ReadOptions) -> Grid:
    table = find_table(file, options.columns.values())
    if publisher_of(table.headers).is_coded:
        table = replace(table, shortest_row=1)
    return Grid(file, table.headers, lambda file, positions: read_table(file, table, positions))


def read_json(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    keys, is_array = first_keys(file), file.head.lstrip().startswith("[")

    def cells(file: InputFile, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        lines = (line_records(block, line, file) for line, block in file.blocks())
        records = array_records(file) if is_array else chain.from_iterable(lines)
        schema = dict.fromkeys(positions, pl.String) | {"row": pl.Int64}
        while some := list(islice(records, _RECORDS_PER_FRAME)):
            columns = {name: [as_text(record.get(keys[at])) for _, record in some] for name, at in positions.items()}
            yield pl.DataFrame(columns | {"row": [line for line, _ in some]}, schema)

    def ticks(file: InputFile, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        """In the tick format, the objects need not all have the same keys, unless a date has a key of its own."""
        if positions.keys() & DATE_FIELDS:
            return cells(file, positions)
        usual = find_fields(keys, TICK_FIELDS, options.columns)
        overrides = options.columns | {field: "" for field in usual if field not in positions}
        overrides |= {field: keys[at] for field, at in positions.items() if usual.get(field) != at}
        return _json_array(file, overrides) if is_array else _json_lines(file, keys, overrides)

    return _read(Grid(file, keys, cells), options, ticks)


def read_parquet(file: InputFile, options: ReadOptions, in_child: InChild) -> Iterator[Batch]:
    with file.seekable() as path:
        yield from _read(parquet_grid(file, path, in_child), options)


def _read(grid: Grid, options: ReadOptions, ticks: Chunks | None = None) -> Iterator[Batch]:
    publisher = publisher_of(grid.headers)
    if has_team_rows(grid, options):
        grid = paired(grid, options)
    layout = find_layout(grid, options, publisher)
    describe_layout(grid, layout, options)
    if not layout.is_tick_format:
        return read_reshaped(grid, layout, options)
    positions = {field: at for field, at in layout.fields.items() if field in TICK_FIELDS or field in DATE_FIELDS}
    return _normalised(lambda file: map(join_dates, (ticks or grid.read)(file, positions)), grid, positions, options)


def _normalised(
    chunks: Callable[[InputFile], Iterator[pl.DataFrame]],
    grid: Grid,
    positions: Mapping[str, int],
    options: ReadOptions,
) -> Iterator[Batch]:
    file = grid.file
    utc_fields = frozenset(field for field, position in positions.items() if says_utc(grid.headers[position]))
    dialect = Dialect(options, utc_fields, more_to_come=True, may_have_stray_dates=True)
    for raw in read_ahead(chunks(file)):
        try:
            batch = normalise(raw, file.name, dialect)
        except AmbiguousError:
            _learn_dialect(chunks, file, dialect)
            batch = normalise(raw, file.name, dialect)
        check_long_prices(batch.ticks, dialect)
        yield batch


def _learn_dialect(chunks: Callable[[InputFile], Iterator[pl.DataFrame]], file: InputFile, dialect: Dialect) -> None:
    """Scan the whole file for its formats, as a later row may resolve what is ambiguous in an early one."""
    for raw in chunks(file.silent_copy()):
        # Column by column, so that an ambiguity in one does not stop the scan of another.
        for fields in (["ts"], ["start_time"], ["price", "line", "limit"]):
            with suppress(AmbiguousError):
                normalise(raw.select(pl.selectors.by_name(fields, require_all=False), "row"), "", dialect)
    dialect.more_to_come = False


def _json_array(file: InputFile, overrides: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    flat = FlatObjects(lambda keys: find_fields(keys, TICK_FIELDS, overrides), needed="price")
    return array_frames(file, flat, lambda records: _frames(records, overrides, file))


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

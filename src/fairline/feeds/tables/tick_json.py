"""Ticks as JSON Lines or a JSON array, read into frames of text cells."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

import polars as pl

from fairline.feeds.files.input_file import InputFile, count_character
from fairline.feeds.files.json_records import array_records, line_records
from fairline.feeds.parsing.columns import TICK_FIELDS, find_fields, spellings
from fairline.feeds.parsing.json_text import Record, as_text, field_reader

_RECORDS_PER_FRAME = 50_000
_KEY_PATTERNS = [f'"{name}":' for name in spellings(TICK_FIELDS)]


def read_lines(file: InputFile, keys: Sequence[str], overrides: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    for line, block in file.blocks():
        frame = _read_flat(block, line, keys, overrides)
        yield from ([frame] if frame is not None else _frames(line_records(block, line, file), overrides, file))


def read_array(file: InputFile, overrides: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    return _frames(array_records(file), overrides, file)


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

"""Ticks as JSON Lines or a JSON array, read into frames of text cells."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, count_character
from fairline.feeds.parsing.columns import TICK_FIELDS, find_fields, spellings
from fairline.feeds.parsing.json_text import TOO_DEEP, too_deep
from fairline.feeds.parsing.limits import MAX_LINE_BYTES
from fairline.feeds.rejects import quote

Record = tuple[int, dict[str, Any]]  # with its line number

_RECORDS_PER_FRAME = 50_000
_FORGOTTEN_AT = 4096  # characters, since each error counts the lines of all the text before it
# Numbers stay as written, and the NaN that Python writes spoils one value and not a whole array.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
_BETWEEN_ELEMENTS = re.compile(r"[\s,]*")
_KEY_PATTERNS = [f'"{name}":' for name in spellings(TICK_FIELDS)]


def first_keys(file: InputFile) -> list[str]:
    """The keys of the objects near the start, in order."""
    text, keys = file.head, dict[str, None]()
    end = 0
    for _ in range(200):
        if (start := text.find("{", end)) < 0:
            break
        try:
            record, end = DECODER.raw_decode(text, start)
            keys |= dict.fromkeys(record)
        except (ValueError, RecursionError):
            end = start + 1
    return list(keys)


def read_lines(file: InputFile, keys: Sequence[str], chosen: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    for line, block in file.blocks():
        frame = _read_flat(block, line, keys, chosen)
        yield from ([frame] if frame is not None else _frames(_line_records(block, line, file), chosen, file))


def read_array(file: InputFile, chosen: Mapping[str, str]) -> Iterator[pl.DataFrame]:
    return _frames(array_records(file), chosen, file)


def _read_flat(block: bytes, line: int, keys: Sequence[str], chosen: Mapping[str, str]) -> pl.DataFrame | None:
    """The fast way, which gives None unless each line is one flat object with a price."""
    lines = count_character(block, "\n") + (not block.endswith(b"\n"))
    if b"[" in block or count_character(block, "{") != lines:
        return None
    # An optional field may first turn up far into the file.
    patterns = [pattern for pattern in _KEY_PATTERNS if pattern[1:-2] not in keys]
    late = pl.Series([block]).cast(pl.String).str.extract_many(patterns).list.unique().item()
    keys = [*keys, *sorted(pattern[1:-2] for pattern in late)]
    fields = {field: keys[place] for field, place in find_fields(keys, TICK_FIELDS, chosen).items()}
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_ndjson(block, schema=dict.fromkeys(fields.values(), pl.String))
        price = fields["price"]
        if frame.height == lines and (not frame[price].has_nulls() or block.count(f'"{price}"'.encode()) == lines):
            return frame.select(**fields, row=pl.int_range(line, line + lines))
    return None


def _line_records(block: bytes, first_line: int, file: InputFile) -> Iterator[Record]:
    for line, text in enumerate(block.decode().split("\n"), first_line):
        if not text.strip():
            continue
        record = None
        if not (deep := too_deep(text)):
            with suppress(ValueError):
                record = DECODER.decode(text)
        if isinstance(record, dict):
            yield line, record
        else:
            file.reject(line, "bad JSON", TOO_DEEP if deep else f"not one object: {quote(text)}")


def array_records(file: InputFile) -> Iterator[Record]:
    """The elements one by one, so that the array need not fit in memory."""
    pieces = (piece.decode() for piece in file.text())
    text, place, line = "", 0, 1
    opened = False
    while True:
        start = _BETWEEN_ELEMENTS.match(text, place).end()  # type: ignore[union-attr]
        line += text.count("\n", place, start)
        if text.startswith("]" if opened else "[", start):
            opened, place = not opened, start + 1
            continue
        try:
            record, place = DECODER.raw_decode(text, start)
        except RecursionError:
            raise FairlineError(f"line {line} is {TOO_DEEP}") from None
        except json.JSONDecodeError as error:
            # With no later object in sight, the element may only be cut by the end of a piece.
            place = text.find("{", max(error.pos, start + 1))
            if place < 0 or error.msg.startswith("Unterminated"):
                if len(text) - start > MAX_LINE_BYTES:
                    raise FairlineError(f"line {line} is over the limit of {MAX_LINE_BYTES >> 20} MB") from None
                if (piece := next(pieces, None)) is None:
                    break
                text, place = text[start:] + piece, 0
                continue
            record = None
        if isinstance(record, dict):
            yield line, record
        else:
            file.reject(line, "bad JSON", f"not an object: {quote(text[start:place])}")
        line += text.count("\n", start, place)
        if record is None and place > _FORGOTTEN_AT:
            text, place = text[place:], 0
    if rest := text[start:]:
        closed = rest.rstrip().endswith("]")
        file.reject(line, "bad JSON" if closed else "truncated file", f"not an object: {quote(rest)}")
    elif opened or file.cut_short:
        file.reject(line, "truncated file", "the array is not closed")


def _frames(records: Iterable[Record], chosen: Mapping[str, str], file: InputFile) -> Iterator[pl.DataFrame]:
    records = iter(records)
    places: dict[tuple[str, ...], dict[str, int]] = {}  # objects may differ in their keys
    while some := list(islice(records, _RECORDS_PER_FRAME)):
        rows = []
        for line, record in some:
            keys, values = tuple(record), list(record.values())
            if keys not in places:
                places[keys] = find_fields(keys, TICK_FIELDS, chosen)
            if "price" in places[keys]:
                rows.append({field: as_text(values[place]) for field, place in places[keys].items()} | {"row": line})
            else:
                file.reject(line, "missing field", "no price")
        yield pl.DataFrame(rows, dict.fromkeys(TICK_FIELDS, pl.String) | {"row": pl.Int64})
        places.clear()


def as_text(value: object) -> str | None:
    if value is None or (isinstance(value, str) and value.isascii()):
        return value
    # Half a surrogate pair is valid JSON but not valid text.
    return str(value).encode(errors="surrogatepass").decode(errors="replace")

"""Delimited text as people save it: find the header, then read the cells with their line numbers."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from fairline.feeds.files.input_file import InputFile, count_character
from fairline.feeds.parsing.columns import GAME_FIELDS, TEAM_FIELDS, TICK_FIELDS, header_key, spellings
from fairline.feeds.parsing.limits import MAX_ROW_LINES, MAX_TITLE_ROWS
from fairline.feeds.parsing.scores import RESULT_FIELDS
from fairline.feeds.rejects import excerpt

_SEPARATORS = ",;\t|"
_NAMES = [name for fields in (TICK_FIELDS, RESULT_FIELDS, GAME_FIELDS, TEAM_FIELDS) for name in spellings(fields)]
_KNOWN = frozenset(map(header_key, [*_NAMES, "div", "home_odds", "away_odds", "home_ml", "away_ml", "1", "x", "2"]))
_ENOUGH_KNOWN = 3  # names, to tell a header from a title


@dataclass(frozen=True)
class Table:
    line: int  # of the header
    separator: str
    headers: list[str]
    shortest_row: int | None = None  # in cells, if a row may end before the last header


def has_known_header(file: InputFile, extra_names: Collection[str] = ()) -> bool:
    return _is_header(find_table(file, extra_names).headers, frozenset(map(header_key, extra_names)))


def _is_header(cells: list[str], extra_names: frozenset[str]) -> bool:
    return len((_KNOWN | extra_names - {""}).intersection(map(header_key, cells))) >= _ENOUGH_KNOWN


def find_table(file: InputFile, extra_names: Collection[str] = ()) -> Table:
    """The first row with several known names in it, or else the first of the widest rows."""
    return _find_table(file.head, frozenset(map(header_key, extra_names)))


@lru_cache(maxsize=1)  # each format's recogniser asks in turn
def _find_table(head: str, extra_names: frozenset[str]) -> Table:
    widest = Table(1, ",", [])
    for line, text in enumerate(head.split("\n", MAX_TITLE_ROWS + 1)[: MAX_TITLE_ROWS + 1], 1):
        separator = max(_SEPARATORS, key=text.count)
        cells = next(csv.reader([text[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))
        table = Table(line, separator, [cell.strip() for cell in cells])
        if _is_header(cells, extra_names):
            return table
        widest = max(widest, table, key=lambda table: len(table.headers))
    return widest


def read_table(file: InputFile, table: Table, positions: Mapping[str, int]) -> Iterator[pl.DataFrame]:
    """The cells at `positions` as text, with each row's line number in `row`. Empty rows are left out."""
    for line, block in _whole_rows(file):
        if line <= table.line:
            *above, block = block.split(b"\n", table.line - line + 1)
            if len(above) <= table.line - line:
                continue
            line = table.line + 1
        frame = _read_regular(block, line, table, positions)
        if frame is None:
            frame = _read_irregular(block, line, table, positions, file)
        if all(frame[field].has_nulls() for field in positions):
            frame = frame.filter(pl.any_horizontal(pl.col(*positions).is_not_null()))
        yield frame


def _whole_rows(file: InputFile) -> Iterator[tuple[int, bytes]]:
    """Blocks that do not end inside a quoted cell."""
    carried = b""
    for line, block in file.blocks():
        line, block, carried = line - carried.count(b"\n"), carried + block, b""
        if b'"' in block and count_character(block, '"') % 2:
            start = len(block)
            for _ in range(MAX_ROW_LINES):
                start = block.rfind(b"\n", 0, max(start - 1, 0)) + 1
                if block.count(b'"', start) % 2:
                    block, carried = block[:start], block[start:]
                    break
        yield line, block
    if carried:
        yield line + count_character(block, "\n"), carried


def _read_regular(block: bytes, line: int, table: Table, positions: Mapping[str, int]) -> pl.DataFrame | None:
    """The fast way, which gives None unless each line is one row of the header's width."""
    width = len(table.headers)
    lines = count_character(block, "\n") + (not block.endswith(b"\n"))
    if len(block) < lines * width:  # polars would take the memory to fill out every short row
        return None
    schema = {str(position): pl.String() for position in range(width)}
    quoted = b'"' in block
    # polars would keep padding, and with it the quotes of a padded cell or a row of nothing but spaces.
    padding = f'{table.separator} "' if quoted else " \n"
    if padding.encode() in block[: 2**16]:
        return None
    try:
        frame = pl.read_csv(block, has_header=False, separator=table.separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    if frame.height != lines:
        return None
    if frame.to_series(width - 1).has_nulls():  # polars fills a short row with nulls, which would read as a withdrawal
        separators = count_character(block, table.separator)
        if quoted:
            inside = pl.all().str.count_matches(table.separator, literal=True).sum()
            separators -= sum(frame.select(inside).row(0))
        if separators != frame.height * (width - 1):
            return None
    cells = {field: frame.to_series(position) for field, position in positions.items()}
    return pl.DataFrame(cells | {"row": pl.int_range(line, line + frame.height, eager=True)})


def _read_irregular(
    block: bytes, line: int, table: Table, positions: Mapping[str, int], file: InputFile
) -> pl.DataFrame:
    width = table.shortest_row or max(position for position, header in enumerate(table.headers, 1) if header)
    lines = io.StringIO(block.decode(), newline="\n").readlines()
    rows, numbers = [], []
    start = 0
    while start < len(lines):
        first = start
        rest = (lines[index] for index in range(first, len(lines)))
        reader = csv.reader(rest, delimiter=table.separator, skipinitialspace=True)
        try:
            for cells in reader:
                end = first + reader.line_num
                if "".join(cells).strip():
                    ragged = len(cells) < width or "".join(cells[len(table.headers) :]).strip()
                    if ragged or (end - start > 1 and _has_stray_quote(lines[start:end], table)):
                        raise csv.Error
                    rows.append([cells[position] if position < len(cells) else "" for position in positions.values()])
                    numbers.append(line + start)
                start = end
        except csv.Error:
            # Resume at the next line, so that a stray quote loses one row and not all those that it swallowed.
            file.reject(line + start, "ragged row", f"expected {width} cells in {excerpt(lines[start])}")
            start += 1
    columns = {field: [cells[position] or None for cells in rows] for position, field in enumerate(positions)}
    return pl.DataFrame(columns | {"row": numbers}, dict.fromkeys(positions, pl.String) | {"row": pl.Int64})


def _has_stray_quote(lines: list[str], table: Table) -> bool:
    """Whether lines that parse as one row are more likely rows of their own."""
    full = sum(text.count(table.separator) >= len(table.headers) - 1 for text in lines)
    return full > 1 or len(lines) > MAX_ROW_LINES

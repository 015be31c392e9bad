"""JSON objects and table rows as one kind of row, with one outcome each and typed values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.parsing import names
from fairline.feeds.parsing.cells import ParsedColumn, is_blank, translate
from fairline.feeds.parsing.columns import TICK_FIELDS, find_fields, header_key
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.json_text import Record, as_text, field_reader
from fairline.feeds.parsing.numbers import learn_decimal_marks, parse_numbers
from fairline.feeds.parsing.times import parse_times
from fairline.feeds.rejects import excerpt

# By field. `row` is its line number, `fault` says why it cannot be read, and `whole` numbers
# the object that it came from, if that holds every outcome.
Row = dict[str, Any]

# Each field's other names, best first.
FIELDS = {field: TICK_FIELDS[field] for field in ("ts", "event_id", "sport", "market", "line")} | {
    "subject": "player player_name",
    "outcome": "outcome_name selection selection_name runner runner_name",
    "kind": "",
    "author": "model",
    "name": "packet",
    "probability": "probabilities prob mean chance",
    "count": "counts",
    "expected": "projection",
    "margin": "expected_margin",
    "total": "expected_total",
    "nu": "",
    "sigma": "",
}
CELLS = dict.fromkeys([*FIELDS, "fault"], pl.String) | {"row": pl.Int64, "whole": pl.Int64}

_NAME_RULES = {
    "event_id": names.name,
    "outcome": names.outcome,
    "subject": names.optional_name,
    "name": names.optional_name,
}
_KEYS = ("sport", "kind", "author")
_NUMBERS = ("line", "probability", "count", "expected", "margin", "total", "nu", "sigma")


def find_packet_fields(headers: Sequence[str], overrides: Mapping[str, str]) -> dict[str, int]:
    """Other headers are ignored, but not a misspelt field, whose default would silently take its place."""
    positions = find_fields(headers, FIELDS, overrides)
    absent = [field for field in FIELDS if field not in positions]
    for position, header in enumerate(headers):
        if position not in positions.values() and (close := get_close_matches(header_key(header), absent, 1, 0.8)):
            raise FairlineError(f"a packet has no field {excerpt(header)}. Did you mean {close[0]}?")
    return positions


def object_cells(records: Iterable[Record], overrides: Mapping[str, str]) -> pl.DataFrame:
    rows: list[Row] = []
    fields_of = field_reader(lambda keys: find_packet_fields(keys, overrides))
    for number, (line, record) in enumerate(records, 1):
        try:
            own = list(_by_outcome(fields_of(record)))
        except FairlineError as error:
            own = [{"fault": as_text(str(error))}]
        rows += [row | {"row": line, "whole": number if len(own) > 1 else None} for row in own]
    return pl.DataFrame(rows, CELLS)


def _by_outcome(fields: Row) -> Iterator[Row]:
    """An object may hold all its outcomes, as in "counts": {"home": 56, "away": 45}."""
    field = next((field for field in ("probability", "count") if isinstance(fields.get(field), dict)), None)
    if field and (len(fields[field]) < 2 or fields.get("outcome")):
        raise FairlineError(f"give either one outcome and its {field}, or an object that has every outcome")
    for row in [fields | {"outcome": key, field: value} for key, value in fields[field].items()] if field else [fields]:
        if nested := [name for name, value in row.items() if isinstance(value, dict | list)]:
            raise FairlineError(f'{nested[0]} has the wrong shape. Outcomes go as {{"home": 0.6, "away": 0.4}}')
        yield {name: as_text(value) for name, value in row.items()}


def typed_rows(cells: pl.DataFrame, dialect: Dialect) -> Iterator[Row]:
    """Raises FairlineError if the source as a whole is ambiguous."""
    cells = cells.with_columns(pl.lit(None, kind).alias(field) for field, kind in CELLS.items() if field not in cells)
    parsed = {field: translate(cells[field], rule, pl.String()) for field, rule in _NAME_RULES.items()}
    parsed |= {field: translate(cells[field], _optional_key, pl.String()) for field in _KEYS}
    parsed["market"] = translate(cells["market"], _optional_market, pl.String())
    parsed |= parse_amounts(cells, _NUMBERS, dialect)
    parsed["ts"] = parse_times(cells["ts"], dialect)
    return with_faults(cells, parsed).with_columns(cells["whole"]).iter_rows(named=True)


def parse_amounts(cells: pl.DataFrame, fields: Sequence[str], dialect: Dialect) -> dict[str, ParsedColumn]:
    """Numbers, any of which may be a percentage."""
    digits = {field: cells[field].str.strip_chars().str.strip_suffix("%") for field in fields}
    learn_decimal_marks(digits.values(), dialect)
    return {field: _numbers(cells[field], digits[field], dialect) for field in fields}


def with_faults(cells: pl.DataFrame, parsed: Mapping[str, ParsedColumn]) -> pl.DataFrame:
    """The parsed columns, with each row's number and its first fault."""
    faults = [
        pl.when(bad).then(pl.format(f"{field} '{{}}' cannot be read", pl.col(field).str.slice(0, 60)))
        for field, (_, bad) in parsed.items()
        if bad is not None
    ]
    typed = {field: pl.lit(values) for field, (values, _) in parsed.items()}
    return cells.select("row", fault=pl.coalesce("fault", *faults), **typed)


def _optional_key(text: str) -> str | None:
    return None if is_blank(text) else names.key(text)


def _optional_market(text: str) -> str | None:
    return None if is_blank(text) else names.market(text)


def _numbers(texts: pl.Series, digits: pl.Series, dialect: Dialect) -> ParsedColumn:
    values, bad = parse_numbers(digits, dialect)
    is_percent = texts.str.contains("%", literal=True).fill_null(False)
    return ParsedColumn((values / 100).zip_with(is_percent, values), bad)

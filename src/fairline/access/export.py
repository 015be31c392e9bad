"""Rows as CSV or JSON text, a chunk at a time. Nothing is written until the query has given a result."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

import msgspec

Chunks = Iterable[Sequence[Sequence[object]]]

_encode = msgspec.json.Encoder(decimal_format="number", enc_hook=str).encode  # NaN and infinity become null
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@]")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?%?")


def as_json(names: Sequence[str], chunks: Chunks) -> Iterator[bytes]:
    opening = b"["
    for rows in chunks:
        yield opening + b",\n".join(_encode(dict(zip(names, map(_as_utc, row), strict=True))) for row in rows)
        opening = b",\n"
    yield b"[]\n" if opening == b"[" else b"]\n"


def as_csv(names: Sequence[str], chunks: Chunks) -> Iterator[bytes]:
    header = _csv_lines([names])
    for rows in chunks:
        yield header + _csv_lines(rows)
        header = b""
    yield header


def as_text(value: object) -> str:
    """A value as JSON shows it, without a string's quotes."""
    if value is None or isinstance(value, str | float):
        return "" if value is None else str(value)
    return _encode(_as_utc(value)).decode().strip('"')


def _csv_lines(rows: Sequence[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [_without_formula(cell) if isinstance(cell, str) else as_text(cell) for cell in r] for r in rows
    )
    return text.getvalue().encode()


def _without_formula(text: str) -> str:
    """A spreadsheet would run a name such as `=HYPERLINK(...)`."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _as_utc(value: object) -> object:
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) and not value.tzinfo else value

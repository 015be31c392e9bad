"""The objects in a file of JSON Lines or a JSON array, each with its line number."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.parsing.json_text import DECODER, TOO_DEEP, Record, too_deep
from fairline.feeds.parsing.limits import MAX_LINE_BYTES
from fairline.feeds.rejects import excerpt

_TRIM_AFTER = 4096  # characters. Text already read is dropped, since each JSON error counts the lines before it.
_BETWEEN_ELEMENTS = re.compile(r"[\s,]*")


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


def line_records(block: bytes, first_line: int, file: InputFile) -> Iterator[Record]:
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
            file.reject(line, "bad JSON", TOO_DEEP if deep else f"not one object: {excerpt(text)}")


def array_records(file: InputFile) -> Iterator[Record]:
    """The elements one by one, so that the array need not fit in memory."""
    pieces = (piece.decode() for piece in file.text())
    text, end, line = "", 0, 1
    opened = False
    while True:
        start = _BETWEEN_ELEMENTS.match(text, end).end()  # type: ignore[union-attr]
        line += text.count("\n", end, start)
        if text.startswith("]" if opened else "[", start):
            opened, end = not opened, start + 1
            continue
        try:
            record, end = DECODER.raw_decode(text, start)
        except RecursionError:
            raise FairlineError(f"line {line} is {TOO_DEEP}") from None
        except json.JSONDecodeError as error:
            # With no later object in sight, the element may only be cut by the end of a piece.
            end = text.find("{", max(error.pos, start + 1))
            if end < 0 or error.msg.startswith("Unterminated"):
                if len(text) - start > MAX_LINE_BYTES:
                    raise FairlineError(f"line {line} is over the limit of {MAX_LINE_BYTES >> 20} MB") from None
                if (piece := next(pieces, None)) is None:
                    break
                text, end = text[start:] + piece, 0
                continue
            record = None
        if isinstance(record, dict):
            yield line, record
        else:
            file.reject(line, "bad JSON", f"not an object: {excerpt(text[start:end])}")
        line += text.count("\n", start, end)
        if record is None and end > _TRIM_AFTER:
            text, end = text[end:], 0
    if rest := text[start:]:
        closed = rest.rstrip().endswith("]")
        file.reject(line, "bad JSON" if closed else "truncated file", f"not an object: {excerpt(rest)}")
    elif opened or file.is_truncated:
        file.reject(line, "truncated file", "the array is not closed")

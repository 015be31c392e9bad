"""The objects in a file of JSON Lines or a JSON array, each with its line number."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby, islice
from typing import cast

import numpy as np
import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.flat_objects import FlatObjects
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.parsing.json_text import DECODER, TOO_DEEP, Record, too_deep
from fairline.feeds.parsing.limits import MAX_LINE_BYTES
from fairline.feeds.rejects import excerpt

_PIECE_BYTES, _PIECES_PER_FRAME = 2**20, 16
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
    return cast(Iterator[Record], _array_parts(file, None))


def array_frames(
    file: InputFile, flat: FlatObjects, as_frames: Callable[[Iterator[Record]], Iterator[pl.DataFrame]]
) -> Iterator[pl.DataFrame]:
    """The cells, with line numbers in `row`. The elements that `flat` cannot read go through `as_frames`."""
    for kind, parts in groupby(_array_parts(file, flat), type):
        if kind is tuple:
            yield from as_frames(cast(Iterator[Record], parts))
            continue
        while frames := list(islice(cast(Iterator[pl.DataFrame], parts), _PIECES_PER_FRAME)):
            yield pl.concat(frames, how="diagonal", rechunk=True)


def _array_parts(file: InputFile, flat: FlatObjects | None) -> Iterator[Record | pl.DataFrame]:
    pieces = _pieces(file)
    text, end, line = "", 0, 1
    opened = is_new_piece = False
    while True:
        start = _BETWEEN_ELEMENTS.match(text, end).end()  # type: ignore[union-attr]
        line += text.count("\n", end, start)
        if text.startswith("]" if opened else "[", start):
            opened, end = not opened, start + 1
            continue
        if flat and is_new_piece:
            is_new_piece, end = False, text.rfind("}", start) + 1
            if (frame := _read_flat(text[start:end], line, flat)) is not None:
                yield frame
                line += text.count("\n", start, end)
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
                text, end, is_new_piece = text[start:] + piece, 0, True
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


def _pieces(file: InputFile) -> Iterator[str]:
    waiting = bytearray()
    for piece in file.text():
        waiting += piece
        if len(waiting) >= _PIECE_BYTES:
            yield waiting.decode()
            waiting.clear()
    yield waiting.decode()


def _read_flat(text: str, line: int, flat: FlatObjects) -> pl.DataFrame | None:
    """None unless the text is whole objects and nothing else, with no others inside them."""
    if not text or "[" in text or (frame := flat.read(f"[{text}]")) is None:
        return None
    codes = np.frombuffer(text.encode(), np.uint8)
    starts, line_ends = np.flatnonzero(codes == ord("{")), np.flatnonzero(codes == ord("\n"))
    if len(starts) != frame.height:
        return None
    return frame.hstack([pl.Series("row", line + line_ends.searchsorted(starts), pl.Int64)])

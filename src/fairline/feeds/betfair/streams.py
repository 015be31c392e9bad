"""One file of Betfair messages: a historic file, or a recording of the stream."""

import io
import re
from collections.abc import Iterator

from fairline.feeds.betfair.parser import StreamParser
from fairline.feeds.betfair.rows import Rows
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.options import ReadOptions
from fairline.ticks import Batch

FEED = "betfair"
_ROWS_PER_BATCH = 100_000
_BLOCK_BYTES = 2**20
_FIRST_LINE = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*\{[^\n]{0,1000}?"(?:op"\s*:\s*"(?:mcm|connection|status)"|mc"\s*:\s*\[)'
)


def is_stream(file: InputFile) -> bool:
    return bool(_FIRST_LINE.match(file.magic))


def read_stream(file: InputFile, options: ReadOptions, markets: set[str] | None = None) -> Iterator[Batch]:
    """The id of each of the file's markets is added to `markets`."""
    rows = Rows(FEED)
    parser = StreamParser(rows, options.expiry)
    yield from parse(file, parser, rows)
    yield rows.take()
    if markets is not None:
        markets |= parser.seen


def parse(file: InputFile, parser: StreamParser, rows: Rows) -> Iterator[Batch]:
    """Yields full batches, and leaves the rest in `rows`."""
    file.encoding, rows.source = "utf_8", file.name  # detection would take longer than a small file does
    for first_line, block in file.blocks(_BLOCK_BYTES):
        parser.add(io.BytesIO(block), first_line=first_line)
        if len(rows) >= _ROWS_PER_BATCH:
            yield rows.take()
    parser.finish()

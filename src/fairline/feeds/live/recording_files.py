"""The daemon's recordings, read back through the decoder that the daemon used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

import msgspec
import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.files.merge import FILE
from fairline.feeds.live.decoder import Decoder
from fairline.feeds.live.messages import Message
from fairline.feeds.live.recording import VERSION, Header, read_message
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.json_text import JSON_ERRORS
from fairline.feeds.parsing.times import check_timezone
from fairline.ticks import Batch

_PIECE_BYTES = 2**22


@dataclass(frozen=True)
class _File:
    name: str
    file_number: int
    header: Header
    first: datetime
    last: datetime


def is_recording(file: InputFile) -> bool:
    return bool(re.match(rb'\s*\{\s*"fairline_recording"', file.magic))


class DaemonRecordings:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._files: list[_File] = []
        self.results: list[pl.DataFrame] = []  # those that `pieces` has met
        self.settlements: list[pl.DataFrame] = []
        self.feed_kinds: dict[str, str] = {}
        self.size = self.done = 0  # in bytes of JSON

    def add(self, file: InputFile, file_number: int) -> str | None:
        """Check a file, leaving the parsing for later. Returns its fingerprint, if it has any message."""
        header, first, last = _header(file), None, None
        Decoder(header.feeds, self._options)  # its adapters must be installed
        self.feed_kinds |= {name: feed_format.kind for name, feed_format in header.feeds.items()}
        for size, message in _messages(file, header):
            first, last = first or message.received, message.received
            self.size += size
        # The file that a daemon is writing has no end yet, and that is no fault.
        file.rejects[:] = [reject for reject in file.rejects if reject.reason != "truncated file"]
        if not (first and last):
            return None
        self._files = sorted([*self._files, _File(file.name, file_number, header, first, last)], key=lambda f: f.first)
        for earlier, later in pairwise(self._files):
            if later.first <= earlier.last:
                raise FairlineError(f"{earlier.name} and {later.name} cover the same time; replay one daemon's files")
        return f"recording {first.isoformat()}"

    def pieces(self) -> Iterator[Batch]:
        """Ticks in order of receipt, with a FILE column for the merge."""
        header = None
        for file in self._files:
            if file.header != header:
                header, decoder = file.header, Decoder(file.header.feeds, self._options)
            with name_in_errors(file.name):
                for messages in self._groups(file):
                    batch = decoder.decode(messages)
                    ticks = batch.ticks.with_columns(pl.lit(file.file_number, pl.UInt32).alias(FILE))
                    self.results += [batch.results] if len(batch.results) else []
                    self.settlements += [batch.settlements] if len(batch.settlements) else []
                    yield Batch(ticks, batch.rejects, repeats=batch.repeats)

    def _groups(self, file: _File) -> Iterator[list[Message]]:
        group, limit = [], self.done + _PIECE_BYTES
        for size, message in _messages(InputFile(file.name), file.header):
            group.append(message)
            self.done += size
            if self.done >= limit:
                yield group
                group, limit = [], self.done + _PIECE_BYTES
        yield group


def _header(file: InputFile) -> Header:
    line = file.head.partition("\n")[0]
    try:
        if (version := msgspec.json.decode(line).get("fairline_recording")) != VERSION:
            raise FairlineError(f"it is a recording of version {version}, and this fairline reads version {VERSION}")
        header = msgspec.json.decode(line, type=Header)
    except JSON_ERRORS as error:
        raise FairlineError(f"its header is damaged: {error}") from None
    for zone in filter(None, (feed_format.timezone for feed_format in header.feeds.values())):
        check_timezone(zone, "its header's time zone")
    return header


def _messages(file: InputFile, header: Header) -> Iterator[tuple[int, Message]]:
    latest = None
    for line, text in file.lines():
        if line == 1 or text.isspace():
            continue
        try:
            message = read_message(text)
        except JSON_ERRORS as error:
            file.reject(line, "bad JSON", str(error))
            continue
        if message.mark not in ("clock", "decision") and message.feed not in header.feeds:
            file.reject(line, "bad name", "its feed is not in the recording's header")
        elif latest and message.received <= latest:
            file.reject(line, "bad time", "it was received no later than the line before")
        else:
            latest = message.received
            yield len(text), message

"""Odds API replies and recordings on disk, played through one parser in time order."""

import heapq
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from itertools import groupby, pairwise
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.files.merge import FILE
from fairline.feeds.files.processes import ProcessPool
from fairline.feeds.files.spool import Spool, Ticket
from fairline.feeds.odds_api.parser import SPORT_FEED, OddsApiParser
from fairline.feeds.odds_api.reply import Reply, decode_reply, newest_update
from fairline.feeds.odds_api.slices import Moment, parse_in_slices, parser_for
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.json_text import JSON_ERRORS, json_fault, json_keys
from fairline.feeds.parsing.limits import MAX_LINE_BYTES
from fairline.feeds.parsing.times import parse_times
from fairline.feeds.rejects import excerpt
from fairline.jit.codes import microseconds
from fairline.ticks import Batch, Coverage

MIN_SLICED_BYTES = 2**27  # less is parsed before children could help
_MARKETS_PER_PIECE = 40_000
_STREAMED_BYTES = 2**22  # a smaller recording is copied to the spool, where it needs no handle of its own
_MAX_STREAMS = 32
_SPORT = re.compile(rb'"sport_key"\s*:\s*"([^"]*)"')
_LEADING_TIMESTAMP = re.compile(rb'\s*\{\s*"timestamp"\s*:\s*(?:"([^"\\]*)"|([0-9.]+))\s*,')


class _Stamp(msgspec.Struct):
    timestamp: str | int | float | None = None


class _TimedReply(NamedTuple):
    ts: datetime
    file_number: int
    reply: Reply


def is_replies(file: InputFile, options: ReadOptions) -> bool:
    keys = json_keys(file.head)
    return "bookmakers" in keys or {"timestamp", "data"} <= keys or file.head.split() == ["[]"]


def documents(file: InputFile) -> Iterator[tuple[int, bytes]]:
    """Each line of a file with its number, or the whole file if it is one pretty-printed value."""
    if re.match(r"\s*[^\n]*[\[{,][ \t]*\n", file.head):
        whole = bytearray()
        for piece in file.text():
            whole += piece
            if len(whole) > MAX_LINE_BYTES:
                raise FairlineError(f"it is one reply over the limit of {MAX_LINE_BYTES >> 20} MB")
        yield 1, bytes(whole)
        return
    for line, text in file.lines():
        if text and not text.isspace():
            yield line, text


class ReplyFiles:
    """All the Odds API files of a replay."""

    def __init__(self, options: ReadOptions, spool: Spool, processes: int = 1) -> None:
        self._options, self._spool, self._processes = options, spool, processes
        self._helpers = ExitStack()
        self._streams: list[Iterator[_TimedReply]] = []
        self._spooled: list[tuple[datetime, int, int, str, Ticket]] = []
        self.coverage: list[Coverage] = []
        self.size = 0  # in bytes of JSON
        self.done = 0

    def add(self, file: InputFile, file_number: int) -> pl.DataFrame | None:
        """Read the time of each reply, leaving the parsing for later. Returns the file's first prices."""
        stamps: dict[int, str | None] = {}
        size, sports = 0, set[bytes]()
        for line, body in documents(file):
            size += len(body)
            sports.update(found.groups() if (found := _SPORT.search(body)) else ())
            try:
                stamps[line] = _timestamp(body)
            except JSON_ERRORS as error:
                file.reject(line, *json_fault(error, body))
            except ValueError as error:
                file.reject(line, "bad time", f"{error}: {excerpt(body)}")
        parsed = parse_times(pl.Series(list(stamps.values()), dtype=pl.String), Dialect(self._options)).values
        times = {line: ts for line, ts in zip(stamps, parsed, strict=True) if ts}
        for line, stamp in stamps.items():
            if stamp is not None and line not in times:
                file.reject(line, "bad time", f"timestamp {excerpt(stamp)}")
        if file.rejects and not times:
            raise FairlineError(f"it holds no readable Odds API reply: {file.rejects[0].detail}")

        self.size += size
        if steps := list(map(microseconds, times.values())):
            self.coverage += [Coverage(SPORT_FEED, sport.decode(), min(steps), max(steps)) for sport in sports]
        in_order = all(earlier <= later for earlier, later in pairwise(times.values()))
        if in_order and len(times) > 1 and size > _STREAMED_BYTES and len(self._streams) < _MAX_STREAMS:
            self._streams.append(_replies(file.name, file_number, times))
        else:
            for ts, _, reply in _replies(file.name, file_number, times):
                self._spooled.append((ts, file_number, reply.line, file.name, self._spool.put(reply.body)))
        return _first_prices(_replies(file.name, file_number, times))

    def close(self) -> None:
        self._helpers.close()

    def pieces(self) -> Iterator[Batch]:
        """Ticks in time order, with a FILE column for the merge."""
        file_numbers: dict[datetime, int] = {}  # of the times that have been read and not yet given
        moments = self._moments(file_numbers)
        if self._processes > 1 and self.size >= MIN_SLICED_BYTES:
            folder = Path(self._helpers.enter_context(TemporaryDirectory()))
            pool = self._helpers.enter_context(closing(ProcessPool(self._processes)))
            batches = parse_in_slices(moments, self._options, pool, self._processes + 1, folder)
        else:
            batches = _parse(moments, parser_for(self._options))
        for batch in batches:
            yield _with_files(batch, file_numbers)
        self.close()

    def _moments(self, file_numbers: dict[datetime, int]) -> Iterator[Moment]:
        spooled = (
            _TimedReply(ts, file_number, Reply(self._spool.get(ticket), name, line))
            for ts, file_number, line, name, ticket in sorted(self._spooled)
        )
        timed = heapq.merge(spooled, *self._streams, key=attrgetter("ts", "file_number"))
        for ts, group in groupby(timed, attrgetter("ts")):
            replies = list(group)
            file_numbers[ts] = replies[0].file_number
            self.done += sum(len(each.reply.body) for each in replies)
            yield ts, [each.reply for each in replies]


def _parse(moments: Iterator[Moment], parser: OddsApiParser) -> Iterator[Batch]:
    for ts, replies in moments:
        parser.add(ts, *replies)
        if parser.pending >= _MARKETS_PER_PIECE:
            yield parser.take()
    if parser.pending:
        yield parser.take()


def _timestamp(body: bytes) -> str | None:
    """The reply's time as text, or None if it has neither a time nor any odds."""
    if match := _LEADING_TIMESTAMP.match(body):
        return (match[1] or match[2] or b"").decode()
    with suppress(msgspec.ValidationError):  # an array
        if (stamp := msgspec.json.decode(body, type=_Stamp).timestamp) is not None:
            return str(stamp)
    contents = decode_reply(body)
    if newest := newest_update(contents.events):
        return newest.isoformat()
    if contents.faults or any(event.bookmakers for event in contents.events):
        raise ValueError(contents.faults[0][1] if contents.faults else "no timestamp and no last_update")
    return None


def _replies(name: str, file_number: int, times: dict[int, datetime]) -> Iterator[_TimedReply]:
    with name_in_errors(name):
        for line, body in documents(InputFile(name)):
            if line in times:
                yield _TimedReply(times[line], file_number, Reply(body, name, line))


def _first_prices(replies: Iterator[_TimedReply]) -> pl.DataFrame | None:
    parser = OddsApiParser(frozen_after=float("inf"))  # whatever the settings are
    for ts, _, reply in replies:
        parser.add(ts, reply)
        if parser.pending and len(prices := parser.take().ticks.drop_nulls("price")):
            return prices
    return None


def _with_files(batch: Batch, file_numbers: dict[datetime, int]) -> Batch:
    """The times before the batch's last are then dropped from `file_numbers`."""
    times = pl.Series(list(file_numbers), dtype=batch.ticks["ts"].dtype)
    numbers = pl.Series(FILE, list(file_numbers.values()), pl.UInt32).gather(times.search_sorted(batch.ticks["ts"]))
    for ts in list(file_numbers)[: times.search_sorted(batch.ticks["ts"][-1]) if len(batch.ticks) else 0]:
        del file_numbers[ts]
    return Batch(batch.ticks.with_columns(numbers), batch.rejects, repeats=batch.repeats)

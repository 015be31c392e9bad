"""Parses a long run of replies in child processes, a slice of time to each.

A reply is a full snapshot, so what the parser holds of a sport follows from the sport's last reply alone. A child
therefore starts its slice knowing nothing, and gets all but each sport's first reply right. The parent parses those,
and each sport's last, so that it enters every slice as if it had parsed all that came before.
"""

import gc
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from datetime import datetime
from functools import cache
from itertools import cycle, product
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fairline.feeds.files.processes import ProcessPool
from fairline.feeds.files.spool import scratch_errors
from fairline.feeds.odds_api.parser import ANY_SCOPE, OddsApiParser, Scope
from fairline.feeds.odds_api.reply import Reply
from fairline.feeds.options import ReadOptions
from fairline.ticks import Batch

SLICE_BYTES = 2**26

Moment = tuple[datetime, list[Reply]]  # the replies that share a time
_Formats = set[tuple[Scope, bool | None]]  # whether each scope's prices were American. One may have been both


class _Slice(NamedTuple):
    """The replies' bodies are in the file, one after another."""

    path: Path
    moments: list[tuple[datetime, int, list[tuple[Reply, int]]]]  # the time, the offset, and each reply's length

    def read(self, numbers: Iterable[int]) -> Iterator[tuple[int, Moment]]:
        with self.path.open("rb", buffering=0) as file:
            for number in numbers:
                ts, offset, replies = self.moments[number]
                file.seek(offset)
                yield number, (ts, [reply._replace(body=file.read(length)) for reply, length in replies])


class _Parsed(NamedTuple):
    batch: Batch  # of all the moments but the `unparsed`
    unparsed: set[int]  # those that depend on earlier slices
    context: set[int]  # those that the unparsed ones, and later slices, depend on
    formats: _Formats


def parse_in_slices(
    moments: Iterator[Moment], options: ReadOptions, processes: ProcessPool, ahead: int, folder: Path
) -> Iterator[Batch]:
    """What one parser would give, a batch to a slice. Only `ahead` slices are started before they are needed."""
    parser, formats = parser_for(options), _Formats()
    started: deque[tuple[_Slice, Future[_Parsed | None]]] = deque()
    for path in cycle(folder / str(number) for number in range(ahead + 1)):  # writing over a file is the quicker
        if not (piece := _write_slice(moments, parser, path)).moments:
            break
        started.append((piece, processes.submit(_parse_alone, piece, options.expiry, options.frozen_after)))
        if len(started) > ahead:
            yield _complete(*started.popleft(), parser, formats)
    while started:
        yield _complete(*started.popleft(), parser, formats)


def parser_for(options: ReadOptions) -> OddsApiParser:
    return OddsApiParser(options.expiry, options.frozen_after, options.price_format)


def _write_slice(moments: Iterator[Moment], parser: OddsApiParser, path: Path) -> _Slice:
    """A reply's price format may follow from earlier ones, so it is settled here."""
    piece = _Slice(path, [])
    with scratch_errors(), path.open("r+b" if path.exists() else "wb") as file:
        for ts, replies in moments:
            bare = [reply._replace(body=b"", is_american=parser.is_american(reply)) for reply in replies]
            offset, lengths = file.tell(), [file.write(reply.body) for reply in replies]
            piece.moments.append((ts, offset, list(zip(bare, lengths, strict=True))))
            if file.tell() >= SLICE_BYTES:
                break
    return piece


def _parse_alone(piece: _Slice, expiry: float, frozen_after: float) -> _Parsed:
    """In a child."""
    (parser := _child_parser(expiry, frozen_after)).forget()
    latest: dict[Scope, int] = {}
    unparsed, context, formats = set(), {len(piece.moments) - 1}, _Formats()
    for number, (ts, replies) in piece.read(range(len(piece.moments))):
        mark = parser.mark()
        scopes = parser.add(ts, *replies)
        formats |= _formats_of(scopes, replies)
        if not scopes <= latest.keys():
            parser.discard_since(mark)
            unparsed.add(number)
            context.update(latest[scope] for scope in scopes if scope in latest)
        latest |= dict.fromkeys(scopes, number)
    return _Parsed(parser.take(), unparsed, context | set(latest.values()), formats)


def _formats_of(scopes: set[Scope], replies: list[Reply]) -> _Formats:
    return set(product(scopes, (reply.is_american for reply in replies)))


@cache
def _child_parser(expiry: float, frozen_after: float) -> OddsApiParser:
    """One for all slices, since its decoded offers recur."""
    gc.set_threshold(100_000)
    return OddsApiParser(expiry, frozen_after)


def _is_usable(parsed: _Parsed, earlier_formats: _Formats) -> bool:
    """In two cases, what the parser holds does not follow from the last reply.

    A malformed event is withdrawn from whichever scope has it. And where the price format has changed, a market whose
    text has not is still held as it was first read.
    """
    formats = parsed.formats | earlier_formats
    return not any(scope == ANY_SCOPE or (scope, not is_american) in formats for scope, is_american in parsed.formats)


def _complete(piece: _Slice, job: Future[_Parsed | None], parser: OddsApiParser, formats: _Formats) -> Batch:
    """Parse what the child could not, which is all of the slice if it has died. `formats` is kept up to date."""
    if not (parsed := job.result()) or not _is_usable(parsed, formats):
        parsed = _Parsed(Batch(), set(range(len(piece.moments))), set(), set())
    theirs, unparsed, context, their_formats = parsed
    formats |= their_formats
    for number, (ts, replies) in piece.read(sorted(unparsed | context)):
        mark = parser.mark()
        formats |= _formats_of(parser.add(ts, *replies), replies)
        if number not in unparsed:
            parser.discard_since(mark)
    ours = parser.take()
    return Batch(
        theirs.ticks.merge_sorted(ours.ticks, "step"),
        pl.concat([ours.rejects, theirs.rejects]).sort("ts", maintain_order=True),
        repeats=ours.repeats + theirs.repeats,
    )

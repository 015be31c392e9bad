"""Files of packets: CSV, JSON Lines, a JSON array or one object."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.files.json_records import array_records, first_keys
from fairline.feeds.files.table import Table, find_table, read_table
from fairline.feeds.options import ReadOptions
from fairline.feeds.packets.cells import FIELDS, find_packet_fields, object_cells
from fairline.feeds.packets.parser import BAD_PACKET, packet_ticks, parse_packets
from fairline.feeds.parsing.columns import TICK_FIELDS, find_fields, says_utc, spellings
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.json_text import is_json
from fairline.feeds.parsing.split_times import join_dates, with_dates
from fairline.ticks import Batch

MAX_ROWS = 1_000_000
_PACKET_FIELDS = {"kind", "probability", "count"}
_DECIDING_FIELDS = {
    field: (TICK_FIELDS | FIELDS)[field] for field in ("event_id", "book", "price", "nu", "sigma", *_PACKET_FIELDS)
}


def is_packets(file: InputFile, options: ReadOptions) -> bool:
    """Packets may carry a book's price as a note, and ticks a probability, but only packets have nu or sigma."""
    found = find_fields(_headers(file, options), _DECIDING_FIELDS, options.columns).keys()
    if {"book", "price"} <= found or "event_id" not in found:
        return False
    return bool(found & {"nu", "sigma"} or (found & _PACKET_FIELDS and not found & {"book", "price"}))


def read_packets(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    headers = _headers(file, options)
    time = find_fields(headers, {"ts": FIELDS["ts"]}, options.columns).get("ts")
    if time is None:
        raise FairlineError(
            "its packets have no ts. Give the time at which each was known, or a replay would use it too early"
        )
    cells = _cells(file, options)
    if len(cells) > MAX_ROWS:
        raise FairlineError(f"it is over the limit of {MAX_ROWS:,} rows of packets. Split it into several files")
    if is_json(file.head):  # its 3.125 is never 3,125, whatever decimal mark the tables beside it have
        options = replace(options, decimal_mark=None)
    packets, faults = parse_packets(cells, Dialect(options, frozenset({"ts"} if says_utc(headers[time]) else ())))
    for line, fault in faults:
        file.reject(line, BAD_PACKET, fault)
    yield Batch(packet_ticks(packets))


def _table(file: InputFile, options: ReadOptions) -> Table:
    return find_table(file, [*spellings(FIELDS), *options.columns.values()])


def _headers(file: InputFile, options: ReadOptions) -> list[str]:
    return first_keys(file) if is_json(file.head) else _table(file, options).headers


def _cells(file: InputFile, options: ReadOptions) -> pl.DataFrame:
    """Reading stops once past the limit."""
    if is_json(file.head):
        return object_cells(islice(array_records(file), MAX_ROWS + 1), options.columns)
    table, cells = _table(file, options), object_cells([], {})
    positions = with_dates(table.headers, find_packet_fields(table.headers, options.columns), options.columns)
    for frame in map(join_dates, read_table(file, table, positions)):
        if len(cells := pl.concat([cells, frame], how="diagonal")) > MAX_ROWS:
            break
    return cells

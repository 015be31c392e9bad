"""Finds unknown books that copy another, from their prices. A known book's owner is in the table of books.

A copy is found within one market by its run of quotes, and across events by the counts that `learning` reads each day.
"""

import math

from fairline.engine.state.board import Board, Event, Market, Quote, Source
from fairline.engine.state.names import NameAttributes
from fairline.engine.state.rules import Rules
from fairline.engine.state.track_records import HASH, record_of
from fairline.jit.compiler import kernel
from fairline.jit.records import NO_NAME, Table

RUN = 5  # books that have had the same last five quotes in a market are copies there
BITS = 12  # of each quote's digest that a run keeps
COPY_GROUPS = 10_000  # below the groups that the model lists


@kernel
def group_of(source: Source) -> int:
    """The same number for books that are listed, or have been found, to copy each other."""
    return source.group or source.copy_group or source.book


@kernel
def are_independent(source: Source, other: Source) -> bool:
    return group_of(source) != group_of(other)


@kernel
def note_quote(board: Board, source: Source, quote: Quote) -> None:
    """`quote` is the book's most even one."""
    total = 0.0 if math.isnan(quote.cut) else quote.cut
    price = board.prices[quote.prices]
    while price.slot:
        total += math.sqrt(price.value * (2 + board.selections[price.selection].column))
        price = board.prices[price.next]
    digest = int(total * 1e6) % 2**31 * HASH % (2**31 - 1)
    if digest != source.digest:
        source.digest, source.has_new_digest = digest, True
        source.run = source.run % 2 ** (BITS * (RUN - 1)) * 2**BITS + 1 + digest % (2**BITS - 1)


@kernel
def find_copies(
    board: Board, rules: Rules, names: Table[NameAttributes], event: Event, market: Market, is_counted: bool
) -> None:
    sport_family = names[event.sport].sport_family
    source = board.sources[market.sources]
    while source.slot:
        if not names[source.book].is_known_book:
            _compare(board, rules, sport_family, market, source, is_counted)
        source = board.sources[source.next]
    source = board.sources[market.sources]
    while source.slot:
        source.has_new_digest = False
        original = rules.track_records[source.record].copies if source.twin == NO_NAME else source.twin
        if original != NO_NAME and not source.group:
            source.copy_group = names[original].group or -COPY_GROUPS - original
            _join(board, market, original, source.copy_group)
        source = board.sources[source.next]


@kernel
def _compare(board: Board, rules: Rules, sport_family: int, market: Market, source: Source, is_counted: bool) -> None:
    if source.has_new_digest and is_counted and source.record:
        rules.track_records[source.record].quotes += 1
    other = board.sources[market.sources if source.quoted else 0]
    while other.slot:
        is_new = source.has_new_digest or other.has_new_digest
        if is_new and other.digest == source.digest and other.quoted and other.slot != source.slot:
            pair = record_of(rules.pair_records, sport_family, source.book, other.book) if is_counted else 0
            rules.pair_records[pair].quotes += pair != 0
            if other.run == source.run >= 2 ** (BITS * (RUN - 1)) and source.twin == NO_NAME:
                source.twin = other.book if other.twin == NO_NAME else other.twin
        other = board.sources[other.next]


@kernel
def _join(board: Board, market: Market, book: int, group: int) -> None:
    source = board.sources[market.sources]
    while source.slot:
        if source.book == book and not source.copy_group:
            source.copy_group = group
        source = board.sources[source.next]

"""An event's teams and start, and which of its moneylines have a draw."""

import math

from fairline.engine.state.board import DRAW, Board, Event
from fairline.engine.state.journal import Journal, Tick, append
from fairline.engine.state.names import NO_DAY, NameAttributes
from fairline.engine.updater.prices import mark_changed, withdraw_quote
from fairline.engine.updater.slots import find_market, find_source, market_of, profile_of, source_of
from fairline.jit.compiler import kernel
from fairline.jit.records import NO_NAME, NO_TIME, Table


@kernel
def describe(event: Event, tick: Tick) -> None:
    """Names are kept as first given. The start follows the latest tick."""
    if event.sport == NO_NAME and tick.sport != NO_NAME:
        event.sport, event.described = tick.sport, True
    if event.home == NO_NAME and NO_NAME != tick.home != event.away:
        event.home, event.described = tick.home, True
    if event.away == NO_NAME and NO_NAME != tick.away != event.home:
        event.away, event.described = tick.away, True
    if tick.start_time != NO_TIME and tick.ts >= event.start_given:
        event.start_given, event.next_start = tick.ts, tick.start_time


@kernel
def advance(board: Board, names: Table[NameAttributes], journal: Journal, event: Event) -> None:
    """Move the event's clock to the step, which is pre-match by the start now in force."""
    if event.described or event.clock == NO_TIME or event.next_start != event.start:
        event.described, event.start = False, event.next_start
        _adopt_sport(board, names, event)
        row = append(journal.events)
        row.step, row.ts, row.event_id = journal.status[0].step, max(event.clock, event.step_time), event.name
        row.sport, row.home, row.away, row.start_time = event.sport, event.home, event.away, event.start
    if event.step_time > event.clock:
        event.clock = event.step_time
        event.lag = max(event.received - event.clock, 0)
    event.in_play = NO_TIME != event.start <= event.clock
    if not event.in_play:
        event.last_prematch = event.clock


@kernel
def _adopt_sport(board: Board, names: Table[NameAttributes], event: Event) -> None:
    """Markets that came before the event's sport was known are read again under its rules."""
    market = board.markets[event.markets]
    while market.slot:
        if market.profile != profile_of(names, event, market):
            market.profile = profile_of(names, event, market)
            mark_changed(event, market)
            source = board.sources[market.sources]
            while source.slot:
                source.position, source.learned_day = math.nan, NO_DAY  # both were for another sport
                source = board.sources[source.next]
            line = board.lines[market.lines]
            while line.slot:
                line.field_changed = True
                line = board.lines[line.next]
        market = board.markets[market.next]


@kernel
def note_draw(board: Board, names: Table[NameAttributes], journal: Journal, event: Event, tick: Tick) -> None:
    """Outside soccer, a book's moneyline is a different market from the moment that it shows a draw."""
    three_way = names[tick.market].three_way
    if three_way == NO_NAME or not tick.price or names[tick.outcome].role != DRAW or names[event.sport].has_draws:
        return
    source = source_of(board, names, market_of(board, names, event, three_way, tick.subject), tick.book)
    if source.slot and not source.sent_as_moneyline:
        source.sent_as_moneyline = event.has_three_way = True
        two_way = find_source(board, find_market(board, event, tick.market, tick.subject), tick.book)
        source.two_way_until = tick.ts if two_way.slot else NO_TIME
        withdraw_quote(board, journal, board.quotes[two_way.quotes], tick.ts)


@kernel
def market_key(board: Board, names: Table[NameAttributes], event: Event, tick: Tick) -> int:
    three_way = names[tick.market].three_way
    is_placed = tick.selection_id != 0 and names[tick.outcome].role != DRAW  # the store knows its market
    if event.has_three_way and three_way != NO_NAME and not is_placed:
        source = find_source(board, find_market(board, event, three_way, tick.subject), tick.book)
        if source.sent_as_moneyline and tick.ts >= source.two_way_until:
            return three_way
    return tick.market

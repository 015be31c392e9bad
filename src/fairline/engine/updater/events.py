"""An event's teams and start, and which of its moneylines have a draw."""

import math

from fairline.engine.state.board import DRAW, Board, Event, Market
from fairline.engine.state.journal import Journal, Tick, append
from fairline.engine.state.names import NO_DAY, NameAttributes
from fairline.engine.state.rules import PROPS
from fairline.engine.updater.prices import mark_changed, withdraw_quote
from fairline.engine.updater.slots import find_market, find_source, market_of, profile_of, source_of
from fairline.jit.compiler import kernel
from fairline.jit.records import HOUR, NO_NAME, NO_TIME, Table
from fairline.maths.pooling import GAP_PER_DEVIATION
from fairline.ticks import Action

MOVE_IN_PLAY = 0.1 / GAP_PER_DEVIATION  # five points at even money, which a mere delay seldom brings
SHORT_DELAY = 3 * HOUR // 4  # believed even if the prices that come with it have moved
LONGEST_GAME = 6 * HOUR


@kernel
def describe(event: Event, tick: Tick) -> None:
    """Names are kept as first given. The start follows the latest tick."""
    if tick.action < Action.PRIOR and not event.is_listed:
        event.is_listed = event.described = True
        event.start_given = NO_TIME  # a waiting packet may be dated after this tick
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
    now = max(event.clock, event.step_time)
    if event.in_play and event.next_start > now:
        if now > event.start + LONGEST_GAME:
            event.is_under_way = False
        elif event.is_under_way:
            event.next_start = event.start
        elif event.next_start > event.start + SHORT_DELAY:
            event.passed_start = event.start
    if event.described or event.clock == NO_TIME or event.next_start != event.start:
        event.described, event.start = False, event.next_start
        _adopt_sport(board, names, event)
        if event.is_listed:
            row = append(journal.events)
            row.step, row.ts, row.event_id = journal.status[0].step, now, event.name
            row.sport, row.home, row.away, row.start_time = event.sport, event.home, event.away, event.start
    if event.step_time > event.clock:
        event.clock = event.step_time
        event.lag = max(event.received - event.clock, 0)
    event.in_play = NO_TIME != event.start <= event.clock
    if not event.in_play and event.passed_start == NO_TIME:
        event.last_prematch = event.clock


@kernel
def notice_play(board: Board, journal: Journal, event: Event, market: Market) -> None:
    """A game is evidently under way once its start has passed and a third of the books have moved far since."""
    if market.kind >= PROPS or event.is_under_way:
        return
    has_passed, books, movers = event.in_play or event.passed_start != NO_TIME, 0, 0
    source = board.sources[market.sources]
    while source.slot:
        books += source.quoted != 0
        movers += abs(source.quoted_position - source.prematch_position) > MOVE_IN_PLAY
        if not event.in_play:
            source.prematch_position = source.quoted_position
        source = board.sources[source.next]
    event.is_under_way = has_passed and movers >= 2 and 3 * movers >= books
    if event.is_under_way and not event.in_play:
        _restore_start(board, journal, event)


@kernel
def _restore_start(board: Board, journal: Journal, event: Event) -> None:
    """The step's own prices have shown that its later start is wrong, so what it has logged was in play."""
    event.start = event.next_start = event.passed_start
    event.in_play, step = True, journal.status[0].step
    row = journal.events[0].count
    while journal.events[row].event_id != event.name:
        row -= 1
    journal.events[row].start_time = event.start
    row = journal.prices[0].count
    while row and journal.prices[row].step == step:
        journal.prices[row].in_play |= board.prices[journal.prices[row].price_slot].event == event.slot
        row -= 1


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
                source.position = source.trusted_position = source.prematch_position = math.nan
                source.learned_day = NO_DAY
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

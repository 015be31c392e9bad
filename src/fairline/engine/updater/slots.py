"""Finds the record that a tick names, adding it when it is new."""

import math

from fairline.engine.state.board import (
    AWAY_TOTAL,
    FIRST,
    HOME_TOTAL,
    MAX_BOOKS,
    MAX_LINES,
    MAX_OUTCOMES,
    RUNNER,
    SECOND,
    Board,
    Event,
    Line,
    Market,
    Price,
    Quote,
    Selection,
    Source,
    add_row,
)
from fairline.engine.state.journal import Tick
from fairline.engine.state.names import AWAY, HOME, NO_DAY, NameAttributes
from fairline.engine.state.rules import KINDS, MONEYLINE, OTHER, PROPS, SPREADS
from fairline.engine.state.track_records import HASH
from fairline.jit.compiler import kernel
from fairline.jit.records import NO_NAME, NO_TIME, Table


@kernel
def event_of(board: Board, names: Table[NameAttributes], name: int) -> Event:
    if not names[name].event:
        event = add_row(board.events, 0)
        event.event = names[name].event = event.slot
        event.name = name
        event.sport = event.home = event.away = NO_NAME
        event.start = event.next_start = event.clock = event.last_prematch = event.passed_start = NO_TIME
    return board.events[names[name].event]


@kernel
def profile_of(names: Table[NameAttributes], event: Event, market: Market) -> int:
    return names[event.sport].sport_index * KINDS + market.kind


@kernel
def find_market(board: Board, event: Event, family: int, subject: int) -> Market:
    return board.markets[_search(board, event, family, subject)[0]]


@kernel
def _search(board: Board, event: Event, family: int, subject: int) -> tuple[int, int, int]:
    """The market's slot or 0, its parent's, and the branch between. Each bit of a hash picks the next branch."""
    market, parent, branch, bits = board.markets[event.first_market], 0, 0, int(family) * HASH + int(subject)
    while market.slot and (market.family != family or market.subject != subject):
        parent, branch, bits = market.slot, bits & 1, bits >> 1
        market = board.markets[market.branches[branch]]
    return market.slot, parent, branch


@kernel
def market_of(board: Board, names: Table[NameAttributes], event: Event, key: int, subject: int) -> Market:
    family = names[key].family
    slot, parent, branch = _search(board, event, family, subject)
    market = board.markets[slot]
    if not market.slot:
        market = add_row(board.markets, event.slot)
        market.next, event.markets = event.markets, market.slot
        if parent:
            board.markets[parent].branches[branch] = market.slot
        else:
            event.first_market = market.slot
        market.family, market.subject, market.first_name = family, subject, NO_NAME
        market.kind = names[key].kind if subject == NO_NAME else OTHER if names[key].is_team_total else PROPS
        market.statistic = names[key].statistic if subject != NO_NAME else 0
        market.winners = names[key].winners
        market.profile = profile_of(names, event, market)
        market.place = market.kind if market.kind < PROPS else _team_place(names, event, key, subject)
        if market.place >= 0:
            event.game_markets[market.place] = market.slot
    return market


@kernel
def _team_place(names: Table[NameAttributes], event: Event, key: int, subject: int) -> int:
    if not names[key].is_team_total or subject == NO_NAME:
        return -1
    if subject == event.home or subject == names[key].home:
        return HOME_TOTAL
    return AWAY_TOTAL if subject == event.away or subject == names[key].away else -1


@kernel
def find_source(board: Board, market: Market, book: int) -> Source:
    source = board.sources[market.sources]
    while source.slot and source.book != book:
        source = board.sources[source.next]
    return source


@kernel
def source_of(board: Board, names: Table[NameAttributes], market: Market, book: int) -> Source:
    source = find_source(board, market, book)
    if source.slot or market.source_count == MAX_BOOKS:
        return source
    source = add_row(board.sources, market.event)
    source.next, market.sources = market.sources, source.slot
    market.source_count += 1
    source.market, source.book, source.book_index = market.slot, book, names[book].book_index
    source.latest, source.moved, source.twin = NO_TIME, NO_TIME, NO_NAME
    source.position = source.quoted_position = source.trusted_position = source.prematch_position = math.nan
    source.group, source.learned, source.learned_day = names[book].group, 1.0, NO_DAY
    if market.kind in (MONEYLINE, SPREADS):
        other = board.events[market.event].game_markets[MONEYLINE + SPREADS - market.kind]
        sibling = find_source(board, board.markets[other], book)
        if sibling.slot:
            source.sibling, sibling.sibling = sibling.slot, source.slot
    return source


@kernel
def selection_of(
    board: Board, names: Table[NameAttributes], event: Event, market: Market, key: int, tick: Tick
) -> Selection:
    outcome = outcome_of(names, event, tick)
    role, cut = names[outcome].role, tick.line
    if names[key].is_anytime and math.isnan(cut):
        cut = 0.5
    if names[key].is_handicap:
        if role == RUNNER:
            if market.first_name == NO_NAME:
                market.first_name = outcome
            role = FIRST if outcome == market.first_name else SECOND
        if role != SECOND:
            cut = 0.0 - cut  # home at -3.5 wins when the margin is above 3.5
    line = _line_of(board, market, key, cut)
    market.has_ladder |= key != market.family
    line.is_main = names[key].is_main_line or (market.kind == PROPS and key == market.family and not math.isnan(cut))
    selection = _selection_on(board, line, outcome, role) if line.slot else board.selections[0]
    selection.slip_line = tick.line + 0.0
    if tick.selection_id and selection.slot:
        selection.id = tick.selection_id
    return selection


@kernel
def price_of(board: Board, names: Table[NameAttributes], event: Event, key: int, tick: Tick) -> Price:
    """The price's record, or none when it would take its market past a limit."""
    market = market_of(board, names, event, key, tick.subject)
    source, selection = source_of(board, names, market, tick.book), selection_of(board, names, event, market, key, tick)
    if not (source.slot and selection.slot):
        return board.prices[0]
    quote = _quote_of(board, source, board.lines[selection.line])
    price = board.prices[quote.prices]
    while price.slot and (price.selection != selection.slot or price.lay != tick.lay):
        price = board.prices[price.next]
    if not price.slot:
        price = add_row(board.prices, event.slot)
        price.next, quote.prices = quote.prices, price.slot
        price.quote, price.selection, price.book, price.lay = quote.slot, selection.slot, tick.book, tick.lay
        price.seen = NO_TIME
        event.price_count += 1
    return price


@kernel
def outcome_of(names: Table[NameAttributes], event: Event, tick: Tick) -> int:
    """A team's name means its side, and the sides stay as the event first had them."""
    attributes = names[tick.outcome]
    team = tick.home if attributes.side == HOME else tick.away if attributes.side == AWAY else tick.outcome
    if team != NO_NAME and (attributes.side or attributes.role == RUNNER):
        if names[team].folded == names[event.home].folded:
            return attributes.home
        if names[team].folded == names[event.away].folded:
            return attributes.away
    return tick.outcome


@kernel
def _line_of(board: Board, market: Market, key: int, cut: float) -> Line:
    line = board.lines[market.lines]
    while line.slot and not (line.key == key and (line.cut == cut or (math.isnan(line.cut) and math.isnan(cut)))):
        line = board.lines[line.next]
    if line.slot or market.line_count == MAX_LINES:
        return line
    line = add_row(board.lines, market.event)
    line.next, market.lines = market.lines, line.slot
    market.line_count += 1
    line.market, line.key, line.cut, line.paired = market.slot, key, cut, not math.isnan(cut)
    line.last_scratch = line.traced = NO_TIME
    return line


@kernel
def _selection_on(board: Board, line: Line, outcome: int, role: int) -> Selection:
    """Selections are kept in order of role, so that home, away and the draw take columns 0, 1 and 2."""
    selection, before, sharing_role = board.selections[line.selections], 0, 0
    while selection.slot and selection.outcome != outcome:
        if selection.role <= role:
            before = selection.slot
        sharing_role += selection.role == role
        selection = board.selections[selection.next]
    if selection.slot or line.selection_count == MAX_OUTCOMES:
        return selection
    selection = add_row(board.selections, line.event)
    if before:
        selection.next, board.selections[before].next = board.selections[before].next, selection.slot
    else:
        selection.next, line.selections = line.selections, selection.slot
    line.selection_count += 1
    line.paired = line.paired and role <= SECOND and not sharing_role
    selection.line, selection.outcome, selection.role, selection.column = line.slot, outcome, role, -1
    return selection


@kernel
def _quote_of(board: Board, source: Source, line: Line) -> Quote:
    quote = board.quotes[source.quotes]
    while quote.slot and quote.line != line.slot:
        quote = board.quotes[quote.next]
    if not quote.slot:
        quote = add_row(board.quotes, line.event)
        if source.last_quote:
            board.quotes[source.last_quote].next = quote.slot
        else:
            source.quotes = quote.slot
        source.last_quote = quote.slot
        quote.next_on_line, line.quotes = line.quotes, quote.slot
        quote.source, quote.line, quote.cut = source.slot, line.slot, line.cut
        quote.usual_margin = math.nan
        quote.moved = quote.sent = quote.usable_from = NO_TIME
    return quote

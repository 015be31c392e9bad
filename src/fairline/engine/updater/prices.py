"""A price stands until it is replaced, withdrawn or expired."""

import math

from fairline.engine.state.board import Board, Event, Market, Price, Quote, Source
from fairline.engine.state.journal import Journal, Tick, append_offer
from fairline.engine.state.names import NameAttributes
from fairline.engine.updater.doubts import complete_move, note_price_jump
from fairline.engine.updater.slots import find_market, find_source, outcome_of
from fairline.jit.compiler import kernel
from fairline.jit.records import NO_NAME, NO_TIME, SECOND, Table
from fairline.ticks import Cause

RELAY_DELAY = 120 * SECOND


@kernel
def apply_price(board: Board, names: Table[NameAttributes], journal: Journal, price: Price, tick: Tick) -> None:
    if names[tick.feed].is_relay and not names[price.feed].is_relay and 0 <= tick.ts - price.seen < RELAY_DELAY:
        return  # the venue's own feed has just said better
    quote = board.quotes[price.quote]
    source = board.sources[quote.source]
    is_main_line = board.lines[quote.line].is_main and not journal.status[0].rebuilding
    is_new_line = is_main_line and tick.price > 0 and not quote.standing
    if tick.ts < price.seen or (is_new_line and tick.ts < source.latest):
        row = append_offer(board, journal, journal.late, price, tick.ts)
        row.price, row.feed, row.received = tick.price, tick.feed, tick.received
        return
    if tick.price:
        price.step, quote.sent = journal.status[0].step, max(quote.sent, tick.ts)
    source.has_new_line |= is_new_line
    has_same_fee = tick.fee_rate == price.fee_rate or (math.isnan(tick.fee_rate) and math.isnan(price.fee_rate))
    if tick.price == price.value and ((tick.limit == price.limit and has_same_fee) or not tick.price):
        price.feed = tick.feed
        _repeat(board, journal, price, tick.ts)
    else:
        price.feed, price.limit, price.fee_rate = tick.feed, tick.limit, tick.fee_rate
        change(board, journal, price, tick.price, tick.ts, Cause.QUOTED if tick.price else Cause.WITHDRAWN)


@kernel
def change(board: Board, journal: Journal, price: Price, value: float, ts: int, cause: int) -> None:
    event, quote, selection = (board.events[price.event], board.quotes[price.quote], board.selections[price.selection])
    line = board.lines[quote.line]
    if price.value:
        _unchain(board, event, price)
    arrivals = int(value > 0) - int(price.value > 0)
    quote.standing += arrivals
    line.standing += arrivals
    if not price.lay:
        selection.backers += arrivals
        selection.implied_sum += (1 / value if value else 0.0) - (1 / price.value if price.value else 0.0)
        if selection.backers:
            selection.last_implied = selection.implied_sum / selection.backers
        line.field_changed |= (selection.backers > 0) != (selection.column >= 0)
    if event.clock >= quote.usable_from > NO_TIME:  # the wait is over, so this starts another move
        complete_move(board, quote)
    price.has_jumped = False
    if value != price.value:  # a new limit is no new opinion
        note_price_jump(board, price, value)
        price.is_moving, price.suspect, price.since = True, False, event.clock
        quote.priced = max(quote.priced, ts) if value else quote.priced
    price.value, price.seen = value, ts
    if value:
        _chain(board, event, price)
    quote.changed = True
    announce(board, journal, price, ts, cause)
    price.awaits_repeat = price.has_jumped


@kernel
def announce(board: Board, journal: Journal, price: Price, ts: int, cause: int) -> None:
    """Log the price, and have its market judged again."""
    event, source = board.events[price.event], board.sources[board.quotes[price.quote].source]
    price.awaits_repeat, source.changed = False, True
    mark_changed(event, board.markets[source.market])
    if not journal.status[0].retiring:
        row = append_offer(board, journal, journal.prices, price, ts)
        row.step, row.clock, row.received = journal.status[0].step, event.clock, event.received
        row.stake_limit, row.fee_rate, row.cause, row.in_play = price.limit, price.fee_rate, cause, event.in_play
        row.sent_as_h2h, row.price_slot = source.sent_as_moneyline, price.slot


@kernel
def mark_changed(event: Event, market: Market) -> None:
    if market.slot and not market.changed:
        market.changed, market.next_changed, event.changed_markets = True, event.changed_markets, market.slot


@kernel
def _repeat(board: Board, journal: Journal, price: Price, ts: int) -> None:
    if price.awaits_repeat and ts > price.seen:
        announce(board, journal, price, ts, Cause.CONFIRMED)
    renew(board, journal, price, ts)


@kernel
def renew(board: Board, journal: Journal, price: Price, ts: int) -> None:
    """A repeat puts off the expiry and adds no evidence."""
    if ts <= price.seen:
        return
    price.seen = ts
    if price.value:
        event = board.events[price.event]
        _unchain(board, event, price)
        _chain(board, event, price)
        if not price.renewal_row:  # one row serves until the journal is drained
            append_offer(board, journal, journal.renewals, price, ts).price_slot = price.slot
            price.renewal_row = journal.renewals[0].count
        row = journal.renewals[price.renewal_row]
        row.ts, row.received, row.last_prematch = ts, event.received, event.last_prematch


@kernel
def renew_feed(board: Board, journal: Journal, event: Event, feed: int, ts: int) -> None:
    price = board.prices[event.oldest]
    while price.slot and price.seen < ts:
        following = price.newer
        if price.feed == feed:
            _repeat(board, journal, price, ts)
        price = board.prices[following]


@kernel
def withdraw_unlisted(board: Board, journal: Journal, event: Event, feed: int, ts: int, cause: int) -> None:
    """Withdraw the feed's prices that it has not sent at `ts` or later."""
    price = board.prices[event.oldest]
    while price.slot and price.seen < ts:
        following = price.newer
        if price.feed == feed:
            change(board, journal, price, 0.0, ts, cause)
        price = board.prices[following]


@kernel
def withdraw_refused(
    board: Board, names: Table[NameAttributes], journal: Journal, event: Event, key: int, tick: Tick
) -> None:
    """End the prices that a refused tick could have replaced. Its line may be new, and it or the outcome unknown."""
    source = find_source(board, find_market(board, event, names[key].family, tick.subject), tick.book)
    outcome = outcome_of(names, event, tick)
    quote = board.quotes[source.quotes]
    while quote.slot:
        may_be_any_line = board.lines[quote.line].is_main or math.isnan(tick.line)
        price = board.prices[quote.prices if board.lines[quote.line].key == key else 0]
        while price.slot:
            selection = board.selections[price.selection]
            is_replaced = selection.slip_line == tick.line or (may_be_any_line and price.step != journal.status[0].step)
            is_same_bet = (tick.outcome == NO_NAME or selection.outcome == outcome) and price.lay == tick.lay
            if price.value and is_same_bet and is_replaced and tick.ts >= price.seen:
                change(board, journal, price, 0.0, tick.ts, Cause.WITHDRAWN)
            price = board.prices[price.next]
        quote = board.quotes[quote.next]


@kernel
def withdraw_quote(board: Board, journal: Journal, quote: Quote, ts: int) -> None:
    price = board.prices[quote.prices]
    while price.slot:
        if price.value:
            change(board, journal, price, 0.0, max(ts, price.seen), Cause.WITHDRAWN)
        price = board.prices[price.next]


@kernel
def withdraw_replaced_lines(board: Board, journal: Journal, source: Source) -> None:
    """A step with a new main line replaces the prices that it leaves out, and its own earlier lines."""
    newest = NO_TIME
    quote = board.quotes[source.quotes]
    while quote.slot:
        if quote.standing and board.lines[quote.line].is_main:
            newest = max(newest, quote.sent)
        quote = board.quotes[quote.next]
    quote = board.quotes[source.quotes]
    while quote.slot:
        price = board.prices[quote.prices if board.lines[quote.line].is_main else 0]
        while price.slot:
            if price.value and (price.step != journal.status[0].step or quote.sent < newest):
                change(board, journal, price, 0.0, max(source.latest, price.seen), Cause.WITHDRAWN)
            price = board.prices[price.next]
        quote = board.quotes[quote.next]
    source.has_new_line = False


@kernel
def expire_oldest(board: Board, journal: Journal, event: Event, expiry: int) -> None:
    seen = board.prices[event.oldest].seen
    while event.oldest and board.prices[event.oldest].seen == seen:
        change(board, journal, board.prices[event.oldest], 0.0, seen + expiry, Cause.EXPIRED)


@kernel
def finish_renewals(board: Board, journal: Journal) -> None:
    for row in range(1, journal.renewals[0].count + 1):
        board.prices[journal.renewals[row].price_slot].renewal_row = 0


@kernel
def _chain(board: Board, event: Event, price: Price) -> None:
    older, newer = event.newest, 0
    while older and board.prices[older].seen > price.seen:
        older, newer = board.prices[older].older, older
    price.older, price.newer = older, newer
    _link(board, event, older, price.slot)
    _link(board, event, price.slot, newer)
    source = board.sources[board.quotes[price.quote].source]
    source.latest = max(source.latest, price.seen)


@kernel
def _unchain(board: Board, event: Event, price: Price) -> None:
    _link(board, event, price.older, price.newer)


@kernel
def _link(board: Board, event: Event, older: int, newer: int) -> None:
    if older:
        board.prices[older].newer = newer
    else:
        event.oldest = newer
    if newer:
        board.prices[newer].older = older
    else:
        event.newest = older

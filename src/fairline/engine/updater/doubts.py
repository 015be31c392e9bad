"""Decides when a price is doubtful, and why. A doubtful price raises no alert until it is confirmed.

A book that jumps alone is confirmed by a second source that follows it, or by sending the same quote again. Until then
it is still evidence, since it may have the news first, unless the jump is one that a common mistake would make.
"""

import math

from fairline.engine.state.board import Board, Event, Market, Price, Quote, Source
from fairline.engine.state.journal import (
    ARBITRAGE,
    FAR,
    HALVED,
    JUMPED,
    NO_DOUBT,
    STALE,
    SWAPPED,
    Journal,
    append_offer,
)
from fairline.engine.state.rules import MONEYLINE, SPREADS, Rules
from fairline.engine.updater.contradictions import (
    LEAST_SWAP_GAP,
    SWAP_TOLERANCE,
    contradicts_own_lines,
    has_swapped_outcomes,
    trust_chances,
)
from fairline.engine.updater.copies import are_independent
from fairline.engine.updater.curves import usual_curve
from fairline.jit.compiler import kernel
from fairline.jit.records import NO_TIME, SECOND
from fairline.maths.pooling import GAP_PER_DEVIATION
from fairline.maths.scores import implied_location

JUMP_GAP = 0.16
# In deviations of the score. At even money, these are 8, 4.5 and 2.5 points of probability.
LEAST_JUMP = JUMP_GAP / GAP_PER_DEVIATION
LEAST_HALVING = 0.09 / GAP_PER_DEVIATION
LEAST_SWAP = LEAST_SWAP_GAP / GAP_PER_DEVIATION
HALF_GAME_SHARES = (0.35, 0.65)  # of the whole game's margin
MARGIN_JUMP = 0.03
HALF_MOVE_WAIT = 300 * SECOND


@kernel
def is_mistake(doubt: int) -> bool:
    return doubt in (SWAPPED, HALVED)


@kernel
def review_jump(board: Board, rules: Rules, journal: Journal, market: Market, source: Source, now: int) -> None:
    """Set the source's `doubt`, once every book's `quoted_position` is known."""
    quote, position = board.quotes[source.quoted], source.quoted_position
    event = board.events[market.event]
    has_company = market.source_count > 1 or event.knowledge != 0  # a lone book can raise no alert
    if quote.slot and now < quote.usable_from:  # half of a swap would look like an ordinary move
        return
    doubt = NO_DOUBT
    if quote.slot and has_company and (rules.policy[0].in_play or not event.in_play):
        is_swapped = board.lines[quote.line].outcomes > 2 and has_swapped_outcomes(board, source, quote)
        doubt = SWAPPED if is_swapped else _kind_of_jump(board, rules, market, source, quote)
    is_as_doubted = source.doubt != NO_DOUBT and not abs(position - source.doubted_position) >= LEAST_SWAP
    source.doubt = NO_DOUBT if is_as_doubted and not _awaits_repeat(board, quote) else doubt
    if not source.doubt:
        source.trusted_position = source.trusted_position if math.isnan(position) else position
        trust_chances(board, quote)
    elif not is_as_doubted:
        source.doubted_position = position
        _hold(board, journal, quote, doubt, now)


@kernel
def _kind_of_jump(board: Board, rules: Rules, market: Market, source: Source, quote: Quote) -> int:
    position, is_first = source.quoted_position, math.isnan(source.trusted_position)
    before = _others_position(board, market, source) if is_first else source.trusted_position
    least = 2 * LEAST_SWAP if is_first else LEAST_SWAP  # books differ by more than one book's polls do
    if not abs(position - before) > least or _is_followed_by_another(board, market, source, before):
        return NO_DOUBT
    doubt = _kind_of_mistake(rules, market, quote, before, position, LEAST_JUMP if is_first else LEAST_HALVING)
    others = _others_position(board, market, source)
    if not doubt and (others - before) * (position - before) < 0:  # the market's own move may have hidden it
        doubt = _kind_of_mistake(rules, market, quote, others, position, LEAST_JUMP)
    return JUMPED if not (doubt or is_first) and abs(position - before) > LEAST_JUMP else doubt


@kernel
def _kind_of_mistake(rules: Rules, market: Market, quote: Quote, before: float, position: float, least: float) -> int:
    tolerance, is_margin = SWAP_TOLERANCE * abs(position - before), market.kind in (MONEYLINE, SPREADS)
    is_reversed = math.isnan(quote.cut) or (is_margin and quote.cut * before <= 0)  # a line would change its sign
    if is_reversed and abs(position + before) < tolerance:
        return SWAPPED
    shown = position
    if not math.isnan(quote.cut):  # the prices may be swapped and the line not
        curve = usual_curve(rules, market)
        swapped_back = implied_location(rules.exceedance, curve, quote.cut, 1 - quote.first_chance)
        if abs(swapped_back / curve.deviation - before) < tolerance:
            return SWAPPED
        shown = quote.cut / curve.deviation  # half a point past a key number is a long way, but no half of a line
    is_far = min(abs(position - before), abs(shown - before)) > (LEAST_JUMP if math.isnan(quote.cut) else least)
    is_half = before != 0 and HALF_GAME_SHARES[0] < shown / before < HALF_GAME_SHARES[1]
    return HALVED if is_margin and is_far and is_half else NO_DOUBT


@kernel
def _others_position(board: Board, market: Market, source: Source) -> float:
    """NaN unless at least two other books have one."""
    total, count = 0.0, 0
    other = board.sources[market.sources]
    while other.slot:
        if other.slot != source.slot and not math.isnan(other.quoted_position):
            total, count = total + other.quoted_position, count + 1
        other = board.sources[other.next]
    return total / count if count >= 2 else math.nan


@kernel
def _is_followed_by_another(board: Board, market: Market, source: Source, before: float) -> bool:
    """Whether an independent book is nearer to where this one has gone than to where it was."""
    other = board.sources[market.sources]
    while other.slot:
        is_independent = are_independent(source, other)
        if is_independent and abs(other.quoted_position - source.quoted_position) < abs(other.quoted_position - before):
            return True
        other = board.sources[other.next]
    return False


@kernel
def _hold(board: Board, journal: Journal, quote: Quote, doubt: int, now: int) -> None:
    """A mistake is reported at once, since it leaves the posterior. A jump is reported only if it would alert."""
    price = board.prices[quote.prices]
    while price.slot:
        price.awaits_repeat = price.value > 0
        if price.value and is_mistake(doubt):
            report(board, journal, price, doubt, math.nan, now)
        price = board.prices[price.next]


@kernel
def _awaits_repeat(board: Board, quote: Quote) -> bool:
    price = board.prices[quote.prices]
    while price.slot and not price.awaits_repeat:
        price = board.prices[price.next]
    return price.slot != 0


@kernel
def hold_half_move(board: Board, quote: Quote, margin: float, all_moved: bool, now: int) -> None:
    """When some prices move and the margin jumps, the rest are probably on their way: wait for them."""
    if now >= quote.usable_from > NO_TIME:
        complete_move(board, quote)
    has_moved, quote.margin = margin != quote.margin, margin
    has_jumped = abs(margin - quote.usual_margin) > max(MARGIN_JUMP, quote.usual_margin / 2)
    if all_moved or not has_jumped:
        complete_move(board, quote)
    elif has_moved:  # new limits do not prolong the wait
        quote.usable_from = now + HALF_MOVE_WAIT


@kernel
def complete_move(board: Board, quote: Quote) -> None:
    """Its move is whole, and its margin is now the usual one."""
    quote.usual_margin, quote.usable_from = quote.margin, NO_TIME
    price = board.prices[quote.prices]
    while price.slot:
        price.is_moving = False
        price = board.prices[price.next]


@kernel
def note_price_jump(board: Board, price: Price, value: float) -> None:
    """A rung of a ladder, or a runner, has no position to jump from, so its own price is watched."""
    quote, before = board.quotes[price.quote], 1 / price.value if price.value else 0.0
    source = board.sources[quote.source]
    has_position = quote.slot == source.quoted and not math.isnan(source.quoted_position)
    is_longer = value > 0 and not price.lay and before - 1 / value > JUMP_GAP * math.sqrt(before * (1 - before))
    price.has_jumped = is_longer and not has_position and not board.events[price.event].in_play


@kernel
def doubt_about(board: Board, rules: Rules, price: Price, edge: float, is_outlier: bool, now: int) -> int:
    """Why a price with this edge may not be real, if there is a reason."""
    quote, policy = board.quotes[price.quote], rules.policy[0]
    if quote.is_arbitrage or (edge > 0 and contradicts_own_lines(board, rules, price)):
        return ARBITRAGE
    if board.sources[quote.source].doubt:
        return board.sources[quote.source].doubt
    if is_outlier or edge > policy.max_edge:
        return FAR
    if price.has_jumped and price.awaits_repeat:
        return JUMPED
    event, since = board.events[price.event], now - policy.stale
    if price.alert_open or event.received == NO_TIME:
        return NO_DOUBT
    is_stale = _is_silent(board, event, price, since) or _are_others_silent(board, quote, policy.min_sources, since)
    price.awaits_repeat |= is_stale
    return STALE if is_stale else NO_DOUBT


@kernel
def _are_others_silent(board: Board, quote: Quote, needed: int, since: int) -> bool:
    """Then it may be this price that is right, and theirs that have yet to be sent again."""
    event, fresh, silent = board.events[quote.event], 0, 0
    source = board.sources[board.markets[board.sources[quote.source].market].sources]
    while source.slot and fresh < needed:
        if source.main_quote and source.slot != quote.source:
            is_silent = _is_silent(board, event, board.prices[board.quotes[source.main_quote].prices], since)
            fresh, silent = fresh + (not is_silent), silent + is_silent
        source = board.sources[source.next]
    return silent > 0 and fresh < needed and not event.knowledge


@kernel
def _is_silent(board: Board, event: Event, price: Price, since: int) -> bool:
    """Whether a live feed has sent nothing of this book's on the event. Only then is its standing still in doubt."""
    if price.seen >= since:
        return False
    other = board.prices[event.newest]
    while other.slot and other.seen >= since:
        if other.book == price.book and other.feed == price.feed:
            return False
        other = board.prices[other.older]
    return True


@kernel
def report(board: Board, journal: Journal, price: Price, doubt: int, edge: float, now: int) -> None:
    if not price.suspect:
        price.suspect = True
        row = append_offer(board, journal, journal.suspects, price, now)
        row.doubt, row.edge, row.since = doubt, edge, price.since

"""Decides when a price is doubtful, and why. A doubtful price raises no alert until it is borne out.

A book that jumps alone is borne out by a second source that follows it, or by sending the same quote again. Until then
it is still evidence, since it may have the news first, unless the jump is one that a common slip would make.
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
from fairline.engine.state.rules import MONEYLINE, SPREADS, Policy, Rules
from fairline.engine.updater.curves import usual_curve
from fairline.jit.compiler import kernel
from fairline.jit.records import NO_TIME, SECOND
from fairline.maths.pooling import GAP_PER_DEVIATION
from fairline.maths.scores import implied_location

# In deviations of the score. At even money, these are 8 and 2.5 points of probability.
LEAST_JUMP = 0.16 / GAP_PER_DEVIATION
LEAST_SWAP = 0.05 / GAP_PER_DEVIATION
SWAP_TOLERANCE = 0.2  # as a share of the jump
HALF_GAME_SHARES = (0.35, 0.7)  # of the whole game's margin
MARGIN_JUMP = 0.03
HALF_MOVE_WAIT = 300 * SECOND


@kernel
def is_slip(doubt: int) -> bool:
    return doubt in (SWAPPED, HALVED)


@kernel
def review_jump(board: Board, rules: Rules, journal: Journal, market: Market, source: Source, now: int) -> None:
    """Set the source's `doubt`, once every book's `quoted_position` is known."""
    quote, position = board.quotes[source.quoted], source.quoted_position
    event = board.events[market.event]
    has_company = market.source_count > 1 or event.knowledge != 0  # a lone book can raise no alert
    if math.isnan(position) or (event.in_play and not rules.policy[0].in_play) or not has_company:
        source.trusted_position = source.trusted_position if math.isnan(position) else position
        source.doubt = NO_DOUBT
        return
    if now < quote.usable_from:  # half of a swap would look like an ordinary move
        return
    is_as_doubted = source.doubt != NO_DOUBT and abs(position - source.doubted_position) < LEAST_SWAP
    is_first = math.isnan(source.trusted_position)
    before = _others_position(board, market, source) if is_first else source.trusted_position
    doubt = NO_DOUBT
    least = 2 * LEAST_SWAP if is_first else LEAST_SWAP  # books differ by more than one book's polls do
    if abs(position - before) > least and not _is_followed_by_another(board, market, source, before):
        doubt = _kind_of_slip(rules, market, quote, before, position)
        others = _others_position(board, market, source)
        if not doubt and (others - before) * (position - before) < 0:  # the market's own move may have hidden it
            doubt = _kind_of_slip(rules, market, quote, others, position)
        if not (doubt or is_first) and abs(position - before) > LEAST_JUMP:
            doubt = JUMPED
    if is_as_doubted and not _awaits_repeat(board, quote):
        doubt = NO_DOUBT
    source.doubt = doubt
    if doubt == NO_DOUBT:
        source.trusted_position = position
    elif not is_as_doubted:
        source.doubted_position = position
        _hold(board, journal, quote, doubt, now)


@kernel
def _kind_of_slip(rules: Rules, market: Market, quote: Quote, before: float, position: float) -> int:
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
    is_far = min(abs(position - before), abs(shown - before)) > LEAST_JUMP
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
        is_independent = other.slot != source.slot and not (source.group and other.group == source.group)
        if is_independent and abs(other.quoted_position - source.quoted_position) < abs(other.quoted_position - before):
            return True
        other = board.sources[other.next]
    return False


@kernel
def _hold(board: Board, journal: Journal, quote: Quote, doubt: int, now: int) -> None:
    """A slip is reported at once, since it leaves the posterior. A jump is reported only if it would have alerted."""
    price = board.prices[quote.prices]
    while price.slot:
        price.awaits_repeat = price.value > 0
        if price.value and is_slip(doubt):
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
def doubt_about(board: Board, policy: Policy, price: Price, edge: float, is_outlier: bool, now: int) -> int:
    """Why a price with this edge may not be real, if there is a reason."""
    quote = board.quotes[price.quote]
    if quote.is_arbitrage:
        return ARBITRAGE
    if board.sources[quote.source].doubt:
        return board.sources[quote.source].doubt
    if is_outlier or edge > policy.max_edge:
        return FAR
    is_stale = not price.alert_open and _is_silent(board, board.events[price.event], price, now - policy.stale)
    price.awaits_repeat |= is_stale
    return STALE if is_stale else NO_DOUBT


@kernel
def _is_silent(board: Board, event: Event, price: Price, since: int) -> bool:
    """Whether a live feed has sent nothing of this book's on the event. Only then is its standing still in doubt."""
    if event.received == NO_TIME or price.seen >= since:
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

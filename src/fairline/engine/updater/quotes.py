"""Reads each changed quote: its no-vig line, whether it can be trusted, and how it has moved."""

import math

from fairline.engine.state.board import FIRST, Board, Line, Market, Quote, Source, Workspace
from fairline.engine.state.journal import Journal
from fairline.engine.state.rules import Rules, weights_of
from fairline.engine.updater.contradictions import LEAST_TRUE_TOTAL
from fairline.engine.updater.copies import note_quote
from fairline.engine.updater.curves import usual_curve
from fairline.engine.updater.doubts import hold_half_move, is_mistake, review_jump
from fairline.engine.updater.trends import fading, follow_book, position_of, share_votes
from fairline.jit.compiler import kernel
from fairline.jit.records import Floats
from fairline.maths.devig import LPSO, POWER, remove_margin
from fairline.maths.pooling import lean
from fairline.maths.scores import implied_location

USUAL_MARGIN = 0.045
LOWEST_TOTAL = 0.98  # of implied chances, for evidence
LOWEST_OFFER_TOTAL = 0.9  # under this, an outcome is missing
MOST_UNQUOTED = 0.1  # of a large field's chance
LEAST_SCRATCH = 0.01  # a runner with less chance than this leaves the others' prices good
USUAL_LIMIT = 500.0


@kernel
def read_market(board: Board, rules: Rules, work: Workspace, journal: Journal, market: Market, now: int) -> None:
    line = board.lines[market.lines]
    while line.slot:
        if line.field_changed:
            _number_outcomes(board, line, now)
        line = board.lines[line.next]
    source = board.sources[market.sources]
    while source.slot:
        if source.changed:
            _read_source(board, rules, work, market, source, now)
        source = board.sources[source.next]
    source = board.sources[market.sources]
    while source.slot:
        if source.changed or source.doubt:
            review_jump(board, rules, journal, market, source, now)
            source.changed, source.main_quote = False, 0 if is_mistake(source.doubt) else source.quoted
            if source.main_quote:
                follow_book(source, now)
                note_quote(board, source, board.quotes[source.main_quote])
        source = board.sources[source.next]
    share_votes(board, market)


@kernel
def wins_tie(board: Board, quote: Quote, other: Quote) -> bool:
    """The main market, then the lower line. The order of arrival would not survive a rebuild."""
    line, other_line = board.lines[quote.line], board.lines[other.line]
    if line.key != other_line.key:
        return line.key == board.markets[line.market].family
    return quote.cut < other.cut


@kernel
def _number_outcomes(board: Board, line: Line, now: int) -> None:
    line.field_changed, line.outcomes = False, 0
    selection = board.selections[line.selections]
    while selection.slot:
        if line.paired:  # a side that has only ever been withdrawn is not stored, so a rebuild would not have it
            selection.column, line.outcomes = selection.role if selection.id else -1, 2
        elif selection.backers:
            selection.column = line.outcomes
            line.outcomes += 1
        else:
            if selection.column >= 0 and selection.last_implied >= LEAST_SCRATCH:
                line.last_scratch = now  # the other runners' prices are now too long
            selection.column = -1
        selection = board.selections[selection.next]
    quote = board.quotes[line.quotes]
    while quote.slot:
        quote.changed = board.sources[quote.source].changed = True
        quote = board.quotes[quote.next_on_line]


@kernel
def _read_source(board: Board, rules: Rules, work: Workspace, market: Market, source: Source, now: int) -> None:
    """Read its changed quotes, chain those that are evidence, and find its most even line."""
    source.evidence = 0
    curve = usual_curve(rules, market)
    main = board.quotes[0]
    quote = board.quotes[source.quotes]
    while quote.slot:
        if quote.changed:
            line = board.lines[quote.line]
            _read_quote(board, rules, work, market, line, quote, now)
            quote.changed, quote.location = False, math.nan
            if quote.is_evidence and line.paired and curve.scores:
                quote.location = implied_location(rules.exceedance, curve, quote.cut, quote.first_chance)
        if quote.is_evidence:
            quote.next_evidence, source.evidence = source.evidence, quote.slot
            less_even = abs(quote.first_chance - 0.5) - abs(main.first_chance - 0.5)
            if not main.slot or less_even < 0 or (less_even == 0 and wins_tie(board, quote, main)):
                main = quote
        quote = board.quotes[quote.next]
    source.quoted, source.quoted_position = main.slot, position_of(board, main, curve) if main.slot else math.nan


@kernel
def _read_quote(
    board: Board, rules: Rules, work: Workspace, market: Market, line: Line, quote: Quote, now: int
) -> None:
    book = rules.books[board.sources[quote.source].book_index]
    is_real = book.has_real_prices
    quote.is_evidence, quote.is_offer = False, is_real and line.paired  # one side of a line is an offer on its own
    quote.is_arbitrage = False
    if not is_real:
        return
    if not quote.standing or quote.priced < line.last_scratch or _has_dropped_runner(board, line, quote):
        return
    outcomes, implied, fair = line.outcomes, work.implied, work.fair
    quoted, moved, limit = _collect(board, work, line, quote)
    unquoted = fill_gaps(board, line, implied, 1.0) if quoted < outcomes else 0.0
    if outcomes < 2 or (quoted < outcomes and (outcomes <= 3 or unquoted > MOST_UNQUOTED)):
        return
    total, middle, spread = 0.0, 0.0, 0.0
    for k in range(outcomes):
        implied[k] /= market.winners
        work.laid[k] /= market.winners
        total += implied[k]
        if 0 < work.laid[k] <= implied[k]:  # an exchange's line is midway between back and lay
            width = implied[k] - work.laid[k]
            implied[k] -= width / 2
            spread += width**2 / implied[k]
        middle += implied[k]
    hold_half_move(board, quote, total - 1, moved == quoted, now)
    quote.is_offer = line.paired or total >= LOWEST_OFFER_TOTAL
    quote.is_arbitrage = quoted == outcomes and total < LEAST_TRUE_TOTAL - book.commission / 2
    if min(total, middle + 0.1) < LOWEST_TOTAL or middle > min(1.19 + 0.03 * outcomes, 1.9):
        return
    method = rules.policy[0].devig
    if not remove_margin(POWER if method == LPSO and outcomes > 2 else method, implied, fair, outcomes):
        return
    _correct_bias(board, rules, market, line, board.sources[quote.source], fair)
    quote.is_evidence = True
    quote.spread_variance = spread / (outcomes - 1) / 12  # the truth may be anywhere in the spread
    margin = quote.margin if quote.margin >= 0 else USUAL_MARGIN  # an under-round is a mistake, not sharpness
    quote.margin_feature = math.log((margin + 0.02) / (USUAL_MARGIN + 0.02))
    quote.limit_feature = math.log(min(max(limit / USUAL_LIMIT, 0.001), 20.0)) if limit < math.inf else 0.0
    _keep_line(board, quote, fair, now)


@kernel
def _has_dropped_runner(board: Board, line: Line, quote: Quote) -> bool:
    """Then it may be pricing a smaller field than the books that still list the runner."""
    price = board.prices[0 if line.paired else quote.prices]
    while price.slot:
        selection = board.selections[price.selection]
        is_dropped = price.step != 0 and not (price.value or price.lay)  # one never priced is merely omitted
        if is_dropped and selection.column >= 0 and selection.last_implied >= LEAST_SCRATCH:
            return True
        price = board.prices[price.next]
    return False


@kernel
def _collect(board: Board, work: Workspace, line: Line, quote: Quote) -> tuple[int, int, float]:
    """Lay out 1/price by column. Returns how many can be backed, how many of them moved, and the limit."""
    for k in range(line.outcomes):
        work.implied[k] = work.laid[k] = 0.0
    quoted, moved, limit = 0, 0, math.inf
    price = board.prices[quote.prices]
    while price.slot:
        column = board.selections[price.selection].column
        if price.value and column >= 0:
            if price.lay:
                work.laid[column] = 1 / price.value
            else:
                work.implied[column] = 1 / price.value
                quoted, moved, limit = quoted + 1, moved + price.is_moving, min(limit, price.limit)
        price = board.prices[price.next]
    return quoted, moved, limit


@kernel
def fill_gaps(board: Board, line: Line, implied: Floats, scale: float) -> float:
    """Books list different long shots, so those that one omits are taken at the others' prices."""
    filled = 0.0
    selection = board.selections[line.selections]
    while selection.slot:
        if selection.column >= 0 and not implied[selection.column]:
            implied[selection.column] = selection.last_implied * scale
            filled += selection.last_implied
        selection = board.selections[selection.next]
    return filled


@kernel
def _correct_bias(board: Board, rules: Rules, market: Market, line: Line, source: Source, fair: Floats) -> None:
    weights = weights_of(rules, market.profile, source.book_index)
    if weights.favourite or weights.first or weights.draw:
        has_sides = board.selections[line.selections].role == FIRST
        lean(fair, line.outcomes, weights.favourite, weights.first * has_sides, weights.draw * has_sides)


@kernel
def _keep_line(board: Board, quote: Quote, fair: Floats, now: int) -> None:
    """Store the no-vig chances on the prices, with how far each has lately moved."""
    left, has_moved = fading(quote.moved, now), False
    price = board.prices[quote.prices]
    while price.slot:
        column = board.selections[price.selection].column
        has_moved |= price.value > 0 and not price.lay and price.chance != fair[column]
        price = board.prices[price.next]
    quote.first_chance, quote.log_odds = fair[0], math.log(fair[0] / fair[1])
    if not has_moved:
        return
    quote.moved, quote.unquoted = now, 1.0
    price = board.prices[quote.prices]
    while price.slot:
        column = board.selections[price.selection].column
        if price.value and not price.lay:
            price.drift = price.drift * left + (fair[column] - price.chance if price.chance else 0.0)
            price.chance = fair[column]
            quote.unquoted -= price.chance
        price = board.prices[price.next]

"""Mistakes in a book's own prices: two that beat the book together, or two outcomes that have changed places."""

import math

from fairline.engine.state.board import FIRST, Board, Price, Quote, Source
from fairline.engine.state.rules import Rules
from fairline.engine.updater.copies import are_independent
from fairline.engine.updater.curves import usual_curve
from fairline.jit.compiler import kernel
from fairline.maths.scores import distance_between

LEAST_TRUE_TOTAL = 0.995  # no book offers an arbitrage against itself, but prices are rounded
WIDEST_MIDDLE = 0.5  # in deviations of the score; beyond it, the chance of a middle is too rough to go by
LEAST_DENSITY = 0.3  # the chance in a deviation of the score at even money is 0.4, and no curve is much flatter
LEAST_SWAP_GAP = 0.05
SWAP_TOLERANCE = 0.2  # as a share of the jump


@kernel
def contradicts_own_lines(board: Board, rules: Rules, price: Price) -> bool:
    """Whether the book's other side, on this line or another, would make a sure profit or a middle that pays."""
    quote, role = board.quotes[price.quote], board.selections[price.selection].role
    source = board.sources[quote.source]
    curve, commission = usual_curve(rules, board.markets[source.market]), rules.books[source.book_index].commission
    density = LEAST_DENSITY * math.pow(4 * (price.value - 1) / price.value**2, 0.8)
    other_quote = board.quotes[source.quotes if board.lines[quote.line].paired and not price.lay else 0]
    while other_quote.slot:
        covers = other_quote.cut >= quote.cut if role == FIRST else other_quote.cut <= quote.cut
        other = board.prices[other_quote.prices if covers and board.lines[other_quote.line].paired else 0]
        while other.slot:
            if other.value and not other.lay and board.selections[other.selection].role != role:
                width = min(distance_between(curve, quote.cut, other_quote.cut), WIDEST_MIDDLE) if curve.scores else 0.0
                if 1 / price.value + 1 / other.value - density * width < LEAST_TRUE_TOTAL - commission / 2:
                    return True
            other = board.prices[other.next]
        other_quote = board.quotes[other_quote.next]
    return False


@kernel
def has_swapped_outcomes(board: Board, source: Source, quote: Quote) -> bool:
    """In a field of three or more: the two that have moved most hold each other's chances, and no other book agrees."""
    riser = faller = board.prices[0]
    price = board.prices[quote.prices]
    while price.slot:
        if price.value and price.trusted_chance and not price.lay:
            riser = price if _rise(price) > _rise(riser) else riser
            faller = price if _rise(price) < _rise(faller) else faller
        price = board.prices[price.next]
    jump = _rise(riser)
    is_large = jump > LEAST_SWAP_GAP * math.sqrt(riser.chance * (1 - riser.chance)) and faller.slot != 0
    misses = max(abs(riser.chance - faller.trusted_chance), abs(faller.chance - riser.trusted_chance))
    return is_large and misses < SWAP_TOLERANCE * jump and not _is_followed(board, source, riser)


@kernel
def trust_chances(board: Board, quote: Quote) -> None:
    price = board.prices[quote.prices]
    while price.slot:
        price.trusted_chance = price.chance
        price = board.prices[price.next]


@kernel
def _rise(price: Price) -> float:
    return price.chance - price.trusted_chance


@kernel
def _is_followed(board: Board, source: Source, riser: Price) -> bool:
    quote = board.quotes[board.lines[board.quotes[riser.quote].line].quotes]
    while quote.slot:
        is_independent = are_independent(board.sources[quote.source], source)
        price = board.prices[quote.prices if is_independent and quote.is_evidence else 0]
        while price.slot:
            if price.selection == riser.selection and price.value and price.chance > riser.chance - _rise(riser) / 2:
                return True
            price = board.prices[price.next]
        quote = board.quotes[quote.next_on_line]
    return False

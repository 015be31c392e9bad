"""Turns each book's quotes into one packet for the line that is being pooled."""

import math

from fairline.engine.state.board import Board, Event, Line, Market, Quote, Source
from fairline.engine.state.rules import Rules, weights_of
from fairline.engine.updater.copies import group_of
from fairline.engine.updater.curves import location_of
from fairline.engine.updater.quotes import fill_gaps, wins_tie
from fairline.engine.updater.trends import fading
from fairline.jit.compiler import kernel
from fairline.jit.records import HOUR, NO_NAME
from fairline.maths.pooling import AGE, DISTANCE, GAP_PER_DEVIATION, HANDICAP, LIMIT, MARGIN, Packets
from fairline.maths.related import shape_variance
from fairline.maths.scores import Curve, distance_between, price_line

# Distances between lines, in deviations of the score:
REACH = 1.5  # a quote any further off is no evidence
USUAL_DISTANCE = 0.1
LEAST_CHANCE = 1e-6


@kernel
def gather(board: Board, rules: Rules, packets: Packets, market: Market, line: Line, curve: Curve, now: int) -> int:
    """Fill the first rows of `packets`, and return how many."""
    event, count = board.events[market.event], 0
    source = board.sources[market.sources]
    while source.slot:
        quote, source.packet = _nearest_quote(board, event, source, line, curve, now), -1
        if quote.slot:
            start_packet(board, rules, packets, count, market, source, quote, now)
            if line.paired and curve.scores and not math.isnan(quote.location):
                is_usable = _carry_to_line(rules, packets, count, market, source, quote, line.cut, curve, now)
            else:
                is_usable = _copy_line(board, packets, count, line, quote, now)
            if is_usable:
                source.packet, count = count, count + 1
        source = board.sources[source.next]
    return count


@kernel
def is_current(event: Event, quote: Quote, now: int) -> bool:
    """It is not half-way through a move, nor left over from before the start."""
    return now >= quote.usable_from and not (event.in_play and quote.priced < event.start)


@kernel
def _nearest_quote(board: Board, event: Event, source: Source, line: Line, curve: Curve, now: int) -> Quote:
    """A book has one say, however many lines it quotes."""
    nearest, least = board.quotes[0], REACH
    quote = board.quotes[source.evidence if source.main_quote else 0]
    while quote.slot:
        if is_current(event, quote, now):
            if quote.line == line.slot or (quote.cut == line.cut and line.paired and board.lines[quote.line].paired):
                nearest, least = quote, 0.0
                if quote.line == line.slot:
                    break
            elif line.paired and curve.scores and not math.isnan(quote.location):
                distance = distance_between(curve, quote.cut, line.cut)
                if distance < least or (distance == least and nearest.slot != 0 and wins_tie(board, quote, nearest)):
                    nearest, least = quote, distance
        quote = board.quotes[quote.next_evidence]
    return nearest


@kernel
def start_packet(
    board: Board, rules: Rules, packets: Packets, i: int, market: Market, source: Source, quote: Quote, now: int
) -> None:
    packet, sibling = packets.rows[i], board.sources[source.sibling]
    packet.book, packet.group, packet.vouches = source.book, group_of(source), True
    packet.name = NO_NAME
    packet.learned = source.learned
    nu = weights_of(rules, market.profile, source.book_index).nu * source.learned
    packet.nu = 1 / (1 / nu + quote.spread_variance + source.lag_variance)
    packet.carry, packet.offset, packet.drift = source.carry, source.offset, market.drift if source.vote else 0.0
    packet.sibling_drift = _recent_move(sibling, now)
    moved = quote.moved if math.isnan(quote.location) else source.moved
    packet.features[AGE] = math.log(1 + max(now - moved, 0) / HOUR)
    packet.features[MARGIN], packet.features[LIMIT] = quote.margin_feature, quote.limit_feature
    packet.features[DISTANCE] = packet.features[HANDICAP] = 0.0


@kernel
def _recent_move(source: Source, now: int) -> float:
    return GAP_PER_DEVIATION * source.recent_move * fading(source.moved, now) if source.recent_move else 0.0


@kernel
def _copy_line(board: Board, packets: Packets, i: int, line: Line, quote: Quote, now: int) -> bool:
    left, quoted = fading(quote.moved, now), 0
    for k in range(line.outcomes):
        packets.chances[i, k] = packets.drifts[i, k] = 0.0
    price = board.prices[quote.prices]
    while price.slot:
        if price.value and not price.lay:
            column = board.selections[price.selection].column
            packets.chances[i, column], packets.drifts[i, column] = price.chance, price.drift * left
            quoted += 1
        price = board.prices[price.next]
    if quoted < line.outcomes:
        scale = quote.unquoted / fill_gaps(board, line, packets.chances[i], 0.0)
        fill_gaps(board, line, packets.chances[i], scale)
    return True


@kernel
def _carry_to_line(
    rules: Rules,
    packets: Packets,
    i: int,
    market: Market,
    source: Source,
    quote: Quote,
    cut: float,
    curve: Curve,
    now: int,
) -> bool:
    """What the quote implies at another line, through the expected score."""
    chance, packet = quote.first_chance, packets.rows[i]
    if quote.cut != cut:
        location = location_of(rules, market, quote, curve)
        chance = math.nan if math.isnan(location) else price_line(rules.exceedance, curve, cut, location)[0]
        distance = distance_between(curve, quote.cut, cut)
        packet.features[DISTANCE] = math.log(1 + (distance / USUAL_DISTANCE) ** 2)
        packet.nu = 1 / (1 / packet.nu + shape_variance(curve, distance, chance))
    drift = _recent_move(source, now) * math.sqrt(chance * (1 - chance))
    packets.chances[i, 0], packets.chances[i, 1] = chance, 1 - chance
    packets.drifts[i, 0], packets.drifts[i, 1] = drift, -drift
    return LEAST_CHANCE < chance < 1 - LEAST_CHANCE

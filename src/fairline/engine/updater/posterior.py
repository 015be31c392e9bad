"""Gathers each source's packet for one line, and pools them into the line's posterior."""

import math
from typing import NamedTuple

from fairline.engine.state.board import DRAW, FIRST, Board, Event, Line, Market, Quote, Source
from fairline.engine.state.rules import MONEYLINE, SPREADS, TOTALS, Rules, weights_of
from fairline.engine.updater.quotes import fill_gaps, wins_tie
from fairline.engine.updater.trends import fading, hours_to_start
from fairline.jit.compiler import kernel
from fairline.jit.records import HOUR, NO_NAME
from fairline.maths.pooling import (
    AGE,
    DISTANCE,
    GAP_PER_DEVIATION,
    HANDICAP,
    LIMIT,
    MARGIN,
    Packets,
    pool,
    shared_nu_at,
)
from fairline.maths.scores import Curve, chance_above, implied_location, price_line

# Distances between lines, in deviations of the score:
REACH = 1.5  # a quote any further off is no evidence
NEAR = 0.5  # and one any further cannot vouch for an alert
USUAL_DISTANCE = 0.1
LEAST_CHANCE = 1e-6
LOPSIDED_ERROR = 0.1  # the gap that a handicap's 1X2 is off by, when one side is better by a deviation


class Belief(NamedTuple):
    """A line's posterior, whose mean is in `packets.mean`."""

    nu: float  # 0 with no evidence
    books_nu: float
    packets: int  # the books'
    own_packets: int  # the user's, which follow those
    sources: int  # independent, and near enough to vouch
    has_forecast: bool  # the user vouches for it


@kernel
def curve_for(board: Board, rules: Rules, event: Event, market: Market) -> Curve:
    """The market's score distribution. A margin's may depend on the total that the books expect."""
    profile = rules.profiles[market.profile]
    if event.in_play:  # part of the score is known, so lines no longer relate as they did
        return rules.curves[0]
    if not profile.totals:
        return rules.curves[profile.curve]
    totals, weight = 0.0, 0.0
    totals_market = board.markets[event.main_markets[TOTALS]]
    source = board.sources[totals_market.sources]
    while source.slot:
        location = board.quotes[source.main_quote].location
        if source.main_quote and not math.isnan(location):
            nu = weights_of(rules, totals_market.profile, source.book_index).nu
            totals, weight = totals + nu * location, weight + nu
        source = board.sources[source.next]
    if not weight:
        return rules.curves[profile.curve]
    nearest = round((totals / weight - profile.lowest_total) / profile.total_step)
    return rules.curves[profile.curve + 1 + min(max(nearest, 0), profile.totals - 1)]


@kernel
def pool_line(board: Board, rules: Rules, packets: Packets, market: Market, line: Line, now: int) -> Belief:
    event, profile = board.events[market.event], rules.profiles[market.profile]
    curve = curve_for(board, rules, event, market) if line.paired else rules.curves[0]
    count = 0
    source = board.sources[market.sources]
    while source.slot:
        quote = _nearest_quote(board, event, source, line, curve, now)
        if quote.slot:
            _start_packet(board, rules, packets, count, market, source, quote, now)
            if curve.scores and not math.isnan(quote.location):
                count += _carry_to_line(rules, packets, count, market, source, quote, line.cut, curve, now)
            else:
                count += _copy_line(board, packets, count, line, quote, now)
        source = board.sources[source.next]
    if count and market.kind == MONEYLINE and _is_three_way(board, line):
        count = _add_handicaps(board, rules, packets, count, event, market, now)

    hours = hours_to_start(event, now)
    nu = pool(packets, count, line.outcomes, profile.weights, shared_nu_at(profile.shared_nu, hours)) if count else 0.0
    sources = 0.0
    for i in range(count):
        sources += packets.rows[i].vote * packets.rows[i].near
    return Belief(nu, nu, count, 0, round(sources), False)


@kernel
def at_risk(board: Board, rules: Rules, market: Market, line: Line, chance: float) -> float:
    """The share of a stake that no push gives back, when the first side has this chance."""
    if not line.paired or line.cut - math.floor(line.cut) == 0.5:
        return 1.0
    curve = curve_for(board, rules, board.events[market.event], market)
    location = implied_location(rules.exceedance, curve, line.cut, chance) if curve.scores else math.nan
    return 1.0 if math.isnan(location) else price_line(rules.exceedance, curve, line.cut, location)[1]


@kernel
def is_current(event: Event, quote: Quote, now: int) -> bool:
    """It is not half-way through a move, nor left over from before the start."""
    return now >= quote.usable_from and not (event.in_play and quote.priced < event.start)


@kernel
def _nearest_quote(board: Board, event: Event, source: Source, line: Line, curve: Curve, now: int) -> Quote:
    """A book has one say, however many lines it quotes."""
    nearest, least = board.quotes[0], REACH * curve.deviation
    quote = board.quotes[source.evidence if source.main_quote else 0]
    while quote.slot:
        if is_current(event, quote, now):
            distance = abs(quote.cut - line.cut)
            if quote.line == line.slot or (distance == 0 and line.paired and board.lines[quote.line].paired):
                nearest, least = quote, 0.0
                if quote.line == line.slot:
                    break
            elif not math.isnan(quote.location) and (
                distance < least or (distance == least and nearest.slot != 0 and wins_tie(board, quote, nearest))
            ):
                nearest, least = quote, distance
        quote = board.quotes[quote.next_evidence]
    return nearest


@kernel
def _start_packet(
    board: Board, rules: Rules, packets: Packets, i: int, market: Market, source: Source, quote: Quote, now: int
) -> None:
    packet, sibling = packets.rows[i], board.sources[source.sibling]
    packet.book, packet.group, packet.near = source.book, group_of(source), True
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
def group_of(source: Source) -> int:
    return source.group or source.copy_group or source.book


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
    chance = quote.first_chance
    if quote.cut != cut:
        chance = price_line(rules.exceedance, curve, cut, _location(rules, market, quote, curve))[0]
        distance = abs(quote.cut - cut) / curve.deviation
        packets.rows[i].features[DISTANCE] = math.log(1 + (distance / USUAL_DISTANCE) ** 2)
        packets.rows[i].near = distance <= NEAR
    drift = _recent_move(source, now) * math.sqrt(chance * (1 - chance))
    packets.chances[i, 0], packets.chances[i, 1] = chance, 1 - chance
    packets.drifts[i, 0], packets.drifts[i, 1] = drift, -drift
    return LEAST_CHANCE < chance < 1 - LEAST_CHANCE


@kernel
def _location(rules: Rules, market: Market, quote: Quote, curve: Curve) -> float:
    if rules.profiles[market.profile].totals:
        return implied_location(rules.exceedance, curve, quote.cut, quote.first_chance)
    return quote.location


@kernel
def _is_three_way(board: Board, line: Line) -> bool:
    home = board.selections[line.selections]
    draw = board.selections[board.selections[home.next].next]
    return line.outcomes == 3 and home.role == FIRST and draw.role == DRAW and draw.column == 2


@kernel
def _add_handicaps(
    board: Board, rules: Rules, packets: Packets, count: int, event: Event, moneyline: Market, now: int
) -> int:
    """In soccer, a book's Asian handicap and the expected total also price home, away and the draw."""
    spreads = board.markets[event.main_markets[SPREADS]]
    if not (spreads.slot and event.main_markets[TOTALS] and rules.profiles[spreads.profile].totals):
        return count
    curve = curve_for(board, rules, event, spreads)
    source = board.sources[spreads.sources if curve.scores else 0]
    while source.slot:
        quote = board.quotes[source.main_quote]
        if quote.slot and is_current(event, quote, now) and not math.isnan(quote.location):
            location = _location(rules, spreads, quote, curve)
            if not math.isnan(location):
                home = chance_above(rules.exceedance, curve, 0, location)
                away = 1 - chance_above(rules.exceedance, curve, -1, location)
                _start_packet(board, rules, packets, count, moneyline, source, quote, now)
                packet = packets.rows[count]
                packet.features[HANDICAP], packet.near = 1.0, False
                # Independent goals overrate the draw and the outsider, the more so the more lopsided the game.
                packet.nu = 1 / (1 / packet.nu + (LOPSIDED_ERROR * (location / curve.deviation) ** 2) ** 2)
                for k, chance in enumerate((home, away, 1 - home - away)):
                    packets.chances[count, k], packets.drifts[count, k] = chance, 0.0
                count += 1
        source = board.sources[source.next]
    return count

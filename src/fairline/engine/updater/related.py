"""The moneyline, spread, total and team totals are bets on one score. Any of them prices one that few books quote."""

import math

from fairline.engine.state.board import AWAY_TOTAL, DRAW, FIRST, HOME_TOTAL, SECOND, Board, Event, Line, Market, Source
from fairline.engine.state.rules import MONEYLINE, SPREADS, TOTALS, Rules
from fairline.engine.updater.copies import group_of
from fairline.engine.updater.curves import curve_for, expected_score, location_of
from fairline.engine.updater.evidence import LEAST_CHANCE, is_current, start_packet
from fairline.engine.updater.prices import mark_changed
from fairline.jit.compiler import kernel
from fairline.maths.pooling import HANDICAP, Packets
from fairline.maths.related import result_chances, team_score
from fairline.maths.scores import Curve, location_at, mean_at, price_line

ENOUGH_BOOKS = 3  # a market with this many of its own needs no other
LOPSIDED_ERROR = 0.1  # the gap that a handicap's 1X2 is off by, when one side is better by a deviation


@kernel
def mark_related(board: Board, rules: Rules, event: Event, has_draws: bool) -> None:
    """When one of the game's markets changes, so do those that lean on it."""
    has_changed = False
    for place in range(AWAY_TOTAL + 1):
        has_changed |= board.markets[event.game_markets[place]].changed
    spreads = board.markets[event.game_markets[SPREADS]]
    if spreads.slot and rules.profiles[spreads.profile].totals:  # its curve depends on the total
        if board.markets[event.game_markets[TOTALS]].changed:
            mark_changed(event, spreads)
        if spreads.changed and has_draws:
            mark_changed(event, board.markets[event.game_markets[MONEYLINE]])
    if spreads.has_ladder and board.markets[event.game_markets[MONEYLINE]].changed:
        mark_changed(event, spreads)
    if has_changed and not event.in_play:
        for place in range(AWAY_TOTAL + 1):
            if event.has_estimate or _books_on(board, board.markets[event.game_markets[place]]) < ENOUGH_BOOKS:
                mark_changed(event, board.markets[event.game_markets[place]])


@kernel
def _books_on(board: Board, market: Market) -> float:
    votes = 0.0
    source = board.sources[market.sources]
    while source.slot:
        votes += source.vote
        source = board.sources[source.next]
    return round(votes)


@kernel
def add_related(
    board: Board, rules: Rules, packets: Packets, own: int, market: Market, line: Line, curve: Curve, now: int
) -> int:
    """Add packets from the books' other markets after the `own` ones, and return the new count.

    In soccer, a book's Asian handicap always adds to its say on home, away and the draw, but vouches for nothing.
    """
    event, is_thin = board.events[market.event], _books_on(board, market) < ENOUGH_BOOKS
    has_goals = rules.profiles[market.profile - market.kind + SPREADS].totals != 0 and line.outcomes == 3
    is_second_say = has_goals and event.game_markets[TOTALS] != 0 and not is_thin
    if not ((is_thin or is_second_say) and curve.scores and has_sides(board, market, line)):
        return own
    slot, scale, offset = _relation(board, rules, event, market)
    other = board.markets[slot]
    if is_second_say and other.kind != SPREADS:
        return own
    other_curve, count = curve_for(board, rules, event, other), own
    source = board.sources[other.sources if other_curve.scores else 0]
    while source.slot:
        quote = board.quotes[source.main_quote]
        if source.vote and is_current(event, quote, now) and (is_second_say or not _has_packet(packets, own, source)):
            score = scale * mean_at(other_curve, location_of(rules, other, quote, other_curve)) + offset
            location = location_at(curve, score)
            if not math.isnan(score) and lay_out_score(rules, packets, count, line, curve, location):
                start_packet(board, rules, packets, count, market, source, quote, now)
                packet = packets.rows[count]
                packet.features[HANDICAP], packet.vouches = 1.0, is_thin
                if other.kind > SPREADS or market.kind > SPREADS:  # its shifts are for another score
                    packet.carry = packet.offset = packet.sibling_drift = 0.0
                if has_goals:  # independent goals overrate the draw and the outsider in a lopsided game
                    packet.nu = 1 / (1 / packet.nu + (LOPSIDED_ERROR * (location / curve.deviation) ** 2) ** 2)
                count += 1
        source = board.sources[source.next]
    return count


@kernel
def has_sides(board: Board, market: Market, line: Line) -> bool:
    """Whether it is one of the game's lines, with home or over in column 0, away or under in 1, and any draw in 2."""
    if market.place != MONEYLINE:
        return market.place > MONEYLINE and line.paired
    home = board.selections[line.selections]
    away = board.selections[home.next]
    draw = board.selections[away.next]
    has_both = home.role == FIRST and away.role == SECOND and away.column == 1
    return has_both and (line.outcomes == 2 or (line.outcomes == 3 and draw.role == DRAW and draw.column == 2))


@kernel
def lay_out_score(rules: Rules, packets: Packets, row: int, line: Line, curve: Curve, location: float) -> bool:
    """Write the line's chances at this location. False if the curve does not reach so far."""
    if line.paired:
        first = price_line(rules.exceedance, curve, line.cut, location)[0]
        second = 1 - first
    else:
        first, second = result_chances(rules.exceedance, curve, location, line.outcomes == 3)
    for k, chance in enumerate((first, second, 1 - first - second)):
        packets.chances[row, k], packets.drifts[row, k] = chance, 0.0
    return min(first, second) > LEAST_CHANCE


@kernel
def expected_of(board: Board, rules: Rules, event: Event, place: int) -> float:
    """The score that the books expect in one of the game's markets. The moneyline stands in for a missing spread."""
    market = board.markets[event.game_markets[place]]
    if place == SPREADS and not _books_on(board, market):
        market = board.markets[event.game_markets[MONEYLINE]]
    return expected_score(board, rules, market, curve_for(board, rules, event, market)) if market.slot else math.nan


@kernel
def _relation(board: Board, rules: Rules, event: Event, market: Market) -> tuple[int, float, float]:
    """The market whose books price this one: its score times a scale, plus an offset, is this market's score."""
    if market.place >= HOME_TOTAL:
        offset = team_score(0.0, expected_of(board, rules, event, SPREADS), market.place == HOME_TOTAL)
        return event.game_markets[TOTALS], 0.5, offset
    sister = board.markets[0 if market.place == TOTALS else event.game_markets[MONEYLINE + SPREADS - market.place]]
    if _books_on(board, sister):
        return sister.slot, 1.0, 0.0
    away = expected_of(board, rules, event, AWAY_TOTAL)
    return event.game_markets[HOME_TOTAL], 1.0, away if market.place == TOTALS else -away


@kernel
def _has_packet(packets: Packets, count: int, source: Source) -> bool:
    has_packet = False
    for i in range(count):
        has_packet |= packets.rows[i].group == group_of(source)
    return has_packet

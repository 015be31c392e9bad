"""Follows where each book stands in a market, and works out what the market's recent moves say about its quote.

A book's `position` is the margin or total that it expects, in deviations of the score. On a moneyline it is the log
odds on the same scale. Markets with more than two sides and a draw have no positions.
"""

import math

from fairline.engine.state.board import DRAW, Board, Event, Market, Quote, Source
from fairline.engine.state.rules import MONEYLINE, SPREADS, Rules, weights_of
from fairline.jit.compiler import kernel
from fairline.jit.records import HOUR, NO_TIME
from fairline.maths.pooling import GAP_PER_DEVIATION, LOG_ODDS_PER_DEVIATION, SUSPECT_GAP, USUAL_GAP
from fairline.maths.scores import Curve

SHORT_MEMORY, LONG_MEMORY = 4 * HOUR, 24 * HOUR
FULL_DRIFT_MOVE = 0.02  # drift goes by how many books have moved this far, and not by how much further
HALF_DRIFT_HOURS = 4.0  # this near the start, half of the drift has no time to come
MOST_WORTH = 5  # in unknown books. Uncapped, a book of very high nu would be the market, and could never lag it
UNDATED_HOURS = 24.0


@kernel
def fading(since: int, now: int) -> float:
    """What is left of a recent move that was made at `since`."""
    return math.exp((since - now) / SHORT_MEMORY)


@kernel
def hours_to_start(event: Event, now: int) -> float:
    return UNDATED_HOURS if event.start == NO_TIME else math.inf if event.in_play else (event.start - now) / HOUR


@kernel
def position_of(board: Board, main: Quote, curve: Curve) -> float:
    """`main` is the book's most even quote."""
    line = board.lines[main.line]
    if not math.isnan(main.location):
        return main.location / curve.deviation
    has_two_sides = line.outcomes == 2 or (line.outcomes == 3 and _last_role(board, line.selections) == DRAW)
    return main.log_odds / LOG_ODDS_PER_DEVIATION if math.isnan(line.cut) and has_two_sides else math.nan


@kernel
def follow_book(source: Source, now: int) -> None:
    position = source.quoted_position
    if math.isnan(position) or math.isnan(source.position):
        source.recent_move = source.days_move = 0.0
        source.position, source.moved, source.joined = position, now, now
        source.last_position = source.round_position = math.nan
    elif position != source.position:
        move = position - source.position
        source.recent_move = source.recent_move * fading(source.moved, now) + move
        source.days_move = _days_move(source, now) + move
        source.position, source.moved = position, now


@kernel
def is_followed(source: Source) -> bool:
    return source.main_quote != 0 and not math.isnan(source.position)


@kernel
def adjust_quotes(board: Board, rules: Rules, event: Event, market: Market, now: int) -> None:
    """Set each book's `carry` and `offset`, the doubt that lagging adds, and the market's `drift`."""
    profile = rules.profiles[market.profile]
    centre, markets_move = _centre_and_move(board, rules, market, now)
    source = board.sources[market.sources]
    while source.slot:
        source.carry = source.offset = source.lag_variance = 0.0
        if source.vote and not event.in_play:
            gap, missed = source.position - centre, markets_move - _days_move(source, now)
            # A book lags only as far as the market has moved, it has not, and that has left it behind.
            lag = max(min(markets_move, missed, -gap), 0.0) + min(max(markets_move, missed, -gap), 0.0)
            source.carry = profile.carry * lag
            source.lag_variance = (profile.lag_doubt * GAP_PER_DEVIATION * lag) ** 2
            # The part of its gap that the day's moves do not explain has stood all day.
            source.offset = -profile.offset * (gap + missed) * (1 - math.exp((source.joined - now) / LONG_MEMORY))
        source = board.sources[source.next]

    market.drift = 0.0
    if not event.in_play:
        hours = hours_to_start(event, now)
        drift = profile.drift * _share_moving(board, market, now)
        if market.kind in (MONEYLINE, SPREADS):
            sister = board.markets[event.game_markets[MONEYLINE + SPREADS - market.kind]]
            drift += profile.sister_drift * _share_moving(board, sister, now)
        market.drift = drift * FULL_DRIFT_MOVE * hours / (hours + HALF_DRIFT_HOURS)


@kernel
def share_votes(board: Board, market: Market) -> None:
    """Books that copy each other share one vote. A suspect book, which is far from most others, has none."""
    low, high = math.inf, -math.inf
    source = board.sources[market.sources]
    while source.slot:
        if is_followed(source):
            low, high = min(low, source.position), max(high, source.position)
        source = board.sources[source.next]
    source = board.sources[market.sources]
    while source.slot:
        copies, near, far = 0, 0, 0
        other = board.sources[market.sources if source.group or _is_far(high - low) else 0]
        while other.slot:
            if is_followed(other):
                copies += source.group != 0 and other.group == source.group
                is_far = _is_far(other.position - source.position)
                near, far = near + (not is_far), far + is_far
            other = board.sources[other.next]
        source.vote = 1 / max(copies, 1) if is_followed(source) and far < max(near, 1) else 0.0
        source = board.sources[source.next]


@kernel
def _is_far(distance: float) -> bool:
    return GAP_PER_DEVIATION * abs(distance) > SUSPECT_GAP


@kernel
def _centre_and_move(board: Board, rules: Rules, market: Market, now: int) -> tuple[float, float]:
    """The books' mean position, and their mean move over the last day. A book far from the rest counts for less."""
    centre = move = 0.0
    most_nu = MOST_WORTH * weights_of(rules, market.profile, 0).nu
    for is_discounting in range(2):
        total = positions = moves = 0.0
        source = board.sources[market.sources]
        while source.slot:
            if source.vote:
                gap = GAP_PER_DEVIATION * (source.position - centre) * is_discounting
                nu = weights_of(rules, market.profile, source.book_index).nu * source.learned
                weight = source.vote * min(nu, most_nu) / (1 + (gap / (2 * USUAL_GAP)) ** 2)
                total, positions = total + weight, positions + weight * source.position
                moves += weight * _days_move(source, now) if is_discounting else 0.0
            source = board.sources[source.next]
        if total:
            centre, move = positions / total, moves / total
    return centre, move


@kernel
def _share_moving(board: Board, market: Market, now: int) -> float:
    """From 1, when every book has lately moved toward the first side, to -1."""
    total = moves = 0.0
    source = board.sources[market.sources]
    while source.slot:
        if source.vote and source.recent_move:
            moves += source.vote * min(max(source.recent_move * fading(source.moved, now) / FULL_DRIFT_MOVE, -1.0), 1.0)
        total += source.vote
        source = board.sources[source.next]
    return moves / total if total else 0.0


@kernel
def _days_move(source: Source, now: int) -> float:
    return source.days_move * math.exp((source.moved - now) / LONG_MEMORY) if source.days_move else 0.0


@kernel
def _last_role(board: Board, first: int) -> int:
    selection = board.selections[first]
    while selection.next:
        selection = board.selections[selection.next]
    return selection.role

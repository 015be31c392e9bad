"""Counts who leads whom: when a gap between one book and the others closes, which side did the moving."""

import math

from fairline.engine.state.board import Board, Event, Market, Source
from fairline.engine.state.names import NameAttributes
from fairline.engine.state.rules import PROPS, Rules, weights_of
from fairline.engine.state.track_records import COUNT_UNIT, record_of
from fairline.engine.updater.copies import find_copies
from fairline.jit.compiler import kernel
from fairline.jit.records import DAY, NO_NAME, SECOND, Table

LEAST_VOTES = 3
WIDEST_GAP = 0.1  # in deviations of the score; a wider gap or move counts as this, so that a typo teaches little
ROUND = 60 * SECOND  # moves within one round count as simultaneous, or the order of polling would look like skill


@kernel
def follow_leaders(
    board: Board,
    rules: Rules,
    names: Table[NameAttributes],
    event: Event,
    market: Market,
    is_news: bool,
    is_rebuilt: bool,
) -> None:
    """Give each book its learned factor for the day. If this step begins a round, count the last round's moves.

    Props take no part, since skill in them is another skill.
    """
    sport_family, day = names[event.sport].sport_family, event.clock // DAY
    is_today = is_news and names[sport_family].learned_day == day
    source = board.sources[market.sources if is_today else 0]
    while source.slot:
        if source.learned_day != day:
            source.record, source.learned_day = record_of(rules.track_records, sport_family, source.book, NO_NAME), day
            source.learned = rules.track_records[0 if market.kind == PROPS else source.record].factor
        source = board.sources[source.next]
    find_copies(board, rules, names, event, market, is_today and not is_rebuilt)

    is_new_round = is_news and event.clock - market.round_began >= ROUND
    if is_new_round:
        market.round_began = event.clock
        if is_today and not (is_rebuilt or event.in_play or market.kind == PROPS):
            _count_round(board, rules, market)
    source = board.sources[market.sources]
    while source.slot:
        if is_new_round:
            source.round_position = source.last_position
        source.last_position = source.position if source.vote else math.nan
        source = board.sources[source.next]


@kernel
def _count_round(board: Board, rules: Rules, market: Market) -> None:
    votes, positions, moves = _sums(board, market, 0)
    nus = 0.0
    source = board.sources[market.sources if votes >= LEAST_VOTES else 0]
    while source.slot:
        nus += _vote(source) * weights_of(rules, market.profile, source.book_index).nu
        source = board.sources[source.next]

    source = board.sources[market.sources if nus else 0]
    while source.slot:
        if _vote(source) and source.record:
            own_move = _clipped(source.last_position - source.round_position)
            own = _sums(board, market, source.group) if source.group else (1.0, source.round_position, own_move)
            gap = _clipped(source.round_position - (positions - own[1]) / (votes - own[0]))
            others_move = (moves - own[2]) / (votes - own[0])
            share = weights_of(rules, market.profile, source.book_index).nu / nus
            record = rules.track_records[source.record]
            record.followed += round(gap * others_move / COUNT_UNIT)
            record.expected += round(gap * (others_move - own_move) * share / COUNT_UNIT)
        source = board.sources[source.next]


@kernel
def _sums(board: Board, market: Market, group: int) -> tuple[float, float, float]:
    """The votes of one group of copies, or with 0 of all books; and their positions and moves, weighted by vote."""
    votes = positions = moves = 0.0
    source = board.sources[market.sources]
    while source.slot:
        if _vote(source) and (group == 0 or source.group == group):
            votes, positions = votes + source.vote, positions + source.vote * source.round_position
            moves += source.vote * _clipped(source.last_position - source.round_position)
        source = board.sources[source.next]
    return votes, positions, moves


@kernel
def _vote(source: Source) -> float:
    """0 unless it was quoting at both ends of the round."""
    return 0.0 if math.isnan(source.last_position - source.round_position) else source.vote


@kernel
def _clipped(distance: float) -> float:
    return min(max(distance, -WIDEST_GAP), WIDEST_GAP)

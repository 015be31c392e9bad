"""Counts who leads whom: when a gap between one book and the others closes, which side did the moving."""

from fairline.engine.state.board import Board, Event, Market, Source
from fairline.engine.state.names import NameAttributes
from fairline.engine.state.rules import Rules, weights_of
from fairline.engine.state.track_records import COUNT_UNIT, record_of
from fairline.jit.compiler import kernel
from fairline.jit.records import DAY, Table

LEAST_VOTES = 3
WIDEST_GAP = 0.1  # in deviations of the score; a wider gap or move counts as this, so that a typo teaches little


@kernel
def count_leads(
    board: Board,
    rules: Rules,
    names: Table[NameAttributes],
    event: Event,
    market: Market,
    is_news: bool,
    is_first_time: bool,
) -> None:
    """Give each book its learned factor for the day, and add this step's moves to its record, unless it is rebuilt."""
    game, day = names[event.sport].game, event.clock // DAY
    is_today = is_news and names[game].learned_day == day
    votes = positions = moves = nus = 0.0
    source = board.sources[market.sources]
    while source.slot:
        if is_today and source.learned_day != day:
            source.record, source.learned_day = record_of(rules.track_records, game, source.book), day
            source.learned = rules.track_records[source.record].factor
        if source.vote and source.was_quoting:
            votes, positions = votes + source.vote, positions + source.vote * (source.position - source.step_move)
            moves += source.vote * _clipped(source.step_move)
            nus += source.vote * weights_of(rules, market.profile, source.book_index).nu
        source = board.sources[source.next]

    is_counted = is_first_time and is_today and not event.in_play and votes >= LEAST_VOTES
    source = board.sources[market.sources]
    while source.slot:
        if is_counted and source.vote and source.was_quoting and source.record:
            own_position, own_move = _with_its_copies(board, market, source)
            gap = _clipped(source.position - source.step_move - (positions - own_position) / (votes - 1))
            others_move = (moves - own_move) / (votes - 1)
            share = weights_of(rules, market.profile, source.book_index).nu / nus
            record = rules.track_records[source.record]
            record.followed += round(gap * others_move / COUNT_UNIT)
            record.expected += round(gap * (others_move - _clipped(source.step_move)) * share / COUNT_UNIT)
        source = board.sources[source.next]

    source = board.sources[market.sources]
    while source.slot:
        source.step_move, source.was_quoting = 0.0, source.vote > 0
        source = board.sources[source.next]


@kernel
def _with_its_copies(board: Board, market: Market, source: Source) -> tuple[float, float]:
    """The position before this step, and the move in it, of the one vote that the book shares."""
    if not source.group:
        return source.position - source.step_move, _clipped(source.step_move)
    votes = position = move = 0.0
    copy = board.sources[market.sources]
    while copy.slot:
        if copy.group == source.group and copy.vote and copy.was_quoting:
            votes, position = votes + copy.vote, position + copy.vote * (copy.position - copy.step_move)
            move += copy.vote * _clipped(copy.step_move)
        copy = board.sources[copy.next]
    return position + (1 - votes) * source.position, move


@kernel
def _clipped(distance: float) -> float:
    return min(max(distance, -WIDEST_GAP), WIDEST_GAP)

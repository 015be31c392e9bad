"""What follows a change to an event: read the quotes, pool each market, then publish and judge each of its lines."""

from fairline.engine import detector
from fairline.engine.combinations import find_combinations
from fairline.engine.state.board import Board, Event, Line, Market, Workspace
from fairline.engine.state.journal import Journal
from fairline.engine.state.names import NameAttributes
from fairline.engine.state.rules import Rules
from fairline.engine.updater.curves import curve_for
from fairline.engine.updater.events import notice_play
from fairline.engine.updater.knowledge import fade_news, with_knowledge
from fairline.engine.updater.leading import follow_leaders
from fairline.engine.updater.posterior import Belief, at_risk, is_kept_up, main_line, pool_line, pool_market, read_off
from fairline.engine.updater.publish import publish, trace
from fairline.engine.updater.quotes import read_market
from fairline.engine.updater.related import mark_related
from fairline.engine.updater.trends import adjust_quotes
from fairline.jit.compiler import kernel
from fairline.jit.records import Table
from fairline.maths.scores import Curve


@kernel
def update(
    board: Board,
    rules: Rules,
    names: Table[NameAttributes],
    work: Workspace,
    journal: Journal,
    event: Event,
    now: int,
    is_news: bool,
) -> None:
    """Without news, as when prices expire, alerts may close but nothing is published or fired."""
    mark_related(board, rules, event, names[event.sport].has_draws)
    market = board.markets[event.changed_markets]
    while market.slot:
        read_market(board, rules, work, journal, market, now)
        notice_play(board, journal, event, market)
        market = board.markets[market.next_changed]
    market = board.markets[event.changed_markets]
    while market.slot:
        follow_leaders(board, rules, names, event, market, is_news, journal.status[0].rebuilding)
        adjust_quotes(board, rules, event, market, now)
        market = board.markets[market.next_changed]

    market = board.markets[event.changed_markets]
    while market.slot:
        market.changed = market.has_value = False
        if is_news or market.open_alerts:
            _price_lines(board, rules, work, journal, market, now, is_news)
        if market.has_value and is_news:
            find_combinations(board, rules, journal, market, now)
        market = board.markets[market.next_changed]
    event.changed_markets = 0


@kernel
def _price_lines(
    board: Board, rules: Rules, work: Workspace, journal: Journal, market: Market, now: int, is_news: bool
) -> None:
    packets, curve = work.packets, curve_for(board, rules, board.events[market.event], market)
    main = main_line(board, rules, market) if curve.scores else board.lines[0]
    if main.slot:
        pooled = pool_market(board, rules, packets, market, main, curve, now)
    # Lines that cannot be read off come last, since pooling one writes over the market's packets.
    for is_read_off in (True, False):
        line = board.lines[market.lines if main.slot or not is_read_off else 0]
        while line.slot:
            if is_kept_up(line) and is_read_off == (line.paired and main.slot != 0):
                if is_read_off:
                    books = read_off(board, rules, packets, pooled, main, line, curve, now)
                else:
                    books = pool_line(board, rules, packets, market, line, curve, now)
                is_pooled_here = not is_read_off or line.slot == main.slot
                _settle_line(board, rules, work, journal, line, curve, books, is_pooled_here, now, is_news)
            line = board.lines[line.next]


@kernel
def _settle_line(
    board: Board,
    rules: Rules,
    work: Workspace,
    journal: Journal,
    line: Line,
    curve: Curve,
    books: Belief,
    is_pooled_here: bool,
    now: int,
    is_news: bool,
) -> None:
    packets, status, market, belief = work.packets, journal.status[0], board.markets[line.market], books
    if market.knowledge or (market.place >= 0 and board.events[line.event].has_estimate):
        if is_news and books.nu:
            fade_news(board, packets, line, books.nu)
        belief = with_knowledge(board, rules, journal, packets, market, line, curve, books)
    if belief.nu:
        line.at_risk = at_risk(board, rules, market, line, curve, packets.mean[0])
        if is_news:
            publish(board, journal, packets, line, belief)
        if is_news and is_pooled_here and status.trace_every >= 0:
            trace(board, journal, packets, line, belief)
    if status.judges_history or not status.rebuilding:
        detector.judge(board, rules, journal, packets, line, belief, now, is_news)

"""What follows a change to an event: read the quotes, pool each line, publish it and judge its prices."""

from fairline.engine import detector
from fairline.engine.state.board import Board, Event, Line, Market, Workspace
from fairline.engine.state.journal import Journal
from fairline.engine.state.names import NameAttributes
from fairline.engine.state.rules import MONEYLINE, SPREADS, TOTALS, Rules
from fairline.engine.updater.events import notice_play
from fairline.engine.updater.knowledge import fade_news, with_knowledge
from fairline.engine.updater.leading import follow_leaders
from fairline.engine.updater.posterior import at_risk, pool_line
from fairline.engine.updater.prices import mark_changed
from fairline.engine.updater.publish import publish, trace
from fairline.engine.updater.quotes import read_market
from fairline.engine.updater.trends import adjust_quotes
from fairline.jit.compiler import kernel
from fairline.jit.records import NO_TIME, Table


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
    spreads = board.markets[event.main_markets[SPREADS]]
    if spreads.slot and rules.profiles[spreads.profile].totals:  # then the markets inform each other
        if board.markets[event.main_markets[TOTALS]].changed:
            mark_changed(event, spreads)
        if spreads.changed and names[event.sport].has_draws:
            mark_changed(event, board.markets[event.main_markets[MONEYLINE]])
    market = board.markets[event.changed_markets]
    while market.slot:
        read_market(board, rules, work, journal, market, now)
        notice_play(board, journal, event, market)
        market = board.markets[market.next_changed]

    first_alert = journal.alerts[0].count + 1
    market = board.markets[event.changed_markets]
    while market.slot:
        market.changed = False
        follow_leaders(board, rules, names, event, market, is_news, journal.status[0].rebuilding)
        adjust_quotes(board, rules, event, market, now)
        if is_news and market.knowledge:
            _fade(board, rules, work, market, now)
        line = board.lines[market.lines if is_news or market.open_alerts else 0]
        while line.slot:
            if line.standing or line.is_watched or line.traced != NO_TIME:  # the last two need a close, quoted or not
                _update_line(board, rules, work, journal, market, line, now, is_news)
            line = board.lines[line.next]
        market = board.markets[market.next_changed]
    event.changed_markets = 0
    detector.share_event_cap(rules.policy[0], journal, event, first_alert)


@kernel
def _fade(board: Board, rules: Rules, work: Workspace, market: Market, now: int) -> None:
    line = board.lines[market.lines]
    while line.slot:
        books = pool_line(board, rules, work.packets, market, line, now)
        if books.nu:
            fade_news(board, work.packets, line, books.nu)
        line = board.lines[line.next]


@kernel
def _update_line(
    board: Board, rules: Rules, work: Workspace, journal: Journal, market: Market, line: Line, now: int, is_news: bool
) -> None:
    packets, status = work.packets, journal.status[0]
    belief = pool_line(board, rules, packets, market, line, now)
    if market.knowledge:
        belief = with_knowledge(board, rules, journal, packets, market, line, belief)
    if belief.nu:
        line.at_risk = at_risk(board, rules, market, line, packets.mean[0])
        if is_news:
            publish(board, journal, packets, line, belief)
        if is_news and status.trace_every >= 0:
            trace(board, journal, packets, line, belief)
    if status.judges_history or not status.rebuilding:
        detector.judge(board, rules, journal, packets, line, belief, now, is_news)

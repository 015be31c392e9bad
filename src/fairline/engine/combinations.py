"""Arbitrages and middles among the user's books. Each has a side with an edge, which must pass an alert's guards."""

from fairline.engine.state.board import FIRST, Board, Line, Market, Price, Selection
from fairline.engine.state.journal import Journal, append_offer
from fairline.engine.state.rules import Rules
from fairline.engine.state.track_records import HASH
from fairline.engine.updater.doubts import doubt_about
from fairline.engine.updater.evidence import is_current
from fairline.jit.compiler import kernel

LEAST_MIDDLE_ODDS = 1.5  # with a shorter side, a middle is only a single bet and a hedge that seldom pays
LEAST_RETURN = 0.001


@kernel
def find_combinations(board: Board, rules: Rules, journal: Journal, market: Market, now: int) -> None:
    line = board.lines[market.lines]
    while line.slot:
        _find_best_prices(board, rules, line, now)
        line = board.lines[line.next]
    line = board.lines[market.lines]
    while line.slot:
        if not line.paired and market.winners == 1:
            _back_every_outcome(board, journal, line, now)
        selection = board.selections[line.selections]
        while selection.slot:
            _pair(board, journal, market, selection, now)
            selection = board.selections[selection.next]
        line = board.lines[line.next]


@kernel
def _find_best_prices(board: Board, rules: Rules, line: Line, now: int) -> None:
    selection = board.selections[line.selections]
    while selection.slot:
        selection.best_back = selection.best_lay = 0
        selection = board.selections[selection.next]
    quote = board.quotes[line.quotes if line.standing else 0]
    while quote.slot:
        can_bet = rules.books[board.sources[quote.source].book_index].can_bet
        price = board.prices[quote.prices if can_bet and is_current(board.events[line.event], quote, now) else 0]
        while price.slot:
            selection = board.selections[price.selection]
            best = board.prices[selection.best_lay if price.lay else selection.best_back]
            is_better = (
                price.value > 0
                and price.is_takeable
                and (price.net_odds, price.limit, -price.since) > (best.net_odds, best.limit, -best.since)
            )
            if is_better and not doubt_about(board, rules, price, price.edge, False, now):
                if price.lay:
                    selection.best_lay = price.slot
                else:
                    selection.best_back = price.slot
            price = board.prices[price.next]
        quote = board.quotes[quote.next_on_line]


@kernel
def _back_every_outcome(board: Board, journal: Journal, line: Line, now: int) -> None:
    cost, legs, digest = 0.0, 0, 0
    selection = board.selections[line.selections]
    while selection.slot:
        if selection.column >= 0 and selection.best_back:
            price = board.prices[selection.best_back]
            cost, legs, digest = cost + 1 / price.net_odds, legs + 1, digest ^ _digest(price)
        selection = board.selections[selection.next]
    if legs == line.outcomes >= 2 and cost * (1 + LEAST_RETURN) < 1 and digest != line.combination:
        line.combination, number = digest, journal.legs[0].count
        selection = board.selections[line.selections]
        while selection.slot:
            if selection.column >= 0:
                _log_leg(board, journal, board.prices[selection.best_back], number, now)
            selection = board.selections[selection.next]


@kernel
def _pair(board: Board, journal: Journal, market: Market, selection: Selection, now: int) -> None:
    """The best bet against this one: its own lay, or for a first side, the second at the same line or beyond."""
    price, own_line = board.prices[selection.best_back], board.lines[selection.line]
    if not price.slot:
        return
    partner = board.prices[selection.best_lay]
    best = _expected_return(price, partner, False)
    line = board.lines[market.lines if own_line.paired and selection.role == FIRST else 0]
    while line.slot:
        second = board.selections[line.selections]
        second = board.selections[second.next] if second.role == FIRST else second
        other = board.prices[second.best_back if line.paired and line.cut >= own_line.cut else 0]
        value = _expected_return(price, other, line.cut > own_line.cut)
        if value > best:
            partner, best = other, value
        line = board.lines[line.next]
    digest = _digest(price) ^ _digest(partner)
    if best > LEAST_RETURN and digest != selection.combination:
        selection.combination, number = digest, journal.legs[0].count
        _log_leg(board, journal, price, number, now)
        _log_leg(board, journal, partner, number, now)


@kernel
def _expected_return(price: Price, other: Price, has_gap: bool) -> float:
    """With stakes that pay the same whichever side wins. 0 if the two make no arbitrage or middle."""
    if not other.slot or other.book == price.book:
        return 0.0
    cost = 1 / price.net_odds + 1 / other.net_odds
    is_middle = has_gap and min(price.net_odds, other.net_odds) >= LEAST_MIDDLE_ODDS
    return (price.edge / price.net_odds + other.edge / other.net_odds) / cost if cost < 1 or is_middle else 0.0


@kernel
def _digest(price: Price) -> int:
    return (int(price.slot) * 1009 + price.since + int(price.value * 1000)) % (2**31 - 1) * HASH


@kernel
def _log_leg(board: Board, journal: Journal, price: Price, number: int, now: int) -> None:
    row = append_offer(board, journal, journal.legs, price, now)
    row.step, row.combination, row.since = journal.status[0].step, number, price.since
    row.net_odds, row.edge = price.net_odds, price.edge
    row.at_risk = board.lines[board.quotes[price.quote].line].at_risk

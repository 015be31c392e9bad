"""Judges standing prices against the posterior: one alert per opportunity."""

import math
from typing import NamedTuple

from fairline.engine.state.board import RUNNER, Board, Event, Line, Price
from fairline.engine.state.journal import AlertEndRow, Journal, append_offer
from fairline.engine.state.rules import SPREADS, TOTALS, Book, Policy, Rules
from fairline.engine.updater.copies import group_of
from fairline.engine.updater.doubts import doubt_about, report
from fairline.engine.updater.evidence import is_current
from fairline.engine.updater.posterior import Belief
from fairline.engine.updater.related import expected_of
from fairline.jit.compiler import kernel
from fairline.jit.records import HOUR, NO_TIME
from fairline.maths import betting
from fairline.maths.pooling import Packets, chance_of

SAFETY = 1.28  # standard errors: nine times in ten, the curve is off by less


class PricedBet(NamedTuple):
    """A price as it is backed: a lay is a bet on the opposite."""

    fair_prob: float  # of the outcome as named
    chance: float
    odds: float
    commission: float
    edge: float


@kernel
def judge(
    board: Board, rules: Rules, journal: Journal, packets: Packets, line: Line, belief: Belief, now: int, may_fire: bool
) -> None:
    policy, event, market = rules.policy[0], board.events[line.event], board.markets[line.market]
    is_in_time = policy.in_play if event.in_play else event.start - now <= policy.max_days * 24 * HOUR
    quote = board.quotes[line.quotes]
    while quote.slot:
        price = board.prices[quote.prices if quote.standing or line.is_watched else 0]
        book = rules.books[board.sources[quote.source].book_index]
        while price.slot:
            column = board.selections[price.selection].column
            bet = _as_bet(book, price, chance_of(packets.mean[max(column, 0)], market.winners), line.at_risk)
            is_offer = price.value > 0 and belief.nu > 0 and column >= 0 and quote.is_offer
            has_edge = is_offer and bet.edge > 0
            others = _support(board, packets, belief, price) if has_edge else 0
            is_judged = has_edge and (others >= policy.min_sources or belief.has_forecast)
            doubt = (
                doubt_about(board, rules, price, bet.edge, _is_outlier(packets, belief, price), now) if is_judged else 0
            )
            is_judged = is_judged and _survives_model_error(bet, belief)

            price.net_odds, price.edge = betting.after_commission(bet.odds, bet.commission), bet.edge
            price.is_takeable = is_offer and is_in_time and price.limit > 0 and is_judged == has_edge and not doubt
            market.has_value |= price.is_takeable and has_edge and book.can_bet

            is_judged = is_judged and bet.edge >= policy.min_edge and policy.min_price <= bet.odds <= policy.max_price
            if price.alert_open and (doubt or not is_judged):
                is_false = is_offer and not has_edge and price.value == price.alerted_value
                _log_end(board, journal, price, now, False).is_false = is_false
            if is_judged and may_fire and is_in_time and is_current(event, quote, now):
                if doubt:
                    report(board, journal, price, doubt, bet.edge, now)
                elif book.can_bet and price.limit > 0:
                    if _is_clearly_better(policy, price):
                        close_alert(board, journal, price, now)
                        _fire(board, rules, book, journal, price, bet, belief.nu, others)
                    elif not price.alert_open:
                        _log_end(board, journal, price, now, True)
            price = board.prices[price.next]
        quote = board.quotes[quote.next_on_line]


@kernel
def _as_bet(book: Book, price: Price, fair_prob: float, at_risk: float) -> PricedBet:
    chance, odds = 1 - fair_prob if price.lay else fair_prob, betting.backing_odds(price.value, price.lay)
    commission = betting.cost_of_winning(odds, book.commission, _fee_rate(book, price))
    return PricedBet(
        fair_prob, chance, odds, commission, betting.edge(chance, betting.after_commission(odds, commission), at_risk)
    )


@kernel
def _survives_model_error(bet: PricedBet, belief: Belief) -> bool:
    """On a line that the books do not quote, some edge must be left even if the model has misjudged it."""
    error = math.sqrt(belief.model_variance * bet.chance * (1 - bet.chance))
    return (bet.chance - SAFETY * error) * betting.after_commission(bet.odds, bet.commission) > 1


@kernel
def _fee_rate(book: Book, price: Price) -> float:
    return book.fee_rate if math.isnan(price.fee_rate) else price.fee_rate


@kernel
def _support(board: Board, packets: Packets, belief: Belief, price: Price) -> int:
    """How many independent sources vouch for the line, besides this price's own."""
    group, is_counted = group_of(board.sources[board.quotes[price.quote].source]), False
    for i in range(belief.packets):
        packet = packets.rows[i]
        is_counted |= packet.group == group and packet.vote > 0 and packet.vouches
    others, selection = belief.sources - is_counted, board.selections[price.selection]
    return min(others, selection.backers - 1) if selection.role == RUNNER else others  # who omits it has no view


@kernel
def _is_outlier(packets: Packets, belief: Belief, price: Price) -> bool:
    is_outlier = False
    for i in range(belief.packets):
        is_outlier |= packets.rows[i].book == price.book and packets.rows[i].vote == 0
    return is_outlier


@kernel
def _is_clearly_better(policy: Policy, price: Price) -> bool:
    if not price.alerted_value:
        return True
    before = betting.backing_odds(price.alerted_value, price.lay)
    return betting.backing_odds(price.value, price.lay) > before * (1 + policy.better_by)


@kernel
def _fire(
    board: Board, rules: Rules, book: Book, journal: Journal, price: Price, bet: PricedBet, nu: float, others: int
) -> None:
    policy, event, selection = rules.policy[0], board.events[price.event], board.selections[price.selection]
    line = board.lines[selection.line]
    at_risk = line.at_risk
    least = betting.odds_for_edge(policy.min_edge, bet.chance, at_risk, book.commission, _fee_rate(book, price))

    row = append_offer(board, journal, journal.alerts, price, event.clock)
    row.step, row.in_play, row.sources = journal.status[0].step, event.in_play, others
    row.sport, row.home, row.away, row.start_time = event.sport, event.home, event.away, event.start
    row.fair_prob, row.nu, row.at_risk, row.commission = bet.fair_prob, nu, at_risk, bet.commission
    row.edge, row.min_price = bet.edge, betting.backing_odds(least, price.lay)
    row.confirmed_ts = price.seen
    row.event_id, row.market, row.subject = event.name, line.key, board.markets[line.market].subject
    row.line, row.outcome, row.stake_limit = selection.slip_line, selection.outcome, price.limit
    row.expected_margin, row.expected_total = (
        expected_of(board, rules, event, SPREADS),
        expected_of(board, rules, event, TOTALS),
    )
    remember_alert(board, price, price.value, event.clock, True)


@kernel
def remember_alert(board: Board, price: Price, value: float, ts: int, is_open: bool) -> None:
    line = board.lines[board.quotes[price.quote].line]
    line.is_watched = True
    opened = int(is_open) - int(price.alert_open)
    board.markets[line.market].open_alerts += opened
    board.events[line.event].open_alerts += opened
    price.alerted_value, price.alerted_at, price.alert_open = value, ts, is_open


@kernel
def close_alert(board: Board, journal: Journal, price: Price, now: int) -> None:
    if price.alert_open:
        _log_end(board, journal, price, now, False)


@kernel
def _log_end(board: Board, journal: Journal, price: Price, now: int, is_reopened: bool) -> AlertEndRow:
    """An alert that opens again is the same opportunity, so nobody is told twice."""
    remember_alert(board, price, price.alerted_value, price.alerted_at, is_reopened)
    row = append_offer(board, journal, journal.alert_ends, price, price.alerted_at)
    row.price, row.lapsed, row.is_false = price.alerted_value, journal.status[0].retiring, False
    row.judged_ts = max(now, price.alerted_at)
    row.closed_ts = NO_TIME if is_reopened else row.judged_ts
    return row


@kernel
def close_event_alerts(board: Board, journal: Journal, event: Event, now: int) -> None:
    price = board.prices[event.oldest]
    while price.slot:
        close_alert(board, journal, price, now)
        price = board.prices[price.newer]

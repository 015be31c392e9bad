"""The kernel's main loop: apply all the ticks of a step, then judge what they changed."""

from fairline.engine import detector
from fairline.engine.markets import update
from fairline.engine.state.board import Board, Event, Workspace, has_room
from fairline.engine.state.journal import Journal, Refusal, Status, Tick, can_hold, refuse
from fairline.engine.state.names import NameAttributes
from fairline.engine.state.rules import Rules
from fairline.engine.updater import events, prices
from fairline.engine.updater.knowledge import apply_knowledge
from fairline.engine.updater.slots import event_of, find_market, price_of
from fairline.jit.compiler import by_reference, kernel
from fairline.jit.records import DAY, NO_NAME, NO_TIME, Table
from fairline.ticks import Action, Cause


def run_steps(
    board: Board,
    rules: Rules,
    names: Table[NameAttributes],
    work: Workspace,
    journal: Journal,
    ticks: Table[Tick],
    row: int,
) -> int:
    """Work from `row` until the ticks end or a step needs room or factors, and return the next row."""
    return _run(by_reference(board), by_reference(rules), names, by_reference(work), by_reference(journal), ticks, row)


@kernel
def _run(
    board: Board,
    rules: Rules,
    names: Table[NameAttributes],
    work: Workspace,
    journal: Journal,
    ticks: Table[Tick],
    row: int,
) -> int:
    status = journal.status[0]
    while row < len(ticks):
        status.ticks, status.rows = _measure_step(board, names, ticks, row)
        status.needs_factors = _needs_factors(board, names, status, ticks, row)
        if status.needs_factors or not (has_room(board, status.ticks) and can_hold(journal, status.rows)):
            break
        if _is_sweep(ticks[row]):
            _sweep(board, rules, names, work, journal, ticks[row])
        else:
            _step(board, rules, names, work, journal, ticks, row, row + status.ticks)
        row += status.ticks
    prices.finish_renewals(board, journal)
    return row


@kernel
def _is_sweep(tick: Tick) -> bool:
    return tick.action == Action.RETIRE or tick.event_id == NO_NAME


@kernel
def _measure_step(board: Board, names: Table[NameAttributes], ticks: Table[Tick], first: int) -> tuple[int, int]:
    """How many ticks the step has, and the most rows that it can add to one of the journal's tables."""
    every_price = board.prices[0].rows_in_use
    if ticks[first].event_id == NO_NAME:
        return 1, 2 * every_price
    end, reached = first + 1, board.events[names[ticks[first].event_id].event].price_count
    while end < len(ticks) and ticks[end].step == ticks[first].step and not _is_sweep(ticks[end]):
        if ticks[end].event_id != ticks[end - 1].event_id:
            reached += board.events[names[ticks[end].event_id].event].price_count
        end += 1
    return end - first, 2 * (end - first + min(reached, every_price))


@kernel
def _needs_factors(board: Board, names: Table[NameAttributes], status: Status, ticks: Table[Tick], first: int) -> bool:
    """Whether one of the step's games has yet to be given its learned factors for the step's day."""
    if _is_sweep(ticks[first]):
        return False
    event = board.events[names[ticks[first].event_id].event]
    status.day = (max(ticks[first].clock, event.clock) if event.slot else ticks[first].clock) // DAY
    for row in range(first, first + status.ticks):
        event = board.events[names[ticks[row].event_id].event]
        sport = event.sport if event.slot and event.sport != NO_NAME else ticks[row].sport
        status.sport_family = names[sport].sport_family
        if names[status.sport_family].learned_day != status.day:
            return True
    return False


@kernel
def _step(
    board: Board,
    rules: Rules,
    names: Table[NameAttributes],
    work: Workspace,
    journal: Journal,
    ticks: Table[Tick],
    first: int,
    end: int,
) -> None:
    touched = _touch_events(board, names, ticks, first, end)
    event = board.events[touched]
    while event.slot:
        _pass_time(board, rules, names, work, journal, event, event.step_time)
        event = board.events[event.next]
    journal.status[0].step += 1
    event = board.events[touched]
    while event.slot:
        was_in_play = event.in_play
        events.advance(board, names, journal, event)
        if event.in_play and not was_in_play:  # the start was moved back
            detector.close_event_alerts(board, journal, event, event.clock)
        event = board.events[event.next]

    _apply_ticks(board, names, journal, ticks, first, end)

    only_expiries = ticks[first].action == Action.EXPIRE
    event = board.events[touched]
    while event.slot:
        event.touched = False
        is_news = event.changed_markets != 0 and not only_expiries
        _drop_replaced_and_expired(board, rules, journal, event)
        update(board, rules, names, work, journal, event, ticks[first].ts if only_expiries else event.clock, is_news)
        event.passed_start = NO_TIME
        event = board.events[event.next]


@kernel
def _touch_events(board: Board, names: Table[NameAttributes], ticks: Table[Tick], first: int, end: int) -> int:
    """Chain the step's events, and return the first."""
    touched = 0
    for row in range(first, end):
        tick = ticks[row]
        if tick.action == Action.REFUSED and not names[tick.event_id].event:
            continue
        event = event_of(board, names, tick.event_id)
        if not event.touched:
            event.touched, event.next, touched = True, touched, event.slot
            event.step_time, event.start_given = tick.clock, event.clock
        event.step_time, event.received = max(event.step_time, tick.clock), tick.received
        events.describe(event, tick)
    return touched


@kernel
def _apply_ticks(
    board: Board, names: Table[NameAttributes], journal: Journal, ticks: Table[Tick], first: int, end: int
) -> None:
    for row in range(first, end):
        tick = ticks[row]
        if tick.action == Action.PRICE and not _may_open(board, names, journal, tick):
            _refuse_tick(journal, Refusal.TOO_MANY_MARKETS, tick)
            tick.action, tick.market = Action.DETAILS, NO_NAME
        if tick.action == Action.PRICE:
            events.note_draw(board, names, journal, board.events[names[tick.event_id].event], tick)
    for row in range(first, end):
        tick = ticks[row]
        if tick.market != NO_NAME and Action.REFUSED != tick.action < Action.PRIOR:
            event = board.events[names[tick.event_id].event]
            price = price_of(board, names, event, events.market_key(board, names, event, tick), tick)
            tick.price_slot = price.slot
            if price.slot and tick.action == Action.PRICE:
                price.last_row = row
    for row in range(first, end):
        tick = ticks[row]
        if tick.action == Action.PRICE:
            price = board.prices[tick.price_slot]
            if not price.slot:
                _refuse_tick(journal, Refusal.MARKET_TOO_LARGE, tick)
            elif price.last_row == row or ticks[price.last_row].ts != tick.ts:  # same timestamp: the last wins
                prices.apply_price(board, names, journal, price, tick)
    for row in range(first, end):
        tick = ticks[row]
        if tick.action >= Action.PRIOR:
            apply_knowledge(board, names, journal, board.events[names[tick.event_id].event], tick)
        elif tick.action != Action.PRICE:
            _apply_other(board, names, journal, board.events[names[tick.event_id].event], tick)


@kernel
def _refuse_tick(journal: Journal, cause: int, tick: Tick) -> None:
    ts = tick.ts if tick.received == NO_TIME else tick.received  # by which a reply finds it
    refuse(journal, cause, ts, tick.feed, tick.event_id, tick.market)


@kernel
def _may_open(board: Board, names: Table[NameAttributes], journal: Journal, tick: Tick) -> bool:
    if board.markets[0].rows_in_use < journal.status[0].most_markets or journal.status[0].rebuilding:
        return True
    event = board.events[names[tick.event_id].event]
    return find_market(board, event, names[tick.market].family, tick.subject).slot > 0


@kernel
def _apply_other(board: Board, names: Table[NameAttributes], journal: Journal, event: Event, tick: Tick) -> None:
    price = board.prices[tick.price_slot]
    if tick.action == Action.RENEW:
        prices.renew_feed(board, journal, event, tick.feed, tick.ts)
    elif tick.action == Action.SNAPSHOT:
        prices.withdraw_unlisted(board, journal, event, tick.feed, tick.ts, Cause.WITHDRAWN)
    elif tick.action == Action.REFUSED:
        prices.withdraw_refused(board, names, journal, event, events.market_key(board, names, event, tick), tick)
    elif tick.action == Action.EXPIRE and price.slot:
        prices.change(board, journal, price, 0.0, tick.ts, Cause.EXPIRED)
    elif tick.action == Action.SEEN and price.slot:
        if tick.price:  # it was this repeat that bore the price out
            prices.announce(board, journal, price, tick.ts, Cause.CONFIRMED)
        prices.renew(board, journal, price, tick.ts)
    elif tick.action in (Action.OPEN_ALERT, Action.CLOSED_ALERT) and price.slot:
        detector.remember_alert(board, price, tick.price, tick.ts, tick.action == Action.OPEN_ALERT)


@kernel
def _drop_replaced_and_expired(board: Board, rules: Rules, journal: Journal, event: Event) -> None:
    market = board.markets[event.changed_markets]
    while market.slot:
        source = board.sources[market.sources]
        while source.slot:
            if source.has_new_line:
                prices.withdraw_replaced_lines(board, journal, source)
            source = board.sources[source.next]
        market = board.markets[market.next_changed]
    while _next_expiry(board, rules, journal, event) < event.clock:  # prices that were too old on arrival
        prices.expire_oldest(board, journal, event, rules.policy[0].expiry)


@kernel
def _next_expiry(board: Board, rules: Rules, journal: Journal, event: Event) -> int:
    if not event.oldest or journal.status[0].rebuilding:
        return -NO_TIME
    return board.prices[event.oldest].seen + rules.policy[0].expiry


@kernel
def _pass_time(
    board: Board,
    rules: Rules,
    names: Table[NameAttributes],
    work: Workspace,
    journal: Journal,
    event: Event,
    until: int,
) -> None:
    """Expiries and the start happen at their own times, however late they are noticed. They only close alerts."""
    while True:
        expiry = _next_expiry(board, rules, journal, event)
        if not event.in_play and NO_TIME < event.start <= min(until, expiry):
            event.in_play = True
            if not journal.status[0].rebuilding:
                detector.close_event_alerts(board, journal, event, event.start)
        elif expiry < until:
            journal.status[0].step += 1
            prices.expire_oldest(board, journal, event, rules.policy[0].expiry)
            update(board, rules, names, work, journal, event, expiry, False)
        else:
            return


@kernel
def _sweep(
    board: Board, rules: Rules, names: Table[NameAttributes], work: Workspace, journal: Journal, tick: Tick
) -> None:
    """Time passes for silent events, or a lost feed's prices go."""
    if tick.action == Action.RETIRE:
        event = board.events[names[tick.event_id].event]
        journal.status[0].retiring = True
        while event.open_alerts and event.oldest:
            _pass_time(board, rules, names, work, journal, event, _next_expiry(board, rules, journal, event) + 1)
        journal.status[0].retiring = False
        return
    slot, left = 0, board.events[0].rows_in_use
    while left:
        slot += 1
        event = board.events[slot]
        left -= event.slot > 0
        if event.oldest:
            now = max(tick.received - event.lag, event.clock)
            _pass_time(board, rules, names, work, journal, event, now)
            if tick.action == Action.SNAPSHOT:
                journal.status[0].step += 1
                prices.withdraw_unlisted(board, journal, event, tick.feed, now + 1, Cause.EXPIRED)
                update(board, rules, names, work, journal, event, now, False)

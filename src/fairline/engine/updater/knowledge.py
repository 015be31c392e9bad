"""The user's own packets. They join the posterior after the cap, and are not doubted for disagreeing."""

import math

from fairline.engine.state.board import HOME_TOTAL, MAX_KNOWLEDGE, Board, Event, Knowledge, Line, Market, add_row
from fairline.engine.state.journal import Journal, Refusal, Tick, append, refuse, selection_id
from fairline.engine.state.names import NameAttributes
from fairline.engine.state.rules import MONEYLINE, SPREADS, TOTALS, Rules
from fairline.engine.updater.curves import curve_for
from fairline.engine.updater.posterior import Belief
from fairline.engine.updater.prices import mark_changed
from fairline.engine.updater.related import expected_of, has_sides, lay_out_score
from fairline.engine.updater.slots import market_of, selection_of
from fairline.jit.compiler import kernel
from fairline.jit.records import Table
from fairline.maths.pooling import GAP_PER_DEVIATION, Packets, add_own
from fairline.maths.related import team_score
from fairline.maths.scores import Curve, implied_location, location_at, price_line
from fairline.ticks import Action


@kernel
def apply_knowledge(board: Board, names: Table[NameAttributes], journal: Journal, event: Event, tick: Tick) -> None:
    """One outcome's count, or a withdrawal. A packet replaces an older one of the same name."""
    step, name, author, observations = journal.status[0].step, tick.feed, tick.book, tick.price
    known = board.knowledge[event.knowledge]
    while known.slot and known.name != name:
        known = board.knowledge[known.next]
    if not known.slot:
        known = add_row(board.knowledge, event.slot)
        known.next, event.knowledge, known.name = event.knowledge, known.slot, name
        event.price_count += 1  # it can add rows to the journal, as a price can
    elif tick.ts < known.given or (tick.ts == known.given and known.step != step):
        return  # superseded, or sent again
    if known.step != step or tick.ts != known.given:
        if known.line:
            market = board.markets[board.lines[known.line].market]
            market.knowledge -= 1
            mark_changed(event, market)
        known.step, known.given, known.kind, known.author = step, tick.ts, tick.action, author
        known.line = known.tallies = 0
        known.faded, known.anchored, known.refused = 0.0, False, False

    stored_as = 0
    if tick.action != Action.FORGET:
        market = market_of(board, names, event, tick.market, tick.subject)
        selection = selection_of(board, names, event, market, tick.market, tick)
        if not selection.slot or (not known.line and market.knowledge == MAX_KNOWLEDGE):
            refuse(journal, Refusal.MARKET_TOO_LARGE, tick.ts, name, tick.event_id, tick.market)
            return
        if not known.line:
            known.line = selection.line
            market.knowledge += 1
            event.has_estimate |= tick.action == Action.ESTIMATE
        line = board.lines[selection.line]
        line.is_watched = line.field_changed = True
        tally = board.tallies[known.tallies]
        while tally.slot and tally.selection != selection.slot:
            tally = board.tallies[tally.next]
        if tally.slot:  # the same packet twice in one step
            return
        tally = add_row(board.tallies, event.slot)
        tally.next, known.tallies = known.tallies, tally.slot
        tally.selection, tally.observations = selection.slot, observations
        mark_changed(event, market)
        stored_as = selection_id(board, journal, selection)
    row = append(journal.knowledge)
    row.step, row.ts, row.clock, row.received = step, tick.ts, event.clock, event.received
    row.event_id, row.name, row.author, row.action = event.name, name, author, tick.action
    row.selection_id, row.observations = stored_as, observations


@kernel
def fade_news(board: Board, packets: Packets, line: Line, market_nu: float) -> None:
    """News fades as the books move the way that it points, for then their lines already hold it."""
    known = board.knowledge[board.events[line.event].knowledge]
    while known.slot:
        if known.line == line.slot and known.kind == Action.NEWS:
            nu, moved, expected = _observations(board, known), 0.0, 0.0
            tally = board.tallies[known.tallies]
            while tally.slot:
                chance = packets.mean[max(board.selections[tally.selection].column, 0)]
                if not known.anchored:
                    tally.anchor = chance
                    tally.shift = (tally.observations - nu * chance) / max(market_nu + nu, 1.0)
                moved += (chance - tally.anchor) * tally.shift
                expected += tally.shift**2
                tally = board.tallies[tally.next]
            known.anchored = True
            if expected:
                known.faded = min(max(known.faded, moved / expected), 1.0)
        known = board.knowledge[known.next]


@kernel
def with_knowledge(
    board: Board,
    rules: Rules,
    journal: Journal,
    packets: Packets,
    market: Market,
    line: Line,
    curve: Curve,
    books: Belief,
) -> Belief:
    event = board.events[line.event]
    nu, row, vouched = books.nu, books.packets, False
    for subtracting in range(2):  # last, so that what was added can be taken away
        known = board.knowledge[event.knowledge]
        while known.slot:
            own_line, own_nu = board.lines[known.line], _observations(board, known)
            is_estimate = known.kind == Action.ESTIMATE and known.line != 0
            applies = (
                (is_estimate or own_line.market == market.slot) and (own_nu < 0) == subtracting and known.faded < 1
            )
            applies = applies and row < len(packets.rows)
            if applies and line.outcomes >= 2 and not (event.in_play and known.given < event.start):
                if is_estimate:
                    own_nu *= _nu_per_precision(board, rules, own_line)
                    is_laid_out = own_nu > 0 and _lay_out_estimate(board, rules, packets, row, own_line, line, curve)
                else:
                    is_laid_out = _lay_out(board, rules, packets, row, known, line, curve)
                packet = packets.rows[row]
                packet.book, packet.name, packet.nu, packet.vote = known.author, known.name, own_nu, 1.0
                packet.weight = own_nu * (1 - known.faded)
                if is_laid_out and (nu or known.kind != Action.NEWS) and add_own(packets, row, line.outcomes, nu):
                    nu, row, vouched = nu + packet.weight, row + 1, vouched or known.kind != Action.PRIOR
                elif known.line == line.slot and nu and not known.refused:
                    known.refused = True
                    refuse(journal, Refusal.PACKET_DOES_NOT_FIT, event.clock, known.name, event.name, line.key)
            known = board.knowledge[known.next]
    return Belief(nu, books.nu, books.packets, row - books.packets, books.sources, vouched, books.model_variance)


@kernel
def _observations(board: Board, known: Knowledge) -> float:
    total = 0.0
    tally = board.tallies[known.tallies]
    while tally.slot:
        total += tally.observations
        tally = board.tallies[tally.next]
    return total


@kernel
def _lay_out(
    board: Board, rules: Rules, packets: Packets, row: int, known: Knowledge, line: Line, curve: Curve
) -> bool:
    """The packet's chances at this line. False if it does not cover the outcomes or cannot be carried here."""
    own_line = board.lines[known.line]
    if known.line != line.slot and not (own_line.paired and line.paired):
        return False
    covered, running = 0, 0.0
    tally = board.tallies[known.tallies]
    while tally.slot:
        selection = board.selections[tally.selection]
        column = selection.role if own_line.paired else selection.column
        if column >= 0:  # a non-runner's share goes to the rest
            packets.chances[row, column] = tally.observations
            covered, running = covered + 1, running + tally.observations
        tally = board.tallies[tally.next]
    if covered != line.outcomes or not running:
        return False
    for k in range(covered):
        packets.chances[row, k] /= running
    if known.line == line.slot or own_line.cut == line.cut:
        return True
    location = (
        implied_location(rules.exceedance, curve, own_line.cut, packets.chances[row, 0]) if curve.scores else math.nan
    )
    if math.isnan(location):
        return False
    packets.chances[row, 0] = price_line(rules.exceedance, curve, line.cut, location)[0]
    packets.chances[row, 1] = 1 - packets.chances[row, 0]
    return True


@kernel
def _nu_per_precision(board: Board, rules: Rules, own_line: Line) -> float:
    """An estimate is worth more observations the more widely its score varies. 0 if the score has no curve."""
    curve = curve_for(board, rules, board.events[own_line.event], board.markets[own_line.market])
    variance = curve.dispersion * own_line.cut if curve.dispersion else curve.deviation**2
    return variance / GAP_PER_DEVIATION**2


@kernel
def _lay_out_estimate(
    board: Board, rules: Rules, packets: Packets, row: int, own_line: Line, line: Line, curve: Curve
) -> bool:
    """A margin also bears on the moneyline, and a margin or a total on each team's total."""
    event, given, market = board.events[line.event], board.markets[own_line.market], board.markets[line.market]
    score = math.nan
    if (given.slot == market.slot and line.paired) or (given.place == SPREADS and market.place == MONEYLINE):
        score = own_line.cut
    elif given.place in (SPREADS, TOTALS) and market.place >= HOME_TOTAL:
        total = own_line.cut if given.place == TOTALS else expected_of(board, rules, event, TOTALS)
        margin = own_line.cut if given.place == SPREADS else expected_of(board, rules, event, SPREADS)
        score = team_score(total, margin, market.place == HOME_TOTAL)
    if math.isnan(score) or not curve.scores or not (line.paired or has_sides(board, market, line)):
        return False
    return lay_out_score(rules, packets, row, line, curve, location_at(curve, score))

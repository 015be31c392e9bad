"""Writes a line's posterior, and on request its packets, to the journal."""

import math

from fairline.engine.state.board import Board, Line
from fairline.engine.state.journal import Journal, PacketRow, append, selection_id
from fairline.engine.updater.posterior import Belief
from fairline.jit.compiler import kernel
from fairline.maths.pooling import FEATURES, Packets, chance_of

CHANCE_STEP = 0.001
NU_STEP = 0.05
FEATURE_COUNT = len(FEATURES)


@kernel
def publish(board: Board, journal: Journal, packets: Packets, line: Line, belief: Belief) -> None:
    """Small changes are skipped, except under an alert or a user's packet, which the close will grade."""
    event, winners = board.events[line.event], board.markets[line.market].winners
    least = 0.0 if line.is_watched else CHANCE_STEP
    selection = board.selections[line.selections]
    while selection.slot:
        chance = chance_of(packets.mean[max(selection.column, 0)], winners)
        if selection.column >= 0 and (
            abs(chance - selection.published_chance) >= least
            or abs(belief.nu - selection.published_nu) >= NU_STEP * min(belief.nu, selection.published_nu)
            or event.in_play != selection.published_in_play
        ):
            selection.published_chance, selection.published_nu = chance, belief.nu
            selection.published_in_play = event.in_play
            row = append(journal.fair)
            row.step, row.ts, row.in_play = journal.status[0].step, event.clock, event.in_play
            row.selection_id = selection_id(board, journal, selection)
            row.fair_prob, row.nu, row.at_risk, row.sources = chance, belief.nu, line.at_risk, belief.sources
            books = chance_of(packets.books_mean[selection.column], winners) if belief.books_nu else math.nan
            row.own_shift, row.own_nu = chance - books, belief.nu - belief.books_nu
        selection = board.selections[selection.next]


@kernel
def trace(board: Board, journal: Journal, packets: Packets, line: Line, belief: Belief) -> None:
    event, status = board.events[line.event], journal.status[0]
    count, winners = belief.packets + belief.own_packets, board.markets[line.market].winners
    room = len(journal.packets) - 1 - journal.packets[0].count
    is_due = line.standing and event.clock - line.traced >= status.trace_every
    if not is_due or count * line.outcomes > room:
        return
    line.traced, line.is_watched = event.clock, True
    status.pooling += 1
    pooled = 0.0
    for i in range(belief.packets):
        pooled += packets.rows[i].weight
    for i in range(count):
        packet = packets.rows[i]
        share = packet.weight * (belief.books_nu / pooled if i < belief.packets else 1.0) / belief.nu
        selection = board.selections[line.selections]
        while selection.slot:
            if selection.column >= 0:
                row = append(journal.packets)
                row.pooling, row.ts, row.start_time = status.pooling, event.clock, event.start
                row.in_play = event.in_play
                row.selection_id, row.column = selection_id(board, journal, selection), selection.column
                row.packet, row.book, row.name, row.share = i, packet.book, packet.name, share
                row.chance = chance_of(packets.chances[i, selection.column], winners)
                _trace_shifts(row, packets, i, selection.column, i < belief.packets)
                row.book_nu, row.vote, row.weight = packet.nu, packet.vote, packet.weight
                row.fair_prob, row.nu = chance_of(packets.mean[selection.column], winners), belief.nu
                for f in range(FEATURE_COUNT):
                    row.features[f] = packet.features[f] if i < belief.packets else 0.0
            selection = board.selections[selection.next]


@kernel
def _trace_shifts(row: PacketRow, packets: Packets, i: int, column: int, is_from_book: bool) -> None:
    """Each shift as its part of the change in the chance."""
    packet = packets.rows[i]
    shift = packet.carry + packet.offset + packet.drift if is_from_book else 0.0
    change = packets.chances[i, column] - packets.quoted[i, column] if shift else 0.0
    slope = change / shift if shift else 0.0
    row.quoted, row.learned = row.chance - change, packet.learned if is_from_book else 1.0
    row.carry, row.offset, row.drift = slope * packet.carry, slope * packet.offset, slope * packet.drift

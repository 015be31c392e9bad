"""What the kernel has to tell the store, and the ticks that it reads."""

from enum import IntEnum
from typing import NamedTuple, TypeVar, get_args, get_type_hints

from fairline.engine.state.board import Board, Price, Selection
from fairline.jit.compiler import kernel
from fairline.jit.records import Count, Name, Slot, Table, Time, columns, table_of
from fairline.maths.pooling import Features

SPARE_ROWS = 400_000
PACKET_ROOM = 8  # every line of a market lists every book, so packets outnumber prices
# Why a price is suspect. `store.rejects` puts each into words.
NO_DOUBT, FAR, ARBITRAGE, JUMPED, SWAPPED, HALVED, STALE = range(7)


class Refusal(IntEnum):
    MARKET_TOO_LARGE = 0
    PACKET_DOES_NOT_FIT = 1
    TOO_MANY_MARKETS = 2


class Tick:
    step: int
    ts: Time
    received: Time
    action: Count
    feed: Name
    event_id: Name
    sport: Name
    home: Name
    away: Name
    start_time: Time
    book: Name
    market: Name
    subject: Name
    line: float
    outcome: Name
    lay: bool
    price: float  # 0 withdraws
    limit: float
    fee_rate: float
    clock: Time  # `ts`, unless the event is being rebuilt
    selection_id: int  # known only then
    price_slot: Slot  # filled in by the kernel


class Entry:
    count: Count  # in row 0: how many rows follow


class EventRow(Entry):
    step: int
    ts: Time
    event_id: Name
    sport: Name
    home: Name
    away: Name
    start_time: Time


class SelectionRow(Entry):
    selection_id: int
    event_id: Name
    market: Name
    subject: Name
    line: float
    outcome: Name


class OfferRow(Entry):
    ts: Time
    selection_id: int
    book: Name
    lay: bool
    price: float
    feed: Name


class PriceRow(OfferRow):
    price_slot: Slot
    step: int
    clock: Time
    received: Time
    stake_limit: float
    fee_rate: float
    cause: Count
    in_play: bool
    sent_as_h2h: bool


class RenewalRow(OfferRow):
    price_slot: Slot
    received: Time
    last_prematch: Time


class LateRow(OfferRow):
    """A tick that is older than the price held: either the store has it, or it came out of order."""

    received: Time


class FairRow(Entry):
    step: int
    ts: Time
    selection_id: int
    fair_prob: float
    nu: float
    own_nu: float
    own_shift: float  # what the user's packets add to the books' chance; NaN with no books
    at_risk: float
    sources: Count
    in_play: bool


class AlertRow(OfferRow):
    step: int
    sport: Name
    home: Name
    away: Name
    start_time: Time
    in_play: bool
    fair_prob: float
    nu: float
    at_risk: float
    commission: float
    edge: float
    min_price: float
    sources: Count
    confirmed_ts: Time
    # For its stake:
    event_id: Name
    market: Name
    subject: Name
    line: float
    outcome: Name
    stake_limit: float
    expected_margin: float
    expected_total: float


class AlertEndRow(OfferRow):
    closed_ts: Time  # none if the alert has opened again
    judged_ts: Time
    is_false: bool  # its price still stands, and has no edge
    lapsed: bool  # its event fell silent; more input may yet show that the alert stayed open


class SuspectRow(OfferRow):
    since: Time
    doubt: Count
    edge: float


class LegRow(OfferRow):
    """One side of an arbitrage or a middle."""

    step: int
    combination: Count  # the same for each of its sides, within the step
    since: Time
    net_odds: float
    edge: float
    at_risk: float


class RefusalRow(Entry):
    cause: Count
    ts: Time
    feed: Name
    event_id: Name
    market: Name


class KnowledgeRow(Entry):
    step: int
    ts: Time
    clock: Time
    received: Time
    event_id: Name
    name: Name
    author: Name
    action: Count
    selection_id: int
    observations: float


class PacketRow(Entry):
    """One outcome of one packet, for `explain` and `calibrate`."""

    pooling: int  # rows that share it were pooled together
    ts: Time
    start_time: Time
    in_play: bool
    selection_id: int
    column: Count
    packet: Count
    book: Name
    chance: float  # the sum of the next four
    quoted: float
    carry: float
    offset: float
    drift: float
    learned: float
    book_nu: float
    vote: float
    weight: float
    share: float
    name: Name  # of a user's packet
    features: Features
    fair_prob: float
    nu: float


class Status:
    step: int
    selection_id: int
    pooling: int
    rebuilding: bool  # the ticks come from the store: expire nothing and raise no alerts
    judges_history: bool  # raise alerts even so
    retiring: bool
    most_markets: int  # that may be open
    trace_every: Time  # negative: write no packets
    # What the step that did not fit needs:
    ticks: int
    rows: int
    needs_factors: bool  # those of this sport family on this day:
    sport_family: Name
    day: int


class Journal(NamedTuple):
    events: Table[EventRow]
    selections: Table[SelectionRow]
    prices: Table[PriceRow]
    renewals: Table[RenewalRow]
    late: Table[LateRow]
    fair: Table[FairRow]
    alerts: Table[AlertRow]
    alert_ends: Table[AlertEndRow]
    suspects: Table[SuspectRow]
    legs: Table[LegRow]
    refusals: Table[RefusalRow]
    knowledge: Table[KnowledgeRow]
    packets: Table[PacketRow]
    status: Table[Status]


Row = TypeVar("Row", bound=Entry)


@kernel
def append(table: Table[Row]) -> Row:
    table[0].count += 1
    return table[table[0].count]


@kernel
def can_hold(journal: Journal, rows: int) -> bool:
    longest = max(
        journal.events[0].count,
        journal.selections[0].count,
        journal.prices[0].count,
        journal.renewals[0].count,
        journal.late[0].count,
        journal.fair[0].count,
        journal.alerts[0].count,
        journal.alert_ends[0].count,
        journal.suspects[0].count,
        journal.legs[0].count,
        journal.refusals[0].count,
        journal.knowledge[0].count,
        journal.packets[0].count,
    )
    return longest + rows < len(journal.prices)


@kernel
def selection_id(board: Board, journal: Journal, selection: Selection) -> int:
    """The selection's id in the store, which is told its names the first time."""
    if not selection.id:
        journal.status[0].selection_id += 1
        selection.id = journal.status[0].selection_id
        line = board.lines[selection.line]
        row = append(journal.selections)
        row.selection_id, row.outcome = selection.id, selection.outcome
        row.event_id, row.subject = board.events[selection.event].name, board.markets[line.market].subject
        row.market, row.line = line.key, selection.slip_line
    return selection.id


@kernel
def refuse(journal: Journal, cause: int, ts: int, feed: int, event_id: int, market: int) -> None:
    row = append(journal.refusals)
    row.cause, row.ts, row.feed, row.event_id, row.market = cause, ts, feed, event_id, market


Offer = TypeVar("Offer", bound=OfferRow)


@kernel
def append_offer(board: Board, journal: Journal, table: Table[Offer], price: Price, ts: int) -> Offer:
    row = append(table)
    row.selection_id = selection_id(board, journal, board.selections[price.selection])
    row.ts, row.book, row.lay, row.price, row.feed = ts, price.book, price.lay, price.value, price.feed
    return row


def empty_journal(rows: int, status: Table[Status]) -> Journal:
    """A journal that can hold a step of this many rows."""
    records = [get_args(hint)[0] for hint in get_type_hints(Journal).values()][:-1]
    scale = {PacketRow: PACKET_ROOM if columns(status)["trace_every"][0] >= 0 else 0}
    tables = [table_of(record, (rows + rows // 4 + SPARE_ROWS) * scale.get(record, 1) + 1) for record in records]
    return Journal._make([*tables, status])

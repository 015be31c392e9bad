"""Everything known about the open events, as tables of records that link to each other by slot.

    event -> market -> line   -> selection     what can be bet on
                    -> source -> quote -> price     who offers what

A market is one belief, such as the home margin, and pools all its lines. A quote is one book's prices on
one line, and is de-vigged as a whole.
"""

from typing import Annotated, Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from fairline.jit.compiler import kernel
from fairline.jit.records import Count, Floats, Name, Slot, Table, Time, columns, table_of
from fairline.maths.pooling import Packet, Packets

MAX_OPEN_MARKETS = 1_000_000
MAX_BOOKS = 500  # on one market
MAX_OUTCOMES = 500  # on one line
MAX_LINES = 1000  # on one market
MAX_KNOWLEDGE = 100  # of the user's packets on one market
FIRST, SECOND, DRAW, RUNNER = range(4)  # roles: home, over or yes; away, under or no; the draw; any other
HOME_TOTAL, AWAY_TOTAL = 3, 4


class Owned:
    slot: Slot
    event: Slot
    next: Slot  # in its owner's list; in row 0, the last slot that is known not to be free
    rows_in_use: Count  # of the whole table, kept in row 0


class Event(Owned):
    name: Name
    sport: Name
    home: Name
    away: Name
    start: Time
    clock: Time  # each event keeps its own, so a stray date cannot age the others
    lag: Time  # how far the wall clock was ahead at the latest live step
    last_prematch: Time
    in_play: bool
    is_under_way: bool  # its prices have moved as only play moves them
    markets: Slot
    first_market: Slot  # the root of a search tree, since an event may have thousands of props
    game_markets: Annotated[NDArray[np.uint32], ("u4", 5)]  # moneyline, spreads, totals, and each team's total
    has_three_way: bool
    oldest: Slot  # its standing prices are chained in the order that they will expire
    newest: Slot
    open_alerts: Count
    price_count: Count
    knowledge: Slot
    has_estimate: bool  # the user has given a margin, a total or a mean
    is_listed: bool  # a feed has named it; until then it only holds the user's packets
    # Within one step:
    touched: bool  # then `next` chains it to the step's other events
    step_time: Time
    received: Time
    described: bool
    next_start: Time
    start_given: Time
    passed_start: Time  # the start that this step has put off after it had passed
    changed_markets: Slot


class Market(Owned):
    family: Name
    subject: Name
    branches: Annotated[NDArray[np.uint32], ("u4", 2)]
    kind: Count
    place: Count  # in its event's `game_markets`, or -1
    statistic: Count
    profile: Count
    first_name: Name  # the team that counts as the first side of a handicap with no home team
    lines: Slot
    line_count: Count
    sources: Slot
    source_count: Count
    open_alerts: Count
    knowledge: Count
    round_began: Time
    drift: float  # the move that is still to come, in deviations of the score
    winners: Count  # more than one in a place market
    changed: bool
    has_ladder: bool
    has_value: bool  # some price that could be taken beats the posterior
    next_changed: Slot


class Line(Owned):
    market: Slot
    key: Name  # the feed's name for the market, such as alternate_spreads
    cut: float  # the first side wins above it; NaN with no line
    paired: bool  # it has a cut and just the two sides
    selections: Slot
    selection_count: Count
    quotes: Slot
    outcomes: Count  # those still running
    standing: Count
    field_changed: bool
    last_scratch: Time
    at_risk: float  # the share of a stake that no push gives back
    is_watched: bool  # it has had an alert, a user's packet or a trace, so it is priced to the close
    traced: Time
    is_main: bool  # a book's new line replaces it
    backing: float  # the nu of the books whose most even line it is
    combination: int  # a digest of the last one logged


class Selection(Owned):
    line: Slot
    id: int  # in the store; 0 until it is first written
    outcome: Name
    slip_line: float  # the line as this side's bet slip shows it
    role: Count
    column: Count  # -1 while it is not running
    backers: Count
    implied_sum: float  # of the standing back prices
    last_implied: float
    published_chance: float
    published_nu: float
    published_in_play: bool
    best_back: Slot
    best_lay: Slot
    combination: int


class Source(Owned):
    market: Slot
    book: Name
    book_index: Count
    quotes: Slot
    last_quote: Slot
    evidence: Slot  # chains its quotes that are evidence
    quoted: Slot  # the most even of those
    main_quote: Slot  # the same, or none while it looks like a mistake
    sibling: Slot  # the same book on the event's spread if this is its moneyline, and the reverse
    sent_as_moneyline: bool  # a three-way market that the book calls h2h
    two_way_until: Time  # before this, the book's h2h had no draw
    latest: Time  # of its main line
    group: Count  # 0 unless it shares a line with other books
    # Whether its prices show it to be a copy, which `copies` explains:
    digest: int
    has_new_digest: bool
    run: int
    twin: Name
    copy_group: Count
    # Whether it has jumped, which `doubts` explains:
    doubt: Count
    quoted_position: float
    trusted_position: float
    doubted_position: float
    prematch_position: float
    # How it has moved, which `trends` explains:
    position: float
    joined: Time
    moved: Time
    recent_move: float  # toward the first side, as of `moved`
    days_move: float
    last_position: float  # before this step; NaN if it was not quoting
    round_position: float  # the same before this round
    vote: float
    packet: Count  # its row among the packets last pooled, or -1
    carry: float
    offset: float
    lag_variance: float  # 1/nu that lagging adds
    record: Slot  # its track record
    learned: float  # the factor on its nu
    learned_day: Count
    changed: bool
    has_new_line: bool


class Quote(Owned):
    next_on_line: Slot
    next_evidence: Slot
    source: Slot
    line: Slot
    cut: float
    prices: Slot
    standing: Count
    sent: Time  # when any of its prices last came
    priced: Time  # and when one last changed, a new limit apart
    changed: bool
    is_evidence: bool
    is_offer: bool
    is_arbitrage: bool  # backing every outcome would win
    usable_from: Time
    margin: float
    usual_margin: float
    margin_feature: float
    limit_feature: float
    spread_variance: float  # 1/nu that an exchange's spread adds
    unquoted: float  # the chance left for runners that it omits
    first_chance: float
    log_odds: float  # of the first side against the second
    location: float
    moved: Time


class Price(Owned):
    quote: Slot
    selection: Slot
    book: Name
    lay: bool
    feed: Name
    value: float  # 0 when withdrawn
    limit: float
    fee_rate: float  # NaN for the book's usual one
    since: Time  # when it took this value
    seen: Time
    step: int  # the last one that sent it; 0 if it has only ever been empty
    older: Slot
    newer: Slot
    last_row: Count
    renewal_row: Count  # in the journal
    is_moving: bool  # changed since its quote last had its usual margin
    chance: float  # no-vig
    drift: float
    # As last judged:
    net_odds: float
    edge: float
    is_takeable: bool
    alerted_value: float
    alerted_at: Time
    alert_open: bool
    suspect: bool  # and reported as such
    has_jumped: bool
    trusted_chance: float
    awaits_repeat: bool


class Knowledge(Owned):
    """One of the user's own packets."""

    name: Name
    author: Name
    kind: Count  # its Action
    given: Time
    step: int
    line: Slot  # 0 once withdrawn
    tallies: Slot
    anchored: bool
    faded: float
    refused: bool


class Tally(Owned):
    """One outcome of such a packet."""

    selection: Slot
    observations: float  # negative to subtract
    anchor: float  # the books' chance when it arrived
    shift: float  # and how far it moved that


class Board(NamedTuple):
    """Row 0 of each table means "none", and keeps track of the rows that are in use."""

    events: Table[Event]
    markets: Table[Market]
    lines: Table[Line]
    selections: Table[Selection]
    sources: Table[Source]
    quotes: Table[Quote]
    prices: Table[Price]
    knowledge: Table[Knowledge]
    tallies: Table[Tally]


class Workspace(NamedTuple):
    """Scratch space, since the kernel allocates nothing."""

    implied: Floats
    laid: Floats
    fair: Floats
    packets: Packets


RECORDS = (Event, Market, Line, Selection, Source, Quote, Price, Knowledge, Tally)
Record = TypeVar("Record", bound=Owned)


@kernel
def add_row(table: Table[Record], event: int) -> Record:
    slot = table[0].next + 1
    while table[slot].slot:
        slot += 1
    table[0].next = slot
    table[0].rows_in_use += 1
    record = table[slot]
    record.slot, record.event = slot, event
    return record


@kernel
def has_room(board: Board, ticks: int) -> bool:
    """A tick adds at most two rows to a table."""
    spare = min(
        len(board.events) - board.events[0].rows_in_use,
        len(board.markets) - board.markets[0].rows_in_use,
        len(board.lines) - board.lines[0].rows_in_use,
        len(board.selections) - board.selections[0].rows_in_use,
        len(board.sources) - board.sources[0].rows_in_use,
        len(board.quotes) - board.quotes[0].rows_in_use,
        len(board.prices) - board.prices[0].rows_in_use,
        len(board.knowledge) - board.knowledge[0].rows_in_use,
        len(board.tallies) - board.tallies[0].rows_in_use,
    )
    return spare > 2 * ticks


def empty_workspace() -> Workspace:
    rows, row = 2 * MAX_BOOKS + MAX_KNOWLEDGE, (MAX_OUTCOMES,)  # a book may send a second packet from its handicap
    by_outcome = [np.zeros(shape) for shape in ((rows, *row), (rows, *row), (rows, *row), row, row, row, (rows,))]
    return Workspace(np.zeros(row), np.zeros(row), np.zeros(row), Packets(table_of(Packet, rows), *by_outcome))


def empty_board() -> Board:
    return Board._make(table_of(record, 1) for record in RECORDS)


def with_room(board: Board, rows: int) -> Board:
    """A board on which `rows` ticks fit even if everything that they name is new."""
    tables: list[Any] = list(board)
    for which, record in enumerate(RECORDS):
        old = tables[which]
        if (needed := int(old["rows_in_use"][0]) + 2 * rows + 2) > len(old):
            tables[which] = columns(table_of(record, 2 * needed + 1000))
            tables[which][: len(old)] = old
    return Board._make(tables)


def forget(board: Board, events: NDArray[np.intp]) -> None:
    """Free every record of these events."""
    is_freed = np.zeros(len(board.events), bool)
    is_freed[events] = True
    tables: list[Any] = list(board)
    for table in tables:
        slots = np.flatnonzero(is_freed[table["event"][1:]]) + 1
        table[slots] = np.zeros(1, table.dtype)
        table["rows_in_use"][0] -= len(slots)
        table["next"][0] = 0

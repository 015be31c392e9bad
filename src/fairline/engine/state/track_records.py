"""The kernel's side of learning: a row for each book in each sport family, such as soccer, for the day in hand."""

from fairline.jit.compiler import kernel
from fairline.jit.records import NO_NAME, Name, Table, table_of

ROWS = 8192
LONGEST_SEARCH = 64  # a book that finds no row this near its own keeps the model's nu
COUNT_UNIT = 1e-9  # the counts are whole numbers of this, so that their sums do not depend on the order
HASH = 2_654_435_761


class TrackRecord:
    is_used: bool
    sport_family: Name
    book: Name
    other: Name  # the second book of a pair, and else none
    copies: Name  # the book that it has been found to copy
    factor: float  # on the model's nu
    followed: int  # how far the others have moved toward the book, weighted by its gap
    expected: int  # how far they would have, were the model's nu right
    quotes: int  # how many it has made; for a pair, how many of those the other book showed too


def empty_track_records() -> Table[TrackRecord]:
    """Row 0 stands for none."""
    records = table_of(TrackRecord, ROWS + LONGEST_SEARCH)
    records[0].factor, records[0].copies = 1.0, NO_NAME
    return records


@kernel
def record_of(records: Table[TrackRecord], sport_family: int, book: int, other: int) -> int:
    first = 1 + (int(sport_family) * HASH + int(book) + 977 * int(other)) * 31 % (ROWS - 1)
    for row in range(first, first + LONGEST_SEARCH):
        record = records[row]
        if not record.is_used:
            record.is_used, record.sport_family, record.book, record.other = True, sport_family, book, other
            record.factor, record.copies = 1.0, NO_NAME
        if record.sport_family == sport_family and record.book == book and record.other == other:
            return row
    return 0

"""The kernel's side of learning: a row for each book in each game, such as soccer, for the day in hand."""

from fairline.jit.compiler import kernel
from fairline.jit.records import Name, Table, table_of

ROWS = 8192
LONGEST_SEARCH = 64  # a book that finds no row this near its own keeps the model's nu
COUNT_UNIT = 1e-9  # the counts are whole numbers of this, so that their sums do not depend on the order
_HASH = 2_654_435_761


class TrackRecord:
    is_used: bool
    game: Name
    book: Name
    factor: float  # on the model's nu
    followed: int  # how far the others have moved toward the book, weighted by its gap
    expected: int  # how far they would have, were the model's nu right


def empty_track_records() -> Table[TrackRecord]:
    """Row 0 stands for none."""
    records = table_of(TrackRecord, ROWS + LONGEST_SEARCH)
    records[0].factor = 1.0
    return records


@kernel
def record_of(records: Table[TrackRecord], game: int, book: int) -> int:
    first = 1 + (int(game) * _HASH + int(book)) * 31 % (ROWS - 1)
    for row in range(first, first + LONGEST_SEARCH):
        record = records[row]
        if not record.is_used:
            record.is_used, record.game, record.book, record.factor = True, game, book, 1.0
        if record.game == game and record.book == book:
            return row
    return 0

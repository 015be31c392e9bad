"""Tells the user how a table is read: each column's use, what is assumed, and what is left out."""

from fairline.feeds.files.grid import Grid
from fairline.feeds.options import ReadOptions
from fairline.feeds.rejects import excerpt
from fairline.feeds.reshaping.fields import unused_columns
from fairline.feeds.reshaping.headers import CLOSE, OPEN
from fairline.feeds.reshaping.layout import EARLY, Layout
from fairline.feeds.reshaping.price_columns import PriceColumn

_DATED = {
    OPEN: "opening prices a day before the start",
    EARLY: "early prices at least three hours before the start",
    CLOSE: "closing prices a minute before the start",
}


def give_account(grid: Grid, layout: Layout, options: ReadOptions) -> None:
    file, headers, fields = grid.file, grid.headers, layout.fields
    uses = {position: field for field, position in reversed(fields.items())}
    for column in layout.prices:
        uses.setdefault(column.position, _use(column, grid))
        if column.line is not None:
            uses.setdefault(column.line, "line")
    file.uses += [(headers[position], use) for position, use in sorted(uses.items())]

    if dated := [words for moment, words in _DATED.items() if any(one.bet.moment == moment for one in layout.prices)]:
        file.note(f"It has no times for its prices, so fairline dates {', and '.join(dated)}")
    elif not layout.prices:
        file.note("Only its scores are read. Prices need a column for ts or start_time")
    if "book" not in fields and not options.book and any(not column.bet.book for column in layout.prices):
        file.note(f"It names no book, so its prices are those of {layout.book!r}. Name one with --book")
    if "winner" in fields:
        file.note("It lists the winner first, so `home` is whichever name comes first in the alphabet")
    unused = unused_columns(headers, uses.keys() | layout.ignored, layout.has_start)
    if unused and not layout.publisher.is_coded:
        file.note(
            f"These columns look like prices, a start or a period, but are unused: {excerpt(', '.join(unused), 600)}. "
            "Use one with --column FIELD=HEADER, or leave it out with --column HEADER="
        )


def _use(column: PriceColumn, grid: Grid) -> str:
    bet = column.bet
    line = None if bet.points is None else f"at {bet.points:g}"
    if column.line is not None:
        line = f"at {'minus ' if column.sign < 0 else ''}{grid.headers[column.line]}"
    return " ".join(filter(None, (bet.moment, "price:", bet.book, bet.market, bet.period, bet.side, line)))

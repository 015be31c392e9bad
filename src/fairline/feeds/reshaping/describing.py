"""Tells the user how a table is read: each column's use, what is assumed, and what is left out."""

import re
from itertools import islice

import polars as pl
import polars.selectors as cs

from fairline.feeds.files.grid import Grid
from fairline.feeds.options import ReadOptions
from fairline.feeds.rejects import excerpt
from fairline.feeds.reshaping.column_sample import look_like_prices
from fairline.feeds.reshaping.headers import CLOSE, OPEN
from fairline.feeds.reshaping.layout import EARLY, Layout
from fairline.feeds.reshaping.price_columns import PriceColumn
from fairline.feeds.reshaping.score_cells import score_column, unread_score

_ROWS_SEEN = 200
_DATED = {
    OPEN: "opening prices a day before the start",
    EARLY: "early prices at least three hours before the start",
    CLOSE: "closing prices a minute before the start",
}


def describe_layout(grid: Grid, layout: Layout, options: ReadOptions) -> None:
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
        file.note(f"It names no book, so its prices are stored under {layout.book!r}. Name one with --book")
    if "winner" in fields:
        file.note("It lists the winner first, so `home` is whichever name comes first in the alphabet")
    for line in sorted({column.line for column in layout.prices if column.is_assumed and column.line is not None}):
        file.note(
            f"Nothing shows whose handicap {headers[line]!r} is, so it is taken as the home team's. If it is not, give "
            f"--column away_spread={headers[line]!r} or --column favourite=HEADER"
        )
    if layout.publisher.is_coded:
        return
    if "winner" not in fields and (score := score_column(grid, fields, layout.ignored)) is not None:
        file.note(unread_score(headers, score))
    if unused := _unused_columns(grid, layout, uses.keys() | layout.ignored):
        file.note(
            f"These columns look like prices, a start or a period, but are unused: {excerpt(', '.join(unused), 600)}. "
            "Use one with --column FIELD=HEADER, or leave it out with --column HEADER="
        )


def _unused_columns(grid: Grid, layout: Layout, used: set[int]) -> list[str]:
    """The unused columns that look like prices, a start or a period, by their headers or their first cells."""
    like = r"odd|price|money ?line|(\b|_)ml(\b|_)|spread|handicap|total.?line|juice|period|quarter|segment|in.?play"
    like += r"|^(is.?)?(live|half)$|^(max|avg|bb)c?[hdawl]$|^2h$|open|clos|(\b|_)lay(\b|_)"
    like += "" if layout.has_start else r"|start|kick|commence|tip.?off|date|schedul"
    unused = {at: header for at, header in enumerate(grid.headers) if at not in used}
    named = {at for at, header in unused.items() if re.search(like, header.lower())}
    if not layout.is_tick_format and (rest := {str(at): at for at in unused.keys() - named}):
        for chunk in islice(grid.read(grid.file.silent_copy(), rest), 1):
            cells = chunk.head(_ROWS_SEEN).drop("row").select(cs.string() | cs.numeric()).cast(pl.String)
            named |= {int(column.name) for column in cells if look_like_prices(column)}
    return [unused[at] for at in sorted(named)]


def _use(column: PriceColumn, grid: Grid) -> str:
    bet = column.bet
    line = None if bet.points is None else f"at {bet.points:g}"
    if column.line is not None:
        line = f"at {'minus ' if column.sign < 0 else ''}{grid.headers[column.line]}"
        line += ", reversed if away is the favourite" if column.follows_favourite else ""
    return " ".join(filter(None, (bet.moment, "price:", bet.book, bet.market, bet.period, bet.side, line)))

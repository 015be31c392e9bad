"""A table of a bettor's own bets, as a spreadsheet or a bet tracker saves it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.files.table import Table, find_table, read_table
from fairline.feeds.files.workbook import Sheet, is_workbook, open_sheets
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.columns import check_fields, find_fields, list_headers, spellings
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.numbers import learn_decimal_marks, parse_numbers, parse_prices

Fields = Mapping[str, str]
Row = tuple[dict[str, Any], dict[str, Any]]  # as text, and its numbers

MAX_BETS = 1_000_000
FIELDS = {
    "price": "odds decimal_odds odds_decimal american_odds odds_american odds_taken price_taken",
    "stake": "wager risk risked amount bet_amount bet_size units",
    "result": "status win_loss w/l",
    "profit": "profit_loss p/l pnl net net_profit",
    "event": "event_id game_id match_id game match fixture",
    "side": "back_lay bet_type type",
}
_PRICES = ("price", "closing_price", "alert_price")
_NUMBERS = (*_PRICES, "stake", "profit", "stated_profit", "line", "commission")
_ACCOUNTANTS_LOSS = r"^\s*([$£€]?)\s*\(([^()+-]*)\)\s*$"  # (10.50)
_SETTLED = re.compile(r"^(?:(?:bet|status|settled|result)\W*_?)+(?=\w)")  # as in SETTLED_WIN and "Settled - lost"
_TOTAL = re.compile(r"\b((sub)?totals?|sum|overall)\b", re.IGNORECASE)
_WORDS = {
    "win": "win won w winner 1 true yes",
    "half_win": "halfwin halfwon hw",
    "push": "push pushed p",
    "half_loss": "halfloss halflost halflose hl",
    "loss": "loss lost lose l loser 0 false no",
    "void": "void voided v cancelled canceled refund refunded nonrunner noaction rejected",
    "cashed_out": "cashout cashedout",
    "open": "pending open placed unsettled",
}
_RESULTS = {word: result for result, words in _WORDS.items() for word in words.split()} | {"": "open"}


class Cells(NamedTuple):
    frame: pl.DataFrame  # text, with each row's line number in `row` and its first cell in `label`
    headers: dict[str, str]  # of the fields that it has
    all_headers: list[str]

    def require(self, *fields: str) -> None:
        """Raises FairlineError unless the sheet has at least one of these fields."""
        if self.headers.keys().isdisjoint(fields):
            raise _no_column(fields[0], self.all_headers)


@contextmanager
def open_sheet(name: str, options: ReadOptions, fields: Fields) -> Iterator[Cells]:
    """Errors that are raised meanwhile name the file."""
    check_fields(options.columns, fields)
    with name_in_errors(name), ExitStack() as stack:
        if is_workbook(file := InputFile(name)):
            file = _sheet_of_bets(stack.enter_context(open_sheets(file, options)), options, fields)
            stack.enter_context(file.named())
        yield _cells(file, options, fields)


def result_of(text: str) -> str | None:
    """A key of `_WORDS`, or None for a word that is not known."""
    return _RESULTS.get(re.sub(r"[\s_-](?=[a-z])", "", _SETTLED.sub("", text.lower())))


def rows_of_bets(cells: pl.DataFrame, dialect: Dialect) -> Iterator[Row]:
    """Each row as text, and its numbers, which are None where blank or unreadable. Totals are left out."""
    texts = cells.select(field for field in _NUMBERS if field in cells.columns)
    if "profit" in texts.columns:
        texts = texts.with_columns(pl.col("profit").str.replace(_ACCOUNTANTS_LOSS, "-$1$2"))
    learn_decimal_marks(texts, dialect)
    numbers = pl.DataFrame(
        {text.name: (parse_prices if text.name in _PRICES else parse_numbers)(text, dialect).values for text in texts}
    )
    return _without_totals(zip(cells.iter_rows(named=True), numbers.iter_rows(named=True), strict=True))


def _sheet_of_bets(sheets: list[Sheet], options: ReadOptions, fields: Fields) -> Sheet:
    """The one sheet that holds bets. Several are refused, since one may repeat bets from another."""
    needed = {field: fields[field] for field in ("price", "stake")}
    records = [
        sheet
        for sheet in sheets
        if sheet.is_visible
        and len(find_fields(_table(sheet, options, fields).headers, needed, options.columns)) == len(needed)
    ]
    if len(records) > 1:
        raise FairlineError(
            f"the sheets {records[0].title!r} and {records[1].title!r} both hold bets. Choose with --sheet"
        )
    return (records or sheets)[0]


def _table(file: InputFile, options: ReadOptions, fields: Fields) -> Table:
    return find_table(file, [*spellings(fields), *options.columns.values()])


def _cells(file: InputFile, options: ReadOptions, fields: Fields) -> Cells:
    if not file.head.strip():
        raise FairlineError("it is empty")
    table = _table(file, options, fields)
    positions = find_fields(table.headers, fields, options.columns)
    for field in ("price", "stake", *filter(options.columns.get, options.columns)):
        if field not in positions:
            raise _no_column(field, table.headers)
    first = next(position for position, header in enumerate(table.headers) if header)
    blocks, rows = [], 0
    for block in read_table(file, table, positions | {"label": first}):
        blocks.append(block)
        if (rows := rows + len(block)) > MAX_BETS:
            raise FairlineError(f"it has more than the limit of {MAX_BETS:,} bets")
    if file.rejects:  # leaving out a bet would bias the record
        raise FairlineError(f"line {file.rejects[0].line}: {file.rejects[0].detail}")
    if not rows:
        raise FairlineError("it has no rows under its header")
    return Cells(pl.concat(blocks), {field: table.headers[at] for field, at in positions.items()}, table.headers)


def _no_column(field: str, headers: list[str]) -> FairlineError:
    return FairlineError(f"it has no column for {field}. {list_headers(headers)}. Name it with --column {field}=HEADER")


def _without_totals(rows: Iterator[Row]) -> Iterator[Row]:
    """Drops rows that are labelled as totals and equal the running sums. "Totals" alone could be a bet's market."""
    whole, part = np.zeros(3), np.zeros(3)  # stakes, profits and rows: in all, and since a subtotal
    for cells, numbers in rows:
        amounts = numbers["stake"] or 0, numbers.get("profit") or 0
        is_labelled = not cells.get("result") and _TOTAL.search(f"{cells['label']} {cells.get('event')}")
        if is_labelled and any(sums[2] > 1 and np.allclose(amounts, sums[:2]) for sums in (whole, part)):
            part[:] = 0
        else:
            whole += (*amounts, 1)
            part += (*amounts, 1)
            yield cells, numbers

"""A bettor's record, as a spreadsheet or a bet tracker saves it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
import polars as pl

from fairline.beliefs.record import Bet
from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.files.table import Table, find_table, read_table
from fairline.feeds.files.workbook import Sheet, is_workbook, open_sheets
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.cells import is_blank
from fairline.feeds.parsing.columns import check_fields, find_fields, list_headers, spellings
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.numbers import learn_decimal_marks, parse_numbers, parse_prices
from fairline.feeds.rejects import excerpt
from fairline.maths.betting import backing_odds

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
_NUMBERS = {"price": parse_prices, "stake": parse_numbers, "profit": parse_numbers}
_ACCOUNTANTS_LOSS = r"^\s*([$£€]?)\s*\(([^()+-]*)\)\s*$"  # (10.50)
_SETTLED = re.compile(r"^(?:(?:bet|status|settled|result)\W*_?)+(?=\w)")  # as in SETTLED_WIN and "Settled - lost"
_TOTAL = re.compile(r"\b((sub)?totals?|sum|overall)\b", re.IGNORECASE)

# The share of the stake that won (up to 1) or lost (down to -1). None is a bet that says nothing of the edge.
_WORDS: dict[float | None, str] = {
    1.0: "win won w winner 1 true yes",
    0.5: "halfwin halfwon hw",
    0.0: "push pushed p",
    -0.5: "halfloss halflost halflose hl",
    -1.0: "loss lost lose l loser 0 false no",
    None: "void voided v cancelled canceled refund refunded nonrunner noaction rejected pending open placed unsettled",
}
_SHARE_WON = {word: share for share, words in _WORDS.items() for word in words.split()}


def read_table_of_bets(name: str, options: ReadOptions) -> list[Bet]:
    check_fields(options.columns, FIELDS)
    with name_in_errors(name):
        if not is_workbook(file := InputFile(name)):
            return _bets(file, options)
        with open_sheets(file, options) as sheets:
            sheet = _sheet_of_bets(sheets, options)
            with sheet.named():
                return _bets(sheet, options)


def _sheet_of_bets(sheets: list[Sheet], options: ReadOptions) -> Sheet:
    """Never several, as one may be a selection from another."""
    fields = {field: FIELDS[field] for field in ("price", "stake")}
    records = [
        sheet
        for sheet in sheets
        if sheet.is_visible and len(find_fields(_table(sheet, options).headers, fields, options.columns)) == len(fields)
    ]
    if len(records) > 1:
        raise FairlineError(
            f"the sheets {records[0].title!r} and {records[1].title!r} both hold bets. Choose with --sheet"
        )
    return (records or sheets)[0]


def _bets(file: InputFile, options: ReadOptions) -> list[Bet]:
    bets = []
    for cells, numbers in _without_totals(_rows(_cells(file, options), Dialect(options))):
        try:
            if bet := _bet(cells, numbers):
                bet.check()
                bets.append(bet)
        except FairlineError as error:
            raise FairlineError(f"line {cells['row']}: {error}") from None
    return bets


def _table(file: InputFile, options: ReadOptions) -> Table:
    return find_table(file, [*spellings(FIELDS), *options.columns.values()])


def _cells(file: InputFile, options: ReadOptions) -> pl.DataFrame:
    if not file.head.strip():
        raise FairlineError("it is empty")
    table = _table(file, options)
    blocks, rows = [], 0
    for block in read_table(file, table, _positions(table.headers, options.columns) | {"label": _first(table)}):
        blocks.append(block)
        if (rows := rows + len(block)) > MAX_BETS:
            raise FairlineError(f"it has more than the limit of {MAX_BETS:,} bets")
    if file.rejects:  # leaving out a bet would bias the record
        raise FairlineError(f"line {file.rejects[0].line}: {file.rejects[0].detail}")
    if not rows:
        raise FairlineError("it has no rows under its header")
    return pl.concat(blocks)


def _first(table: Table) -> int:
    return next(position for position, header in enumerate(table.headers) if header)


def _positions(headers: Sequence[str], overrides: Mapping[str, str]) -> dict[str, int]:
    positions = find_fields(headers, FIELDS, overrides)
    for field in ("price", "stake", "profit" if "profit" in positions else "result", *filter(overrides.get, overrides)):
        if field not in positions:
            raise FairlineError(
                f"it has no column for {field}. {list_headers(headers)}. Name it with --column {field}=HEADER"
            )
    return positions


def _rows(cells: pl.DataFrame, dialect: Dialect) -> Iterator[Row]:
    """Each row as text, and its numbers, which are None where blank or unreadable."""
    fields = [field for field in _NUMBERS if field in cells.columns]
    texts = cells.select(fields)
    if "profit" in fields:
        texts = texts.with_columns(pl.col("profit").str.replace(_ACCOUNTANTS_LOSS, "-$1$2"))
    learn_decimal_marks(texts, dialect)
    numbers = pl.DataFrame({field: _NUMBERS[field](texts[field], dialect).values for field in fields})
    return zip(cells.iter_rows(named=True), numbers.iter_rows(named=True), strict=True)


def _without_totals(rows: Iterator[Row]) -> Iterator[Row]:
    """A total may show a price, the average. Its label is not proof enough, as "Totals" is also a market."""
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


def _bet(cells: Mapping[str, Any], numbers: Mapping[str, Any]) -> Bet | None:
    given = {field: " ".join(text.split()) for field in FIELDS if not is_blank(text := cells.get(field) or "")}
    if not given.keys() & {"price", "result"} or not given.keys() & {"result", "profit"}:
        return None  # a total, a note or an open bet
    word = re.sub(r"[\s_-](?=[a-z])", "", _SETTLED.sub("", given.get("result", "").lower()))
    is_open = "result" in cells and not word and numbers.get("profit") == 0  # as a spreadsheet's formula shows it
    if is_open or (word in _SHARE_WON and _SHARE_WON[word] is None):
        return None
    for field in ("price", "stake", *given.keys() & {"profit"}):
        if numbers[field] is None:
            raise FairlineError(f"{excerpt(cells[field] or '')} is not a {field}")
    is_lay = given.get("side", "").lower() == "lay"
    odds = backing_odds(numbers["price"], is_lay)
    stake = numbers["stake"] * (numbers["price"] - 1 if is_lay else 1)  # a layer risks the liability
    share, profit = _SHARE_WON.get(word), numbers.get("profit")
    if profit is None:
        if share is None:
            raise FairlineError(f"{excerpt(given['result'])} is not a result such as win, loss, push, half win or void")
        profit = stake * share * (odds - 1 if share > 0 else 1)
    elif share and share * profit < 0:
        raise FairlineError(f"the result {excerpt(given['result'])} contradicts the profit {excerpt(given['profit'])}")
    return Bet(odds, stake, profit, given.get("event") and normalize("NFC", given["event"]))

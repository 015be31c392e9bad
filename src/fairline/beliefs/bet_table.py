"""The settled bets in a bettor's sheet."""

from collections.abc import Mapping
from typing import Any
from unicodedata import normalize

from fairline.beliefs.record import Bet
from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.cells import is_blank
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.rejects import excerpt
from fairline.feeds.tables.bet_sheets import FIELDS, open_sheet, result_of, rows_of_bets
from fairline.maths.betting import backing_odds

_SHARE_WON = {"win": 1.0, "half_win": 0.5, "push": 0.0, "half_loss": -0.5, "loss": -1.0}


def read_table_of_bets(name: str, options: ReadOptions) -> list[Bet]:
    bets = []
    with open_sheet(name, options, FIELDS) as sheet:
        sheet.require("result", "profit")
        for cells, numbers in rows_of_bets(sheet.frame, Dialect(options)):
            try:
                if bet := _bet(cells, numbers):
                    bet.check()
                    bets.append(bet)
            except FairlineError as error:
                raise FairlineError(f"line {cells['row']}: {error}") from None
    return bets


def _bet(cells: Mapping[str, Any], numbers: Mapping[str, Any]) -> Bet | None:
    given = {field: " ".join(text.split()) for field in FIELDS if not is_blank(text := cells.get(field) or "")}
    if not given.keys() & {"price", "result"} or not given.keys() & {"result", "profit"}:
        return None  # a total, a note or an open bet
    word = given.get("result", "")
    is_open = "result" in cells and not word and numbers.get("profit") == 0  # as a spreadsheet's formula shows it
    if is_open or (word and result_of(word) in ("void", "open")):
        return None
    for field in ("price", "stake", *given.keys() & {"profit"}):
        if numbers[field] is None:
            raise FairlineError(f"{excerpt(cells[field] or '')} is not a {field}")
    is_lay = given.get("side", "").lower() == "lay"
    odds = backing_odds(numbers["price"], is_lay)
    stake = numbers["stake"] * (numbers["price"] - 1 if is_lay else 1)  # a layer risks the liability
    share, profit = _SHARE_WON.get(result_of(word) or ""), numbers.get("profit")
    if profit is None:
        if share is None:
            raise FairlineError(f"{excerpt(given['result'])} is not a result such as win, loss, push, half win or void")
        profit = stake * share * (odds - 1 if share > 0 else 1)
    elif share and share * profit < 0:
        raise FairlineError(f"the result {excerpt(given['result'])} contradicts the profit {excerpt(given['profit'])}")
    return Bet(odds, stake, profit, given.get("event") and normalize("NFC", given["event"]))

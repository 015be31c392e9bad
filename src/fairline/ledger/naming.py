"""A bet in the user's words, and the terms under which the database knows it."""

import math
from datetime import datetime
from functools import lru_cache
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.finding import find_next_event
from fairline.analysis.pricing.legs import Leg, Teams, bet_of
from fairline.config.books import KNOWN_BOOKS, keys_meant_by
from fairline.config.settings import Books
from fairline.config.statistics import TEAM_TOTALS
from fairline.errors import FairlineError
from fairline.ledger.changes import Slip
from fairline.maths.betting import backing_odds, cost_of_winning
from fairline.pricing.stored import Bet, as_bet
from fairline.store.database import records
from fairline.store.runs import latest_run

Terms = tuple[str, str | None, str, float | None]
TERMS = ("market", "subject", "outcome", "line")
EVENTS = "SELECT event_id, sport, home, away, start_time FROM events"
# These can be graded whether or not a book quoted them.
_OUTCOMES = dict.fromkeys(("h2h", "h2h_3_way"), ("home", "away", "draw"))
_OUTCOMES_BY_LINE = {"spreads": ("home", "away"), "totals": ("over", "under"), TEAM_TOTALS: ("over", "under")}


class EventBets:
    """Finds the stored terms of a bet that the user names on one event."""

    def __init__(self, connection: Connection, event: dict[str, Any]) -> None:
        query = f"SELECT {', '.join(TERMS)} FROM selections WHERE event_id = ?"
        quoted: list[Terms] = connection.execute(query, [event["event_id"]]).fetchall()
        self._teams = Teams(event["home"], event["away"])
        main_market_last = sorted(quoted, key=lambda terms: -len(terms[0]))
        self._quoted: dict[Bet, Terms] = {self._teams.with_side(as_bet(*each)): each for each in main_market_last}

    def terms_of(self, leg: Leg) -> dict[str, Any]:
        bet = bet_of(leg, self._teams, self._quoted, 0)
        return dict(zip(TERMS, self._quoted.get(bet) or self._unquoted(bet), strict=True))

    def _unquoted(self, bet: Bet) -> Terms:
        alike = [terms for each, terms in self._quoted.items() if each[:2] == bet[:2]]
        outcomes = _OUTCOMES.get(bet.family) or _OUTCOMES_BY_LINE.get(bet.family)
        if not (alike or outcomes):
            markets = sorted({"h2h", "spreads", "totals", *(each.family for each in self._quoted)})
            if bet.family in markets:
                raise FairlineError(f"give the player or team that the bet in {bet.family} is on")
            raise FairlineError(f"the event has no market {bet.family!r}, only {', '.join(markets)}")
        if outcomes and bet.outcome not in outcomes:
            raise FairlineError(f"a bet in {bet.family} is on {' or '.join(outcomes)}, and not on {bet.outcome}")
        if bet.line is not None and bet.line % 0.25:
            raise FairlineError(f"a line must be a multiple of 0.25, not {bet.line:g}")
        return bet.family, alike[0][1] if alike else bet.subject, bet.outcome, bet.line


def with_slip_names(connection: Connection, bet: dict[str, Any], slip: Slip) -> dict[str, Any]:
    """`bet` with the event, terms and book that the slip gives."""
    if slip.event:
        [event] = records(connection, f"{EVENTS} WHERE event_id = ?", find_next_event(connection, slip.event, slip.at))
        start: datetime | None = event["start_time"]
        bet = bet | event | {"ts": slip.at or min(bet["ts"], start or bet["ts"])}
    given = {name: value for name in TERMS if (value := getattr(slip, name)) is not None}
    if given or slip.event:
        named = {name: bet[name] for name in TERMS if name in bet} | given
        bet = bet | EventBets(connection, bet).terms_of(Leg(slip.event or bet["event_id"], **named))
    if slip.book and slip.book != bet.get("book"):
        bet = bet | at_book(slip.book, bet["price"], bet["side"], latest_run(connection)[0].books)
    return bet


def commission_at_price(connection: Connection, bet: dict[str, Any], price: float) -> float:
    """A prediction market's fee depends on the price. A commission that is not the book's usual one is kept."""
    books = latest_run(connection)[0].books
    usual, new = (at_book(bet["book"], each, bet["side"], books)["commission"] for each in (bet["price"], price))
    return float(new if math.isclose(usual, bet["commission"]) else bet["commission"])


def at_book(name: str, price: float, side: str, books: Books) -> dict[str, Any]:
    book = _book_key(name)
    commission, fee_rate = books.commission_at(book), books.fee_rate_at(book)
    if fee_rate and price > 1:
        commission = cost_of_winning(backing_odds(price, side == "lay"), commission, fee_rate)
    return {"book": book, "commission": commission}


@lru_cache(1024)
def _book_key(name: str) -> str:
    keys = keys_meant_by(name) & KNOWN_BOOKS.keys()
    return keys.pop() if len(keys) == 1 else name.strip().lower()

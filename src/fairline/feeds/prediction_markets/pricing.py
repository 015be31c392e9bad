"""From order books to the decimal prices at which a bet can be backed and laid."""

from collections.abc import Iterable
from typing import NamedTuple

from fairline.feeds.prediction_markets.contracts import Contract, ContractBet
from fairline.feeds.prediction_markets.order_book import Level, OrderBook

_MAX_FEE_RATE = 0.5  # as in the settings


class Terms(NamedTuple):
    price: float | None = None  # as the venue shows it, before its fee
    limit: float | None = None  # the backer's stake in dollars; 0 makes the price evidence only
    fee_rate: float | None = None


WITHDRAWN = Terms()


def back_and_lay(bet: ContractBet, books: Iterable[tuple[Contract, OrderBook]]) -> tuple[Terms, Terms]:
    """The best of each among the contracts on the bet: a team's Yes competes with its only opponent's No.

    They are markets of one event, so they share a fee.
    """
    backs, lays = [], []
    for contract, book in books:
        yes, no = book.offers()
        on, against = (yes, no) if bet == contract.sides[0] else (no, yes)
        if on:
            backs.append(_terms(contract, float(on.price), on, is_offer=True))
        if against:  # with two outcomes this order is already on offer, as a back of the other one
            lays.append(_terms(contract, float(1 - against.price), against, is_offer=contract.sides[1] is None))
    return max(backs, key=_rank, default=WITHDRAWN), min(lays, key=_rank, default=WITHDRAWN)


def _rank(terms: Terms) -> tuple[float | None, float | None]:
    return terms.price, terms.limit


def _terms(contract: Contract, chance: float, level: Level, is_offer: bool) -> Terms:
    if contract.fee is None:
        return Terms(1 / chance, 0.0)
    # The rate on p * (1 - p) that gives this market's fee at this price
    rate = contract.fee.rate * (chance * (1 - chance)) ** (contract.fee.exponent - 1)
    limit = _two_digits(round(chance * float(level.size), 6)) if is_offer and rate <= _MAX_FEE_RATE else 0.0
    return Terms(1 / chance, limit, min(rate, _MAX_FEE_RATE))


def _two_digits(dollars: float) -> float:
    """Rounded down, so that each small order is not a new tick."""
    unit = 10 ** max(len(str(int(dollars))) - 2, 0)
    return float(dollars // unit * unit) if dollars >= 1 else dollars

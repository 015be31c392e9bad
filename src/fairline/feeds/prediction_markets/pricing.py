"""From order books to the decimal prices at which a bet can be backed and laid."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from fairline.feeds.prediction_markets.contracts import Contract, ContractBet, Fee
from fairline.feeds.prediction_markets.order_book import Level, OrderBook


class PriceAndLimit(NamedTuple):
    price: float | None = None
    limit: float | None = None  # the backer's stake in dollars; 0 makes the price evidence only


WITHDRAWN = PriceAndLimit()


def back_and_lay(
    bet: ContractBet, books: Iterable[tuple[Contract, OrderBook]], usual_rate: float
) -> tuple[PriceAndLimit, PriceAndLimit]:
    """The best of each among the contracts on the bet: a team's Yes competes with its only opponent's No."""
    backs, lays = [], []
    for contract, book in books:
        yes, no = book.offers()
        on, against = (yes, no) if bet == contract.sides[0] else (no, yes)
        is_offer = contract.fee is not None
        if on and (cost := _cost(on, contract.fee, usual_rate)):
            backs.append(_price_and_limit(cost, on, is_offer))
        if against and (cost := _cost(against, contract.fee, usual_rate)):
            # With two outcomes this order is already on offer, as a back of the other one.
            lays.append(_price_and_limit(round(1 - cost, 12), against, is_offer and contract.sides[1] is None))
    return max(backs, default=WITHDRAWN), min(lays, default=WITHDRAWN)


def _cost(level: Level, fee: Fee | None, usual_rate: float) -> float | None:
    """The engine charges the usual fee, so any excess over it is added to the price."""
    price = float(level.price)
    variance = price * (1 - price)
    if fee is None or (charge := fee.rate * variance**fee.exponent) <= usual_rate * variance:
        return price
    outlay: float = price + charge
    if outlay >= 0.9999:
        return None
    # The root of cost + usual_rate * cost * (1 - cost) = outlay
    slope = 1 + usual_rate
    return 2 * outlay / (slope + math.sqrt(slope * slope - 4 * usual_rate * outlay))


def _price_and_limit(chance: float, level: Level, is_offer: bool) -> PriceAndLimit:
    return PriceAndLimit(1 / chance, _two_digits(round(chance * float(level.size), 6)) if is_offer else 0.0)


def _two_digits(dollars: float) -> float:
    """Rounded down, so that each small order is not a new tick."""
    unit = 10 ** max(len(str(int(dollars))) - 2, 0)
    return float(dollars // unit * unit) if dollars >= 1 else dollars

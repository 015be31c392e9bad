"""One contract's resting orders, in prices of Yes. Decimals keep levels exact, so an emptied one is gone."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Annotated, NamedTuple

from msgspec import Meta

Dollars = Annotated[str, Meta(pattern=r"^(0|0?\.[0-9]{1,9}|1(\.0{1,9})?)$")]
Size = Annotated[str, Meta(pattern=r"^([0-9]{1,15}(\.[0-9]{1,18})?|\.[0-9]{1,18})$")]
SizeChange = Annotated[str, Meta(pattern=r"^[+-]?[0-9]{1,15}(\.[0-9]{1,9})?$")]

_CENT, _NEAR = Decimal("0.01"), Decimal("0.05")


class Level(NamedTuple):
    price: Decimal
    size: Decimal  # contracts


class Levels(dict[Decimal, Decimal]):
    def __init__(self, levels: Iterable[tuple[str, str]]) -> None:
        for price, size in levels:
            self.put(Decimal(price), Decimal(size))

    def put(self, price: Decimal, size: Decimal) -> None:
        if size < 0:
            raise ValueError(f"more was taken from the level at {price} than it held")
        if size and 0 < price < 1:
            self[price] = size
        else:
            self.pop(price, None)

    def prices(self) -> Iterable[Decimal]:
        """Ignores levels of under one contract, which would hide the best price that can really be traded."""
        return (price for price, size in self.items() if size >= 1)


class OrderBook:
    def __init__(self, bids: Iterable[tuple[str, str]], asks: Iterable[tuple[str, str]]) -> None:
        self.bids, self.asks = Levels(bids), Levels(asks)

    def offers(self) -> tuple[Level | None, Level | None]:
        """The cheapest Yes and the cheapest No. A crossed book has neither."""
        bid, ask = max(self.bids.prices(), default=None), min(self.asks.prices(), default=None)
        if bid and ask and bid >= ask:
            return None, None
        yes = Level(ask, self.asks[ask]) if ask and not _is_placeholder(ask, bid) else None
        no = Level(1 - bid, self.bids[bid]) if bid and not _is_placeholder(bid, ask) else None
        return yes, no


def _is_placeholder(price: Decimal, opposite: Decimal | None) -> bool:
    """1 or 99 cents, with nothing near it on the other side."""
    return min(price, 1 - price) <= _CENT and (opposite is None or abs(price - opposite) > _NEAR)

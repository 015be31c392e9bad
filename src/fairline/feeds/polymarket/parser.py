"""Polymarket's market channel. A market's two books mirror each other, so only the first is kept."""

from decimal import Decimal
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from fairline.feeds.live.messages import Message
from fairline.feeds.polymarket.catalogue import BOOK, PolymarketCatalogue
from fairline.feeds.prediction_markets.order_book import Dollars, OrderBook, Size
from fairline.feeds.prediction_markets.parser import VenueParser
from fairline.feeds.rejects import excerpt


class _Typed(Struct):
    event_type: str = ""


class _Level(Struct):
    price: Dollars
    size: Size


class _Book(Struct):
    asset_id: str
    bids: list[_Level]
    asks: list[_Level]


class _Change(_Level):
    asset_id: str
    side: Literal["BUY", "SELL"]
    best_bid: str | None = None
    best_ask: str | None = None


class _Changes(Struct):
    price_changes: list[_Change]


class _Resolved(Struct):
    assets_ids: list[str]
    winning_asset_id: str | None = None


class PolymarketParser(VenueParser):
    book, catalogue = BOOK, PolymarketCatalogue

    def read_prices(self, message: Message) -> None:
        body = message.body.lstrip()
        if not body.startswith((b"[", b"{")):  # the server sends errors as plain text; no update is lost
            self.reject(message, "venue error", excerpt(body))
            return
        for raw in msgspec.json.decode(body, type=list[Raw]) if body.startswith(b"[") else [Raw(body)]:
            match msgspec.json.decode(raw, type=_Typed).event_type:
                case "book":
                    book = msgspec.json.decode(raw, type=_Book)
                    bids, asks = ([(level.price, level.size) for level in side] for side in (book.bids, book.asks))
                    self.replace_book(book.asset_id, OrderBook(bids, asks))
                case "price_change":
                    self._read_changes(msgspec.json.decode(raw, type=_Changes).price_changes)
                case "market_resolved":
                    self._read_resolution(msgspec.json.decode(raw, type=_Resolved))
                case "" if b'"asset_id"' in bytes(raw):
                    raise ValueError("it has no event_type")

    def _read_changes(self, changes: list[_Change]) -> None:
        """A size is a level's new total, so it does no harm that an order comes once for each book."""
        for change in changes:
            contract = self.contracts.get(change.asset_id)
            if not contract or not (book := self.book_to_change(contract.id)):
                continue
            price, is_bid = Decimal(change.price), change.side == "BUY"
            best_bid, best_ask = _best(change.best_bid, 1), _best(change.best_ask, 0)
            if change.asset_id != contract.id:
                price, is_bid, best_bid, best_ask = 1 - price, not is_bid, 1 - best_ask, 1 - best_bid
            (book.bids if is_bid else book.asks).put(price, Decimal(change.size))
            # With no sequence numbers, the stated best prices are the only sign of a level that went unannounced.
            for gone in [price for price in book.bids if price > best_bid]:
                del book.bids[gone]
            for gone in [price for price in book.asks if price < best_ask]:
                del book.asks[gone]

    def _read_resolution(self, update: _Resolved) -> None:
        for contract in filter(None, map(self.contracts.get, update.assets_ids)):
            self.halt(contract.id)
            if update.winning_asset_id and update.winning_asset_id in (contract.id, contract.mirror):
                self.settle(contract, update.winning_asset_id == contract.id)


def _best(text: str | None, unstated: int) -> Decimal:
    """Both 0 and 1 mean an empty side."""
    if not text:
        return Decimal(unstated)
    price = Decimal(msgspec.convert(text, Dollars))
    return price if 0 < price < 1 else Decimal(1 - unstated)

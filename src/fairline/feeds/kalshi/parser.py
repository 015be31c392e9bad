"""Kalshi's prices: polled tops of books, and the websocket's snapshots and numbered changes."""

from decimal import Decimal
from typing import Literal

import msgspec
from msgspec import Raw, Struct

from fairline.feeds.kalshi.catalogue import BOOK, KalshiCatalogue
from fairline.feeds.live.messages import Message
from fairline.feeds.options import ReadOptions
from fairline.feeds.prediction_markets.contracts import BAD_INPUT
from fairline.feeds.prediction_markets.order_book import Dollars, OrderBook, Size, SizeChange
from fairline.feeds.prediction_markets.parser import VenueParser
from fairline.feeds.rejects import excerpt

SNAPSHOT, DELTA, LIFECYCLE = "orderbook_snapshot", "orderbook_delta", "market_lifecycle_v2"
_ENDS_SUBSCRIPTION = (10, 17, 25)  # error codes
_HALTS = {"deactivated": True, "determined": True, "settled": True, "activated": False}


class Frame(Struct):
    """From the websocket or, with `markets`, from a poll."""

    type: str = ""
    sid: int | None = None
    seq: int | None = None
    msg: Raw = Raw(b"{}")
    markets: list[Raw] | None = None


class Lifecycle(Struct):
    market_ticker: str = ""
    event_type: str = ""


class _Polled(Struct):
    ticker: str
    status: str
    yes_bid_dollars: Dollars
    yes_ask_dollars: Dollars
    yes_bid_size_fp: Size
    yes_ask_size_fp: Size


class _Snapshot(Struct):
    market_ticker: str
    yes_dollars_fp: list[tuple[Dollars, Size]] | None = None
    no_dollars_fp: list[tuple[Dollars, Size]] | None = None  # the asks, as the subscription sets use_yes_price


class _Delta(Struct):
    market_ticker: str
    side: Literal["yes", "no"]
    price_dollars: Dollars
    delta_fp: SizeChange


class _Error(Struct):
    code: int
    msg: str = ""


class KalshiParser(VenueParser):
    book, catalogue = BOOK, KalshiCatalogue

    def __init__(self, feed: str, options: ReadOptions) -> None:
        super().__init__(feed, options)
        self._expected: dict[int | None, range] = {}  # the next `seq` of each subscription

    def read_prices(self, message: Message) -> None:
        frame = msgspec.json.decode(message.body, type=Frame)
        if frame.type in (SNAPSHOT, DELTA):
            self._check_sequence(frame)
            (self._read_snapshot if frame.type == SNAPSHOT else self._read_delta)(frame.msg)
        elif frame.type == LIFECYCLE:
            update = msgspec.json.decode(frame.msg, type=Lifecycle)
            if update.event_type in _HALTS:
                self.halt(update.market_ticker, _HALTS[update.event_type])
        elif frame.type:
            self._read_reply(message, frame)
        elif frame.markets is None:
            raise ValueError("it has neither a type nor markets")
        else:
            self._read_poll(message, frame.markets)

    def _read_poll(self, message: Message, markets: list[Raw]) -> None:
        for ticker in message.topic.partition("/")[2].split(","):  # one that the reply leaves out has no price
            self.replace_book(ticker, None)
        for raw in markets:
            try:
                market = msgspec.json.decode(raw, type=_Polled)
            except BAD_INPUT as error:
                self.reject(message, "bad price", f"{error}: {excerpt(bytes(raw))}")
                continue
            bid = market.yes_bid_dollars, market.yes_bid_size_fp
            ask = market.yes_ask_dollars, market.yes_ask_size_fp
            self.replace_book(market.ticker, OrderBook([bid], [ask]) if market.status == "active" else None)

    def _read_snapshot(self, raw: Raw) -> None:
        snapshot = msgspec.json.decode(raw, type=_Snapshot)
        self.replace_book(
            snapshot.market_ticker, OrderBook(snapshot.yes_dollars_fp or (), snapshot.no_dollars_fp or ())
        )

    def _read_delta(self, raw: Raw) -> None:
        delta = msgspec.json.decode(raw, type=_Delta)
        if book := self.book_to_change(delta.market_ticker):
            side, price = book.bids if delta.side == "yes" else book.asks, Decimal(delta.price_dollars)
            side.put(price, side.get(price, 0) + Decimal(delta.delta_fp))

    def _read_reply(self, message: Message, frame: Frame) -> None:
        expected = self._expected.get(frame.sid)
        if expected and frame.seq == expected[-1]:  # it may or may not have used that number up
            self._expected[frame.sid] = range(expected.start, expected.stop + 1)
        if frame.type == "error":
            error = msgspec.json.decode(frame.msg, type=_Error)
            if error.code in _ENDS_SUBSCRIPTION:
                raise ValueError("the subscription has ended")
            self.reject(message, "venue error", f"code {error.code} {excerpt(error.msg)}")

    def _check_sequence(self, frame: Frame) -> None:
        if frame.seq is None:
            raise ValueError("it has no seq")
        expected = self._expected.get(frame.sid)
        self._expected[frame.sid] = range(frame.seq + 1, frame.seq + 2)
        if expected and frame.seq not in expected:
            raise ValueError(f"seq {frame.seq} came in place of {expected.start}")

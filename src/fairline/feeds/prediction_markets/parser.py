"""What both venues' parsers share: contracts from discovery, their books, and a row for each change."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta

import msgspec
import polars as pl

from fairline.feeds.live.adapter import Parser
from fairline.feeds.live.messages import Message
from fairline.feeds.options import ReadOptions
from fairline.feeds.prediction_markets.contracts import BAD_INPUT, Catalogue, Contract, ContractBet, Game, Window
from fairline.feeds.prediction_markets.order_book import OrderBook
from fairline.feeds.prediction_markets.pricing import WITHDRAWN, Terms, back_and_lay
from fairline.feeds.rejects import Reject, excerpt, reject_frame
from fairline.ticks import SETTLEMENTS, TICKS, Action, Batch

# Topics, besides those of discovery replies. A poll adds /ID,ID,... to the first, for what it asked.
PRICES, LISTED = "prices", "listed"
UNANSWERED = "unanswered"  # a list of contracts whose order books were asked for and did not come
# The reason of a reject after which no book can be trusted. The transport answers it by starting again.
GAP = "gap in prices"
_RENEWALS_PER_EXPIRY = 4


class VenueParser(Parser):
    book: str
    catalogue: type[Catalogue]

    def __init__(self, feed: str, options: ReadOptions) -> None:
        super().__init__(feed, options)
        self.contracts: dict[str, Contract] = {}  # the open ones, also under their mirrors' ids
        self._books: dict[str, OrderBook] = {}
        self._halted: set[str] = set()
        self._changed: dict[str, Contract] = {}
        self._games: dict[str, Game] = {}
        self._contracts_on: dict[tuple[str, ContractBet], list[Contract]] = {}
        self._sent: dict[str, dict[tuple[ContractBet, bool], Terms]] = {}  # the last sent, by event
        self._settled: dict[str, datetime] = {}  # each contract's start
        self._discovery, self._known_faults = self.catalogue(), set[str]()
        self._renewed: datetime | None = None
        self._rows: list[tuple[object, ...]] = []
        self._rejects: list[Reject] = []
        self._settlements: list[tuple[object, ...]] = []

    def read_prices(self, message: Message) -> None:
        """Apply a socket frame or a poll's reply to the books. Raising one of BAD_INPUT means a gap."""
        raise NotImplementedError

    def parse(self, messages: Sequence[Message]) -> Batch:
        for message in messages:
            self._read(message)
        rows, rejects, settlements = self._rows, self._rejects, self._settlements
        self._rows, self._rejects, self._settlements = [], [], []
        settled = pl.DataFrame(settlements, SETTLEMENTS, orient="row")
        return Batch(pl.DataFrame(rows, TICKS, orient="row"), reject_frame(rejects), settlements=settled)

    def replace_book(self, id: str, book: OrderBook | None) -> None:
        self._books.pop(id, None)
        if (contract := self.contracts.get(id)) and contract.id == id:
            self._changed[id] = contract
            if book and id not in self._halted:
                self._books[id] = book

    def book_to_change(self, id: str) -> OrderBook | None:
        """None while the contract waits for a snapshot."""
        if book := self._books.get(id):
            self._changed[id] = self.contracts[id]
        return book

    def halt(self, id: str, is_halted: bool = True) -> None:
        """Halt or resume trading. Either way, the resting orders are dropped."""
        self.replace_book(id, None)
        (self._halted.add if is_halted else self._halted.discard)(id)

    def settle(self, contract: Contract, won: bool) -> None:
        if contract.id not in self._settled:
            self._settled[contract.id] = contract.game.start_time
            results = ("winner", "loser") if won else ("loser", "winner")
            for bet, result in zip(contract.bets, results, strict=False):
                self._settlements.append((contract.game.event_id, bet.market, None, bet.line, bet.outcome, result))

    def reject(self, message: Message, reason: str, detail: str) -> None:
        self._rejects.append(message.reject(reason, detail))

    def _read(self, message: Message) -> None:
        is_prices = message.topic.startswith(PRICES)
        try:
            if is_prices:
                self.read_prices(message)
            elif message.topic == LISTED:
                self._finish_discovery(message)
            elif message.topic == UNANSWERED:
                for id in msgspec.json.decode(message.body, type=list[str]):
                    self.replace_book(id, None)
            else:
                self._discovery.add(message.topic, message.body)
        except BAD_INPUT as error:
            self.reject(message, GAP if is_prices else "bad listing", f"{error}: {excerpt(message.body)}")
            for id in list(self._books) if is_prices else ():
                self.replace_book(id, None)
        has_changes = is_prices and bool(self._changed)
        self._write_changes(message.received)
        if has_changes:
            self._renew(message.received)

    def _finish_discovery(self, message: Message) -> None:
        window = msgspec.json.decode(message.body, type=Window)
        finished, self._discovery = self._discovery, self.catalogue()
        listed = finished.contracts(window)
        for fault in finished.faults:
            if fault not in self._known_faults:
                self.reject(message, "bad market", fault)
        self._known_faults = set(finished.faults)
        self._settled = {id: start for id, start in self._settled.items() if start >= window.since}
        for contract in listed:
            if contract.won is not None:
                self.settle(contract, contract.won)
        self._follow({contract.id: contract for contract in listed if contract.is_open}, message.received)

    def _follow(self, contracts: dict[str, Contract], now: datetime) -> None:
        self._books = {id: book for id, book in self._books.items() if id in contracts}
        self._halted &= contracts.keys()
        self.contracts = {each.mirror: each for each in contracts.values() if each.mirror} | contracts
        self._contracts_on = defaultdict(list)
        for contract in contracts.values():
            for bet in contract.bets:
                self._contracts_on[contract.game.event_id, bet].append(contract)
        games = {contract.game.event_id: contract.game for contract in contracts.values()}
        for event_id, sent in list(self._sent.items()):
            game = games.get(event_id, self._games[event_id])
            if game != self._games[event_id]:
                self._write(now, Action.DETAILS, game)
            for bet in dict.fromkeys(bet for bet, _ in sent):  # it may have closed, or have another fee
                self._write_bet(now, game, bet)
        self._games = games

    def _write_changes(self, now: datetime) -> None:
        for contract in self._changed.values():
            for bet in contract.bets:
                self._write_bet(now, contract.game, bet)
        self._changed.clear()

    def _write_bet(self, now: datetime, game: Game, bet: ContractBet) -> None:
        contracts = self._contracts_on.get((game.event_id, bet), ())
        books = [(contract, self._books[contract.id]) for contract in contracts if contract.id in self._books]
        sent = self._sent.setdefault(game.event_id, {})
        for lay, offer in zip((False, True), back_and_lay(bet, books), strict=True):
            if offer != sent.pop((bet, lay), WITHDRAWN):
                self._write(now, Action.PRICE, game, (self.book, bet.market, None, bet.line, bet.outcome, lay, *offer))
            if offer != WITHDRAWN:
                sent[bet, lay] = offer
        if not sent:
            del self._sent[game.event_id]

    def _renew(self, now: datetime) -> None:
        """An update to any order book shows that the feed is alive, so the unchanged prices are still valid."""
        self._renewed = self._renewed or now
        if now - self._renewed >= timedelta(seconds=self.options.expiry / _RENEWALS_PER_EXPIRY):
            self._renewed = now
            for event_id in self._sent:
                self._write(now, Action.RENEW, self._games[event_id])

    def _write(self, now: datetime, action: Action, game: Game, price: tuple[object, ...] = (None,) * 9) -> None:
        self._rows.append((0, now, now, action.value, self.feed, *game, *price))

"""Kalshi's events as games. A game's winner, spread and total are three events whose tickers end alike."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from fairline.feeds.parsing import names
from fairline.feeds.parsing.json_text import Time
from fairline.feeds.prediction_markets import contracts
from fairline.feeds.prediction_markets.contracts import Catalogue, Contract, Fee, Game, Id, Sides

BOOK = "kalshi"
STATUS, SERIES, EVENTS = "status", "series", "events"  # topics; the last is followed by /sport/kind
WINNER, SPREAD, TOTAL = KINDS = "GAME", "SPREAD", "TOTAL"  # how the tickers of a league's series end
TAKER_RATE = 0.07

Multiplier = Annotated[float, Meta(ge=0, le=100)]


class _Market(Struct):
    ticker: Id
    status: str
    yes_sub_title: str = ""
    strike_type: str | None = None
    floor_strike: float | None = None
    result: str | None = None
    exchange_index: int | None = None
    code: str = ""  # what follows the event's ticker. A team's code may itself hold a hyphen.

    @property
    def is_draw(self) -> bool:
        return self.code == "TIE" or names.outcome(self.yes_sub_title) == "draw"


class _Event(Struct):
    event_ticker: Id
    series_ticker: str
    markets: list[_Market] | None = None
    fee_type_override: str | None = None
    fee_multiplier_override: Multiplier | None = None
    exchange_index: int | None = None

    def __post_init__(self) -> None:
        for market in self.markets or ():
            market.code = market.ticker.removeprefix(f"{self.event_ticker}-")


class _Milestone(Struct):
    start_date: Time
    primary_event_tickers: list[str] | None = None
    related_event_tickers: list[str] | None = None


class _Page(Struct):
    events: list[Raw] | None
    milestones: list[Raw] | None = None
    cursor: str | None = None


class _Series(Struct):
    ticker: str = ""
    fee_type: str = ""
    fee_multiplier: Multiplier | None = None
    exchange_index: int | None = None


class _SeriesReply(Struct):
    series: _Series


class _Shard(Struct):
    exchange_active: bool
    trading_active: bool
    exchange_index: int = 0


class _Status(_Shard):
    """Its own fields describe shard 0 only."""

    exchange_index_statuses: list[_Shard] | None = None


def trading_shards(status_reply: bytes) -> set[int]:
    status = msgspec.json.decode(status_reply, type=_Status)
    shards = [status, *(status.exchange_index_statuses or ())]
    paused = {shard.exchange_index for shard in shards if not (shard.exchange_active and shard.trading_active)}
    return {shard.exchange_index for shard in shards} - paused


class KalshiCatalogue(Catalogue):
    def __init__(self) -> None:
        super().__init__()
        self._trading_shards = {0}
        self._series: dict[str, _Series] = {}
        self._starts: defaultdict[str, list[datetime]] = defaultdict(list)  # by event ticker
        self._games: defaultdict[tuple[str, str], dict[str, _Event]] = defaultdict(dict)  # events by kind

    def add(self, topic: str, body: bytes) -> str | None:
        if topic == STATUS:
            self._trading_shards = trading_shards(body)
            return None
        if topic == SERIES:
            series = msgspec.json.decode(body, type=_SeriesReply).series
            self._series[series.ticker] = series
            return None
        _, sport, kind = topic.split("/")
        page = msgspec.json.decode(body, type=_Page)
        for event in self._decode_each(page.events, _Event):
            self._games[sport, event.event_ticker.partition("-")[2]][kind] = event
        for milestone in self._decode_each(page.milestones, _Milestone):
            for ticker in (*(milestone.primary_event_tickers or ()), *(milestone.related_event_tickers or ())):
                self._starts[ticker].append(milestone.start_date)
        return page.cursor

    def _contracts(self, now: datetime) -> Iterator[Contract]:
        for (sport, _), events in self._games.items():
            if WINNER in events:  # only it names the teams
                with self._skipping_faulty(events[WINNER].event_ticker):
                    yield from self._of_game(sport, events)

    def _of_game(self, sport: str, events: dict[str, _Event]) -> Iterator[Contract]:
        starts = [start for event in events.values() for start in self._starts[event.event_ticker]]
        if not starts:
            raise ValueError("no milestone gives its start")
        teams = _teams_in_order(events[WINNER])
        first, second = teams.values()
        home, away = (first, second) if sport.startswith("soccer") else (second, first)
        game = Game(f"{BOOK}:{events[WINNER].event_ticker}", sport, home, away, min(starts))
        for kind, event in events.items():
            for market in event.markets or ():
                with self._skipping_faulty(market.ticker):
                    is_open = self._shard(event, market) in self._trading_shards and market.status == "active"
                    won = {"yes": True, "no": False}.get(market.result or "") if market.status == "finalized" else None
                    sides = _sides(game, teams, kind, event, market)
                    yield Contract(market.ticker, game, sides, self._fee(event), is_open, won)

    def _shard(self, event: _Event, market: _Market) -> int:
        parts = market, event, self._series.get(event.series_ticker, _Series())
        return next((part.exchange_index for part in parts if part.exchange_index is not None), 0)

    def _fee(self, event: _Event) -> Fee | None:
        series = self._series.get(event.series_ticker, _Series())
        multiplier = series.fee_multiplier if event.fee_multiplier_override is None else event.fee_multiplier_override
        if multiplier is None or not (event.fee_type_override or series.fee_type).startswith("quadratic"):
            return None
        return Fee(TAKER_RATE * multiplier)


def _teams_in_order(event: _Event) -> dict[str, str]:
    """Names by code, as ordered in the event's ticker. The codes run together there, so the markets give them."""
    markets = [market for market in event.markets or () if not market.is_draw]
    teams = contracts.two_teams([market.yes_sub_title for market in markets])
    pairs = list(zip((market.code for market in markets), teams, strict=True))
    for order in (pairs, pairs[::-1]):
        if order[0][0] != order[1][0] and order[0][0] + order[1][0] in event.event_ticker:
            return dict(order)
    raise ValueError("its ticker does not name its markets' teams")


def _sides(game: Game, teams: dict[str, str], kind: str, event: _Event, market: _Market) -> Sides:
    if kind == WINNER:
        has_draw = any(other.is_draw for other in event.markets or ())
        return contracts.winner(game, "draw" if market.is_draw else teams[market.code], has_draw)
    if market.strike_type != "greater" or market.floor_strike is None:
        raise ValueError("it is not a bet on more than a floor_strike")
    line = math.floor(market.floor_strike) + 0.5  # more than 3 is more than 3.5
    if kind == TOTAL:
        return contracts.total(contracts.ladder_key("totals", game.sport, BOOK), line)
    named = [team for code, team in teams.items() if re.fullmatch(re.escape(code) + r"\d+", market.code)]
    if len(named) != 1:
        raise ValueError("its ticker does not name one of the teams")
    return contracts.handicap(contracts.ladder_key("spreads", game.sport, BOOK), game, named[0], -line)

"""Polymarket's events as games. A game's spreads and totals may be in a second event."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct

from fairline.feeds.parsing import names
from fairline.feeds.prediction_markets import contracts
from fairline.feeds.prediction_markets.contracts import Catalogue, Contract, Fee, Game, Id, Sides
from fairline.feeds.rejects import excerpt

BOOK = "polymarket"
EVENTS = "events"  # a topic, followed by /sport/ and the side that the league names first
_OWN_HANDICAPS = {"map_handicap": "map_handicap", "tennis_set_handicap": "set_handicap"}
_TYPES = {"moneyline", "spreads", "totals", *_OWN_HANDICAPS}
_YES_NO = ["Yes", "No"]


class _Schedule(Struct):
    rate: Annotated[float, Meta(ge=0, le=100)]
    exponent: Annotated[float, Meta(ge=0, le=100)] = 1.0


class _Typed(Struct, rename="camel"):
    sports_market_type: str | None = None


class _Market(_Typed, rename="camel"):
    id: str = ""
    question: str | None = None
    group_item_title: str | None = None
    line: float | None = None
    version: str | None = None
    outcomes: str | list[str] | None = None  # these four lists come as JSON inside strings
    outcome_prices: str | list[str] | None = None
    clob_token_ids: str | list[str] | None = None
    position_ids: str | list[str] | None = None
    game_start_time: str | None = None
    event_start_time: str | None = None
    closed: bool | None = None
    accepting_orders: bool | None = None
    uma_resolution_status: str | None = None
    resolution_status: str | None = None
    fees_enabled: bool | None = None
    fee_schedule: _Schedule | None = None

    @property
    def is_draw(self) -> bool:
        return bool(re.match(r"Draw\b", self.group_item_title or ""))


class _Event(Struct, rename="camel"):
    id: Id
    slug: Id | None = None
    title: str | None = None
    start_time: str | None = None
    live: bool | None = None
    ended: bool | None = None
    home_team_name: str | None = None
    markets: list[Raw] | None = None


class _Page(Struct):
    events: list[Raw] | None
    next_cursor: str | None = None


class PolymarketCatalogue(Catalogue):
    def __init__(self) -> None:
        super().__init__()
        self._games: defaultdict[tuple[str, str, str], dict[str, _Event]] = defaultdict(dict)

    def add(self, topic: str, body: bytes) -> str | None:
        _, sport, first_side = topic.split("/")
        page = msgspec.json.decode(body, type=_Page)
        for event in self._decode_each(page.events, _Event):
            self._games[(event.slug or event.id).removesuffix("-more-markets"), sport, first_side][event.id] = event
        return page.next_cursor

    def _contracts(self, now: datetime) -> Iterator[Contract]:
        for (slug, sport, first_side), by_id in self._games.items():
            events = list(by_id.values())
            markets = [market for event in events for market in self._markets(event)]
            winners = [market for market in markets if market.sports_market_type == "moneyline"]
            if not winners:  # only they name the teams
                continue
            with self._skipping_faulty(slug):
                game = Game(
                    f"{BOOK}:{slug}", sport, *_home_and_away(events, winners, first_side), _start(events, markets)
                )
                is_live, has_ended = any(event.live for event in events), any(event.ended for event in events)
                # Play that began early would pass for pre-match.
                is_early = game.start_time > now and (is_live or has_ended)
                may_be_over = game.start_time <= now and (has_ended or not is_live)
                has_draw = any(market.is_draw for market in winners)
                for market in markets:
                    with self._skipping_faulty(f"{slug} market {excerpt(market.id)}"):
                        yield from _contract(game, market, has_draw, is_early, may_be_over)

    def _markets(self, event: _Event) -> Iterator[_Market]:
        for raw in event.markets or ():
            with self._skipping_faulty(event.slug or event.id):
                if msgspec.json.decode(raw, type=_Typed).sports_market_type in _TYPES:
                    yield msgspec.json.decode(raw, type=_Market, strict=False)


def _contract(game: Game, market: _Market, has_draw: bool, is_early: bool, may_be_over: bool) -> Iterator[Contract]:
    # A market has no assets until it is deployed.
    if assets := _as_list(market.position_ids if market.version == "v2" else market.clob_token_ids):
        yes, no = assets
        is_decided = market.uma_resolution_status == "proposed"  # its order book is gone
        is_open = bool(market.accepting_orders) and not (market.closed or is_decided or is_early)
        yield Contract(yes, game, _sides(game, market, has_draw), _fee(market), is_open, _won(market), no, may_be_over)


def _as_list(value: str | list[str] | None) -> list[str]:
    return msgspec.json.decode(value, type=list[str]) if value and isinstance(value, str) else list(value or ())


def _home_and_away(events: list[_Event], winners: list[_Market], first_side: str) -> tuple[str, str]:
    listed = _as_list(winners[0].outcomes)
    if listed == _YES_NO:  # a market for each team, in no particular order
        listed = [market.group_item_title or "" for market in winners if not market.is_draw]
        listed.sort(key=lambda team: not (events[0].title or "").startswith(f"{team} vs"))
    teams = contracts.two_teams(listed)
    stated = [event.home_team_name for event in events if event.home_team_name in teams]
    is_home_first = stated[0] == teams[0] if stated else first_side == "home"
    return teams if is_home_first else (teams[1], teams[0])


def _start(events: list[_Event], markets: list[_Market]) -> datetime:
    texts = [event.start_time for event in events]
    texts += [text for market in markets for text in (market.game_start_time, market.event_start_time)]
    starts = [datetime.fromisoformat(text) for text in texts if text]
    if not starts or not all(start.tzinfo for start in starts):
        raise ValueError("it has no start with a time zone")
    return min(starts)


def _sides(game: Game, market: _Market, has_draw: bool) -> Sides:
    kind, outcomes = market.sports_market_type or "", _as_list(market.outcomes)
    if kind == "totals":
        if sorted(outcomes) != ["Over", "Under"]:
            raise ValueError("its outcomes are not Over and Under")
        over, under = contracts.total(contracts.ladder_key(kind, game.sport, BOOK), market.line)
        return (under, over) if under and outcomes[0] == "Under" else (over, under)
    if kind == "moneyline" and outcomes == _YES_NO:
        team = "draw" if market.is_draw else names.name(market.group_item_title or "")
        return contracts.winner(game, team or "", has_draw)
    first, second = contracts.two_teams(outcomes)
    if game.opponent(first) != second or (kind == "moneyline" and has_draw):
        raise ValueError("its outcomes are not the game's")
    if kind == "moneyline":
        return contracts.winner(game, first, has_draw)
    key = _OWN_HANDICAPS.get(kind) or contracts.ladder_key(kind, game.sport, BOOK)
    sides = contracts.handicap(key, game, first, market.line)
    for bet in filter(None, sides):  # it is not documented whose line `line` is
        stated = re.search(rf"(?:^|: |vs\.? ){re.escape(bet.outcome)} \(([+-][0-9.]+)\)", market.question or "")
        if stated and float(stated[1]) != bet.line:
            raise ValueError(f"its line {market.line} disagrees with {excerpt(market.question or '')}")
    return sides


def _fee(market: _Market) -> Fee | None:
    if market.fees_enabled is False:
        return Fee(0)
    return Fee(market.fee_schedule.rate, market.fee_schedule.exponent) if market.fee_schedule else None


def _won(market: _Market) -> bool | None:
    if not (market.closed and "resolved" in (market.uma_resolution_status, market.resolution_status)):
        return None
    payouts = [float(price) for price in _as_list(market.outcome_prices)]
    return payouts[0] == 1 if sorted(payouts) == [0, 1] else None

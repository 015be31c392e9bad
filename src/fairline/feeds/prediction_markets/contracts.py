"""A venue's contracts as bets on games, and the catalogue that finds them in discovery replies."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, NamedTuple, TypeVar

from msgspec import Meta, Raw, Struct, json

from fairline.feeds.parsing import names
from fairline.feeds.parsing.json_text import JSON_ERRORS, Time
from fairline.feeds.parsing.limits import MAX_HANDICAP, MAX_NAME_LENGTH
from fairline.feeds.rejects import excerpt

Item = TypeVar("Item")
BAD_INPUT = (*JSON_ERRORS, ValueError)
Id = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[\w.+-]+$")]
_SCORED_AS_BY_BOOKS = ("americanfootball", "baseball", "basketball", "icehockey", "soccer")


class Game(NamedTuple):
    event_id: str
    sport: str
    home: str
    away: str
    start_time: datetime

    def opponent(self, team: str) -> str:
        if team not in (self.home, self.away):
            raise ValueError(f"{excerpt(team)} is neither {excerpt(self.home)} nor {excerpt(self.away)}")
        return self.away if team == self.home else self.home


class ContractBet(NamedTuple):
    market: str
    line: float | None
    outcome: str


Sides = tuple[ContractBet, ContractBet | None]  # the bets that Yes and No are. With three outcomes, No is None.


class Fee(NamedTuple):
    """A taker pays rate * (p * (1 - p)) ** exponent on each contract."""

    rate: float
    exponent: float = 1.0


class Contract(Struct, frozen=True):
    id: str  # of its order book
    game: Game
    sides: Sides
    fee: Fee | None  # None if it is unknown
    is_open: bool
    won: bool | None = None
    mirror: str | None = None  # the id of a book that shows the same orders from the side of No
    may_be_over: bool = False  # then it may have no order book

    @property
    def bets(self) -> list[ContractBet]:
        return [bet for bet in self.sides if bet]


class Window(Struct, frozen=True):
    """The message that ends a round of discovery. Games that start outside the window are ignored."""

    since: Time
    now: Time
    until: Time


class Catalogue:
    """One round of discovery. It tells the transport what to subscribe to, and the parser each contract's bets."""

    def __init__(self) -> None:
        self.faults: list[str] = []

    def add(self, topic: str, body: bytes) -> str | None:
        """Take one reply, and return the cursor of the next page. Raises one of BAD_INPUT."""
        raise NotImplementedError

    def contracts(self, window: Window) -> list[Contract]:
        return [each for each in self._contracts(window.now) if window.since <= each.game.start_time <= window.until]

    def _contracts(self, now: datetime) -> Iterator[Contract]:
        raise NotImplementedError

    def _decode_each(self, items: list[Raw] | None, kind: type[Item]) -> Iterator[Item]:
        for raw in items or ():
            with self._skipping_faulty(excerpt(bytes(raw))):
                yield json.decode(raw, type=kind)

    @contextmanager
    def _skipping_faulty(self, name: str) -> Iterator[None]:
        try:
            yield
        except BAD_INPUT as error:
            self.faults.append(f"{name}: {error}")


def two_teams(texts: list[str]) -> tuple[str, str]:
    teams = [team for text in texts if (team := names.name(text))]
    if len(teams) != 2 or teams[0].casefold() == teams[1].casefold():
        raise ValueError(f"expected two teams, not {excerpt(', '.join(texts))}")
    return teams[0], teams[1]


def winner(game: Game, outcome: str, has_draw: bool) -> Sides:
    """`outcome` is a team or "draw"."""
    opponent = None if has_draw and outcome == "draw" else ContractBet("h2h", None, game.opponent(outcome))
    if game.sport.startswith("soccer"):
        if not has_draw:
            raise ValueError("a soccer winner with no draw is not the books' market")
        return ContractBet("h2h", None, outcome), None
    return (
        (ContractBet("h2h_3_way", None, outcome), None) if has_draw else (ContractBet("h2h", None, outcome), opponent)
    )


def handicap(market: str, game: Game, team: str, line: float | None) -> Sides:
    line = _half_point(line)
    return ContractBet(market, line, team), ContractBet(market, -line, game.opponent(team))


def total(market: str, line: float | None) -> Sides:
    return ContractBet(market, _half_point(line), "over"), ContractBet(market, line, "under")


def ladder_key(kind: str, sport: str, book: str) -> str:
    """Where spreads or totals may count maps, sets or games, they get a key that no other book shares."""
    return f"alternate_{kind}" if sport.startswith(_SCORED_AS_BY_BOOKS) else f"{book}_{kind}"


def _half_point(line: float | None) -> float:
    """On a whole line a book returns the stake, which a contract cannot do."""
    if line is None or not abs(line) < MAX_HANDICAP or line - math.floor(line) != 0.5:
        raise ValueError(f"the line {line} does not end in .5")
    return line

"""What each string means to the kernel, which sees only polars' category codes."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.config.books import KNOWN_BOOKS
from fairline.config.model import Model, sport_family, sport_scopes
from fairline.config.statistics import ANYTIME, TEAM_TOTALS, family_of, is_handicap
from fairline.engine.state.board import DRAW, FIRST, RUNNER, SECOND
from fairline.engine.state.rules import MONEYLINE, OTHER, SPREADS, TOTALS
from fairline.jit.codes import anchor, as_names
from fairline.jit.records import NO_NAME, Count, Name, Slot, Table, columns, table_of
from fairline.ticks import NAME

HOME, AWAY = 1, 2
NO_DAY = -(2**31)
ROLES = {"home": FIRST, "over": FIRST, "yes": FIRST, "away": SECOND, "under": SECOND, "no": SECOND, "draw": DRAW}
KINDS = {"h2h": MONEYLINE, "spreads": SPREADS, "totals": TOTALS}
DESCRIBED_COLUMNS = ("sport", "home", "away", "book", "market", "outcome", "feed")


class NameAttributes:
    known: bool
    # As an event's id:
    event: Slot
    # As an outcome or a team:
    folded: Name
    role: Count
    side: Count  # HOME, AWAY or 0
    home: Name  # the codes of those two words
    away: Name
    # As a book or a sport:
    book_index: Count
    group: Count  # negative for books that copy each other, and else 0
    is_known_book: bool
    sport_index: Count
    has_draws: bool
    sport_family: Name  # soccer for soccer_epl
    # As a sport family:
    learned_day: Count  # whose factors its track records hold
    # As a feed:
    is_relay: bool  # it passes on venues' prices up to a minute late
    # As a market:
    family: Name  # a ladder of alternate lines shares its main market's belief
    kind: Count
    statistic: Count
    is_team_total: bool
    is_anytime: bool
    winners: Count
    is_handicap: bool
    is_main_line: bool  # a new line replaces the book's earlier ones, as it does in any prop's main market
    three_way: Name  # what a moneyline is called when it has a draw


class Names:
    """A `NameAttributes` for each code. The last row stands for no name, whose code is -1."""

    def __init__(self, model: Model, books: list[str]) -> None:
        self._sports = {sport: index for index, sport in enumerate(model.sports())}
        self._statistics = {name: index for index, name in enumerate(model.statistics(), 1)}
        self._books = {book: index for index, book in enumerate(books)}
        self._groups = {book: -1 - number for number, group in enumerate(model.copies) for book in group}
        self._anchor = anchor()
        self.table: Table[NameAttributes] = table_of(NameAttributes, 1)
        self._define([NO_NAME], [""])

    def learn(self, ticks: Mapping[str, NDArray[Any]]) -> None:
        self._make_room(int(ticks["event_id"].max()))
        for column in DESCRIBED_COLUMNS:
            self.learn_codes(ticks[column])

    def learn_codes(self, codes: NDArray[Any]) -> None:
        self._make_room(int(codes.max()))
        if not (known := columns(self.table)["known"][codes]).all():
            new = np.unique(codes[~known])
            self._define(new.tolist(), as_names(new).to_list())

    def _define(self, codes: list[int], names: list[str]) -> None:
        described = [self._attributes(name) for name in names]
        for field in described[0]:
            values: Any = [attributes[field] for attributes in described]
            if field in ("folded", "home", "away", "family", "three_way", "sport_family"):
                values = pl.Series(values, dtype=NAME).to_physical().cast(pl.Int32).fill_null(NO_NAME)
            columns(self.table)[field][codes] = values
        for field in ("home", "away", "three_way", "sport_family"):  # names that the kernel looks up too
            self.learn_codes(columns(self.table)[field][codes])

    def _attributes(self, name: str) -> dict[str, Any]:
        family = family_of(name)
        is_moneyline = name.startswith("h2h") and not name.startswith("h2h_3_way")
        return {
            "known": True,
            "folded": name.casefold(),
            "role": ROLES.get(name, RUNNER),
            "side": {"home": HOME, "away": AWAY}.get(name, 0),
            "home": "home",
            "away": "away",
            "book_index": self._books.get(name, 0),
            "group": self._groups.get(name, 0),
            "is_known_book": name in KNOWN_BOOKS or name in self._groups,
            "sport_index": next(self._sports[s] for s in sport_scopes(name) if s in self._sports),
            "sport_family": sport_family(name),
            "learned_day": NO_DAY,
            "has_draws": not name or name.startswith("soccer"),
            "is_relay": name.startswith("odds_api"),
            "family": family,
            "kind": KINDS.get(family, OTHER),
            "statistic": self._statistics.get(family, 0),
            "is_team_total": family == TEAM_TOTALS,
            "is_anytime": name in ANYTIME,
            "winners": int(places[1]) if (places := re.fullmatch(r"top_([1-9][0-9]?)", name)) else 1,
            "is_handicap": is_handicap(name),
            "is_main_line": family == name and name.startswith(("spreads", "totals", "team_totals")),
            "three_way": name.replace("h2h", "h2h_3_way", 1) if is_moneyline else None,
        }

    def _make_room(self, code: int) -> None:
        old = columns(self.table)
        if code >= len(old) - 1:
            self.table = table_of(NameAttributes, 2 * code + 2)
            columns(self.table)[: len(old) - 1] = old[:-1]
            columns(self.table)[-1] = old[-1]

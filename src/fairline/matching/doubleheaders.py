"""Tells a doubleheader's games apart by their moneylines, since the second's start is often a placeholder."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.matching.listing import Listing
from fairline.matching.names import NameResolver
from fairline.matching.spelling.teams import Fixture
from fairline.matching.sports import sport_key
from fairline.store.store import Store
from fairline.ticks import Action

WIDEST_GAP = 0.04  # between two sources' chances for one game
_BOOK_TOTALS = (0.9, 1.15)  # outside these, a book's two prices say little of its opinion
_STORED = """
    WITH teams AS (SELECT arg_max(home, step) AS home, arg_max(away, step) AS away FROM event_log WHERE event_id = $1)
    SELECT book, outcome, home, away, arg_max(price, step)
    FROM all_price_rows JOIN selections USING (selection_id), teams
    WHERE event_id = $1 AND market = 'h2h' AND subject IS NULL AND NOT lay AND price IS NOT NULL GROUP BY ALL"""
_KEY = ("event_id", "book", "outcome", "home", "away")

Verdict = Literal["agrees", "differs", "first to price"]
Quote = tuple[str, str, str | None, str | None]  # the book, the outcome, and the teams as its row has them
Chances = dict[str, dict[int, float]]  # that each book's prices imply, by side


class Moneylines:
    """Each book's last moneyline, for the listings that may be of a doubleheader."""

    def __init__(self, store: Store, resolver: NameResolver) -> None:
        self._cursor, self._resolver = store.connection.cursor(), resolver
        self._prices: defaultdict[str, dict[Quote, float]] = defaultdict(dict)  # by source id, the latest last
        self.seen_whole: set[str] = set()  # the listings that have no earlier prices in the store

    def note(self, ticks: pl.DataFrame, watched: NDArray[np.bool_]) -> None:
        """Take in the marked rows, and clear their marks."""
        if len(places := np.flatnonzero(watched)):
            watched[places] = False
            for source_id, quote, price in _offers(ticks[places]):
                self._prices[source_id].pop(quote, None)
                self._prices[source_id][quote] = price

    def forget(self, source_ids: Iterable[str]) -> None:
        for source_id in source_ids:
            self._prices.pop(source_id, None)
            self.seen_whole.discard(source_id)

    def compare(self, listing: Listing, event: list[Listing], step: pl.DataFrame) -> Verdict | None:
        """The listing's moneyline in this step, against the rest of its event's. None if that is inconclusive."""
        chances: Chances = defaultdict(dict)
        offers: defaultdict[str, dict[Quote, float]] = defaultdict(dict)
        for source_id, quote, price in _offers(step.filter(market="h2h")):
            offers[source_id][quote] = price
        self._read(chances, listing, offers[listing.source_id].items())
        if not chances:
            return None
        if (held := self._held_chance(listing, event, offers)) is None:
            return "first to price"
        if (own := _home_chance(chances)) is not None:
            return "agrees" if abs(own - held) < WIDEST_GAP else "differs"
        # A lone price includes the book's margin, so it shows a difference only if it is far too long.
        gaps = [(1 - held if side else held) - chance for book in chances.values() for side, chance in book.items()]
        return "differs" if max(gaps) >= WIDEST_GAP / 2 else None

    def _held_chance(
        self, listing: Listing, event: list[Listing], in_step: Mapping[str, dict[Quote, float]]
    ) -> float | None:
        """The home side's chance by the event's other listings, if they have priced it."""
        chances: Chances = defaultdict(dict)
        others = [member for member in event if member is not listing]
        if not self.seen_whole.issuperset(member.source_id for member in others):
            stored = self._cursor.execute(_STORED, [listing.event_id]).fetchall()
            self._read(chances, event[0], ((row[:4], row[4]) for row in stored))
        for member in others:
            self._read(chances, member, [*self._prices[member.source_id].items(), *in_step[member.source_id].items()])
        return _home_chance(chances)

    def _read(self, chances: Chances, listing: Listing, prices: Iterable[tuple[Quote, float]]) -> None:
        fixture = Fixture(self._resolver, sport_key(listing.sport), (listing.home, listing.away))
        for (book, outcome, home, away), price in prices:
            if (side := fixture.side_of(outcome, (home, away))) is not None:
                chances[book][side ^ listing.is_reversed] = 1 / price


def _offers(moneylines: pl.DataFrame) -> list[tuple[str, Quote, float]]:
    """The last price of each quote, with its source id."""
    is_offer = pl.col("price").is_not_null() & pl.col("subject").is_null() & ~pl.col("lay")
    offers = moneylines.lazy().filter(is_offer, action=Action.PRICE.value).select(*_KEY, "price")
    latest = offers.unique(_KEY, keep="last", maintain_order=True).collect()
    return [(row[0], row[1:5], row[5]) for row in latest.iter_rows()]


def _home_chance(chances: Chances) -> float | None:
    totals = ((book, sum(book.values())) for book in chances.values() if len(book) == 2)
    fair = [book[0] / total for book, total in totals if _BOOK_TOTALS[0] < total < _BOOK_TOTALS[1]]
    return median(fair) if fair else None

"""Learns about each book as the season runs: its nu, from how far the others move toward it, and whom it copies.

What is learned for a day rests on earlier days alone, and is fixed when first used. So an event can be rebuilt alone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import polars as pl

from fairline.engine.state.track_records import COUNT_UNIT

HALF_LIFE_DAYS = 20
MEMORY_DAYS = 6 * HALF_LIFE_DAYS
PRIOR_COUNT = 0.1 / COUNT_UNIT  # what the model's own nu is worth: a book's count over some 30 games
LEAST_FACTOR, MOST_FACTOR = 0.2, 10.0
LEAST_QUOTES, LEAST_SHARE = 15, 0.9  # a book is a copy once another has shown this share of that many of its quotes


class Count(NamedTuple):
    """One day's part of a `TrackRecord`."""

    sport_family: str
    day: int  # from 1970, in UTC
    book: str
    other: str | None
    followed: int
    expected: int
    quotes: int


class Learned(NamedTuple):
    factor: float
    copies: str | None


_BOOKS_DAY = {"sport_family": pl.String(), "day": pl.Int64(), "book": pl.String()}
COUNTS = pl.Schema({**_BOOKS_DAY, "other": pl.String(), **dict.fromkeys(Count._fields[4:], pl.Int64())})
FACTORS = pl.Schema({**_BOOKS_DAY, "factor": pl.Float64(), "copies": pl.String()})
FactorRow = tuple[str, int, str, float, str | None]
_Totals = dict[tuple[str, str | None], float]  # by book and other book


class Learner:
    def __init__(self, counts: Iterable[Count] = (), factors: Iterable[FactorRow] = (), is_open: bool = True) -> None:
        """From stored rows. One that is not open already has the counts of the input to come, or is only to rebuild."""
        self._counts: defaultdict[tuple[str, int, str], Counter[tuple[str, str | None]]] = defaultdict(Counter)
        self._learned: defaultdict[tuple[str, int], dict[str, Learned]] = defaultdict(dict)
        self._is_open = is_open
        self._new_counts: list[Count] = []
        self._new_factors: list[FactorRow] = []
        for count in counts:
            self._remember(count)
        for sport_family, day, book, factor, copies in factors:
            self._learned[sport_family, day][book] = Learned(factor, copies)

    def add(self, count: Count) -> None:
        if self._is_open:
            self._remember(count)
            self._new_counts.append(count)

    def learned(self, sport_family: str, day: int) -> dict[str, Learned]:
        """By book. One that is not listed has a factor of 1, and copies nobody."""
        if not self._learned[sport_family, day]:
            followed, expected, quotes = (self._before(sport_family, day, field) for field in Count._fields[4:])
            factors, originals = _factors(followed, expected), _originals(quotes)
            for book in sorted({*factors, *originals}):
                self._learned[sport_family, day][book] = learned = Learned(factors.get(book, 1.0), originals.get(book))
                self._new_factors.append((sport_family, day, book, *learned))
        return self._learned[sport_family, day]

    def take_new_rows(self) -> dict[str, pl.DataFrame]:
        new: dict[str, tuple[list[Any], pl.Schema]] = {
            "lead_counts": (self._new_counts, COUNTS),
            "learned_factors": (self._new_factors, FACTORS),
        }
        self._new_counts, self._new_factors = [], []
        return {name: pl.DataFrame(rows, schema, orient="row") for name, (rows, schema) in new.items() if rows}

    def _remember(self, count: Count) -> None:
        for field in Count._fields[4:]:
            if value := getattr(count, field):
                self._counts[count.sport_family, count.day, field][count.book, count.other] += value

    def _before(self, sport_family: str, day: int, field: str) -> _Totals:
        totals: _Totals = defaultdict(float)
        for age in range(1, MEMORY_DAYS + 1):
            for books, count in self._counts.get((sport_family, day - age, field), {}).items():
                totals[books] += 0.5 ** (age / HALF_LIFE_DAYS) * count
        return totals


def _factors(followed: _Totals, expected: _Totals) -> dict[str, float]:
    keys = sorted({*followed, *expected})
    # Moves run on, which makes every book look followed. Only the differences between books are skill.
    usual = max(sum(followed[key] for key in keys) / max(sum(expected[key] for key in keys), 1), 1)
    ratios = {key[0]: (followed[key] / usual + PRIOR_COUNT) / (max(expected[key], 0) + PRIOR_COUNT) for key in keys}
    return {book: round(min(max(ratio, LEAST_FACTOR), MOST_FACTOR), 3) for book, ratio in ratios.items()}


def _originals(quotes: _Totals) -> dict[str, str]:
    """The book that each copy follows. Of books that all copy each other, the first by name stands for the rest."""
    matched = defaultdict(set)
    for (book, other), same in quotes.items():
        made = quotes.get((book, None), 0.0)
        if other and made >= LEAST_QUOTES and same >= LEAST_SHARE * made:
            matched[book].add(other)
    firsts = {book: min(others - matched.keys() or {book, *others}) for book, others in matched.items()}
    return {book: first for book, first in firsts.items() if first != book}

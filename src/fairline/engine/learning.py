"""Learns each book's nu as the season runs, from how far the others have moved toward it.

A day's factors rest on earlier days alone, and are fixed when first used. So any event can be rebuilt by itself.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import polars as pl

from fairline.engine.state.track_records import COUNT_UNIT

HALF_LIFE_DAYS = 20
MEMORY_DAYS = 6 * HALF_LIFE_DAYS
PRIOR_COUNT = 0.1 / COUNT_UNIT  # what the model's own nu is worth: a book's count over some 30 games
LEAST_FACTOR, MOST_FACTOR = 0.2, 10.0

# `day` counts from 1970, in UTC.
COUNTS = pl.Schema(
    {"game": pl.String(), "day": pl.Int64(), "book": pl.String(), "followed": pl.Int64(), "expected": pl.Int64()}
)
FACTORS = pl.Schema({"game": pl.String(), "day": pl.Int64(), "book": pl.String(), "factor": pl.Float64()})
Count = tuple[str, int, str, int, int]  # a row of COUNTS


class Learner:
    def __init__(
        self, counts: Iterable[Count] = (), factors: Iterable[tuple[str, int, str, float]] = (), is_open: bool = True
    ) -> None:
        """From stored rows. One that is not open already has the counts of the input to come, or is only to rebuild."""
        self._followed: defaultdict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        self._expected: defaultdict[tuple[str, int], Counter[str]] = defaultdict(Counter)
        self._factors: defaultdict[tuple[str, int], dict[str, float]] = defaultdict(dict)
        self._is_open = is_open
        self._new_counts: list[Count] = []
        self._new_factors: list[tuple[str, int, str, float]] = []
        self._remember(counts)
        for game, day, book, factor in factors:
            self._factors[game, day][book] = factor

    def add(self, count: Count) -> None:
        if self._is_open:
            self._remember([count])
            self._new_counts.append(count)

    def factors(self, game: str, day: int) -> dict[str, float]:
        """By book. One that is not listed has a factor of 1."""
        if not self._factors[game, day]:
            self._factors[game, day] = self._from_earlier_days(game, day)
            self._new_factors += [(game, day, *pair) for pair in self._factors[game, day].items()]
        return self._factors[game, day]

    def take_new_rows(self) -> dict[str, pl.DataFrame]:
        new: dict[str, tuple[list[Any], pl.Schema]] = {
            "lead_counts": (self._new_counts, COUNTS),
            "learned_factors": (self._new_factors, FACTORS),
        }
        self._new_counts, self._new_factors = [], []
        return {name: pl.DataFrame(rows, schema, orient="row") for name, (rows, schema) in new.items() if rows}

    def _remember(self, counts: Iterable[Count]) -> None:
        for game, day, book, followed, expected in counts:
            self._followed[game, day][book] += followed
            self._expected[game, day][book] += expected

    def _from_earlier_days(self, game: str, day: int) -> dict[str, float]:
        followed: defaultdict[str, float] = defaultdict(float)
        expected: defaultdict[str, float] = defaultdict(float)
        for age in range(1, MEMORY_DAYS + 1):
            for book, count in self._followed.get((game, day - age), {}).items():
                weight = 0.5 ** (age / HALF_LIFE_DAYS)
                followed[book] += weight * count
                expected[book] += weight * self._expected[game, day - age][book]
        books = sorted(followed)
        # Moves run on, which makes every book look followed. Only the differences between books are skill.
        usual = max(sum(followed[book] for book in books) / max(sum(expected[book] for book in books), 1), 1)
        ratios = {
            book: (followed[book] / usual + PRIOR_COUNT) / (max(expected[book], 0) + PRIOR_COUNT) for book in books
        }
        return {book: round(min(max(ratio, LEAST_FACTOR), MOST_FACTOR), 3) for book, ratio in ratios.items()}

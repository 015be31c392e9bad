"""What the first rows of a table show about columns whose headers leave a doubt."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.feeds.files.grid import Grid
from fairline.feeds.parsing.cells import translate
from fairline.maths.odds_formats import MINUS_SIGNS, Spelling, from_american, read_price

_MOST = 0.8
_MARGINS = 0.97, 1.35  # the least and most that a book's chances total
_ENOUGH_ROWS = 10  # for a pattern to be no accident


class Evidence:
    def __init__(
        self, grid: Grid, wanted: Collection[int], fields: Mapping[str, int], trusted: Collection[int]
    ) -> None:
        self.headers = grid.headers
        self.trusted = trusted  # columns that the user or the publisher has explained
        self._grid, self._wanted, self._fields = grid, {*wanted, *fields.values()}, fields

    @cached_property
    def _rows(self) -> pl.DataFrame:
        return self._grid.sample({str(position): position for position in self._wanted})

    def _cells(self, position: int) -> pl.Series:
        return self._rows[str(position)]

    def is_no_line(self, position: int, *, may_be_total: bool) -> bool:
        """No spread is as large as 100, no total is negative, and neither is finer than a quarter."""
        numbers = self._numbers(position)
        numbers = numbers[np.isfinite(numbers) & (numbers != 0)]
        is_american = _mostly(np.abs(numbers) >= 100) and bool((numbers < 0).any() or not may_be_total)
        return is_american or (_mostly(numbers > 1) and bool((numbers % 0.25 > 0).mean() > 0.5))

    def has_prices(self, position: int) -> bool:
        return bool((self._prices(position) > 0).any())

    def has_a_margin(self, positions: Sequence[int]) -> bool:
        totals = np.sum([1 / self._prices(position) for position in positions], axis=0)
        totals = totals[totals > 0]
        return _mostly((_MARGINS[0] < totals) & (totals < _MARGINS[1]))

    def is_always_near_evens(self, position: int) -> bool:
        prices = (prices := self._prices(position))[prices > 0]
        return position not in self.trusted and len(prices) >= _ENOUGH_ROWS and _mostly(np.abs(prices - 1.93) < 0.15)

    def is_total_score(self, position: int) -> bool:
        """As a `total` beside the scores may be."""
        if position in self.trusted or not {"home_score", "away_score"} <= self._fields.keys():
            return False
        scores = self._numbers(self._fields["home_score"]) + self._numbers(self._fields["away_score"])
        gaps = np.abs(self._numbers(position) - scores)
        return _mostly(gaps[gaps >= 0] == 0)

    def side_giving_points(self, position: int, moneyline: Sequence[int], *, surely: bool) -> str | None:
        """The team for which the line is negative when it is the favourite: "either" if mixed, None if unknown."""
        home, away = (1 / self._prices(price) for price in moneyline)
        lines = self._numbers(position)
        is_homes = (lines * (home - away) < 0)[(np.abs(home - away) > 0.1) & (np.abs(lines) > 0)]
        if len(is_homes) < (_ENOUGH_ROWS if surely else 1):
            return None
        return "home" if _mostly(is_homes) else "away" if _mostly(~is_homes) else "either"

    def _numbers(self, position: int) -> NDArray[np.float64]:
        """NaN where there is none."""
        return translate(self._cells(position), lambda text: float(_plain(text)), pl.Float64()).values.to_numpy()

    def _prices(self, position: int) -> NDArray[np.float64]:
        return translate(self._cells(position), _price, pl.Float64()).values.to_numpy()


def _plain(text: str) -> str:
    return text.translate(MINUS_SIGNS).replace(",", ".").replace("½", ".5")


def _price(text: str) -> float | None:
    with suppress(ValueError):
        price, spelling = read_price(_plain(text))
        return from_american(price) if spelling is Spelling.BARE else price
    return None


def _mostly(truths: NDArray[np.bool_]) -> bool:
    return bool(len(truths)) and bool(truths.mean() >= _MOST)

"""What the first rows of a table show about columns whose headers leave a doubt."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.feeds.files.grid import Grid
from fairline.feeds.parsing.cells import is_blank, translate
from fairline.feeds.reshaping.fields import with_teams
from fairline.feeds.reshaping.handicaps import favourites, with_halves_joined
from fairline.maths.odds_formats import MINUS_SIGNS, Spelling, from_american, read_price

_MOST, _NEARLY_ALL = 0.8, 0.95
_LONG_PRICE = 10
_MARGINS = 0.97, 1.35  # the least and most that a book's chances total
_ENOUGH_ROWS = 10  # for a pattern not to be chance


class ColumnSample:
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

    def cannot_be_line(self, position: int, *, may_be_total: bool) -> bool:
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

    def are_near_evens(self, positions: Collection[int]) -> bool:
        prices = np.concatenate([self._prices(position) for position in positions])
        return _mostly(np.abs(prices[prices > 0] - 1.93) < 0.15)

    def has_quarters(self, position: int) -> bool:
        """Only Asian handicaps have quarter lines."""
        return bool((self._numbers(position) % 0.5 == 0.25).any())

    def is_total_score(self, position: int) -> bool:
        """Whether the column is the sum of the two scores, and so not a line."""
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

    def side_by_favourite(self, position: int) -> tuple[str, bool] | None:
        """Whose line it is when the home team is named the favourite, and whether it changes sides when not."""
        if "favourite" not in self._fields:
            return None
        lines, favoured = self._numbers(position), favourites(self._games).to_numpy()
        is_known = np.abs(lines * favoured) > 0
        is_negative, is_homes = (lines < 0)[is_known], (lines * favoured < 0)[is_known]
        fits = {
            ("home", True): is_negative,
            ("away", True): ~is_negative,
            ("home", False): is_homes,
            ("away", False): ~is_homes,
        }
        best = max(fits, key=lambda reading: int(fits[reading].sum()))
        return best if _mostly(fits[best]) else None

    def may_be_favourites_line(self, position: int) -> bool:
        """True if its sign never changes. A team's own line has both, unless home is favoured in all of a few games."""
        lines = self._numbers(position)
        if "favourite" in self._fields and (np.abs(lines) > 0).any():
            return True
        if not (lines < 0).any():
            return bool((lines > 0).any())
        teams = self._games.select(pl.selectors.by_name("home", "away", "event_id", require_all=False))
        return not (lines > 0).any() and teams.width > 0 and teams.filter(lines < 0).n_unique() >= _ENOUGH_ROWS

    @cached_property
    def _games(self) -> pl.DataFrame:
        return with_teams(self._rows.select(**{field: str(position) for field, position in self._fields.items()}))

    def _numbers(self, position: int) -> NDArray[np.float64]:
        """NaN where there is none."""
        cells = with_halves_joined(self._cells(position))
        return translate(cells, lambda text: float(_plain(text)), pl.Float64()).values.to_numpy()

    def _prices(self, position: int) -> NDArray[np.float64]:
        return translate(self._cells(position), _price, pl.Float64()).values.to_numpy()


def look_like_prices(cells: pl.Series) -> bool:
    """Unlike counts, ratings and lines, prices have signs or fractions, or are small and finer than a quarter."""
    texts = [_plain(text).strip() for text in cells.drop_nulls() if not is_blank(text)]
    prices = np.array([_price(text) or np.nan for text in texts])
    if not texts or np.isfinite(prices).mean() < _NEARLY_ALL or np.nanmedian(prices) > _LONG_PRICE:
        return False
    return any(re.fullmatch(r"[+-]\d{3,}(\.0)?|\d+/\d+|\d\d?\.(?!(0|25|5|75)0*$)\d+", text) for text in texts)


def _plain(text: str) -> str:
    return text.translate(MINUS_SIGNS).replace(",", ".").replace("½", ".5")


def _price(text: str) -> float | None:
    with suppress(ValueError):
        price, spelling = read_price(_plain(text))
        return from_american(price) if spelling is Spelling.BARE else price
    return None


def _mostly(truths: NDArray[np.bool_]) -> bool:
    return bool(len(truths)) and bool(truths.mean() >= _MOST)

"""How tables write handicaps: as the favourite's, and as the two halves of a quarter line."""

import re

import polars as pl

from fairline.feeds.parsing.cells import translate

_SIDES = {"home": 1, "h": 1, "away": -1, "a": -1, "visitor": -1, "v": -1, "road": -1}
_HALVES = r"^\s*([+-]?\d+\.5\s*[,/]\s*[+-]?\d+(\.0)?|[+-]?\d+(\.0)?\s*[,/]\s*[+-]?\d+\.5)\s*$"


def favourites(rows: pl.DataFrame) -> pl.Series:
    """1 where `favourite` names the home team, -1 where it names the away team, and otherwise null."""
    cells = (
        pl.col(name) if name in rows.columns else pl.lit(None).alias(name) for name in ("favourite", "home", "away")
    )
    names = rows.select(cells).cast(pl.String).fill_null("").rows()
    sides = {row: _side(*row) for row in set(names)}
    return pl.Series("favoured", [sides[row] for row in names], pl.Float64)


def _side(favourite: str, home: str, away: str) -> int | None:
    """A part of a name will do, as `Rams` for `Los Angeles Rams`, if it fits only one team."""
    named, *teams = (set(re.findall(r"\w+", name.casefold())) for name in (favourite, home, away))
    for fits in ([named == team for team in teams], [named <= team for team in teams]):
        if fits[0] != fits[1] and named:
            return 1 if fits[0] else -1
    return _SIDES.get(favourite.strip().lower())


def with_halves_joined(lines: pl.Series) -> pl.Series:
    """`-0.5,-1` and `-0.5/1` are -0.75."""
    is_split = lines.str.contains(_HALVES).fill_null(False)
    if not is_split.any():
        return lines
    return translate(lines.set(~is_split, None), _joined, pl.String()).values.fill_null(lines)


def _joined(text: str) -> str:
    first, second = (abs(float(half)) for half in re.split("[,/]", text))
    if abs(first - second) != 0.5 or ("-" in text and "+" in text and first and second):
        return text
    return f"{'-' if '-' in text else ''}{(first + second) / 2}"

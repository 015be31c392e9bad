"""Whose handicap a column of spreads is, and whether the bare prices beside it are its own."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from fairline.errors import FairlineError
from fairline.feeds.reshaping.column_sample import ColumnSample
from fairline.feeds.reshaping.headers import TEAMS, Meaning, words_of


class Owner(NamedTuple):
    side: str  # with `follows_favourite`, the side on rows where the home team is the favourite
    follows_favourite: bool = False
    is_assumed: bool = False


def owner_of(position: int, line: Meaning, prices: Mapping[int, Meaning], sample: ColumnSample) -> Owner:
    """Which team's handicap the column is. A `favourite` column or a moneyline shows who gives points."""
    if position in sample.trusted and line.side:
        return Owner(line.side)
    if not line.side and (named := sample.side_by_favourite(position)):
        return Owner(*named)
    moneylines = {bet.side: at for at, bet in prices.items() if bet.market == "h2h" and not bet.period}
    shown = None
    if moneylines.keys() >= set(TEAMS):
        shown = sample.side_giving_points(position, [moneylines[side] for side in TEAMS], surely=bool(line.side))
    header = sample.headers[position]
    if line.side:
        is_unclear = shown not in (None, "either", line.side)
    elif shown:
        is_unclear = shown == "either"
    else:  # `spread_line` is the away team's in the best-known table that has one, and the home team's in many others
        is_unclear = "spreadline" in header.lower().replace("_", "") or sample.may_be_favourites_line(position)
    if is_unclear:
        home, away = ("_".join(filter(None, (line.book, line.period, side, "spread", line.moment))) for side in TEAMS)
        raise FairlineError(
            f"it is not clear whose handicap {header!r} is. Give --column {home}={header!r} if it is negative "
            f"when the home team is favoured, or --column {away}={header!r} if it is positive. If it is always "
            "the favourite's, give --column favourite=HEADER for a column with that team's name, or `home` or `away`. "
            f"Or leave it out with --column {header!r}="
        )
    return Owner(line.side or shown or "home", is_assumed=not (line.side or shown))


def market_beside(line: int, teams: Mapping[int, Meaning], sample: ColumnSample) -> str:
    """What `home_odds` and `away_odds` are, in a table with no draw and no other prices for this spread."""
    if all(position in sample.trusted for position in teams):
        return "h2h"
    words = words_of(sample.headers[line])
    is_handicap, is_near_evens = re.search(r"handicap|\bhcp\b", words), sample.are_near_evens(teams)
    if re.search(r"asian|\bah\b", words) or sample.has_quarters(line) or (is_handicap and is_near_evens):
        return "spreads"
    sides = {bet.side: position for position, bet in teams.items()}
    pair = [sides[side] for side in TEAMS if side in sides]
    follow_the_line = len(pair) == len(TEAMS) and sample.side_giving_points(line, pair, surely=False) == "home"
    if not is_near_evens and (follow_the_line or not is_handicap):
        return "h2h"
    side, position = next(iter(sides.items()))
    header = sample.headers[position]
    raise FairlineError(
        f"{header!r} could be the moneyline or the price of {sample.headers[line]!r}. Say which "
        f"for both teams, as in --column {side}_ml={header!r} or --column {side}_spread_odds={header!r}"
    )

"""A score in one cell, such as `2-1`. It is read only where it is certain whose number comes first."""

from collections.abc import Collection, Sequence

import polars as pl

from fairline.feeds.files.grid import Grid
from fairline.feeds.parsing.columns import header_key
from fairline.feeds.parsing.scores import BOTH_SCORES, SCORE_FIELDS
from fairline.feeds.reshaping.fields import Fields, with_teams

_SURE_HEADERS = ("ftscore", "fulltimescore", "finalscore", "score", "scoreline")
_HEADERS = (*_SURE_HEADERS, "ftresult", "result", "ft", "fulltime", "final")


def score_column(grid: Grid, fields: Collection[str], ignored: Collection[int] = ()) -> int | None:
    """The position of a column of such scores, if the table has no other scores."""
    if SCORE_FIELDS.keys() & set(fields):
        return None
    keys = {header_key(header): at for at, header in enumerate(grid.headers) if at not in ignored}
    for key in filter(keys.__contains__, _HEADERS):
        if key in _SURE_HEADERS or grid.sample({"score": keys[key]})["score"].str.contains(BOTH_SCORES).any():
            return keys[key]
    return None


def is_home_first(grid: Grid, position: int, fields: Fields, *, has_draws: bool) -> bool:
    """True if the home team is listed first, unless the winner's score may always lead, as in sports with no draw."""
    teams = {field: fields[field] for field in ("home", "away", "matchup") if field in fields}
    if "winner" in fields or not ("matchup" in teams or teams.get("home", 1e9) < teams.get("away", -1)):
        return False
    rows = grid.sample(teams | {"score": position})
    if "matchup" in teams and with_teams(rows)["is_visit"].any():
        return False
    first, second = rows["score"].str.extract_groups(BOTH_SCORES).struct.unnest().cast(pl.Int64, strict=False)
    return bool(first.count()) and (has_draws or bool((first < second).any()))


def unread_score(headers: Sequence[str], position: int) -> str:
    header = headers[position]
    return (
        f"{header!r} gives no results, as it is not certain whose score comes first. If it holds final scores such as "
        f"2-1, give --column home_away_score={header!r} or --column away_home_score={header!r}"
    )

"""Facts about well-known odds archives that their files do not state. To support another, add it to PUBLISHERS."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from fairline.feeds.parsing.columns import header_key
from fairline.feeds.reshaping import football_data
from fairline.feeds.reshaping.headers import LINE, Meaning

_LEAGUES = {
    "afl": "aussierules_afl",
    "atp": "tennis_atp",
    "epl": "soccer_epl",
    "mlb": "baseball_mlb",
    "nba": "basketball_nba",
    "ncaa basketball": "basketball_ncaab",
    "ncaa football": "americanfootball_ncaaf",
    "ncaab": "basketball_ncaab",
    "ncaaf": "americanfootball_ncaaf",
    "nfl": "americanfootball_nfl",
    "nhl": "icehockey_nhl",
    "nrl": "rugbyleague_nrl",
    "wnba": "basketball_wnba",
    "wta": "tennis_wta",
}


def league_in(text: str) -> str | None:
    """The sport of the one league that a cell or a file's name mentions."""
    words = f" {' '.join(re.findall(r'[a-z]+', text.lower()))} "
    found = {sport for league, sport in _LEAGUES.items() if f" {league} " in words}
    return found.pop() if len(found) == 1 else None


@dataclass(frozen=True)
class Publisher:
    name: str = ""
    signatures: tuple[str, ...] = ()  # a table is the publisher's if it has all the headers of one
    fields: Mapping[str, str] = field(default_factory=dict)  # each field's own headers, or "" if it has none
    codes: Mapping[str, Meaning] = field(default_factory=dict)
    book: str = "unknown"
    sport: str | None = None
    sport_of: Callable[[str], str | None] = league_in  # from a row's league
    zone: str | None = None
    usual_start: str = "23:59:00"  # so late that no closing price is dated before it was known
    date_order: Literal["dmy"] | None = None  # unless the dates show that a spreadsheet has turned them round
    sampled_at: Callable[[pl.Expr], pl.Expr] | None = None  # the local time of its early prices, from the start's
    feed: str = "ticks"
    is_coded: bool = False  # only `codes` are prices, all decimal; 1 or less is a blank, and rows may end early


PUBLISHERS = [
    Publisher(
        "football-data",
        ("div date", "country league season date home away hg"),
        {"home": "HomeTeam HT", "away": "AwayTeam AT", "start_time": "time", "league": "div", "country": "country"}
        | {"ts": "", "event_id": ""},
        football_data.FOOTBALL_CODES,
        sport="soccer",
        sport_of=football_data.sport_of,
        zone="Europe/London",  # also for matches abroad
        usual_start="15:00",
        date_order="dmy",
        sampled_at=football_data.sampled_at,
        feed="football_data",
        is_coded=True,
    ),
    Publisher(
        "tennis-data",
        ("date winner loser wrank", "date winner loser wsets"),
        codes=football_data.TENNIS_CODES,
        sport="tennis",
        date_order="dmy",
        is_coded=True,
    ),
    Publisher(
        "nflverse",
        ("season gameday spreadline totalline",),
        # Positive when the home team is favoured, which makes it the away team's handicap.
        codes={"spreadline": Meaning(LINE, "spreads", "away")},
        book="nflverse",
        sport="americanfootball_nfl",
        zone="America/New_York",
    ),
    Publisher("Sportsbook Reviews", ("date rot vh team",), book="sportsbookreviews", zone="America/New_York"),
]


def publisher_of(headers: Collection[str]) -> Publisher:
    keys = set(map(header_key, headers))
    if keys & {"price", "odds"}:  # it has already been converted to the tick format
        return Publisher()
    signed = (one for one in PUBLISHERS for signature in one.signatures if set(signature.split()) <= keys)
    return next(signed, Publisher())

"""Sport keys. One names a league (`soccer_epl`) or only its sport family (`soccer`), or is empty if unknown."""

import re
from functools import lru_cache

# Teams in these meet at most twice a day, hours apart. A table tennis player may meet a rival twice in an hour.
LONG_GAME_SPORTS = (
    "americanfootball",
    "aussierules",
    "baseball",
    "basketball",
    "cricket",
    "handball",
    "icehockey",
    "rugbyleague",
    "rugbyunion",
    "soccer",
)
# Teams in these may play twice running, with a placeholder for the second game's start.
_DOUBLEHEADERS = ("baseball", "softball", "table_tennis", "tabletennis")
_USUAL_KEYS = {
    "american_football": "americanfootball",
    "australian_rules": "aussierules",
    "cfb": "americanfootball_ncaaf",
    "epl": "soccer_epl",
    "hockey_nhl": "icehockey_nhl",
    "ice_hockey": "icehockey",
    "mlb": "baseball_mlb",
    "mls": "soccer_usa_mls",
    "nba": "basketball_nba",
    "ncaab": "basketball_ncaab",
    "ncaaf": "americanfootball_ncaaf",
    "nfl": "americanfootball_nfl",
    "nhl": "icehockey_nhl",
    "premier_league": "soccer_epl",
    "rugby_league": "rugbyleague",
    "rugby_union": "rugbyunion",
    "wnba": "basketball_wnba",
}
_OTHER_SPELLING = re.compile(f"^({'|'.join(_USUAL_KEYS)})(?=_|$)")
_WOMENS = re.compile("women|female|wncaa|wsl")


@lru_cache(1024)
def sport_key(sport: str | None) -> str:
    """As The Odds API would write it."""
    return _OTHER_SPELLING.sub(lambda found: _USUAL_KEYS[found[0]], re.sub(r"\W+", "_", (sport or "").lower()))


def is_within(sport: str, wider: str) -> bool:
    return not wider or f"{sport}_".startswith(f"{wider}_")


def overlap(one: str, other: str) -> bool:
    return is_within(one, other) or is_within(other, one)


def has_doubleheaders(sport: str) -> bool:
    return sport.startswith(_DOUBLEHEADERS)


def is_womens(sport: str) -> bool:
    return bool(_WOMENS.search(sport))

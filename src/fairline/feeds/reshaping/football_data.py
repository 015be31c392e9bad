"""The codes of football-data.co.uk and its sister tennis-data.co.uk, under the keys that The Odds API uses."""

import polars as pl

from fairline.feeds.parsing.columns import header_key
from fairline.feeds.reshaping.headers import CLOSE, LINE, PRICE, Meaning

_BOOKS = {
    "1XB": "onexbet",
    "B365": "bet365",
    "BF": "betfair_sb_uk",
    "BFD": "betfred_uk",
    "BFE": "betfair_ex_uk",
    "BMGM": "betmgm",
    "BS": "bluesquare",
    "BV": "betvictor",
    "BW": "bwin",
    "CL": "coral",
    "GB": "gamebookers",
    "IW": "interwetten",
    "LB": "ladbrokes_uk",
    "P": "pinnacle",
    "PP": "paddypower",
    "PS": "pinnacle",
    "SB": "sportingbet",
    "SJ": "stanjames",
    "SK": "skybet",
    "SKB": "skybet",
    "SO": "sportingodds",
    "SY": "stanleybet",
    "VC": "betvictor",
    "WH": "williamhill",
}
_TENNIS_BOOKS = _BOOKS | {"B&W": "bwin", "CB": "centrebet", "EX": "expekt", "UB": "unibet"}

# An extra league is "country_league", which for those not listed (norway_eliteserien) is the key already.
_SPORTS = {
    "b1": "belgium_first_div",
    "d1": "germany_bundesliga",
    "d2": "germany_bundesliga2",
    "e0": "epl",
    "e1": "efl_champ",
    "e2": "england_league1",
    "e3": "england_league2",
    "f1": "france_ligue_one",
    "f2": "france_ligue_two",
    "g1": "greece_super_league",
    "i1": "italy_serie_a",
    "i2": "italy_serie_b",
    "n1": "netherlands_eredivisie",
    "p1": "portugal_primeira_liga",
    "sc0": "spl",
    "sp1": "spain_la_liga",
    "sp2": "spain_segunda_division",
    "t1": "turkey_super_league",
    "argentina_liga_profesional": "argentina_primera_division",
    "brazil_serie_a": "brazil_campeonato",
    "china_super_league": "china_superleague",
    "ireland_premier_division": "league_of_ireland",
    "japan_j1_league": "japan_j_league",
    "mexico_liga_mx": "mexico_ligamx",
    "switzerland_super_league": "switzerland_superleague",
}

_BETS = {
    "H": Meaning(PRICE, "h2h", "home"),
    "D": Meaning(PRICE, "h2h", "draw"),
    "A": Meaning(PRICE, "h2h", "away"),
    ">2.5": Meaning(PRICE, "totals", "over", points=2.5),
    "<2.5": Meaning(PRICE, "totals", "under", points=2.5),
    "AHH": Meaning(PRICE, "spreads", "home"),
    "AHA": Meaning(PRICE, "spreads", "away"),
}
_HANDICAP = Meaning(LINE, "spreads", "home")

# Built from the prefixes, because headers cannot be split: BFD is Betfair's draw and BFDH Betfred's home.
FOOTBALL_CODES = {header_key(f"{prefix}AH"): _HANDICAP._replace(book=book) for prefix, book in _BOOKS.items()}
FOOTBALL_CODES |= {"ahh": _HANDICAP, "bbahh": _HANDICAP, "ahch": _HANDICAP._replace(moment=CLOSE)}
FOOTBALL_CODES |= {
    header_key(prefix + closing + suffix): bet._replace(book=book, moment=CLOSE if closing else None)
    for prefix, book in _BOOKS.items()
    for closing in ("", "C")
    for suffix, bet in _BETS.items()
}
TENNIS_CODES = {
    header_key(prefix + suffix): Meaning(PRICE, "h2h", side, book)
    for prefix, book in _TENNIS_BOOKS.items()
    for suffix, side in (("W", "winner"), ("L", "loser"))
}


def sport_of(division: str) -> str:
    return f"soccer_{_SPORTS.get(division, division)}"


def sampled_at(local_start: pl.Expr) -> pl.Expr:
    """The site samples on Friday by 17:00 for Friday to Monday, and on Tuesday by 13:00 for the rest."""
    since_friday = (local_start.dt.weekday().cast(pl.Int64) + 2) % 7
    return local_start.dt.truncate("1d") + (
        pl.when(since_friday <= 3)
        .then(pl.duration(days=-since_friday, hours=17))
        .otherwise(pl.duration(days=4 - since_friday, hours=13))
    )

"""The format to ask for. Two decimals cannot hold an American price: -150 would come back as -149."""

from collections.abc import Sequence

# MIXED is asked for as American. Rounding that to two decimals gives back the other books' own prices.
DECIMAL, AMERICAN, MIXED = "decimal", "american", "mixed"

AMERICAN_REGIONS = {"us", "us2", "us_dfs", "us_ex"}
AMERICAN_BOOKS = {
    *("ballybet", "betanysports", "betmgm", "betonlineag", "betopenly", "betparx", "betrivers", "betus", "bovada"),
    *("draftkings", "espnbet", "fanatics", "fanduel", "fliff", "hardrockbet", "kalshi", "lowvig", "mybookieag"),
    *("novig", "polymarket", "prophetx", "williamhill_us"),
}


def format_for(regions: Sequence[str], bookmakers: Sequence[str]) -> str:
    asked, american = (set(bookmakers), AMERICAN_BOOKS) if bookmakers else (set(regions), AMERICAN_REGIONS)
    return AMERICAN if asked <= american else MIXED if asked & american else DECIMAL

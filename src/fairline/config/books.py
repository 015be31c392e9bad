"""The one table of known books, under The Odds API's keys. It is model-written: the settings can override its rates."""

import difflib
import re
import string
from collections import defaultdict
from typing import Literal, NamedTuple


class KnownBook(NamedTuple):
    title: str  # as shown to users
    other_names: tuple[str, ...] = ()  # besides its key and title; several books may share a name
    owner: str | None = None  # books with one owner, one order book or one supplier of prices are copies
    commission: float = 0.0  # on winnings
    fee_rate: float = 0.0  # a prediction market's
    has_real_prices: bool = True  # a pick'em site's are nominal
    # Whether its ice hockey totals and handicaps count overtime. If None, that is inferred from its moneylines.
    overtime: Literal["included", "excluded"] | None = None


def _american(title: str, *other_names: str, owner: str | None = None) -> KnownBook:
    return KnownBook(title, other_names, owner, overtime="included")


def _betfair(title: str) -> KnownBook:
    return KnownBook(title, ("betfair", "betfair exchange", "betfair_ex"), "betfair", 0.05, overtime="excluded")


def _pick_em(title: str, *other_names: str) -> KnownBook:
    return KnownBook(title, other_names, has_real_prices=False)


KNOWN_BOOKS = {
    # North America and offshore
    "ballybet": _american("Bally Bet", "bally", owner="kambi"),
    "betanysports": _american("BetAnything"),
    "betmgm": _american("BetMGM", "mgm"),
    "betonlineag": _american("BetOnline", "bol", owner="betonline"),
    "betparx": _american("betPARX", "parx", owner="kambi"),
    "betrivers": _american("BetRivers", "rivers", owner="kambi"),
    "betus": _american("BetUS"),
    "bovada": _american("Bovada"),
    "draftkings": _american("DraftKings", "dk"),
    "espnbet": _american("ESPN BET", "espn"),
    "everygame": _american("Everygame", "intertops"),
    "fanatics": _american("Fanatics"),
    "fanduel": _american("FanDuel", "fd"),
    "fliff": _american("Fliff"),
    "gtbets": _american("GTbets"),
    "hardrockbet": _american("Hard Rock Bet", "hard rock"),
    "lowvig": _american("LowVig", "lowvig.ag", owner="betonline"),
    "mybookieag": _american("MyBookie"),
    "pinnacle": _american("Pinnacle", "pinny", "pinnacle sports"),
    "williamhill_us": _american("Caesars", "czr", "caesars sportsbook"),
    # Exchanges and prediction markets
    "betfair": _betfair("Betfair"),
    "betfair_ex_au": _betfair("Betfair (AU)"),
    "betfair_ex_eu": _betfair("Betfair (EU)"),
    "betfair_ex_uk": _betfair("Betfair (UK)"),
    "betdaq": KnownBook("Betdaq", commission=0.02),
    "betopenly": _american("BetOpenly"),
    "kalshi": KnownBook("Kalshi", fee_rate=0.07, overtime="included"),
    "matchbook": KnownBook("Matchbook", commission=0.02),
    "novig": _american("Novig"),
    "polymarket": KnownBook("Polymarket", fee_rate=0.05, overtime="included"),
    "prophetx": KnownBook("ProphetX", ("prophet", "prophet exchange"), commission=0.02, overtime="included"),
    "smarkets": KnownBook("Smarkets", commission=0.02),
    # Pick'em sites
    "betr_us_dfs": _pick_em("Betr Picks"),
    "pick6": _pick_em("DraftKings Pick6"),
    "dabble_us_dfs": _pick_em("Dabble (US)"),
    "parlayplay": _pick_em("ParlayPlay"),
    "sleeper": _pick_em("Sleeper"),
    "prizepicks": _pick_em("PrizePicks", "prize picks", "prize_picks"),
    "underdog": _pick_em("Underdog", "underdog fantasy", "underdog_fantasy"),
    # Britain and Ireland
    "bet365": KnownBook("bet365", ("b365",)),
    "betfair_sb_uk": KnownBook("Betfair Sportsbook"),
    "betfred_uk": KnownBook("Betfred"),
    "betvictor": KnownBook("BetVictor"),
    "betway": KnownBook("Betway"),
    "boylesports": KnownBook("BoyleSports", ("boyles",)),
    "casumo": KnownBook("Casumo", owner="kambi"),
    "coral": KnownBook("Coral", owner="ladbrokes"),
    "grosvenor": KnownBook("Grosvenor"),
    "ladbrokes_uk": KnownBook("Ladbrokes (UK)", ("ladbrokes",), "ladbrokes"),
    "leovegas": KnownBook("LeoVegas", owner="kambi"),
    "livescorebet": KnownBook("LiveScore Bet", owner="livescore"),
    "paddypower": KnownBook("Paddy Power"),
    "skybet": KnownBook("Sky Bet"),
    "sport888": KnownBook("888sport", ("888",)),
    "unibet_uk": KnownBook("Unibet (UK)", ("unibet",)),
    "virginbet": KnownBook("Virgin Bet", owner="livescore"),
    "williamhill": KnownBook("William Hill"),
    # The rest of Europe, and Africa
    "betclic_fr": KnownBook("Betclic"),
    "betsson": KnownBook("Betsson", owner="betsson"),
    "bwin": KnownBook("bwin"),
    "codere_it": KnownBook("Codere"),
    "coolbet": KnownBook("Coolbet"),
    "interwetten": KnownBook("Interwetten"),
    "leovegas_se": KnownBook("LeoVegas (SE)", owner="kambi"),
    "marathonbet": KnownBook("Marathonbet", ("marathon",)),
    "nordicbet": KnownBook("NordicBet", owner="betsson"),
    "onexbet": KnownBook("1xBet"),
    "pmu_fr": KnownBook("PMU"),
    "sportingbet": KnownBook("Sportingbet"),
    "sportybet": KnownBook("SportyBet"),
    "tipico_de": KnownBook("Tipico"),
    "unibet_fr": KnownBook("Unibet (FR)", ("unibet",)),
    "unibet_nl": KnownBook("Unibet (NL)", ("unibet",), "unibet"),
    "unibet_se": KnownBook("Unibet (SE)", ("unibet",), "unibet"),
    "winamax_de": KnownBook("Winamax (DE)", ("winamax",)),
    "winamax_fr": KnownBook("Winamax (FR)", ("winamax",)),
    # Australia
    "bet365_au": KnownBook("bet365 (AU)"),
    "ladbrokes_au": KnownBook("Ladbrokes (AU)", ("ladbrokes",)),
    "neds": KnownBook("Neds"),
    "pointsbetau": KnownBook("PointsBet"),
    "sportsbet": KnownBook("Sportsbet"),
    "tab": KnownBook("TAB"),
}
_SHORTEST_TYPO, _TYPO_LIKENESS = 6, 0.82  # so one wrong letter in six


def known_book(name: str) -> KnownBook:
    """The entry for a key or any other name. An unknown book has the defaults."""
    keys = [name] if name in KNOWN_BOOKS else _KEYS.get(_squeezed(name), [])
    book = KNOWN_BOOKS[keys[0]] if keys else KnownBook(name)
    return book if len(keys) == 1 else book._replace(title=string.capwords(name.replace("_", " ")))


def book_title(key: str) -> str:
    """The name to show: `Caesars` for `williamhill_us`, and `Corner Shop` for the unknown `corner_shop`."""
    return known_book(key).title


def keys_meant_by(name: str) -> set[str]:
    """A feed may use any of a book's names as its key, so they all count."""
    return {name.strip().lower()}.union(*map(_names, _KEYS.get(_squeezed(name), ())))


def keys_with_terms() -> set[str]:
    """Every name of the books that charge a commission or a fee, or whose prices are only nominal."""
    special = (key for key, book in KNOWN_BOOKS.items() if book.commission or book.fee_rate or not book.has_real_prices)
    return {name for key in special for name in _names(key)}


def owners_books() -> list[list[str]]:
    books = defaultdict(list)
    for key, book in KNOWN_BOOKS.items():
        books[book.owner].append(key)
    return [keys for owner, keys in books.items() if owner]


def misspelt_key(name: str) -> str | None:
    """The known book that a name is a typo of. `draftkings_nj`, `unibet_it` and `pinnacle2` are keys of their own."""
    written, stem = _squeezed(name), re.sub(r"[\W_][a-z]{1,3}$|[\W_]?\d+$", "", name.strip().lower())
    if len(written) < _SHORTEST_TYPO or written in _KEYS or _squeezed(stem) in _KEYS:
        return None
    as_long = [known for known in _KEYS if abs(len(known) - len(written)) <= 1]
    return next((_KEYS[close][0] for close in difflib.get_close_matches(written, as_long, 1, _TYPO_LIKENESS)), None)


def _names(key: str) -> set[str]:
    book = KNOWN_BOOKS[key]
    return {key, book.title.lower(), *book.other_names}


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _keys_by_name() -> dict[str, list[str]]:
    keys = defaultdict(list)
    for key in KNOWN_BOOKS:
        for name in set(map(_squeezed, _names(key))):
            keys[name].append(key)
    return dict(keys)


_KEYS = _keys_by_name()

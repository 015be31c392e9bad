"""What is known about particular books, under The Odds API's keys."""

from typing import NamedTuple


class KnownBook(NamedTuple):
    other_names: tuple[str, ...] = ()  # that a user may write in the settings
    commission: float = 0.0  # on winnings
    fee_rate: float = 0.0  # a prediction market's
    has_real_prices: bool = True  # a pick'em site's are nominal


KNOWN_BOOKS = {
    "betmgm": KnownBook(("mgm",)),
    "betonlineag": KnownBook(("betonline",)),
    "mybookieag": KnownBook(("mybookie",)),
    "williamhill_us": KnownBook(("caesars",)),
    **dict.fromkeys(("betfair", "betfair_ex_au", "betfair_ex_eu", "betfair_ex_uk"), KnownBook(commission=0.05)),
    **dict.fromkeys(("matchbook", "prophetx", "smarkets"), KnownBook(commission=0.02)),
    "kalshi": KnownBook(fee_rate=0.07),
    "polymarket": KnownBook(fee_rate=0.05),
    **dict.fromkeys(("betr_us_dfs", "pick6", "prizepicks", "underdog"), KnownBook(has_real_prices=False)),
}
_KEYS = {name: key for key, book in KNOWN_BOOKS.items() for name in book.other_names}


def known_book(key: str) -> KnownBook:
    return KNOWN_BOOKS.get(key, KnownBook())


def keys_meant_by(name: str) -> set[str]:
    """A feed may use a book's other name as its key, so both count."""
    written = name.strip().lower()
    return {written, _KEYS.get(written, written)}

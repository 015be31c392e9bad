"""What a header such as `home_ml`, `Total Score Over Close` or `pinnacle_1h_spread` says of its column."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from fairline.config.books import KNOWN_BOOKS
from fairline.feeds.parsing import names
from fairline.feeds.parsing.columns import header_key

PRICE, LINE = "price", "line"
OPEN, CLOSE = "open", "close"
TEAMS, TOTALS = ("home", "away"), ("over", "under")


class Meaning(NamedTuple):
    kind: str | None = None  # PRICE or LINE, if the header says
    market: str | None = None
    side: str | None = None
    book: str | None = None
    moment: str | None = None  # OPEN or CLOSE
    period: str | None = None
    points: float | None = None  # a line that is part of the header, as in `over_2.5`
    is_doubtful: bool = False  # it counts only if its cells look like a book's prices


_VOCABULARY = {
    "kind": {PRICE: "odds odd price prices juice vig american decimal dec", LINE: "line point points number pts"},
    "market": {
        "h2h": "ml moneyline h2h win",
        "spreads": "spread spreads handicap hcp ah rl ats",
        "totals": "total totals ou",
        "btts": "btts",
        "draw_no_bet": "dnb",
    },
    "side": {
        "home": "home h 1 host",
        "away": "away a 2 visitor visiting road",
        "winner": "winner w",
        "loser": "loser l",
        "draw": "draw d x tie",
        "over": "over o",
        "under": "under u",
        "yes": "yes",
        "no": "no",
    },
    "moment": {OPEN: "open opening opener", CLOSE: "close closing"},
    "period": {part: part for part in ("h1", "h2", "q1", "q2", "q3", "q4", "f5")},
    "": {"": "team player p ft fg full time game match current latest us eu goals result back"},
}
_WORDS = {
    word: (part, value)
    for part, values in _VOCABULARY.items()
    for value, words in values.items()
    for word in words.split()
}
_PHRASES = {
    r"\b(money ?line|1 ?x ?2|h ?2 ?h)\b": "ml",
    r"\b(run ?line|puck ?line|point ?spread|asian ?handicap)\b": "spread",
    r"\b(over ?under|o u|total ?score)\b": "total",
    r"\bdraw no bet\b": "dnb",
    r"\b((1st|first) half|1 ?h|ht|half time)\b": "h1",
    r"\b((2nd|second) half|2 ?h)\b": "h2",
    r"\b([1-4])q\b": r"q\1",
    r"\b(odds?|price|over|under|o|u|ou|team|player|p)(\d)": r"\1 \2",
    r"\b(\d{1,3}) 5\b": r"\1.5",
    r"\b(over|under|o|u|ou) (\d)5\b": r"\1 \2.5",
}
# Words that mark a summary of several books, someone's estimate or another kind of bet, and so are not a book's name.
_NOT_A_BOOK = re.compile(
    r"\b(max|min|avg|av|average|mean|median|best|worst|high|low|consensus|market|fair|true|novig|devig|model|my|pred\w*"
    r"|proj\w*|implied|prob\w*|elo|xg|edge|ev|pct|prev\w*|last|live|lay|alt\w*|corners?|cards?|sets?|dc|double|qualify"
    r"|half|quarter|period|innings?|reg\w*)\b"
)
_BOOKS = {
    header_key(name): key
    for key, book in KNOWN_BOOKS.items()
    for name in (book.title, *book.other_names)
    if name not in ("unibet", "ladbrokes", "winamax")  # the header does not say of which country
}
_BOOKS |= {header_key(key): key for key in (*KNOWN_BOOKS, "unibet", "ladbrokes", "winamax")}
del _BOOKS["novig"], _BOOKS["underdog"]  # in a header these are seldom the books
_LONG_WORDS = sorted((word for word in (*_WORDS, *_BOOKS) if len(word) > 3 or word == "ml"), key=len, reverse=True)
_RUN_TOGETHER = re.compile("|".join(_LONG_WORDS))
_LONGEST_HEADER = 80


@lru_cache(maxsize=4096)
def words_of(header: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", header[:_LONGEST_HEADER])
    return " ".join(re.findall(r"\d+\.\d+|[^\W_]+?(?=\d+\.\d)|[^\W_]+", spaced.lower()))


@lru_cache(maxsize=4096)
def meaning_of(header: str) -> Meaning | None:
    """None unless the header could be that of a price or a line."""
    book, text = _without_book(words_of(header).split())
    for phrase, word in _PHRASES.items():
        text = re.sub(phrase, word, text)
    said: dict[str, set[str]] = {part: set() for part in _VOCABULARY}
    unknown, points = [], None
    for word in chain.from_iterable(map(_pulled_apart, text.split())):
        if word in _WORDS:
            said[_WORDS[word][0]].add(_WORDS[word][1])
        elif word in _BOOKS and not book:
            book = _BOOKS[word]
        elif re.fullmatch(r"\d+\.\d+", word):
            points = float(word)
        else:
            unknown.append(word)
    if len(said["kind"]) > 1:  # "line odds" are the prices that go with a line
        said["kind"] = {PRICE}
        said["market"] = said["market"] or {"totals" if said["side"] & set(TOTALS) else "spreads"}
    if any(len(values) > 1 for values in said.values()) or (unknown and book) or _NOT_A_BOOK.search(" ".join(unknown)):
        return None
    kind, market, side, moment, period = (min(said[part], default=None) for part in _VOCABULARY if part)
    if (market == "totals" and side in TEAMS) or (points is not None and side not in TOTALS):
        return None  # a team's total, or a handicap whose sign a header cannot show
    if not (kind or market or side or book or moment) or (unknown and not (side or market)):
        return None
    is_doubtful = bool(unknown) or "win" in text.split()
    book = book or "_".join(unknown) or None
    return Meaning(kind, market, side, book, moment, period and names.period(period), points, is_doubtful)


def with_sides_named(headers: Sequence[str]) -> list[str]:
    """If there is an `odds_b`, the a in `odds_a` means the first team and not away, so both are renamed."""
    worded = [f" {words_of(header)} " for header in headers]
    seconds = {words: words.replace(" a ", " b ") for words in worded if " a " in words}
    named = {a: a.replace(" a ", " home ") for a, b in seconds.items() if b in worded}
    named |= {seconds[a]: a.replace(" a ", " away ") for a in named}
    return [named.get(words, header) for words, header in zip(worded, headers, strict=True)]


def names_a_bet(field: str) -> bool:
    """Whether it is a field for --column, such as `home_odds`, `total` or `pinnacle_away_spread_odds_close`."""
    meaning = meaning_of(field)
    return bool(meaning and (meaning.kind or meaning.market) and (meaning.kind == PRICE or is_known_book(meaning.book)))


def is_known_book(key: str | None) -> bool:
    return key is None or header_key(key) in _BOOKS


def _without_book(words: list[str]) -> tuple[str | None, str]:
    for length in (3, 2, 1):
        for first in range(len(words) - length + 1):
            if book := _BOOKS.get("".join(words[first : first + length])):
                return book, " ".join(words[:first] + words[first + length :])
    return None, " ".join(words)


def _pulled_apart(word: str) -> list[str]:
    parts = _RUN_TOGETHER.findall(word)
    return parts if "".join(parts) == word else [word]

"""The rules for names and keys. Each returns None for a blank and raises ValueError for a bad one."""

import re
import unicodedata

from fairline.feeds.parsing.cells import is_blank
from fairline.feeds.parsing.limits import MAX_NAME_LENGTH

STANDARD_OUTCOMES = ("home", "away", "draw", "over", "under", "yes", "no")  # any other is a name
_OUTCOMES = {word: word for word in STANDARD_OUTCOMES}
_OUTCOMES |= dict.fromkeys(("the draw", "tie", "x"), "draw")
_MARKETS = dict.fromkeys(("moneyline", "ml", "1x2", "matchodds", "headtohead"), "h2h")
_MARKETS |= dict.fromkeys(("matchwinner", "matchresult", "matchbetting", "fulltimeresult", "ftresult"), "h2h")
_MARKETS |= dict.fromkeys(("spread", "pointspread", "runline", "puckline", "asianhandicap"), "spreads")
_MARKETS |= dict.fromkeys(("total", "overunder", "ou", "goalsoverunder", "gametotal"), "totals")
_MARKETS |= dict.fromkeys(("teamtotal", "teamtotals"), "team_totals")
_MARKETS |= dict.fromkeys(("drawnobet", "dnb"), "draw_no_bet")
_MARKETS |= dict.fromkeys(("bothteamstoscore", "bothteamsscore"), "btts")
_WHOLE_GAME = {"0", "all", "fg", "ft", "full", "fullevent", "fullgame", "fullmatch", "fulltime", "game", "match"}
_PERIOD_WORDS = {"first": "1", "second": "2", "third": "3", "fourth": "4"}
_PERIOD_WORDS |= {ordinal: ordinal[0] for ordinal in ("1st", "2nd", "3rd", "4th")}
_PERIOD_WORDS |= {"halftime": "h1", "half": "h", "quarter": "q", "period": "p", "set": "s"}
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?E\+\d\d")  # a spreadsheet's 1.23457E+17, which many ids may share


def name(text: str) -> str | None:
    # A replacement character stands for bytes that the file's encoding could not decode.
    if len(text) > MAX_NAME_LENGTH or "\N{REPLACEMENT CHARACTER}" in text or "\0" in text:
        raise ValueError(text)
    if "E+" in text and _ROUNDED_ID.fullmatch(text.strip()):
        raise ValueError(text)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")
        text = text.strip("\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}")
    return text.strip() or None


def optional_name(text: str) -> str | None:
    return None if is_blank(text) else name(text)


def key(text: str) -> str | None:
    return name(text.lower())


def market(text: str) -> str | None:
    written = key(text)
    return written and _MARKETS.get(_squeezed(written), written)


def period(text: str) -> str | None:
    """What The Odds API adds to a market's key, such as `h1`. None for the whole game."""
    written = _squeezed(key(text) or "")
    if is_blank(text) or written in _WHOLE_GAME:
        return None
    for spelling, usual in _PERIOD_WORDS.items():
        written = written.replace(spelling, usual)
    if part := re.fullmatch(r"(\d)([hqps])|([hqps])(\d)", written):
        return f"{part[2] or part[3]}{part[1] or part[4]}"
    # A bare 1 is a half in one sport and a set in another, so it keeps its number.
    return f"period_{written}" if written.isdigit() else written


def _squeezed(text: str) -> str:
    return re.sub(r"[ _/-]|\.0$", "", text)


def outcome(text: str) -> str | None:
    trimmed = name(text)
    return trimmed and _OUTCOMES.get(trimmed.lower(), trimmed)


def is_lay(side: str) -> bool:
    word = side.strip().lower()
    if word not in ("back", "lay") and not is_blank(word):
        raise ValueError(side)
    return word == "lay"

"""The rules for names and keys. Each returns None for a blank and raises ValueError for a bad one."""

import re
import unicodedata

from fairline.feeds.parsing.cells import is_blank
from fairline.feeds.parsing.limits import MAX_NAME_LENGTH

_OUTCOMES = {word: word for word in ("home", "away", "draw", "over", "under", "yes", "no")}
_OUTCOMES |= dict.fromkeys(("the draw", "tie", "x"), "draw")
_MARKETS = dict.fromkeys(("moneyline", "ml", "1x2", "matchodds", "headtohead"), "h2h")
_MARKETS |= dict.fromkeys(("spread", "pointspread", "runline", "puckline", "asianhandicap"), "spreads")
_MARKETS |= dict.fromkeys(("total", "overunder", "ou"), "totals")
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
    return written and _MARKETS.get(re.sub(r"[ _/-]", "", written), written)


def outcome(text: str) -> str | None:
    trimmed = name(text)
    return trimmed and _OUTCOMES.get(trimmed.lower(), trimmed)


def is_lay(side: str) -> bool:
    word = side.strip().lower()
    if word not in ("back", "lay") and not is_blank(word):
        raise ValueError(side)
    return word == "lay"

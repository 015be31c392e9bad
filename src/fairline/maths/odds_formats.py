"""The spellings of one price. Nothing heavy is imported here, so that the command starts quickly."""

import math
import re
from enum import Enum, auto

MINUS_SIGNS = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}\N{HYPHEN}", "-"))
_EVENS = frozenset({"even", "evens", "evs", "ev"})
_NUMBER = re.compile(r"([+-]?) ?([0-9]+(?:\.[0-9]*)?(?:e[+-]?[0-9]+)?)")
_FRACTION = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?/ ?([0-9]+)")


class Spelling(Enum):
    DECIMAL = auto()  # 1.91
    SIGNED = auto()  # -110, +150
    BARE = auto()  # 150, which is decimal or American according to the prices around it
    OTHER = auto()  # 10/11, EVEN


def from_american(number: float) -> float:
    """The decimal price of an American one, or NaN if there is no such price."""
    if abs(number) < 100:
        return math.nan
    return 1 + (number / 100 if number > 0 else 100 / -number)


def to_american(price: float) -> float:
    return 100 * (price - 1) if price >= 2 else -100 / (price - 1)


def read_price(text: str) -> tuple[float, Spelling]:
    """The decimal price, taking a bare number as decimal, and how it was spelled. Raises ValueError."""
    plain = text.strip().lower().translate(MINUS_SIGNS)
    price, spelling = math.nan, Spelling.OTHER
    if plain in _EVENS:
        price = 2.0
    elif (fraction := _FRACTION.fullmatch(plain)) and float(fraction[2]):
        price = 1 + float(fraction[1]) / float(fraction[2])
    elif (number := _NUMBER.fullmatch(plain)) and number[1]:
        price, spelling = from_american(float(number[1] + number[2])), Spelling.SIGNED
    elif number:
        price = float(number[2])
        spelling = Spelling.BARE if price >= 100 and price.is_integer() else Spelling.DECIMAL
    if not 1 < price < math.inf:
        raise ValueError(f"{text!r} is not a price such as 1.91, -110, +150, 10/11 or EVEN")
    return price, spelling


def bare_format(spellings: set[Spelling]) -> str | None:
    """Whether a bare 150 is "decimal" or "american" in a source with these spellings; None if it could be either."""
    if not {Spelling.BARE, Spelling.SIGNED} <= spellings:
        return "decimal"
    return None if Spelling.DECIMAL in spellings else "american"

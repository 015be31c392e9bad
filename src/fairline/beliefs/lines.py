"""Prices to chances, and back."""

from collections.abc import Sequence
from typing import TypeAlias

from fairline.errors import FairlineError
from fairline.maths.devig import Method
from fairline.maths.margins import decimal_prices, devig_uncompiled
from fairline.maths.odds_formats import to_american

Price: TypeAlias = float | str
Line: TypeAlias = Price | Sequence[Price]  # one fair price, or every outcome's quoted price


def fair_chances(line: Line, method: Method = "power") -> list[float]:
    """Each outcome's chance. A lone price has no margin to remove, and stands for two outcomes."""
    prices = decimal_prices([line] if isinstance(line, str | int | float) else line)
    return [1 / prices[0], 1 - 1 / prices[0]] if len(prices) == 1 else devig_uncompiled(prices, method)


def fair_chance(line: Line, method: Method = "power") -> float:
    """The chance of the first of two outcomes."""
    chances = fair_chances(line, method)
    if len(chances) != 2:
        raise FairlineError(f"give one fair price or the prices of both sides, not {len(chances)} prices")
    return chances[0]


def decimal_price(chance: float) -> float:
    if not 0 < chance < 1:
        raise FairlineError(f"a chance of {chance:g} has no price; add a prior, such as Beta(1, 1)")
    return 1 / chance


def american_price(chance: float) -> float:
    return to_american(decimal_price(chance))

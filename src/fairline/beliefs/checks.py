"""Range checks on arguments. Each comparison is written so that NaN fails it."""

from numbers import Integral

from fairline.errors import FairlineError

MAX_COUNT = 1e12


def check_chance(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise FairlineError(f"{name} must be over 0 and under 1, not {value:g}; 55% is written 0.55")


def check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise FairlineError(f"{name} must be from {low:,.10g} to {high:,.10g}, not {value:,.10g}")


def check_whole(name: str, value: int, low: int, high: int) -> None:
    if not (isinstance(value, Integral) and low <= value <= high):
        raise FairlineError(f"{name} must be a whole number from {low:,} to {high:,}, not {value}")


def check_sample(wins: float, games: float) -> None:
    check_range("the number of games", games, 0, MAX_COUNT)
    check_range(f"the wins in {games:g} games", wins, 0, games)

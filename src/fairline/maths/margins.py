"""Taking the margin off prices and putting it on, for one market or an array of them."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

from fairline.errors import FairlineError
from fairline.jit.compiler import compiled
from fairline.maths.devig import METHODS, Method, apply_margin, remove_margin
from fairline.maths.odds_formats import Spelling, bare_format, from_american, read_price

if TYPE_CHECKING:
    from fairline.jit.records import Floats

_CODES = {method: code for code, method in enumerate(METHODS)}


def decimal_prices(prices: Sequence[float | str]) -> list[float]:
    """One market's prices, each decimal (1.91), American (-110, "+150", "EVEN") or fractional ("10/11")."""
    try:
        read = [read_price(str(price)) for price in prices]
    except ValueError as error:
        raise FairlineError(str(error)) from None
    if not (bare := bare_format({spelling for _, spelling in read})):
        raise FairlineError("beside both decimal and American prices, a number such as 150 could be either")
    return [from_american(p) if spelling is Spelling.BARE and bare == "american" else p for p, spelling in read]


def devig_uncompiled(prices: Sequence[float], method: Method) -> list[float]:
    """Slower than `devig`, but with no wait for numba."""
    fair = [1 / price for price in prices]
    if len(fair) < 2 or not remove_margin(_code(method), fair, fair, len(fair)):
        raise _refusal(method, prices)
    return fair


@overload
def devig(prices: Sequence[float | str], method: Method = "power") -> list[float]: ...
@overload
def devig(prices: "Floats", method: Method = "power") -> "Floats": ...
def devig(prices: Any, method: Method = "power") -> Any:
    """No-vig probabilities: a list for one market's prices, or an array for an array of decimal prices.

    In an array, each row is a market. Raises FairlineError where the method has no answer.
    """
    import numpy as np

    markets = _as_array(prices)
    if markets.dtype.kind not in "fi" or (markets.ndim == 1 and len(markets) and min(prices) < 0):
        markets = np.array(decimal_prices(prices))
    fair = _convert(markets, method, math.nan)
    return fair if isinstance(prices, np.ndarray) else fair.tolist()


def add_margin(probabilities: "Sequence[float] | Floats", margin: float, method: Method = "power") -> "Floats":
    """The decimal prices that `devig` turns back into these probabilities. Each row is a market."""
    if not margin > -1:
        raise FairlineError(f"a margin of {margin} is impossible; 5% is written 0.05")
    return _convert(_as_array(probabilities), method, float(margin))


def _as_array(values: Any) -> Any:
    import numpy as np

    try:
        return np.asarray(values)
    except ValueError:
        raise FairlineError("every market in an array needs the same number of outcomes") from None


def _convert(values: Any, method: Method, margin: float) -> "Floats":
    if values.ndim not in (1, 2) or values.shape[-1] < 2 or values.dtype.kind not in "fi":
        raise FairlineError("give two or more outcomes, or a table of numbers with a market in each row")
    result: Floats = values.astype(float, order="C")
    failed = compiled(_convert_rows)(_code(method), result.reshape(-1, result.shape[-1]), margin)
    if failed >= 0:
        where = f" in row {failed}" if values.ndim == 2 else ""
        raise _refusal(method, values.reshape(-1, values.shape[-1])[failed].tolist(), where)
    return result


def _convert_rows(method: int, rows: "Floats", margin: float) -> int:
    """In place: prices to probabilities if `margin` is NaN, else the reverse. Returns the row that fails, or -1."""
    count, given, reverse = rows.shape[1], rows[:1].copy().ravel(), not math.isnan(margin)
    for i in range(len(rows)):
        row = rows[i]
        for k in range(count):
            given[k] = row[k] if reverse else 1 / row[k]
        if not reverse:
            if not remove_margin(method, given, row, count):
                return i
        elif apply_margin(method, given, row, count, margin):
            for k in range(count):
                row[k] = 1 / row[k]
        else:
            return i
    return -1


def _code(method: Method) -> int:
    if method not in _CODES:
        raise FairlineError(f"unknown method {method!r}; the methods are {', '.join(METHODS)}")
    return _CODES[method]


def _refusal(method: Method, values: Sequence[float], where: str = "") -> FairlineError:
    cause = "prices must be over 1, and probabilities must sum to 1 and stay between 0 and 1"
    if method == "lpso" and len(values) != 2:
        cause = "it is for two outcomes"
    return FairlineError(f"the {method} method has no answer for {list(values)}{where}: {cause}")

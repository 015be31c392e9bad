"""An alert as a bet slip shows it, for notifications and the dashboard alike."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

Alert = Mapping[str, Any]  # a row of `fired_alerts`

_MARKETS = {"h2h": "moneyline", "h2h_3_way": "3-way moneyline", "spreads": "spread", "totals": "total"}
_MARKETS |= {"alternate_spreads": "alternate spread", "alternate_totals": "alternate total", "outrights": "outright"}
_WORDS = {"draw", "over", "under", "yes", "no"}
_SPORTS = {"americanfootball": "American football", "icehockey": "Ice hockey", "aussierules": "Aussie rules"}
_SPORTS |= {"rugbyleague": "Rugby league", "rugbyunion": "Rugby union", "mma": "MMA"}
_INITIALS = re.compile(r".?[^aeiou]{2,}|w?nba|w?ncaa.+|epl|efl|afl|ipl|ahl|atp|wta|pga|usa|uefa|fifa|fa")


def limit_price(alert: Alert) -> float:
    """The worst price to accept, rounded toward the better side so that it is always worth taking."""
    price: float = alert["price"]
    if alert["side"] == "lay":
        return max(_rounded(alert["min_price"], math.floor), price)
    return min(_rounded(alert["min_price"], math.ceil), price)


def event_name(alert: Alert) -> str:
    """`Owls v Foxes`, or the id of an event that has no two teams."""
    return f"{alert['home']} v {alert['away']}" if alert["home"] and alert["away"] else str(alert["event_id"])


def pick_name(alert: Alert) -> str:
    """As on the slip: `Owls -3.5`, `J. Doe Over 24.5`."""
    outcome, line = alert["outcome"], alert["line"]
    pick = outcome.title() if outcome in _WORDS else outcome
    if outcome in ("home", "away"):
        pick = alert[outcome] or outcome.title()
    if line is not None:
        pick += f" {line:g}" if outcome in ("over", "under") else f" {line + 0.0:+g}"
    return f"{alert['subject'] or ''} {pick}".strip()


def market_name(market: str, sport: str | None) -> str:
    if market == "h2h" and (sport or "").startswith("soccer"):
        return "match result"
    return _MARKETS.get(market) or market.replace("_", " ")


def sport_name(sport: str) -> str:
    """`Ice hockey: NHL` for `icehockey_nhl`."""
    if sport.endswith("_racing"):
        return sport.replace("_", " ").capitalize()
    keys = sport.split("_")
    family, *league = (key.upper() if _INITIALS.fullmatch(key) else key.capitalize() for key in keys)
    return ": ".join(filter(None, (_SPORTS.get(keys[0], family), " ".join(league))))


def _rounded(price: float, direction: Callable[[float], int]) -> float:
    return direction(round(price * 100, 6)) / 100

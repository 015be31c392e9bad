"""What a notification says."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from fairline.analysis.bet_slip import Alert, limit_price, market_name, pick_name
from fairline.maths.odds_formats import to_american

_LATE_SECONDS = 30

# Chat services disagree on escapes, and some have none, so markup is swapped for its full-width look-alike.
_MARKUP = re.compile(r"[@<>\[\]*~`|\\]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|&(?=#?\w+;)")
_TO_FULL_WIDTH = 0xFEE0


@dataclass(frozen=True)
class Notice:
    id: str
    kind: Literal["alert", "feed_down", "feed_up", "test"]
    title: str
    body: str
    details: Mapping[str, Any]


def alert_notice(alert: Alert, now: datetime) -> Notice:
    is_lay, price, fair = alert["side"] == "lay", alert["price"], 1 / alert["fair_prob"]
    limit = limit_price(alert)
    bound = f"Lay at {_price(limit, math.floor)} or lower" if is_lay else f"Take {_price(limit, math.ceil)} or higher"
    seen = f"Seen {alert['confirmed_ts']:%H:%M:%S} UTC"
    if (age := (now - alert["confirmed_ts"]).total_seconds()) >= _LATE_SECONDS:
        seen += f", {_duration(age)} ago: check the price"
    lines = (
        _event(alert),
        bound,
        _stake(alert),
        f"Edge {alert['edge']:.1%}, {alert['prob_edge']:.0%} likely to be real; fair price {fair:.2f}",
        seen,
    )
    title = f"{'Lay' if is_lay else 'Back'} {_bet(alert)} at {_price(price, round)} with {escape(alert['book'])}"
    return Notice(alert["alert_id"], "alert", title, "\n".join(lines), {"alert": alert})


def feed_notice(name: str, is_up: bool, detail: str, since: datetime) -> Notice:
    when = f"{since:%d %b %H:%M:%S} UTC"
    title, body = f"Feed {escape(name)} is back", f"It has been up since {when}."
    if not is_up:
        title, body = (f"Feed {escape(name)} is down", f"No prices from it since {when}.\n{escape(detail)}".strip())
    details = {"feed": {"name": name, "is_up": is_up, "since": since, "detail": detail}}
    return Notice(f"feed-{since.timestamp():.6f}", "feed_up" if is_up else "feed_down", title, body, details)


def escape(name: str) -> str:
    """Text from a feed, on one line, unable to format a message, link or mention anyone."""
    printable = "".join(character if character.isprintable() else " " for character in name)
    return _MARKUP.sub(lambda found: chr(ord(found[0]) + _TO_FULL_WIDTH), printable)


def _bet(alert: Alert) -> str:
    return escape(f"{pick_name(alert)} ({market_name(alert['market'], alert['sport'])})")


def _event(alert: Alert) -> str:
    name = escape(f"{alert['home']} v {alert['away']}" if alert["home"] and alert["away"] else alert["event_id"])
    if alert["in_play"]:
        return f"{name}, in play"
    return f"{name}, starts {alert['start_time']:%a %d %b %H:%M} UTC" if alert["start_time"] else name


def _stake(alert: Alert) -> str:
    amount, share = alert["amount"], f"{alert['stake']:.2%} of bankroll"
    if amount < 0.005:
        return "Stake 0: your staking limits leave nothing for this bet"
    if alert["side"] == "lay":  # the stake that fairline sizes is what can be lost
        return f"Stake {amount / (alert['price'] - 1):,.2f}, for a liability of {amount:,.2f} ({share})"
    return f"Stake {amount:,.2f} ({share})"


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"


def _price(price: float, direction: Callable[[float], int]) -> str:
    return f"{price:.3f}".removesuffix("0") + f" ({direction(round(to_american(price), 6)):+d})"

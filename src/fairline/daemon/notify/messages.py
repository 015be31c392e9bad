"""What a notification says."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from fractions import Fraction
from typing import Any, Literal
from zoneinfo import ZoneInfo

from fairline.analysis.bet_slip import Alert, limit_price, market_name, pick_name
from fairline.config.books import book_title
from fairline.config.settings import Notify
from fairline.maths.odds_formats import to_american

_LATE_SECONDS = 30
_MOST_OTHER_BOOKS = 5
_HALF_A_CENT = 0.005

# Chat services disagree on escapes, and some have none, so markup is swapped for its full-width look-alike.
_MARKUP = re.compile(r"[@<>\[\]*~`|\\]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|&(?=#?\w+;)")
_TO_FULL_WIDTH = 0xFEE0


Rounding = Callable[[float], int]


@dataclass(frozen=True)
class Notice:
    id: str
    kind: Literal["alert", "gone", "feed_down", "feed_up", "test"]
    title: str
    body: str
    details: Mapping[str, Any]
    tells: Mapping[str, str] = field(default_factory=dict)  # its rows of `notice_log`: an id, and the kind


class Wording:
    """Writes notices in the user's time zone, price format and way of naming a game."""

    def __init__(self, settings: Notify) -> None:
        self._settings, self._zone = settings, ZoneInfo(settings.timezone)

    def alert(self, staked: Sequence[Alert], others: Sequence[Alert], now: datetime) -> Notice:
        """`staked` share one stake, best price first. `others` are the same bet at other books."""
        alert, *rest = staked
        is_lay, limit = alert["side"] == "lay", limit_price(alert)
        worst = self._price(limit, math.floor if is_lay else math.ceil)
        seen = f"Seen {self._time(alert['confirmed_ts'], '%H:%M:%S')}"
        if (age := (now - alert["confirmed_ts"]).total_seconds()) >= _LATE_SECONDS:
            seen += f", {_duration(age)} ago: check the price"
        fair = self._price(round(1 / alert["fair_prob"], 2))
        lines = (
            self._event(alert),
            f"Lay at {worst} or lower" if is_lay else f"Take {worst} or higher",
            f"Stake {_stake(alert)}",
            escape(alert["stake_reason"] or ""),
            alert["link"],
            *(line for more in rest for line in (f"And {_stake(more)} at {self._offer(more)}", more["link"])),
            self._books("Also", others),
            f"Edge {alert['edge']:.1%}, {alert['prob_edge']:.0%} likely to be real; fair price {fair}",
            seen,
        )
        title = f"{'Lay' if is_lay else 'Back'} {_bet(alert)} at {self._offer(alert)}"
        tells = {alert["alert_id"]: "alert"} | {more["alert_id"]: "part" for more in rest}
        details = {"alert": alert, "others": [*rest, *others]}
        return Notice(alert["alert_id"], "alert", title, "\n".join(filter(None, lines)), details, tells)

    def gone(self, alert: Alert, others: Sequence[Alert]) -> Notice:
        title = f"Gone: {'laying ' if alert['side'] == 'lay' else ''}{_bet(alert)} at {self._offer(alert)}"
        body = f"{self._event(alert)}\n{self._books('Still', others) or 'No other book has the edge'}"
        details = {"alert": alert, "others": others}
        return Notice(f"{alert['alert_id']}-gone", "gone", title, body, details, {alert["alert_id"]: "gone"})

    def feed(self, name: str, is_up: bool, detail: str, since: datetime) -> Notice:
        when = self._time(since, "%d %b %H:%M:%S")
        title, body = f"Feed {escape(name)} is back", f"It has been up since {when}."
        if not is_up:
            title, body = f"Feed {escape(name)} is down", f"No prices from it since {when}.\n{escape(detail)}".strip()
        details = {"feed": {"name": name, "is_up": is_up, "since": since, "detail": detail}}
        kind: Literal["feed_up", "feed_down"] = "feed_up" if is_up else "feed_down"
        return Notice(f"feed-{since.timestamp():.6f}", kind, title, body, details, {name: kind})

    def _event(self, alert: Alert) -> str:
        home, away = alert["home"], alert["away"]
        teams = f"{home} v {away}" if self._settings.game_name == "home v away" else f"{away} at {home}"
        name = escape(teams if home and away else alert["event_id"])
        if alert["in_play"]:
            return f"{name}, in play"
        return f"{name}, starts {self._time(alert['start_time'], '%a %d %b %H:%M')}" if alert["start_time"] else name

    def _books(self, word: str, alerts: Sequence[Alert]) -> str:
        more = f" and {left} more" if (left := len(alerts) - _MOST_OTHER_BOOKS) > 0 else ""
        return f"{word} {', '.join(map(self._offer, alerts[:_MOST_OTHER_BOOKS]))}{more}" if alerts else ""

    def _offer(self, alert: Alert) -> str:
        return f"{self._price(alert['price'])} with {escape(book_title(alert['book']))}"

    def _time(self, moment: datetime, layout: str) -> str:
        return moment.astimezone(self._zone).strftime(f"{layout} %Z")

    def _price(self, price: float, direction: Rounding = round) -> str:
        decimal, style = f"{price:.3f}".removesuffix("0"), self._settings.price_format
        if style == "decimal" or price <= 1:
            return decimal
        if style == "fractional":
            return _fraction(price, direction)
        american = f"{direction(round(to_american(price), 6)):+d}"
        return american if style == "american" else f"{decimal} ({american})"


def escape(name: str) -> str:
    """Text from a feed, on one line, unable to format a message, link or mention anyone."""
    printable = "".join(character if character.isprintable() else " " for character in name)
    return _MARKUP.sub(lambda found: chr(ord(found[0]) + _TO_FULL_WIDTH), printable)


def _bet(alert: Alert) -> str:
    return escape(f"{pick_name(alert)} ({market_name(alert['market'], alert['sport'])})")


def _stake(alert: Alert) -> str:
    amount, share = alert["amount"], f"{alert['stake']:.2%} of bankroll"
    if alert["side"] == "lay":  # the stake that fairline sizes is what can be lost
        return f"{amount / (alert['price'] - 1):,.2f}, for a liability of {amount:,.2f} ({share})"
    return f"{amount:,.2f} ({share})"


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"


def _fraction(price: float, direction: Rounding) -> str:
    """The simplest that rounds to the price, as 10/11 does to 1.91."""
    fractions = (Fraction(direction(round((price - 1) * under, 6)), under) for under in range(1, 201))
    odds = next(each for each in fractions if abs(each + 1 - price) <= _HALF_A_CENT + 1e-9)
    return f"{odds.numerator}/{odds.denominator}"

"""What the user holds: the bets that they recorded, and the advised stakes that they are taken to have placed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from fairline.maths import betting
from fairline.pricing.stored import Bet, as_bet

GAME_LENGTH = timedelta(hours=4)  # results carry no time, so a bet settles this long after the start
UNDATED_LENGTH = timedelta(days=7)
_CLOCK_SKEW = timedelta(hours=1)  # each event keeps its own clock

Row = Mapping[str, Any]
AlertKey = tuple[object, ...]


def alert_key(row: Row) -> AlertKey:
    return row["ts"], row["selection_id"], row["book"], row["lay"], row["price"]


class Position(NamedTuple):
    event_id: str
    bet: Bet
    is_lay: bool
    winnings: float  # on a unit at risk
    fair_prob: float  # of the outcome as named, when it was taken
    stake: float  # at risk, as a share of the bankroll
    placed: datetime
    settled: datetime
    key: AlertKey

    def is_open(self, now: datetime) -> bool:
        return self.placed - _CLOCK_SKEW <= now < self.settled


def position_of(row: Row) -> Position:
    """From an alert, or a recorded bet with the same columns."""
    teams = {row["home"]: "home", row["away"]: "away", None: None}
    bet = as_bet(row["market"], teams.get(row["subject"], row["subject"]), row["outcome"], row["line"])
    odds = betting.after_commission(betting.backing_odds(row["price"], row["lay"]), row["commission"])
    start, placed = row["start_time"], row["ts"]
    settled = max(start, placed) + GAME_LENGTH if start else placed + UNDATED_LENGTH
    terms = row["lay"], odds - 1, row["fair_prob"], row.get("stake") or 0.0
    return Position(row["event_id"], bet, *terms, placed, settled, alert_key(row))


class Positions:
    def __init__(self, positions: Iterable[Position] = ()) -> None:
        self._by_event: defaultdict[str, list[Position]] = defaultdict(list)
        self._by_week: defaultdict[int, list[Position]] = defaultdict(list)  # of settling
        self._verdicts: defaultdict[AlertKey, list[tuple[datetime, bool]]] = defaultdict(list)
        for position in positions:
            self.add(position)

    def add(self, position: Position) -> None:
        if position.stake:
            self._by_event[position.event_id].append(position)
            self._by_week[_week(position.settled)].append(position)

    def note_verdict(self, key: AlertKey, ts: datetime, is_false: bool) -> None:
        """From `ts` on, the alert has proved false, or has its edge again."""
        if is_false or key in self._verdicts:
            self._verdicts[key].append((ts, is_false))

    def on_event(self, event_id: str, now: datetime) -> list[Position]:
        return [
            each for each in self._by_event.get(event_id, ()) if each.is_open(now) and not self._is_false(each.key, now)
        ]

    def open_stake(self, now: datetime) -> float:
        """Alerts that proved false count too, since the money may have been bet before they did."""
        weeks = (positions for week, positions in self._by_week.items() if week >= _week(now))
        return sum(each.stake for week in weeks for each in week if each.is_open(now))

    def _is_false(self, key: AlertKey, now: datetime) -> bool:
        return next((is_false for ts, is_false in reversed(self._verdicts.get(key, ())) if ts <= now), False)


def _week(moment: datetime) -> int:
    return int(moment.timestamp()) // (7 * 86_400)

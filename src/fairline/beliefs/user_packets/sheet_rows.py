"""One row of a sheet of forecasts: the game that it means, and the packets that it makes."""

import math
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from fairline.beliefs.user_packets.drafts import Record
from fairline.config.model import Model
from fairline.errors import FairlineError
from fairline.feeds.packets.cells import Row
from fairline.matching.schedule import Game, Schedule
from fairline.matching.sports import has_doubleheaders, sport_key
from fairline.maths.pooling import GAP_PER_DEVIATION

DEFAULT_NU = 50.0  # an error of seven points in an even chance
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_ZONES_AHEAD, _ZONES_BEHIND = 14 * _HOUR, 12 * _HOUR
_CLEAR_FAVOURITE = 0.6


def is_day(moment: datetime, zone: str | None) -> bool:
    """A date with no time has been read as midnight."""
    return moment.astimezone(ZoneInfo(zone or "UTC")).time() == time()


def game_of(row: Row, schedule: Schedule, zone: str | None) -> Game | None:
    """The row's game. A time zone is needed only if the teams could also meet on the next day."""
    if not (row["home"] and row["away"] and row["date"]):
        raise FairlineError("it needs a date and two teams")
    teams, date = (row["home"], row["away"]), row["date"]
    first, last = (date, date + _DAY - time.resolution) if is_day(date, zone) else (date - _HOUR, date + _HOUR)
    if not (games := schedule.games_of(teams, first - _ZONES_AHEAD, last + _ZONES_BEHIND, row["sport"])):
        return None
    if len(games) == 1 and not has_doubleheaders(sport_key(games[0].sport)):
        return games[0]
    if not zone:
        raise FairlineError("these teams can meet on successive days, so give the dates' --timezone")
    return schedule.only_game(teams, first, last, row["sport"])


def records_of(row: Row, game: Game, is_reversed: bool, model: Model) -> list[Record]:
    """In the packet format. `is_reversed` says that the sheet's home team is the event's away team."""
    chances, margin, total = _chances(row), row["home_margin"], row["total_score"]
    if margin and (lead := chances.get("away" if margin > 0 else "home", 0)) >= _CLEAR_FAVOURITE:
        raise FairlineError(f"its margin is against the team with a {lead:.0%} chance. Give home's score minus away's")
    if is_reversed:
        chances = {{"home": "away", "away": "home"}.get(side, side): chance for side, chance in chances.items()}
        margin = margin and -margin
    if row["sigma"] is not None and sum(given is not None for given in (chances or None, margin, total)) > 1:
        raise FairlineError(
            "the row has several forecasts, so sigma is ambiguous. Give nu, margin_sigma and total_sigma instead"
        )
    nu = DEFAULT_NU if row["nu"] is None else row["nu"]
    if nu <= 0:
        raise FairlineError(f"nu must be over 0, not {nu:g}")
    # The chance and the margin are one opinion, and both bear on the moneyline.
    share = 0.5 if chances and margin is not None else 1.0
    records: list[Record] = []
    if chances:
        records.append({"probabilities": chances} | ({"sigma": row["sigma"]} if row["sigma"] else {"nu": nu * share}))
    for field, market, score, weight in (("margin", "spreads", margin, share), ("total", "totals", total, 1.0)):
        if score is not None:
            sigma = row[f"{field}_sigma"] or row["sigma"] or _sigma_worth(nu, score, market, game, model)
            records.append({field: score, "sigma": sigma / math.sqrt(weight)})
    if not records:
        raise FairlineError("it has no forecast")
    return [record | {"event_id": game.event_id, "author": row["author"]} for record in records]


def _chances(row: Row) -> dict[str, float]:
    """If only one team's chance is given, the other's is what remains."""
    chances = {side: row[f"{side}_chance"] for side in ("home", "draw", "away") if row[f"{side}_chance"] is not None}
    if len(missing := {"home", "away"} - chances.keys()) == 1:
        chances[missing.pop()] = round(1 - sum(chances.values()), 12)
    return chances


def _sigma_worth(nu: float, score: float, market: str, game: Game, model: Model) -> float:
    """The error in points that is worth `nu` observations, given how widely the sport's scores vary."""
    if not (scores := model.scores(game.sport or "", market)):
        raise FairlineError(f"the model has no scores for {game.sport or 'a game with no sport'}. Give only a chance")
    deviation = math.sqrt(scores.dispersion * abs(score)) if scores.shape == "count" else scores.deviation
    return deviation / (GAP_PER_DEVIATION * math.sqrt(nu))

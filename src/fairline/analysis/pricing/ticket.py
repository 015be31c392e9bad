"""The fair price of a single bet, a parlay or a teaser, and what an offer on it is worth."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.finding import find_next_event
from fairline.analysis.pricing.legs import Leg, Teams, bet_of
from fairline.config.settings import Settings
from fairline.config.statistics import TEAM_TOTALS
from fairline.errors import FairlineError
from fairline.maths import betting
from fairline.maths.odds_formats import Spelling, read_price
from fairline.pricing.game import SIDES_AND_TOTALS, Game
from fairline.pricing.stored import Bet, posteriors_at, selections_of
from fairline.store.runs import latest_run, run_at

MAX_LEGS = 30
_ABSURD_RETURN = 3
_EVENT = """
    SELECT coalesce(sport, ''), home, away, start_time, coalesce(start_time <= coalesce(?::TIMESTAMPTZ, now()), false)
    FROM events WHERE event_id = ?"""


@dataclass(frozen=True)
class Offer:
    odds: float | str
    book: str | None = None  # for its commission or fee
    boost: float = 0.0  # on the winnings
    is_free_bet: bool = False  # the stake is not returned


def price_ticket(
    connection: Connection,
    legs: Sequence[Leg],
    at: datetime | None = None,
    tease: float = 0.0,
    offer: Offer | None = None,
    settings: Settings | None = None,
) -> dict[str, Any]:
    """The stake is sized by `settings`, or else by those of the database's last run."""
    if len(legs) > MAX_LEGS:
        raise FairlineError(f"a bet may have at most {MAX_LEGS} legs")
    by_event = defaultdict(list)
    for leg in legs:
        by_event[find_next_event(connection, leg.event, at)].append(leg)
    games = [_price_game(connection, event_id, own, at, tease) for event_id, own in by_event.items()]
    priced = [leg for _, _, own in games for leg in own]
    chance, at_risk = math.prod(game[0] for game in games), math.prod(game[1] for game in games)
    nu = priced[0]["nu"]
    if len(priced) > 1:  # the legs' relative errors add up
        nu = (1 - chance) / chance / sum((1 - leg["fair_prob"]) / leg["fair_prob"] / leg["nu"] for leg in priced)
    [(low, high)] = connection.execute("SELECT beta_low($1, $2), beta_high($1, $2)", [chance, nu]).fetchall()
    fair = {
        "fair_prob": chance,
        "fair_lo": low,
        "fair_hi": high,
        "nu": nu,
        "at_risk": at_risk,
        "fair_price": 1 / chance,
    }
    worth = _value_of_offer(offer, chance, at_risk, settings or latest_run(connection)[0]) if offer else {}
    return fair | worth | {"legs": priced}


def _price_game(
    connection: Connection, event_id: str, legs: list[Leg], at: datetime | None, tease: float
) -> tuple[float, float, list[dict[str, Any]]]:
    """The chance and the stake at risk of the legs together, and each leg by itself."""
    [(sport, home, away, start, has_started)] = connection.execute(_EVENT, [at and at.isoformat(), event_id]).fetchall()
    teams = Teams(home, away)
    stored = {key: teams.with_side(bet) for key, bet in selections_of(connection, event_id).items()}
    bets = []
    for leg in legs:
        with _named_in_errors(leg):
            bets.append(bet_of(leg, teams, stored.values(), tease))
            if len(legs) > 1:
                _check_can_combine(bets[-1])
    markets = {bet[:2] for bet in bets}
    families = (*SIDES_AND_TOTALS, TEAM_TOTALS)
    needed = {key: bet for key, bet in stored.items() if bet[:2] in markets or bet.family in families}
    posteriors = posteriors_at(connection, needed, at)
    game = Game(sport, run_at(connection, max((p.step for p in posteriors.values()), default=0))[1], posteriors)
    event = {"event_id": event_id, "home": home, "away": away, "start_time": start, "has_started": has_started}
    priced: list[dict[str, Any]] = []
    for leg, bet in zip(legs, bets, strict=True):
        with _named_in_errors(leg):
            fair = game.price(bet)._asdict()
        del fair["step"]
        priced.append(event | dict(zip(("market", *bet._fields[1:]), bet, strict=True)) | fair)
    if len(bets) == 1:
        return priced[0]["fair_prob"], priced[0]["at_risk"], priced
    with _named_in_errors(*legs):
        chance, at_risk = game.together(bets)
        if chance < 1e-4 * min(leg["fair_prob"] for leg in priced):
            raise FairlineError("they cannot all win")
    return chance, at_risk, priced


def _check_can_combine(bet: Bet) -> None:
    if bet.family not in SIDES_AND_TOTALS or bet.subject:
        raise FairlineError("within one game, only the moneyline, the spread and the total can be priced together")
    if bet.cut % 0.5:
        raise FairlineError("a quarter line cannot be priced together with another leg of its game")


@contextmanager
def _named_in_errors(*legs: Leg) -> Iterator[None]:
    try:
        yield
    except FairlineError as error:
        raise FairlineError(f"cannot price {' with '.join(map(str, legs))}: {error}") from None


def _value_of_offer(offer: Offer, chance: float, at_risk: float, settings: Settings) -> dict[str, float]:
    if not 0 <= offer.boost <= 5:
        raise FairlineError(f"a boost is a share of the winnings, so 30% is written 0.3, not {offer.boost:g}")
    book, staking, quoted = (offer.book or "").lower(), settings.staking, _decimal(offer.odds, chance)
    commission = betting.cost_of_winning(quoted, settings.books.commission_at(book), settings.books.fee_rate_at(book))
    odds = betting.after_commission(1 + (quoted - 1) * (1 + offer.boost), commission)
    if offer.is_free_bet:  # a push gives it back, to be used again
        return {"odds": quoted, "edge": chance * (odds - 1), "free_bet_value": chance * (odds - 1)}
    stake = min(max(staking.kelly_fraction * betting.kelly(chance, odds), 0.0), staking.max_stake)
    return {
        "odds": quoted,
        "edge": betting.edge(chance, odds, at_risk),
        "stake": stake,
        "amount": stake * staking.bankroll,
    }


def _decimal(odds: float | str, chance: float) -> float:
    try:
        price, spelling = read_price(str(odds))
    except ValueError as error:
        raise FairlineError(str(error)) from None
    if spelling == Spelling.BARE and price * chance > _ABSURD_RETURN:
        raise FairlineError(
            f"as a decimal price, {price:g} is absurd for this bet. If it is American, write +{price:g}"
        )
    return price

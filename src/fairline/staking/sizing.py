"""One alert's stake: fractional Kelly over its event's belief, given what is held, within the user's caps."""

from typing import NamedTuple

from fairline.config.books import known_book
from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.maths import betting
from fairline.maths.kelly import added_stake, round_amount
from fairline.pricing.game import Game
from fairline.pricing.stored import Posterior
from fairline.staking.positions import Position, Positions, Row, position_of
from fairline.staking.scenarios import scenarios

LEAST_SHARE = 0.1  # a stake under this share of the bet's own Kelly stake is not worth a bet
SMALL_CHANGE = 0.05  # a stake that changes by less than this share gets no `stake_reason`


class Advice(NamedTuple):
    stake: float
    amount: float
    stake_reason: str | None


def advise(alert: Row, positions: Positions, bankroll: float, settings: Settings, model: Model) -> Advice:
    new, staking = position_of(alert), settings.staking
    held = positions.on_event(new.event_id, new.placed)
    same = [each for each in held if (each.bet, each.is_lay) == (new.bet, new.is_lay)]
    chance = 1 - new.fair_prob if new.is_lay else new.fair_prob
    wanted = alone = staking.kelly_fraction * betting.kelly(chance, 1 + new.winnings)
    if held:
        wanted = added_stake(*scenarios(_game(alert, new, model), new, alert["at_risk"], held), staking.kelly_fraction)
    if wanted < LEAST_SHARE * alone:
        wanted = 0.0
    reason = _effect_of_holdings(new, same, wanted, alone)

    liability = alert["price"] - 1 if new.is_lay else 1.0  # for each unit that is entered on the slip
    caps = {
        "the cap on one bet (max_stake)": staking.max_stake - sum(each.stake for each in same),
        "the cap on one event (max_event_stake)": staking.max_event_stake - sum(each.stake for each in held),
        "the cap on all open stakes (max_open_stake)": staking.max_open_stake - positions.open_stake(new.placed),
        "the book's limit": _limit(alert, settings) * liability / bankroll,
    }
    caps = {name: round(room, 12) for name, room in caps.items()}  # so that the order of a sum cannot pick the reason
    cap = min(caps, key=caps.__getitem__)
    stake = min(wanted, caps[cap])
    amount = round_amount(stake * bankroll / liability, caps[cap] * bankroll / liability) * liability
    if not amount:
        stake = amount = 0.0
    if caps[cap] < wanted:
        reason = f"Reduced by {cap}" if stake else f"Nothing is left under {cap}"
    elif not stake:
        reason = reason or "The stake would be too small to bet"
    return Advice(stake, amount, reason)


def _game(alert: Row, new: Position, model: Model) -> Game:
    own = Posterior(new.fair_prob, alert["nu"], alert["at_risk"], alert["in_play"], new.placed, alert["step"])
    means = {"spreads": alert["expected_margin"], "totals": alert["expected_total"]}
    return Game(alert["sport"] or "", model, {new.bet: own}, {k: mean for k, mean in means.items() if mean is not None})


def _effect_of_holdings(new: Position, same: list[Position], wanted: float, alone: float) -> str | None:
    if any(each.placed == new.placed for each in same):
        return "The rest of this bet's stake" if wanted else "This bet's stake is at another book, at as good a price"
    if wanted > alone * (1 + SMALL_CHANGE):
        return "A hedge: you hold the other side"
    if wanted < alone * (1 - SMALL_CHANGE):
        what = "this bet" if same else "this side of the event"
        return f"A top-up: you already hold {what}" if wanted else f"You already hold enough of {what}"
    return None


def _limit(alert: Row, settings: Settings) -> float:
    """In the bankroll's money. Betfair's own stream gives sizes in pounds."""
    is_in_pounds = known_book(alert["book"]).owner == "betfair" and not alert["feed"].startswith("odds_api")
    quoted = alert["stake_limit"] * (settings.staking.pound_rate if is_in_pounds else 1.0)
    return min(quoted, settings.books.limit_at(alert["book"]))

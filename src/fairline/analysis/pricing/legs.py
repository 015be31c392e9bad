"""A bet as the user names it, and the stored selection that it means."""

from collections.abc import Collection
from dataclasses import dataclass

from fairline.config.statistics import TEAM_TOTALS
from fairline.errors import FairlineError
from fairline.feeds.parsing import names
from fairline.feeds.parsing.limits import MAX_HANDICAP
from fairline.matching.spelling.players import identity
from fairline.pricing.stored import Bet, as_bet

_WITHOUT_LINE = ("h2h", "h2h_3_way", "outrights")


@dataclass(frozen=True)
class Leg:
    event: str  # an id, or a team's name for its next game
    market: str = "h2h"
    outcome: str | None = None  # by default, the team that `event` names
    line: float | None = None  # as on the bet slip
    subject: str | None = None

    def __str__(self) -> str:
        line = None if self.line is None else f"{self.line:g}"
        return " ".join(filter(None, (self.event, self.market, self.subject, self.outcome, line)))


@dataclass(frozen=True)
class Teams:
    home: str | None
    away: str | None

    def side_of(self, text: str) -> str | None:
        """`home` or `away`, given that word or part of a name that fits only one team."""
        if text.lower() in ("home", "away"):
            return text.lower()
        if not self.away:  # in a race, `home` is the course
            return None
        teams = {team: side for side, team in (("home", self.home), ("away", self.away)) if team}
        found = _matching_names(text, teams)
        return teams[found[0]] if len(found) == 1 else None

    def with_side(self, bet: Bet) -> Bet:
        is_of_team = bet.family == TEAM_TOTALS and bet.subject
        return bet._replace(subject=self.side_of(bet.subject or "") or bet.subject) if is_of_team else bet


def bet_of(leg: Leg, teams: Teams, stored: Collection[Bet], tease: float) -> Bet:
    try:
        market, outcome = names.market(leg.market) or "h2h", names.outcome(leg.outcome or "")
    except ValueError:
        raise FairlineError("the market or the outcome is not a valid name") from None
    if outcome not in names.STANDARD_OUTCOMES:
        runners = {bet.outcome for bet in stored if bet.family == market}.difference(names.STANDARD_OUTCOMES)
        outcome = teams.side_of(outcome or leg.event) or (outcome and _only_match(outcome, runners, "outcome"))
    if not outcome:
        raise FairlineError("give the outcome, such as home, over or a runner's name")
    if market in _WITHOUT_LINE and leg.line is not None:
        raise FairlineError(f"{market} has no line. Name the market, such as spreads or totals")
    bet = teams.with_side(as_bet(market, leg.subject, outcome, leg.line))
    if bet.subject and bet.family != TEAM_TOTALS:
        bet = bet._replace(
            subject=_only_match(bet.subject, {each.subject for each in stored if each.subject}, "player")
        )
    if bet.line is None and (bet.family == "spreads" or bet.outcome in ("over", "under")):
        raise FairlineError("give the line, as on the bet slip")
    if bet.line is not None and not abs(bet.line) <= MAX_HANDICAP:
        raise FairlineError(f"the line must be within {MAX_HANDICAP:,} of zero")
    if not tease:
        return bet
    if bet.line is None or bet.family not in ("spreads", "totals"):
        raise FairlineError("only spreads and totals can be teased")
    return bet._replace(line=bet.line + (-tease if bet.outcome == "over" else tease))


def _matching_names(text: str, candidates: Collection[str]) -> list[str]:
    wanted = identity(text)
    exact = [name for name in candidates if identity(name) == wanted]
    same_stem = [name for name in candidates if identity(name).stem == wanted.stem]
    return sorted(exact or same_stem or (name for name in candidates if _words(text) <= _words(name)))


def _words(name: str) -> set[str]:
    return {identity(word).stem for word in name.split()}


def _only_match(text: str, candidates: Collection[str], kind: str) -> str:
    found = _matching_names(text, candidates)
    if len(found) != 1:
        raise FairlineError(f"{text!r} could be {' or '.join(found[:8])}" if found else f"it has no {kind} {text!r}")
    return found[0]

"""What a subject or an outcome means within its event."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from fairline.feeds.parsing.names import STANDARD_OUTCOMES
from fairline.matching.names import Likeness
from fairline.matching.spelling.players import Identity, Roster, identity
from fairline.matching.spelling.scan import Bet
from fairline.matching.spelling.teams import SIDES, Fixture, Pair

_PERIOD = r"(_.*\d.*|_ot|_regulation|_alternate)?"
_BETS = {
    Bet.SIDE: re.compile(f"(alternate_)?(h2h|spreads|draw_no_bet){_PERIOD}"),
    Bet.TOTAL: re.compile(f"(alternate_)?totals{_PERIOD}"),
    Bet.TEAM_TOTAL: re.compile(f"(alternate_)?team_totals{_PERIOD}"),
}
_TOTALS = {"o": "over", "u": "under"}
_SHORT_OUTCOMES = {
    Bet.SIDE: {"1": "home", "h": "home", "2": "away", "a": "away", "d": "draw"},
    Bet.TOTAL: _TOTALS,
    Bet.TEAM_TOTAL: _TOTALS,
}
# The outcomes that need no respelling:
USUAL_OUTCOMES = {
    Bet.OPEN: STANDARD_OUTCOMES,
    **{bet: (*short.values(), "draw") for bet, short in _SHORT_OUTCOMES.items()},
}

Spelling = tuple[str | None, bool]  # the name (None if it fits neither side), and whether later steps may reuse it


class Mention(NamedTuple):
    event_id: str
    fixture: Fixture
    written: Pair  # the teams as its row has them
    bet: Bet
    text: str
    ts: int
    has_namesake: Callable[[], bool]


def bet_of(market: str) -> Bet:
    return next((bet for bet, keys in _BETS.items() if keys.fullmatch(market)), Bet.OPEN)


class Meanings:
    def __init__(self) -> None:
        self._players: defaultdict[str, Roster] = defaultdict(Roster)  # by event
        self._runners: defaultdict[str, Roster] = defaultdict(Roster)

    def remember(self, event_id: str, fixture: Fixture, subject: str | None, outcome: str | None, since: int) -> None:
        """Take in a stored bet's names."""
        if subject:
            self._players[event_id].remember(identity(subject), subject, since)
        if outcome and outcome not in USUAL_OUTCOMES[Bet.OPEN]:
            self._runners[event_id].remember(_runner(fixture, outcome), outcome, since)

    def forget(self, event_id: str) -> None:
        self._players.pop(event_id, None)
        self._runners.pop(event_id, None)

    def subject(self, mention: Mention) -> Spelling:
        event_id, fixture, written, bet, text, ts, has_namesake = mention
        who = identity(text)
        if bet == Bet.TEAM_TOTAL and all(fixture.teams):
            if (side := fixture.side_of(who.stem if who.stem in SIDES else text, written)) is not None:
                return fixture.teams[side], True
            if fixture.is_known:
                return None, True
        if team := next((team for team in fixture.teams if team and identity(team) == who), None):
            return team, True
        return self._players[event_id].spelling(who, text, ts, has_namesake)

    def outcome(self, mention: Mention) -> Spelling:
        event_id, fixture, written, bet, text, ts, has_namesake = mention
        if all(fixture.teams):
            least = Likeness.POSSIBLE if bet == Bet.SIDE else Likeness.SAME
            if usual := _SHORT_OUTCOMES.get(bet, {}).get(text.lower()):
                return usual, True
            if bet <= Bet.SIDE and (side := fixture.side_of(text, written, least)) is not None:
                return fixture.teams[side], True
            if bet != Bet.OPEN and fixture.is_known:
                return None, True
        if text in USUAL_OUTCOMES[Bet.OPEN]:
            return text, True
        return self._runners[event_id].spelling(_runner(fixture, text), text, ts, has_namesake)


def _runner(fixture: Fixture, text: str) -> Identity:
    """In an outright, a team in the shipped tables is one runner under any of its names."""
    name = fixture.resolver.name(text, fixture.sport)
    return Identity(min(name.teams)) if len(name.teams) == 1 and not name.squads else identity(text)

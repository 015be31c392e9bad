"""Names a market's event and bets as the other feeds do."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import UTC
from typing import NamedTuple

from fairline.feeds.betfair.messages import CatalogueEntry, Definition, RunnerDefinition, RunnerKey
from fairline.feeds.betfair.rows import BOOK, Label
from fairline.feeds.parsing import names
from fairline.feeds.parsing.limits import FIRST_YEAR, LAST_YEAR
from fairline.feeds.rejects import excerpt
from fairline.ticks import Action

RACING = {"7": "horse_racing", "4339": "greyhound_racing"}
SPORTS = RACING | {
    "1": "soccer",
    "2": "tennis",
    "3": "golf",
    "4": "cricket",
    "5": "rugbyunion",
    "6": "boxing",
    "8": "motorsport",
    "1477": "rugbyleague",
    "3503": "darts",
    "6422": "snooker",
    "6423": "americanfootball",
    "7511": "baseball",
    "7522": "basketball",
    "7524": "icehockey",
    "61420": "aussierules",
    "468328": "handball",
    "998917": "volleyball",
    "2378961": "politics",
    "26420387": "mma",
    "27454571": "esports",
}
_MONEYLINES = ("MATCH_ODDS", "MONEY_LINE")
_OUTRIGHTS = ("WIN", "WINNER", "TOURNAMENT_WINNER", "OUTRIGHT_WINNER")
_SPREADS = ("ASIAN_HANDICAP", "HANDICAP")
_TOTALS = ("ALT_TOTAL_GOALS", "COMBINED_TOTAL")
_PLACES = re.compile(r"(OTHER_)?PLACE|TOP_(\d+|N)_FINISH")
_GOALS = re.compile(r"OVER_UNDER_(\d{1,3}5)")
_FIXTURE = re.compile(r"(.+?) (v|vs|@) (.+)")
_TRAP_NUMBER = re.compile(r"^\d+\. ")


class UnusableMarketError(Exception):
    """Its arguments are the reason and detail of a reject."""


class MarketLabels(NamedTuple):
    event: Label
    renewal: Label
    bets: dict[RunnerKey, Label]
    is_main: bool  # a main market: the event starts when it turns in-play


class MarketNamer:
    """Names are kept as first given, since the engine would take a renamed runner for a new one."""

    def __init__(self, market_id: str) -> None:
        self._market_id = market_id
        self._runners: dict[int, str] = {}
        self._event_name: str | None = None
        self._race_time = ""

    def learn(self, entry: CatalogueEntry) -> None:
        self._event_name = self._event_name or entry.event.name
        self._runners = {r.selection_id: r.runner_name for r in entry.runners if r.runner_name} | self._runners

    def labels(self, definition: Definition) -> MarketLabels:
        for time in filter(None, (definition.market_time, definition.open_date)):
            if not FIRST_YEAR <= time.year < LAST_YEAR:
                raise UnusableMarketError("bad time", f"it starts at {time.isoformat()}")
        try:
            return self._labels(definition)
        except ValueError as error:
            raise UnusableMarketError("bad name", excerpt(str(error))) from None

    def _labels(self, definition: Definition) -> MarketLabels:
        is_race = definition.event_type_id in RACING
        outcomes = self._outcomes(definition, is_race)
        if self._event_name is None:
            self._event_name = definition.event_name or ""
        event_id = names.name(definition.event_id) or self._market_id
        if is_race:  # Betfair's event is the whole meeting
            self._race_time = self._race_time or f"{definition.market_time.astimezone(UTC):%Y%m%dT%H%M}"
            event_id += f"-{self._race_time}"
        sport = SPORTS.get(definition.event_type_id) or f"betfair_{names.key(definition.event_type_id)}"
        teams = (_course(definition, outcomes), None) if is_race else _teams(self._event_name, definition, outcomes)
        event = Label(event_id, sport, *teams)

        sides = {id: outcome.split()[0].lower() for id, outcome in outcomes.items()}
        is_total = sorted(sides.values()) == ["over", "under"]
        market = _standard_key(definition, sport, outcomes, is_total)
        subject = None if market else names.name(self._market_id)  # an event may have many of the other kinds
        market = market or _betfair_key(definition, is_total)
        bets = {}
        for runner in definition.runners:
            line = _line(definition, runner, is_total)
            if definition.market_type == "ALT_TOTAL_GOALS" and line and line % 1 == 0.5:
                continue  # the OVER_UNDER markets have these lines
            outcome = sides[runner.id] if is_total and line is not None else outcomes[runner.id]
            bets[runner.key] = Label(*event[:4], Action.PRICE, None, BOOK, market, subject, line, outcome)
        is_main = is_race or market in ("h2h", "h2h_3_way", "outrights")
        return MarketLabels(event, event._replace(action=Action.RENEW), bets, is_main)

    def _outcomes(self, definition: Definition, is_race: bool) -> dict[int, str]:
        """In Betfair's order. A runner with no name goes by its id."""
        runners = sorted(definition.runners, key=lambda runner: runner.sort_priority)
        if definition.market_type in _MONEYLINES and len(runners) == 3 and not runners[2].name:
            self._runners.setdefault(runners[2].id, "draw")
        outcomes = {}
        for runner in runners:
            name = self._runners.setdefault(runner.id, runner.name or str(runner.id))
            outcome = names.name(_TRAP_NUMBER.sub("", name)) if is_race else names.outcome(name)
            outcomes[runner.id] = outcome or str(runner.id)
        uses = Counter(outcomes.values())
        return {id: name if uses[name] == 1 else f"{name} {id}" for id, name in outcomes.items()}


def _course(definition: Definition, outcomes: dict[int, str]) -> str | None:
    """It goes in `home`, with no `away`. A runner of the same name would be taken for the home side."""
    try:
        course = names.name(definition.venue or "")
    except ValueError:
        return None
    return course if course and course.casefold() not in map(str.casefold, outcomes.values()) else None


def _teams(event_name: str, definition: Definition, outcomes: dict[int, str]) -> tuple[str | None, str | None]:
    """Home, then away. In `Foxes @ Owls`, the visitors come first."""
    fixture = _FIXTURE.fullmatch(event_name)
    teams: Sequence[str | None] = [names.name(fixture[1]), names.name(fixture[3])] if fixture else [None, None]
    runners = [name for id, name in outcomes.items() if name not in ("draw", str(id))]
    if definition.market_type in _MONEYLINES and len(runners) == 2 and set(runners) != set(teams):
        teams = runners[::-1] if runners[0] == teams[1] or runners[1] == teams[0] else runners
    return (teams[1], teams[0]) if fixture and fixture[2] == "@" else (teams[0], teams[1])


def _standard_key(definition: Definition, sport: str, outcomes: dict[int, str], is_total: bool) -> str | None:
    """The key under which other books have this market, if they do."""
    kind, winners = definition.market_type or "", definition.number_of_winners
    if _has_lines(definition) and len(outcomes) == 2:
        if kind in _TOTALS and is_total:
            return "alternate_totals"
        return "alternate_spreads" if kind in _SPREADS else None
    if definition.betting_type != "ODDS" or kind == "EACH_WAY" or winners < 1:  # its prices are not probabilities
        raise UnusableMarketError(
            "unsupported market", excerpt(f"{kind}, {definition.betting_type}, {winners} winners")
        )
    if _PLACES.fullmatch(kind) and winners > 1:
        return f"top_{winners}"
    if winners > 1:
        return None
    if kind in _MONEYLINES:
        return "h2h_3_way" if "draw" in outcomes.values() and sport != "soccer" else "h2h"
    if _GOALS.fullmatch(kind) and is_total:
        return "alternate_totals"
    return "outrights" if kind in _OUTRIGHTS else "btts" if kind == "BOTH_TEAMS_TO_SCORE" else None


def _betfair_key(definition: Definition, is_total: bool) -> str:
    key = names.key(definition.market_type or "") or "other"
    if _has_lines(definition):  # the engine pairs opposite lines where the key says handicap
        return key if is_total or "handicap" in key else f"{key}_handicap"
    return key if definition.number_of_winners == 1 else f"top_{definition.number_of_winners}"


def _has_lines(definition: Definition) -> bool:
    return definition.betting_type.startswith("ASIAN_HANDICAP")


def _line(definition: Definition, runner: RunnerDefinition, is_total: bool) -> float | None:
    if _has_lines(definition):
        return abs(runner.hc or 0.0) if is_total else runner.hc or 0.0
    goals = _GOALS.fullmatch(definition.market_type or "") if is_total else None
    return int(goals[1]) / 10 if goals else None

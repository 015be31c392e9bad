"""Which teams a name may mean, and how alike two names are."""

from collections import defaultdict
from collections.abc import Mapping
from enum import IntEnum
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from fairline.errors import FairlineError
from fairline.matching.sports import is_womens, overlap, sport_key
from fairline.matching.words import Words, abbreviates, is_placeholder, is_shortening_of, without_squad, words_of

ANY_SPORT = "any"
_CACHED_NAMES = 8192


class Likeness(IntEnum):
    DIFFERENT = 0
    POSSIBLE = 1  # shared by several teams, or abbreviated: enough only beside a team that is the SAME
    SHORTENED = 2  # neither name is in a table, and one is the start or the end of the other
    SAME = 3


class TeamName(NamedTuple):
    words: Words
    squads: frozenset[str]  # women, reserves, u21 and so on
    teams: frozenset[str]  # those in the shipped tables that go by this name


class _Table(NamedTuple):
    teams: defaultdict[Words, set[str]]  # by spelling
    places: defaultdict[Words, list[tuple[str, Words]]]  # by nickname: each team with it, and that team's place


class NameResolver:
    def __init__(self, aliases: Mapping[str, Mapping[str, tuple[str, ...]]]) -> None:
        self._aliases = {
            "" if sport == ANY_SPORT else sport_key(sport): _by_alias(sport, names) for sport, names in aliases.items()
        }
        self.name = lru_cache(_CACHED_NAMES)(self._name)

    def _name(self, text: str, sport: str) -> TeamName:
        text = self._without_alias(text, sport)
        squads = frozenset({"women"} if is_womens(sport) else ())
        if not _teams(words_of(text), sport):  # Willem II is not a reserve side
            text, marked = without_squad(text)
            text, squads = self._without_alias(text, sport), squads | marked
        words = words_of(text)
        return TeamName(() if is_placeholder(words) else words, squads, _teams(words, sport) or _guessed(words, sport))

    def _without_alias(self, text: str, sport: str) -> str:
        words = words_of(text)
        return next((own[words] for key, own in self._aliases.items() if words in own and overlap(key, sport)), text)


def likeness(one: TeamName, other: TeamName) -> Likeness:
    if one.squads != other.squads or not (one.words and other.words):
        return Likeness.DIFFERENT
    if one.teams and other.teams:
        if one.teams.isdisjoint(other.teams):
            return Likeness.DIFFERENT
        return Likeness.SAME if len(one.teams | other.teams) == 1 else Likeness.POSSIBLE
    if one.words == other.words:
        return Likeness.POSSIBLE if len(one.teams | other.teams) > 1 else Likeness.SAME
    if is_shortening_of(one.words, other.words) or is_shortening_of(other.words, one.words):
        return Likeness.POSSIBLE if one.teams or other.teams else Likeness.SHORTENED
    if abbreviates(one.words, other.words) or abbreviates(other.words, one.words):
        return Likeness.POSSIBLE
    return Likeness.DIFFERENT


def _by_alias(sport: str, names: Mapping[str, tuple[str, ...]]) -> dict[Words, str]:
    usual: dict[Words, str] = {}
    for name, aliases in names.items():
        for alias in aliases:
            if (other := usual.setdefault(words_of(alias), name)) != name:
                raise FairlineError(f"[matching.aliases.{sport}] gives {alias!r} to both {other!r} and {name!r}")
    return usual


def _teams(words: Words, sport: str) -> frozenset[str]:
    return frozenset(team for table in _tables_for(sport) for team in table.teams.get(words, ()))


def _guessed(words: Words, sport: str) -> frozenset[str]:
    """A known nickname after an unknown abbreviation of its place, such as Okla St Cowboys."""
    return frozenset(
        team
        for table in _tables_for(sport)
        for cut in range(1, len(words))
        for team, place in table.places.get(words[cut:], ())
        if abbreviates(words[:cut], place)
    )


@lru_cache(1024)
def _tables_for(sport: str) -> list[_Table]:
    return [_table(file) for file, sports in _files().items() if any(overlap(sport, served) for served in sports)]


@cache
def _files() -> dict[Path, list[str]]:
    return {file: _lines(file)[0].split() for file in (Path(__file__).parent / "aliases").glob("*.teams")}


@cache
def _table(file: Path) -> _Table:
    table = _Table(defaultdict(set), defaultdict(list))
    for number, line in enumerate(_lines(file)[1:]):
        team = f"{file.stem} {number}"
        places, nicknames, others = (
            [words_of(text) for text in part.split(",") if text.strip()] for part in f"{line}||".split("|")[:3]
        )
        for spelling in (*places, *nicknames, *others):
            table.teams[spelling].add(team)
        for place, nickname in product(places, nicknames):
            table.teams[place + nickname].add(team)
            table.places[nickname].append((team, place))
    return table


def _lines(file: Path) -> list[str]:
    return file.read_text(encoding="utf-8").splitlines()

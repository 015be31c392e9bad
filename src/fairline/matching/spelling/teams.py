"""Which of an event's two teams a name means."""

from typing import NamedTuple

from fairline.matching.fit import pair_up
from fairline.matching.names import Likeness, NameResolver, TeamName, likeness

Pair = tuple[str | None, str | None]  # home and away
SIDES = ("home", "away")


class Fixture(NamedTuple):
    resolver: NameResolver
    sport: str
    teams: Pair

    @property
    def is_known(self) -> bool:
        """False for a race, and for placeholders such as TBD."""
        return all(self._name(team).words for team in self.teams)

    def is_reversed(self, written: Pair) -> bool:
        """Rows under one id are of one game, so teams that cannot be told apart keep their places."""
        if written[0] == self.teams[1] or written[1] == self.teams[0]:
            return True
        ours, theirs = ((self._name(home), self._name(away)) for home, away in (self.teams, written))
        return bool((pairing := pair_up(ours, theirs)) and pairing.is_reversed)

    def side_of(self, text: str, written: Pair, least: Likeness = Likeness.POSSIBLE) -> int | None:
        """0 for home and 1 for away. `written` is how the same row spells the teams."""
        if self.is_reversed(written):
            written = written[1], written[0]
            text = {"home": "away", "away": "home"}.get(text, text)
        for pair in (SIDES, self.teams, written):
            if text in pair:
                return pair.index(text)
        name = self._name(text)
        surname_last = name._replace(words=name.words[1:] + name.words[:1])  # from Alcaraz C.
        home, away = (
            max(likeness(form, self._name(team)) for form in (name, surname_last) for team in spellings)
            for spellings in zip(self.teams, written, strict=True)
        )
        best, worst = max(home, away), min(home, away)
        is_clear = best > worst and best >= least and (best == Likeness.SAME or worst == Likeness.DIFFERENT)
        return int(away > home) if is_clear else None

    def _name(self, text: str | None) -> TeamName:
        """Where both teams are women's or youth sides, a book need not say so."""
        name, home, away = (self.resolver.name(each or "", self.sport) for each in (text, *self.teams))
        return name._replace(squads=name.squads | home.squads & away.squads)

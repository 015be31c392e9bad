"""A name as plain words, and how two such names can be related without any table."""

import re

from anyascii import anyascii

Words = tuple[str, ...]

_FILLERS = "ac afc and as at ca calcio cd cf club de fc fk fsv of rc rcd sc sk ss ssc sv the tsg ud univ university"
_SPELLINGS = dict.fromkeys([*_FILLERS.split(), "us", "vfb", "vfl"], "") | {
    "saint": "st",
    "state": "st",
    "utd": "united",
    **dict.fromkeys(("north", "northern"), "n"),
    **dict.fromkeys(("south", "southern"), "s"),
    **dict.fromkeys(("east", "eastern"), "e"),
    **dict.fromkeys(("west", "western"), "w"),
    "central": "c",
}
# One of these makes another team of a name: Kansas and Kansas State, Sydney and Western Sydney.
_QUALIFIERS = {"st", "tech", "am", "n", "s", "e", "w", "c", "new", "college", "christian", "international"}
_SQUADS = {
    "women": r"\b(wom[ae]ns?|ladies|wfc|frauen|femen[ií]\w*|femin\w*|femminile|dames)\b|\(\s*[wf]\s*\)| w$",
    "reserves": r"\b(reserves?|res|ii|iii|jong|castilla|atletic)\b|\(\s*b\s*\)| [b2]$",
    "youth": r"\b(youth|academy|juniors|primavera)\b",
    "virtual": r"\b(esports?|srl|cyber|virtual)\b",
}
_AGE = re.compile(r"\b(?:u|under|sub)[ -]?(\d\d)s?\b")
_PLACEHOLDER = re.compile(r"(tb[acd]|unknown|home|away|draw|yes|no team|team [ab12]|(winner|loser)\b.*)?")


def words_of(name: str) -> Words:
    plain = re.sub(r"(?<=\w)&(?=\w)|['.`]", "", anyascii(name).lower()).replace("a & m", "am")
    words = re.findall("[a-z0-9]+", plain)
    return tuple(filter(None, (_SPELLINGS.get(word, word) for word in words))) or tuple(words)


def without_squad(name: str) -> tuple[str, frozenset[str]]:
    """The club's name, and what marks a side that is not its first men's team."""
    name = anyascii(name).lower().replace("'", "")
    squads = {f"u{age}" for age in _AGE.findall(name)}
    name = _AGE.sub("", name).strip()
    for squad, pattern in _SQUADS.items():
        name, count = re.subn(pattern, "", name)
        if count:
            squads.add(squad)
    return name, frozenset(squads)


def is_placeholder(words: Words) -> bool:
    return bool(_PLACEHOLDER.fullmatch(" ".join(words)))


def shortenings(words: Words) -> list[Words]:
    """What a name may be shortened to: its first words or its last."""
    return [part for cut in range(1, min(len(words), 6)) for part in (words[:cut], words[cut:])]


def is_shortening_of(short: Words, long: Words) -> bool:
    """Leeds from Leeds United, and Owls from Springfield Owls."""
    return short in shortenings(long) and _is_same_team(set(long) - set(short))


def abbreviates(short: Words, long: Words) -> bool:
    """Mich St for Michigan State Spartans, C Alcaraz for Carlos Alcaraz, and SFA for Stephen F. Austin."""
    if len(short) <= len(long) and all(map(str.startswith, long, short)):
        return len("".join(short)) >= 3 and _is_same_team(set(long[len(short) :]))
    initials = "".join(word[0] for word in long)
    return len(short) == 1 and len(short[0]) > 1 and initials.startswith(short[0])


def _is_same_team(extra: set[str]) -> bool:
    return not (extra & _QUALIFIERS or any(map(str.isdigit, extra)))

"""Which spellings are of one player or runner."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from anyascii import anyascii

# Other scripts are left alone, since different names in them can share one romanisation.
_LATIN = re.compile("[\x80-\u036f\u1e00-\u206f]+")
_SUFFIX = re.compile(r"(?<=\w)\.?[ ,]+(jn?r|sn?r|ii|iii|iv)\.?(?=,|$)")
_PUNCTUATION = re.compile(r"[\s.,'`\"]|(?<=\w)[-_](?=\w)")


class Identity(NamedTuple):
    stem: str
    suffix: str = ""  # jr, sr, ii and so on


@lru_cache(8192)
def identity(text: str) -> Identity:
    """Without case, accents or punctuation. `Novak, Andre` is `Andre Novak`."""
    plain = _LATIN.sub(lambda letters: anyascii(letters[0]), unicodedata.normalize("NFC", text)).casefold()
    if any(map(str.isdigit, plain)):  # in a score or a line, the punctuation counts
        return Identity(" ".join(plain.split()))
    suffix = _SUFFIX.search(plain)
    surname, _, given = _SUFFIX.sub("", plain).partition(",")
    return Identity(_PUNCTUATION.sub("", given + surname) or plain, suffix[1].replace("n", "") if suffix else "")


class Roster:
    """One event's players or runners, each under the first spelling seen."""

    def __init__(self) -> None:
        self._spellings: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by stem, then suffix
        self._since: dict[Identity, int] = {}  # when each stored name that has an older namesake was first priced

    def remember(self, who: Identity, text: str, since: int) -> None:
        if (known := self._spellings[who.stem]) and who.suffix not in known:
            self._since[who] = since
        known.setdefault(who.suffix, text)

    def spelling(self, who: Identity, text: str, ts: int, has_namesake: Callable[[], bool]) -> tuple[str, bool]:
        """The usual spelling, and whether that is final.

        Books often leave out "Jr.", so names with and without a suffix are one player until a book lists both in one
        market. When a replay resumes, its old rows see only the players that were known at their time.
        """
        spellings = self._spellings[who.stem]
        known = [suffix for suffix in spellings if self._since.get(Identity(who.stem, suffix), ts) <= ts]
        if len(known) == 1 and bool(known[0]) != bool(who.suffix) and not has_namesake():
            return spellings[known[0]], False
        return spellings.setdefault(who.suffix, text), True

"""Whether two listings are one game: by sport, teams and start."""

from typing import NamedTuple

from fairline.config.model import sport_family
from fairline.jit.records import HOUR, SECOND
from fairline.matching.listing import Listing
from fairline.matching.names import Likeness, NameResolver, TeamName, likeness
from fairline.matching.sports import LONG_GAME_SPORTS, has_doubleheaders, overlap, sport_key

MINUTE = 60 * SECOND
DOUBT_WINDOW = 12 * HOUR  # listings further apart are not compared
SHORT_GAME_WINDOW = 20 * MINUTE
_ROUNDED_STARTS = MINUTE  # one feed's 19:06 is another's 19:05

Sides = tuple[TeamName, TeamName]


class Pairing(NamedTuple):
    worse: Likeness
    better: Likeness
    is_reversed: bool


class Fit(NamedTuple):
    other: Listing
    pairing: Pairing
    gap: int  # between the starts
    doubt: str | None

    @property
    def rank(self) -> tuple[bool, int, int, int]:
        """The best fit has the lowest."""
        return self.doubt is not None, -self.pairing.worse, self.gap, self.other.seniority


def sides(resolver: NameResolver, listing: Listing) -> Sides:
    sport = sport_key(listing.sport)
    return resolver.name(listing.home or "", sport), resolver.name(listing.away or "", sport)


def pair_up(ours: Sides, theirs: Sides) -> Pairing | None:
    """Pair the teams home with home, or reversed, whichever fits better. None for a tie."""
    straight, crossed = (sorted(map(likeness, ours, order)) for order in (theirs, theirs[::-1]))
    if straight == crossed:
        return None
    worse, better = max(straight, crossed)
    return Pairing(worse, better, crossed > straight)


def may_be_doubleheader(one: Listing, other: Listing) -> bool:
    is_apart = abs(one.start_time - other.start_time) > _ROUNDED_STARTS
    return is_apart and any(has_doubleheaders(sport_key(listing.sport)) for listing in (one, other))


def fit(resolver: NameResolver, listing: Listing, other: Listing, window: int) -> Fit | None:
    """None if they are clearly different games."""
    sports, gap = (sport_key(listing.sport), sport_key(other.sport)), abs(listing.start_time - other.start_time)
    families = {sport_family(sport) for sport in sports}
    if gap > DOUBT_WINDOW or len(families - {""}) > 1:
        return None
    if not (pairing := pair_up(sides(resolver, listing), sides(resolver, other))):
        return None
    is_on_time = gap <= (window if families.issubset(LONG_GAME_SPORTS) else min(window, SHORT_GAME_WINDOW))
    if pairing.worse == Likeness.DIFFERENT:
        is_suspect = pairing.better == Likeness.SAME and is_on_time and overlap(*sports)
        return Fit(other, pairing, gap, "only one team agrees") if is_suspect else None
    doubt = None
    if pairing.better != Likeness.SAME and (pairing.worse != Likeness.SHORTENED or "" in families):
        doubt = "both names could mean other teams"
    elif not overlap(*sports):
        doubt = "the leagues differ"
    elif not is_on_time:
        doubt = f"the starts are {gap / MINUTE:.0f} minutes apart"
    return Fit(other, pairing, gap, doubt)

"""Finds the few listings worth comparing with a new one, by day and team, however many are open."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from fairline.jit.records import HOUR
from fairline.matching.fit import DOUBT_WINDOW, sides
from fairline.matching.listing import Listing
from fairline.matching.names import NameResolver, TeamName
from fairline.matching.words import shortenings

DAY = 24 * HOUR
MAX_LISTINGS_PER_NAME = 64  # on one day; a commoner name identifies none of them


class Index:
    def __init__(self, resolver: NameResolver) -> None:
        self._resolver = resolver
        # A source's listings are indexed only when another source searches, so a single feed parses no names.
        self._unindexed: defaultdict[str | None, set[Listing]] = defaultdict(set)
        self._indexed: defaultdict[str | None, dict[int, dict[Hashable, list[Listing]]]] = defaultdict(dict)

    def add(self, listing: Listing) -> None:
        if listing.is_described:
            self._unindexed[listing.authority].add(listing)

    def remove(self, listing: Listing) -> None:
        """Call it before the listing's description changes."""
        if listing in self._unindexed[listing.authority]:
            self._unindexed[listing.authority].remove(listing)
        elif listing.is_described:
            days, day = self._indexed[listing.authority], listing.start_time // DAY
            for key in self._keys(listing):
                days[day][key].remove(listing)
                if not days[day][key]:
                    del days[day][key]
            if day in days and not days[day]:
                del days[day]

    def near(self, listing: Listing) -> set[Listing]:
        """Other sources' listings with a team in common, on the days within DOUBT_WINDOW of its start."""
        return {other for bucket in self.buckets(listing) if len(bucket) <= MAX_LISTINGS_PER_NAME for other in bucket}

    def buckets(self, listing: Listing) -> Iterator[list[Listing]]:
        """The listings for each of its names on each nearby day, however many there are."""
        authorities = [other for other in self._unindexed if other is None or other != listing.authority]
        if not authorities:
            return
        keys = [key for name in sides(self._resolver, listing) for key in (*_whole_keys(name), *_partial_keys(name))]
        for authority in authorities:
            self._index(authority)
            for day in days_near(listing.start_time):
                indexed = self._indexed[authority].get(day, {})
                yield from (indexed[key] for key in keys if key in indexed)

    def _index(self, authority: str | None) -> None:
        for listing in self._unindexed[authority]:
            for key in self._keys(listing):
                self._indexed[authority].setdefault(listing.start_time // DAY, {}).setdefault(key, []).append(listing)
        self._unindexed[authority].clear()

    def _keys(self, listing: Listing) -> set[Hashable]:
        home, away = sides(self._resolver, listing)
        # Shortened names match only in pairs, so one side's parts are enough to find them by.
        parts = () if home.teams else map(_part_key, shortenings(home.words))
        return {*_whole_keys(home), *_whole_keys(away), *parts}


def days_near(start: int) -> range:
    return range((start - DOUBT_WINDOW) // DAY, (start + DOUBT_WINDOW) // DAY + 1)


def _whole_keys(name: TeamName) -> Iterator[Hashable]:
    yield from name.teams
    if name.words:
        yield name.words


def _partial_keys(name: TeamName) -> list[Hashable]:
    """Those of longer names that this is a part of, and of shorter names that are parts of this."""
    return [] if name.teams else [_part_key(name.words), *shortenings(name.words)]


def _part_key(words: tuple[str, ...]) -> str:
    return "part of " + " ".join(words)

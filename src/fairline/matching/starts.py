"""An event's start time: the earliest, leaving out sources that have not caught up with a delay."""

from fairline.jit.records import NO_TIME
from fairline.matching.fit import MINUTE
from fairline.matching.listing import Listing

_USUAL_DISAGREEMENT = 10 * MINUTE


def event_start(event: list[Listing]) -> int:
    given = [(listing.is_overruled, listing.start_time) for listing in event if listing.start_time != NO_TIME]
    return min(given)[1] if given else NO_TIME


def move_start(listing: Listing, start: int, ts: int, event: list[Listing]) -> list[Listing]:
    """Returns the other listings that the move overrules."""
    old, listing.start_time, listing.is_overruled = listing.start_time, start, False
    listing.has_begun = old != NO_TIME and start <= ts + MINUTE
    if not NO_TIME < old < start:
        return []
    # A delay of a minute says nothing against a source that was an hour earlier all along.
    earliest = old - (start - old) - _USUAL_DISAGREEMENT
    overruled = [other for other in event if earliest <= other.start_time < start and not other.has_begun]
    for other in overruled:
        other.is_overruled = True
    return overruled

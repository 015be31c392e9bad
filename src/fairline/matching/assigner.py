"""Decides which event each listing belongs to, from what has been seen so far and from the user's decisions."""

from typing import NamedTuple

from fairline.config.settings import Matching
from fairline.jit.records import NO_TIME
from fairline.matching.doubleheaders import Verdict
from fairline.matching.fit import MINUTE, Fit, fit, may_be_doubleheader, pair_up, sides
from fairline.matching.listing import NOT_COMPARED, Listing, Status
from fairline.matching.listings import Listings
from fairline.matching.names import Likeness, NameResolver, likeness
from fairline.matching.sports import sport_key
from fairline.matching.starts import event_start, move_start

LISTED_TWICE, TEAM_CHANGED = "one feed lists the game twice", "a source changed a team"
PRICES_DIFFER = "the starts and the moneylines differ, as in a doubleheader"


class Observation(NamedTuple):
    """What one tick says about its listing."""

    ts: int
    source_id: str
    feed: str
    origin: str
    authority: str | None
    sport: str | None
    home: str | None
    away: str | None
    start_time: int


class Departure(NamedTuple):
    listing: Listing
    event_id: str  # the event that it left, where its prices must be withdrawn


class Assigner:
    def __init__(self, listings: Listings, resolver: NameResolver, settings: Matching) -> None:
        self.departures: list[Departure] = []  # for the caller to empty
        self._listings, self._resolver = listings, resolver
        self._is_automatic, self._window = settings.automatic, round(settings.start_minutes * MINUTE)
        self._now = NO_TIME
        self._new_listing: Listing | None = None  # it has no prices anywhere yet

    def observe(self, seen: Observation) -> None:
        self._now, self._new_listing = seen.ts, None
        if not (listing := self._listings.by_id.get(seen.source_id)):
            listing = self._new_listing = self._listings.create(seen.source_id, seen.authority, seen.feed, seen.origin)
        elif seen.feed not in listing.feeds.split():
            listing.feeds += f" {seen.feed}"
            self._listings.changed(listing)
        if seen.ts < listing.described_ts or not self._update_details(listing, seen):
            return
        if listing.is_described and listing.status != "split" and len(self._event(listing)) == 1:
            self._find_event(listing)

    def confirm(self, one: Listing, other: Listing, is_reversed: bool, ts: int) -> None:
        self._now, self._new_listing = ts, None
        if ts > one.decided_ts and one.event_id != other.event_id and not self._share_authority(one, other):
            self._merge(one, other, is_reversed, "confirmed")
            one.decided_ts = ts
            self._listings.changed(one)

    def split(self, listing: Listing, ts: int) -> None:
        self._now, self._new_listing = ts, None
        if ts > listing.decided_ts:
            listing.decided_ts = ts
            self._separate(listing, "split", None)

    def judge_prices(self, listing: Listing, verdict: Verdict) -> None:
        """Settle a merge that awaited the listing's moneyline."""
        first, *others = self._event(listing)
        self._set_reason(listing, None)
        if verdict == "first to price":
            if first is not listing and not first.reason:
                self._set_reason(first, NOT_COMPARED)
        elif verdict == "differs":
            for joined in others if listing is first else [listing]:
                if joined.status == "merged" and (joined is listing or may_be_doubleheader(joined, first)):
                    self._separate(joined, "doubtful", PRICES_DIFFER)

    def is_respelling(self, listing: Listing, seen: Observation) -> bool:
        """Whether the tick has the listing's teams, in their places, as another book writes them."""
        if not (listing.home and seen.home and seen.away) or (seen.home, seen.away) == (listing.home, listing.away):
            return False
        theirs = (self._resolver.name(team, sport_key(listing.sport)) for team in (seen.home, seen.away))
        return min(map(likeness, sides(self._resolver, listing), theirs)) >= Likeness.SHORTENED

    def _update_details(self, listing: Listing, seen: Observation) -> bool:
        """False if there was nothing new. Only a listing's own feed can rename it."""
        may_rename = listing.home is None or seen.feed == listing.feeds.partition(" ")[0]
        is_renamed = may_rename and seen.home and seen.away and (seen.home, seen.away) != (listing.home, listing.away)
        is_renamed = is_renamed and not self.is_respelling(listing, seen)
        is_moved = seen.start_time not in (NO_TIME, listing.start_time)
        if not (is_renamed or is_moved or (seen.sport and not listing.sport)):
            return False
        self._listings.index.remove(listing)
        listing.sport, listing.described_ts = listing.sport or seen.sport, seen.ts
        if is_renamed:
            self._rename(listing, seen)
        if is_moved:
            for overruled in move_start(listing, seen.start_time, seen.ts, self._event(listing)):
                self._listings.changed(overruled)
        self._listings.index.add(listing)
        self._listings.changed(listing)
        return True

    def _rename(self, listing: Listing, seen: Observation) -> None:
        event = self._event(listing)
        before = sides(self._resolver, listing) if listing.home and len(event) > 1 else None
        listing.home, listing.away = seen.home, seen.away
        if before is None:
            return
        pairing = pair_up(before, sides(self._resolver, listing))
        for joined in event[1:] if listing.is_first else [listing]:
            if pairing and pairing.worse:
                joined.is_reversed ^= pairing.is_reversed
                self._listings.changed(joined)
            else:
                self._separate(joined, "doubtful", TEAM_CHANGED)

    def _find_event(self, listing: Listing) -> None:
        fits = self._fits(listing)
        sure = [found for found in fits if not found.doubt]
        if sure:
            best, doubt = sure[0], self._reason_not_to_merge(listing, sure)
        elif mergeable := [found for found in fits if not self._share_authority(listing, found.other)]:
            best, doubt = mergeable[0], mergeable[0].doubt
        else:
            if listing.reason != TEAM_CHANGED:
                self._set_status(listing, "alone")
            return
        if doubt:
            self._set_status(listing, "doubtful", best.other.event_id, doubt)
            for found in sure:
                self._undo_worse_merge(listing, found)
        else:
            self._merge(listing, best.other, best.pairing.is_reversed, "merged")
            if may_be_doubleheader(listing, best.other):
                self._set_reason(best.other if listing.is_first else listing, NOT_COMPARED)

    def _fits(self, listing: Listing) -> list[Fit]:
        """The best fit in each other event, best first."""
        fits = (fit(self._resolver, listing, other, self._window) for other in self._listings.near(listing))
        best: dict[str, Fit] = {}
        for found in sorted(filter(None, fits), key=lambda found: found.rank):
            best.setdefault(found.other.event_id, found)
        return list(best.values())

    def _reason_not_to_merge(self, listing: Listing, sure: list[Fit]) -> str | None:
        """Why a listing that fits should stay apart all the same."""
        other = sure[0].other
        event = self._event(other)
        if len(sure) > 1:
            return "more than one event fits"
        spelling = listing.origin, listing.home, listing.away
        if self._share_authority(listing, other) or any((m.origin, m.home, m.away) == spelling for m in event):
            return LISTED_TWICE  # one feed may relay several sources, but identical names suggest just one
        if PRICES_DIFFER in (listing.reason, other.reason):
            return PRICES_DIFFER
        if not self._is_automatic:
            return "automatic matching is off"
        if listing is self._new_listing:
            return None
        if any(member.feeds.split()[0] in listing.feeds.split() for member in event):
            return "one feed had them as two games"  # as when a doubleheader's first game is delayed
        if self._now >= event_start([listing, *event]):
            return "they agreed only after the start"
        if event[0].seniority > listing.seniority and (len(event) > 1 or other.status == "split"):
            return "the other was already placed"
        return None

    def _undo_worse_merge(self, listing: Listing, found: Fit) -> None:
        """Undoes a merge if this listing, from the same feed, fits the event's start better, as in a doubleheader."""
        for member in self._event(found.other).copy():
            is_worse = abs(member.start_time - found.other.start_time) > found.gap
            joined = found.other if member.is_first else member
            if member.authority and member.authority == listing.authority and is_worse and joined.status == "merged":
                self._separate(joined, "doubtful", LISTED_TWICE)

    def _merge(self, one: Listing, other: Listing, is_reversed: bool, status: Status) -> None:
        """The younger event's listings all go to the older."""
        is_reversed ^= one.is_reversed ^ other.is_reversed
        older, younger = sorted((self._event(one), self._event(other)), key=lambda event: event[0].seniority)
        if older[0].doubted_id == younger[0].event_id:
            self._set_status(older[0], "alone")
        self._set_status(younger[0], status)
        for listing in younger.copy():
            listing.is_reversed ^= is_reversed
            self._move(listing, older[0].event_id)

    def _separate(self, listing: Listing, status: Status, reason: str | None) -> None:
        self._set_status(listing, status, listing.doubted_id if listing.is_first else listing.event_id, reason)
        if not listing.is_first:
            listing.is_reversed = listing.is_overruled = False
            self._move(listing, listing.source_id)

    def _move(self, listing: Listing, event_id: str) -> None:
        if listing is not self._new_listing:
            self.departures.append(Departure(listing, listing.event_id))
        self._listings.move(listing, event_id)

    def _set_status(
        self, listing: Listing, status: Status, doubted: str | None = None, reason: str | None = None
    ) -> None:
        if (listing.status, listing.doubted_id, listing.reason) != (status, doubted, reason):
            listing.status, listing.doubted_id, listing.reason, listing.judged_ts = status, doubted, reason, self._now
            self._listings.changed(listing)

    def _set_reason(self, listing: Listing, reason: str | None) -> None:
        self._set_status(listing, listing.status, listing.doubted_id, reason)

    def _event(self, listing: Listing) -> list[Listing]:
        return self._listings.events[listing.event_id]

    def _share_authority(self, one: Listing, other: Listing) -> bool:
        ours, theirs = ({listing.authority for listing in self._event(each)} for each in (one, other))
        return bool(ours & theirs - {None})

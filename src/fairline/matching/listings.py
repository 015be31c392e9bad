"""The listings in memory. They are a cache of the store, so a restart or an eviction changes no decision."""

import polars as pl

from fairline.jit.records import NO_TIME
from fairline.matching.index import DAY, Index, days_near
from fairline.matching.listing import Listing, as_frame, from_frame
from fairline.matching.names import NameResolver
from fairline.store.database import as_table, fetch, scalar
from fairline.store.store import Store
from fairline.ticks import Cause

KEPT_FOR = 3 * DAY  # after an event's start, or after it was last described or fetched

_WEEK = f"epoch_us(start_time) // {7 * DAY}"
_LATEST = "QUALIFY entry = max(entry) OVER (PARTITION BY source_id)"
_WHOLE_EVENTS = f"""
    WITH chosen AS (SELECT event_id FROM listing_log WHERE source_id IN ({{}}) {_LATEST})
    FROM listing_log WHERE source_id IN (SELECT source_id FROM listing_log SEMI JOIN chosen USING (event_id))
    {_LATEST} AND event_id IN (FROM chosen) ORDER BY seniority"""
_LAST_TICK = f"""
    SELECT epoch_us(max(ts)), epoch_us(max(received)) FROM (
        SELECT ts, received, event_id FROM all_price_rows JOIN selections USING (selection_id)
        WHERE cause <> {Cause.EXPIRED}
        UNION ALL SELECT ts, received, event_id FROM all_renewal_rows JOIN selections USING (selection_id)
        UNION ALL SELECT ts, NULL, event_id FROM event_log
    ) WHERE event_id = ?"""


class Listings:
    def __init__(self, store: Store, resolver: NameResolver) -> None:
        self.by_id: dict[str, Listing] = {}
        self.events: dict[str, list[Listing]] = {}  # each event's listings, its first one first
        self.index = Index(resolver)
        self.stale_events: set[str] = set()  # whose routes are out of date
        self._cursor = store.connection.cursor()  # commits go on beside it
        self._event_ids = store.event_ids
        self._merged_ids = set(self._column("source_id", "source_id <> event_id"))
        self._weeks_on_disk = set(self._column(_WEEK, "start_time IS NOT NULL"))
        self._last_entry = self._last_committed_entry()
        self._last_seniority: int = scalar(self._cursor, "SELECT coalesce(max(seniority), 0) FROM listing_log")
        self._unlogged: dict[str, Listing] = {}
        self._fetched: set[str] = set()  # since the last eviction
        self._evicted_at = NO_TIME

    def is_on_disk(self, source_id: str) -> bool:
        return source_id not in self.by_id and (source_id in self._event_ids or source_id in self._merged_ids)

    def was_merged(self, source_id: str) -> bool:
        return source_id in self._merged_ids

    def fetch(self, source_ids: list[str]) -> None:
        if wanted := list(filter(self.is_on_disk, source_ids)):
            with as_table(self._cursor, "wanted", pl.DataFrame({"source_id": wanted})):
                self._fetch("FROM wanted")

    def near(self, listing: Listing) -> list[Listing]:
        for week in {day // 7 for day in days_near(listing.start_time)} & self._weeks_on_disk:
            self._weeks_on_disk.remove(week)
            self._fetch(f"SELECT source_id FROM listing_log WHERE {_WEEK} = {week}")
        return [other for other in self.index.near(listing) if other.event_id != listing.event_id]

    def last_stored_tick(self, event_id: str) -> tuple[int, int]:
        """Its time, and its time of receipt."""
        [(ts, received)] = self._cursor.execute(_LAST_TICK, [event_id]).fetchall()
        return ts or NO_TIME, received or NO_TIME

    def create(self, source_id: str, authority: str | None, feed: str, origin: str) -> Listing:
        self._last_seniority += 1
        self._keep(listing := Listing(source_id, source_id, self._last_seniority, authority, feed, origin))
        self.changed(listing)
        return listing

    def move(self, listing: Listing, event_id: str) -> None:
        self.changed(listing)
        self.events[listing.event_id].remove(listing)
        if not self.events[listing.event_id]:
            del self.events[listing.event_id]
        listing.event_id = event_id
        self.events.setdefault(event_id, []).append(listing)
        self._merged_ids.add(listing.source_id)
        self.changed(listing)

    def changed(self, listing: Listing) -> None:
        self._last_entry += 1
        listing.entry = self._last_entry
        self._unlogged[listing.source_id] = listing
        self.stale_events.add(listing.event_id)

    def take_log(self) -> pl.DataFrame | None:
        """New rows for `listing_log`, to commit with the ticks that caused them."""
        unlogged, self._unlogged = self._unlogged, {}
        return as_frame(unlogged.values()) if unlogged else None

    def evict_old(self, now: int) -> list[str] | None:
        """Once a day, drop the events that are over and safely stored, and return their listings' ids."""
        if now - self._evicted_at < DAY:
            return None
        committed, dropped = self._last_committed_entry(), []
        for event_id in self.events.keys() - self._fetched:
            if all(
                listing.entry <= committed and max(listing.start_time, listing.described_ts) < now - KEPT_FOR
                for listing in self.events[event_id]
            ):
                dropped += self.events.pop(event_id)
        for listing in dropped:
            del self.by_id[listing.source_id]
            self.index.remove(listing)
            self._weeks_on_disk.add(listing.start_time // DAY // 7)
        self._evicted_at, self._fetched = now, set()
        return [listing.source_id for listing in dropped]

    def _fetch(self, source_ids: str) -> None:
        for listing in from_frame(fetch(self._cursor, _WHOLE_EVENTS.format(source_ids))):
            if listing.source_id not in self.by_id:
                self._keep(listing)
                self._fetched.add(listing.event_id)

    def _keep(self, listing: Listing) -> None:
        self.by_id[listing.source_id] = listing
        self.events.setdefault(listing.event_id, []).append(listing)
        self.index.add(listing)
        self.stale_events.add(listing.event_id)

    def _column(self, expression: str, condition: str) -> pl.Series:
        return fetch(self._cursor, f"SELECT DISTINCT {expression} FROM listing_log WHERE {condition}").to_series()

    def _last_committed_entry(self) -> int:
        return int(scalar(self._cursor, "SELECT coalesce(max(entry), 0) FROM listing_log"))

"""The stage before the engine: gives each row its event's id, teams and start, and one spelling for each name."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.config.settings import Matching
from fairline.engine.engine import Changes
from fairline.engine.frames import as_records, tick_columns
from fairline.feeds.decisions import DECISION, Decision
from fairline.jit.codes import text_of
from fairline.jit.records import NO_TIME
from fairline.matching.assigner import Assigner, Departure, Observation
from fairline.matching.doubleheaders import Moneylines
from fairline.matching.frames import Insert, columns_of, with_inserts, with_rewritten
from fairline.matching.listing import NOT_COMPARED
from fairline.matching.listings import Listings
from fairline.matching.names import NameResolver
from fairline.matching.overtime import Overtime
from fairline.matching.routes import Routes, rewritable
from fairline.matching.rows import Columns
from fairline.matching.spelling.speller import Speller
from fairline.matching.starts import event_start
from fairline.store.store import Store
from fairline.ticks import SETTLEMENTS, TICKS, Action, Batch

RELAYS = ("ticks", "http", "mqtt")  # kinds of feed that pass on several sources' ids, so may have two for one game


class Matcher:
    def __init__(self, store: Store, settings: Matching, feed_kinds: Mapping[str, str]) -> None:
        resolver = NameResolver(settings.aliases)
        self._listings, self._routes = Listings(store, resolver), Routes(settings)
        self._assigner = Assigner(self._listings, resolver, settings)
        self._speller, self._moneylines = Speller(store, resolver, Overtime(settings)), Moneylines(store, resolver)
        self._feed_kinds = feed_kinds
        self._origins: dict[str, str] = {}
        self._authorities: dict[str, str | None] = {}

    @property
    def open_listings(self) -> int:
        return len(self._listings.by_id)

    def apply(self, batch: Batch) -> tuple[Batch, Changes]:
        """The batch for the engine, and the rows that must be committed with the engine's output."""
        self._origins.update(batch.origins)
        if len(batch.ticks):
            routed = self._route_ticks(batch.ticks, rows := columns_of(batch.ticks))
            ticks, rejects = self._speller.apply(routed, rows if routed is batch.ticks else columns_of(routed))
            batch = batch if ticks is batch.ticks else replace(batch, ticks=ticks)
            if rejects is not None:
                batch = replace(batch, rejects=pl.concat([batch.rejects, rejects]))
            self._evict_old(int(rows.ts[-1] if rows.received[-1] == NO_TIME else rows.received[-1]))
        if len(batch.results):
            batch = replace(batch, results=self._route_results(batch.results))
        if len(batch.settlements):
            batch = replace(batch, settlements=self._route_settlements(batch.settlements))
        log = self._listings.take_log()
        return batch, {} if log is None else {"listings": log}

    def _route_ticks(self, ticks: pl.DataFrame, rows: Columns) -> pl.DataFrame:
        """Scan to the next row that changes a listing, rewrite the rows before it, apply the change, and repeat."""
        row, has_fetched, watched = 0, False, np.zeros(len(ticks), np.bool_)
        records, before, decisions = None, {}, []
        inserts: list[Insert] = []
        while row < len(ticks):
            changed_row, must_rewrite = self._routes.find_change(rows, row, watched)
            if must_rewrite:
                if records is None:
                    before = rewritable(records := as_records(tick_columns(ticks)))
                    self._routes.learn_variants(records)
                self._routes.rewrite(records, row, changed_row)
            if (row := changed_row) == len(ticks):
                break
            if rows.action[row] == DECISION:
                inserts += self._decide(Decision.in_row(ticks, row), int(rows.ts[row]), row)
                decisions.append(row)
                row += 1
            elif not has_fetched and self._listings.is_on_disk(text_of(rows.event_id[row]) or ""):
                has_fetched = True
                self._fetch(ticks["event_id"][row:])
            elif rows.action[row] >= Action.PRIOR:
                row += 1
            else:
                inserts += self._observe(ticks, rows, row, watched)
        self._moneylines.note(ticks, watched)
        ticks = ticks if records is None else with_rewritten(ticks, before, records)
        return with_inserts(ticks, inserts, decisions) if inserts or decisions else ticks

    def _evict_old(self, now: int) -> None:
        if (dropped := self._listings.evict_old(now)) is not None:
            self._routes.forget(dropped)
            self._moneylines.forget(dropped)
            self._speller.evict(self._listings.events)

    def _observe(self, ticks: pl.DataFrame, rows: Columns, row: int, watched: NDArray[np.bool_]) -> list[Insert]:
        ts, source_id, feed = int(rows.ts[row]), text_of(rows.event_id[row]) or "", text_of(rows.feed[row])
        details = text_of(rows.sport[row]), text_of(rows.home[row]), text_of(rows.away[row]), int(rows.start_time[row])
        name = feed or "ticks"
        if source_id not in self._listings.by_id:
            self._moneylines.seen_whole.add(source_id)
        seen = Observation(ts, source_id, name, self._origins.pop(source_id, name), self._authority(name), *details)
        self._assigner.observe(seen)
        if (listing := self._listings.by_id[source_id]).reason == NOT_COMPARED:
            self._moneylines.note(ticks, watched)
            event, step = self._listings.events[listing.event_id], ticks[rows.step_at(row)]
            if verdict := self._moneylines.compare(listing, event, step):
                self._assigner.judge_prices(listing, verdict)
        self._update_routes()
        self._routes.allow_feed(source_id, feed)
        if self._assigner.is_respelling(listing, seen):
            self._routes.allow_spelling(source_id, rows.home[row], rows.away[row])
        return self._withdraw_departed(row, lambda departure: (ts, int(rows.received[row])))

    def _decide(self, decision: Decision, ts: int, row: int) -> list[Insert]:
        self._listings.fetch([decision.source_id, decision.same_as or ""])
        listing, other = (self._listings.by_id.get(each or "") for each in (decision.source_id, decision.same_as))
        if listing and other:
            self._assigner.confirm(listing, other, decision.is_reversed, ts)
        elif listing and not decision.same_as:
            self._assigner.split(listing, ts)
        self._update_routes()
        return self._withdraw_departed(row, self._last_tick)

    def _last_tick(self, departure: Departure) -> tuple[int, int]:
        """The times of the event's last tick. In a replay, these are far from the time of the user's decision."""
        listings = [departure.listing, *self._listings.events.get(departure.event_id, ())]
        times = [self._routes.last_tick(listing.source_id) for listing in listings]
        return max(self._listings.last_stored_tick(departure.event_id), *times)

    def _withdraw_departed(self, row: int, times_of: Callable[[Departure], tuple[int, int]]) -> list[Insert]:
        """Withdraw each moved listing's prices from the event that it left, and describe its new event if alone."""
        inserts = []
        for departure in self._assigner.departures:
            (listing, event_id), (ts, received) = departure, times_of(departure)
            when = {"before_row": row, "received": received, "lay": False}
            withdrawal = when | {"ts": ts + 1, "action": Action.SNAPSHOT.value, "event_id": event_id}
            withdrawal["start_time"] = event_start(self._listings.events.get(event_id, []))
            inserts += [withdrawal | {"feed": feed} for feed in listing.feeds.split()]
            if listing.is_first:
                details = {name: getattr(listing, name) for name in ("event_id", "sport", "home", "away", "start_time")}
                inserts.append(when | details | {"ts": ts, "action": Action.DETAILS.value})
        self._assigner.departures.clear()
        return inserts

    def _route_results(self, results: pl.DataFrame) -> pl.DataFrame:
        """A score is kept under its own id too, for alerts from before a merge or after a split."""
        if not any(map(self._listings.was_merged, results["event_id"].to_list())):
            return results
        self._fetch(pl.Series(list(filter(self._listings.was_merged, results["event_id"]))))
        scores = {}
        for source_id, home, away in results.iter_rows():
            scores[source_id] = (source_id, home, away)
            if listing := self._listings.by_id.get(source_id):
                scores[listing.event_id] = (listing.event_id, *((away, home) if listing.is_reversed else (home, away)))
        return pl.DataFrame(list(scores.values()), results.schema, orient="row")

    def _route_settlements(self, settlements: pl.DataFrame) -> pl.DataFrame:
        """Settlements name their bets as ticks do, so they go through the same rewriting."""
        self._fetch(settlements["event_id"])
        listings = map(self._listings.by_id.get, settlements["event_id"])
        feeds = pl.Series([listing and listing.feeds.split()[0] for listing in listings], dtype=pl.String)
        ticks = pl.concat([TICKS.to_frame(), _typed(settlements.with_columns(feed=feeds))], how="diagonal")
        before = rewritable(records := as_records(tick_columns(ticks.select(*TICKS))))
        self._routes.learn_variants(records)
        self._routes.rewrite(records, 0, len(records))
        ticks = with_rewritten(ticks, before, records).with_columns(action=pl.lit(Action.DETAILS.value, pl.UInt8))
        ticks, _ = self._speller.apply(ticks, columns_of(ticks))
        self._speller.note_settled(ticks["event_id"])
        return ticks.select(*SETTLEMENTS).cast(SETTLEMENTS)

    def _fetch(self, source_ids: pl.Series) -> None:
        self._listings.fetch(source_ids.drop_nulls().unique().to_list())
        self._update_routes()

    def _update_routes(self) -> None:
        while self._listings.stale_events:
            if event := self._listings.events.get(self._listings.stale_events.pop()):
                self._routes.update(event)
                for listing in event:
                    self._authority(listing.feeds.partition(" ")[0])

    def _authority(self, feed: str) -> str | None:
        """The feed's kind, if that never gives one game two ids. The first call registers the feed with the routes."""
        if feed not in self._authorities:
            name, _, stream = feed.partition("/")
            kind = self._feed_kinds.get(name, name)
            kind = (stream.rpartition("/")[2] if kind == "replay" else kind).removesuffix("_event")
            self._authorities[feed] = None if kind in RELAYS else kind
            self._routes.register_source(feed, kind)
        return self._authorities[feed]


def _typed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.cast({name: TICKS[name] for name in rows.columns if name in TICKS})

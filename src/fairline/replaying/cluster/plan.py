"""Puts events into shards. Events affect each other only through matching, so possible matches share a shard."""

from __future__ import annotations

import math
from collections.abc import Iterable

import polars as pl
from scipy.cluster.hierarchy import DisjointSet

from fairline.config.settings import Matching
from fairline.matching.fit import DOUBT_WINDOW, MINUTE, fit
from fairline.matching.index import DAY, MAX_LISTINGS_PER_NAME, Index
from fairline.matching.listing import Listing
from fairline.matching.names import NameResolver
from fairline.replaying.cluster.inventory import ARRIVAL, DETAILS
from fairline.store.database import fetch
from fairline.store.store import Store

SHARD_ROWS = 2_000_000
_LISTINGS = "SELECT source_id AS event_id, event_id AS same_as, sport, home, away, start_time, seniority FROM listings"


def plan_shards(input_events: pl.DataFrame, store: Store, matching: Matching, min_shards: int) -> pl.DataFrame:
    """Each `event_id` that the replay may touch, its `shard`, and the `seniority` of its listing if that is new."""
    seen, stored = input_events.drop_nulls("event_id"), fetch(store.connection, _LISTINGS)
    unended = store.events_with_unended_alerts().cast(pl.String)  # every replay ends these, whatever its input
    events = pl.concat([seen, unended], how="diagonal")

    links = pl.concat(rows.select("event_id", "same_as") for rows in (seen, stored))
    linked = DisjointSet(events["event_id"].unique(maintain_order=True))  # sets of events that must share a shard
    for pair in links.filter(pl.col("event_id") != pl.col("same_as")).iter_rows():
        _join(linked, pair)
    _join_possible_matches(linked, seen.filter("is_listing"), stored, matching)
    members = pl.DataFrame(
        [(event_id, linked[event_id]) for event_id in linked],
        {"event_id": pl.String, "leader": pl.String},
        orient="row",
    )

    # Shards are in time order, so that each needs few files and the highest steps are the latest.
    sizes = events.join(members, "event_id").group_by("leader").agg(pl.sum("rows"), pl.max("latest"))
    total = max(int(sizes["rows"].sum()), 1)
    count = max(min_shards, math.ceil(total / SHARD_ROWS))
    middle = (pl.col("rows").cum_sum() - pl.col("rows") / 2) / (total + 1)
    shards = sizes.sort("latest", "leader").select("leader", shard=(middle * count).floor().rank("dense") - 1)

    new_listings = seen.filter("is_listing").join(stored, "event_id", how="anti").sort(ARRIVAL)
    last_seniority = stored.select(pl.max("seniority")).item() or 0
    ranks = new_listings.select(pl.col("event_id").unique(maintain_order=True)).with_row_index(
        "seniority", last_seniority + 1
    )
    return members.join(shards, "leader").join(ranks, "event_id", how="left").drop("leader")


def _join(linked: DisjointSet[str], ids: Iterable[str]) -> None:
    first, *others = ids
    linked.add(first)
    for other in others:
        linked.add(other)
        linked.merge(first, other)


def _join_possible_matches(
    linked: DisjointSet[str], seen: pl.DataFrame, stored: pl.DataFrame, matching: Matching
) -> None:
    """Applies the matcher's own index and test to every description that a listing could have at some time."""
    is_seen = pl.col("event_id").is_in(seen["event_id"].implode())
    described = _descriptions(pl.concat(rows.select("event_id", *DETAILS) for rows in (seen, stored)))
    start = pl.col("start_time")
    days = described.filter(is_seen).select(pl.concat_list((start + DOUBT_WINDOW * side) // DAY for side in (-1, 0, 1)))
    nearby = described.filter((start // DAY).is_in(days.to_series().explode().unique().implode()))

    names, window = NameResolver(matching.aliases), round(matching.start_minutes * MINUTE)
    index, from_input = Index(names), []
    for event_id, sport, home, away, start_time, is_input in nearby.with_columns(is_input=is_seen).iter_rows():
        index.add(listing := Listing(event_id, event_id, 0, None, "", "", sport, home, away, start_time))
        linked.add(event_id)
        from_input += [listing] if is_input else []

    joined_buckets = set()
    for listing in from_input:
        own = listing.source_id
        for bucket in index.buckets(listing):
            fits = (other for other in bucket if other.source_id != own and fit(names, listing, other, window))
            if len(bucket) <= MAX_LISTINGS_PER_NAME:
                _join(linked, [own, *(other.source_id for other in fits)])
            elif found := next(fits, None):
                # The matcher ignores a bucket this full. Split over shards it would not be full, so keep it together.
                others = [found] if id(bucket) in joined_buckets else bucket
                _join(linked, [own, *(other.source_id for other in others)])
                joined_buckets.add(id(bucket))


def _descriptions(rows: pl.DataFrame) -> pl.DataFrame:
    """A listing may have its sport from one tick, its teams from another and its start from a third."""
    teams = rows.select("event_id", "home", "away").drop_nulls().unique()
    starts = rows.select("event_id", pl.col("start_time").dt.epoch("us")).drop_nulls().unique()
    sports = rows.select("event_id", "sport").unique()
    return sports.join(teams, "event_id").join(starts, "event_id")

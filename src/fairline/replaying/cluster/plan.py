"""Puts events into shards. Only matching crosses events, so those that it could compare go together."""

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
from fairline.replaying.cluster.survey import ARRIVAL, DETAILS
from fairline.store.database import fetch
from fairline.store.store import Store

SHARD_ROWS = 2_000_000
_LISTINGS = "SELECT source_id AS event_id, event_id AS same_as, sport, home, away, start_time, seniority FROM listings"


def plan_shards(sightings: pl.DataFrame, store: Store, matching: Matching, least_shards: int) -> pl.DataFrame:
    """Each `event_id` that the replay may touch, its `shard`, and the `seniority` of its listing if that is new."""
    seen, stored = sightings.drop_nulls("event_id"), fetch(store.connection, _LISTINGS)
    open_alerts = store.events_with_open_alerts().cast(pl.String)  # the input's end may close them
    events = pl.concat([seen, open_alerts], how="diagonal")

    links = pl.concat(rows.select("event_id", "same_as") for rows in (seen, stored))
    families = DisjointSet(events["event_id"].unique(maintain_order=True))
    for pair in links.filter(pl.col("event_id") != pl.col("same_as")).iter_rows():
        _join(families, pair)
    _join_possible_matches(families, seen.filter("is_listing"), stored, matching)
    members = pl.DataFrame(
        [(event_id, families[event_id]) for event_id in families],
        {"event_id": pl.String, "family": pl.String},
        orient="row",
    )

    # By time, so that a shard needs few files, and so that the highest steps are the latest.
    sizes = events.join(members, "event_id").group_by("family").agg(pl.sum("rows"), pl.max("latest"))
    total = max(int(sizes["rows"].sum()), 1)
    count = max(least_shards, math.ceil(total / SHARD_ROWS))
    middle = (pl.col("rows").cum_sum() - pl.col("rows") / 2) / (total + 1)
    shards = sizes.sort("latest", "family").select("family", shard=(middle * count).floor().rank("dense") - 1)

    newcomers = seen.filter("is_listing").join(stored, "event_id", how="anti").sort(ARRIVAL)
    last_seniority = stored.select(pl.max("seniority")).item() or 0
    ranks = newcomers.select(pl.col("event_id").unique(maintain_order=True)).with_row_index(
        "seniority", last_seniority + 1
    )
    return members.join(shards, "family").join(ranks, "event_id", how="left").drop("family")


def _join(families: DisjointSet[str], ids: Iterable[str]) -> None:
    first, *others = ids
    families.add(first)
    for other in others:
        families.add(other)
        families.merge(first, other)


def _join_possible_matches(
    families: DisjointSet[str], seen: pl.DataFrame, stored: pl.DataFrame, matching: Matching
) -> None:
    """By the matcher's own index and test, for every description that a listing could have at some time."""
    is_seen = pl.col("event_id").is_in(seen["event_id"].implode())
    described = _descriptions(pl.concat(rows.select("event_id", *DETAILS) for rows in (seen, stored)))
    start = pl.col("start_time")
    days = described.filter(is_seen).select(pl.concat_list((start + DOUBT_WINDOW * side) // DAY for side in (-1, 0, 1)))
    nearby = described.filter((start // DAY).is_in(days.to_series().explode().unique().implode()))

    namer, window = NameResolver(matching.aliases), round(matching.start_minutes * MINUTE)
    index, seekers = Index(namer), []
    for event_id, sport, home, away, start_time, seeks in nearby.with_columns(seeks=is_seen).iter_rows():
        index.add(listing := Listing(event_id, event_id, 0, None, "", "", sport, home, away, start_time))
        families.add(event_id)
        seekers += [listing] if seeks else []

    whole_shelves = set()
    for listing in seekers:
        own = listing.source_id
        for shelf in index.buckets(listing):
            fits = (other for other in shelf if other.source_id != own and fit(namer, listing, other, window))
            if len(shelf) <= MAX_LISTINGS_PER_NAME:
                _join(families, [own, *(other.source_id for other in fits)])
            elif found := next(fits, None):  # a crowd hides its listings from the matcher, but only while it is whole
                crowd = [found] if id(shelf) in whole_shelves else shelf
                _join(families, [own, *(other.source_id for other in crowd)])
                whole_shelves.add(id(shelf))


def _descriptions(rows: pl.DataFrame) -> pl.DataFrame:
    """A listing may have its sport from one tick, its teams from another and its start from a third."""
    teams = rows.select("event_id", "home", "away").drop_nulls().unique()
    starts = rows.select("event_id", pl.col("start_time").dt.epoch("us")).drop_nulls().unique()
    sports = rows.select("event_id", "sport").unique()
    return sports.join(teams, "event_id").join(starts, "event_id")

"""Confirms or splits a match between two listings, whether or not the daemon is running."""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from fairline.access import reading
from fairline.config.settings import Settings
from fairline.errors import FairlineError
from fairline.feeds.decisions import Decision
from fairline.feeds.playback import play
from fairline.matching.fit import pair_up, sides
from fairline.matching.inbox import deliver
from fairline.matching.listing import Listing, from_frame
from fairline.matching.names import NameResolver
from fairline.pipeline import Pipeline
from fairline.store.database import fetch
from fairline.store.holder import daemon_pid
from fairline.store.inputs.writing import InputLog
from fairline.store.privacy import owner_only
from fairline.store.runs import latest_run
from fairline.store.store import Store
from fairline.ticks import Batch

_ITS_EVENT = """
    FROM listings WHERE event_id = (SELECT event_id FROM listings WHERE source_id = $1)
    ORDER BY source_id <> $1, seniority"""


def confirm(settings: Settings, source_id: str, same_as: str | None, is_reversed: bool | None) -> str:
    """Returns the id of the merged event."""
    db = Path(settings.db)
    with reading(db) as connection:
        ours = _listings_of(connection, source_id)
        if not (same_as := same_as or ours[0].doubted_id):
            raise FairlineError(f"{source_id} is not one of a doubtful pair; name the event that it is the same as")
        theirs = _listings_of(connection, same_as)
    if ours[0].event_id == theirs[0].event_id:
        raise FairlineError(f"{source_id} and {same_as} are already one event")
    if shared := {each.authority for each in ours} & {each.authority for each in theirs} - {None}:
        raise FairlineError(f"{shared.pop()} lists {source_id} and {same_as} as two games, so they cannot be merged")
    if is_reversed is None:
        is_reversed = _is_reversed(NameResolver(settings.matching.aliases), ours[0], theirs[0])
    _apply(db, Decision(source_id, same_as, is_reversed))
    with reading(db) as connection:
        event = _listings_of(connection, source_id)
    if same_as not in (each.source_id for each in event):
        raise FairlineError(f"{source_id} or {same_as} changed meanwhile, and they were not merged; look again")
    return event[0].event_id


def split(settings: Settings, source_id: str) -> None:
    with reading(settings.db) as connection:
        listing, *others = _listings_of(connection, source_id)
    if listing.is_first and others:
        joined = ", ".join(other.source_id for other in others)
        raise FairlineError(f"{source_id} is the event's own id; name the one to take out of it: {joined}")
    if listing.is_first and listing.status != "doubtful":
        raise FairlineError(f"{source_id} is neither merged nor doubtful")
    _apply(Path(settings.db), Decision(source_id))


def _listings_of(connection: Connection, source_id: str) -> list[Listing]:
    """The listings of this id's event, with its own first."""
    if listings := from_frame(fetch(connection, _ITS_EVENT, source_id)):
        return listings
    raise FairlineError(f"no source has given the id {source_id!r}; see `fairline matches` and the `events` view")


def _is_reversed(resolver: NameResolver, one: Listing, other: Listing) -> bool:
    if not (one.home or other.home):  # a race
        return False
    if pairing := pair_up(sides(resolver, one), sides(resolver, other)):
        return pairing.is_reversed
    raise FairlineError(
        f"the names do not show which way round {one.home} v {one.away} and {other.home} v {other.away} go; "
        "add --reversed or --same-way"
    )


def _apply(db: Path, decision: Decision) -> None:
    if daemon_pid(db):
        deliver(db, decision)
        return
    with owner_only(), Store(db) as store:
        InputLog(store.connection).add(batch := Batch(decision.as_row(datetime.now(UTC))))
        asyncio.run(Pipeline(store, *latest_run(store.connection)).run(play(iter([batch]))))

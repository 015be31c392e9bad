"""What a database says about an event that is to be given a packet."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.finding import find_event
from fairline.store.database import fetch, scalar
from fairline.store.gaps import waiting_events
from fairline.store.runs import latest_run
from fairline.ticks import Cause

_TIMES = f"""
    WITH own AS (SELECT selection_id FROM selections WHERE event_id = $1), seen AS (
        SELECT clock AS ts, received FROM all_price_rows SEMI JOIN own USING (selection_id)
        WHERE cause <> {Cause.EXPIRED}
        UNION ALL SELECT ts, received FROM all_renewal_rows SEMI JOIN own USING (selection_id)
    )
    FROM (SELECT max(ts) AS priced, max(received) AS received FROM seen),
         (SELECT max(clock) AS last_packet, max(received) AS packet_received FROM knowledge_log WHERE event_id = $1)"""
_QUOTED = """
    SELECT market, subject, outcome FROM selections SEMI JOIN all_price_rows USING (selection_id)
    WHERE event_id = ? GROUP BY ALL ORDER BY ALL"""
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class StoredEvent:
    event_id: str
    sides: dict[str, str]  # a team's name, casefolded -> home or away
    start: datetime | None
    quoted: pl.DataFrame  # each market, subject and outcome that a book has priced
    replayed_time: datetime | None  # the time that it has reached, unless its prices arrive as they happen


def stored_event(connection: Connection, text: str) -> StoredEvent:
    """`text` is an id, or part of a team's name."""
    event_id = _find_id(connection, text)
    details = fetch(connection, "SELECT home, away, start_time FROM events WHERE event_id = ?", event_id)
    home, away, start = details.row(0) if len(details) else (None, None, None)
    sides = {team.casefold(): side for team, side in ((home, "home"), (away, "away")) if team}
    priced, received, last_packet, packet_received = fetch(connection, _TIMES, event_id).row(0)
    if not priced:  # only packets have set its clock
        priced, received = last_packet, packet_received
    expiry = timedelta(seconds=latest_run(connection)[0].prices.expiry_seconds)
    reached = None
    if priced and not (received and received - priced < expiry):
        # Just after any earlier packet, or one of the same name would be ignored as a repeat.
        reached = (max(priced, last_packet + _MICROSECOND) if last_packet else priced).astimezone(UTC)
    return StoredEvent(event_id, sides, start, fetch(connection, _QUOTED, event_id), reached)


def stored_packets(connection: Connection, event: str | None, with_ended: bool) -> pl.DataFrame:
    query = """
        FROM packets WHERE ($1::VARCHAR IS NULL OR event_id = $1) AND ($2 OR status = 'standing')
        ORDER BY ts, event_id, name, selection_id"""
    packets = fetch(connection, query, event and _find_id(connection, event), with_ended)
    is_waiting = (pl.col("status") == "standing") & pl.col("event_id").is_in(waiting_events(connection))
    return packets.with_columns(status=pl.when(is_waiting).then(pl.lit("waiting")).otherwise("status"))


def _find_id(connection: Connection, text: str) -> str:
    """A packet's id need not be an event's yet."""
    has_packets = scalar(connection, "SELECT EXISTS (FROM knowledge_log WHERE event_id = ?)", text)
    return text if has_packets else find_event(connection, text)

"""What the daemon keeps in the database so that it can carry on after any stop."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, cast

from duckdb import DuckDBPyConnection as Connection

from fairline.store.database import fetch, transaction

REMEMBERED_COMMITS = 5000

_TO_RESUME = """
    SELECT DISTINCT event_id FROM selections WHERE selection_id IN (
        SELECT selection_id FROM all_price_rows WHERE received >= $1::TIMESTAMPTZ
        UNION SELECT selection_id FROM all_renewal_rows WHERE received >= $1::TIMESTAMPTZ
        UNION SELECT selection_id FROM fired_alerts WHERE closed_ts IS NULL)
    ORDER BY event_id"""


class Receipt(NamedTuple):
    """One commit of live messages. It is written in the same transaction as their rows."""

    received: datetime  # the last message's time
    recording: str | None = None  # the file that holds them,
    length: int = 0  # and its length with them
    keys: bytes | None = None  # digests, by which a redelivery is known


def last_receipt(connection: Connection) -> Receipt | None:
    rows = fetch(connection, "SELECT received, recording, length FROM receipt_log ORDER BY rowid DESC LIMIT 1").rows()
    return Receipt(rows[0][0].astimezone(UTC), *rows[0][1:]) if rows else None


def last_received(connection: Connection) -> datetime | None:
    """The time of receipt of the latest price, also in a database that was made from recordings."""
    query = "SELECT greatest((SELECT max(received) FROM all_price_rows), max(received)) FROM all_renewal_rows"
    return cast(datetime | None, fetch(connection, query).item())


def recent_keys(connection: Connection) -> bytes:
    rows = connection.execute("SELECT keys FROM receipt_log WHERE keys IS NOT NULL ORDER BY rowid").fetchall()
    return b"".join(keys for (keys,) in rows)


def forget_old_receipts(connection: Connection) -> None:
    connection.execute(f"""
        DELETE FROM receipt_log WHERE rowid < (SELECT max(rowid) FROM receipt_log) AND (keys IS NULL OR rowid NOT IN (
            SELECT rowid FROM receipt_log WHERE keys IS NOT NULL ORDER BY rowid DESC LIMIT {REMEMBERED_COMMITS}))""")


def events_to_resume(connection: Connection, stopped: datetime, expiry: float) -> list[str]:
    """Those with an open alert, or with prices that may still have stood when the daemon stopped."""
    since = stopped - timedelta(seconds=expiry, minutes=10)  # a tick may be dated a little ahead
    return [event_id for (event_id,) in connection.execute(_TO_RESUME, [since.isoformat()]).fetchall()]


def read_notes(connection: Connection) -> dict[str, dict[str, Any]]:
    return {feed: json.loads(notes) for feed, notes in connection.execute("FROM feed_notes").fetchall()}


def write_notes(connection: Connection, feed: str, notes: str) -> None:
    with transaction(connection):
        connection.execute("DELETE FROM feed_notes WHERE feed = ?", [feed])
        connection.execute("INSERT INTO feed_notes VALUES (?, ?)", [feed, notes])

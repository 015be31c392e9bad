"""What the database knows of the feeds: how late their prices come, and what was refused."""

from duckdb import DuckDBPyConnection as Connection

from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row
from fairline.store.database import fetch
from fairline.ticks import Cause

RECENT_STEPS = 2000

_DELAYS = f"""
    SELECT feed, max(ts) AS latest, median(epoch(received - ts)) AS delay_seconds FROM all_price_rows
    WHERE step > (SELECT max(step) FROM all_price_rows) - {RECENT_STEPS} AND cause <> {Cause.EXPIRED}
    GROUP BY feed ORDER BY feed LIMIT 100"""
_REASONS = "SELECT reason, count(*) AS count, max(ts) AS latest FROM rejects GROUP BY ALL ORDER BY count DESC, reason"
_LATEST = "SELECT ts, source, reason, left(detail, 300) AS detail FROM rejects ORDER BY ts DESC, detail LIMIT 50"


def feeds(connection: Connection, choice: Choice) -> Row:
    queries = {"delays": _DELAYS, "reasons": _REASONS, "rejects": _LATEST}
    return {name: fetch(connection, query) for name, query in queries.items()}

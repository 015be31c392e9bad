"""The heartbeat that every page is sent each second. A page that misses it knows that it is disconnected."""

import time
from datetime import UTC, datetime
from typing import Any, NamedTuple

from fairline.dashboard.database import Database


class _Seen(NamedTuple):
    ticks: int = 0
    rejects: int = 0
    refused_at: float | None = None


class Pulse:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._seen: dict[str, _Seen] = {}

    def take(self) -> dict[str, Any]:
        health = self._database.health() if self._database.health else None
        refused = [name for name, feed in health["feeds"].items() if self._is_refused(name, feed)] if health else []
        return {"now": datetime.now(UTC), "db": self._database.path.name, "health": health, "refused": refused}

    def _is_refused(self, name: str, feed: dict[str, Any]) -> bool:
        """Whether the feed has sent only rejects since its last good message."""
        seen, now = self._seen.get(name, _Seen()), time.monotonic()
        refused_at = now if feed["rejects"] > seen.rejects else seen.refused_at
        if feed["ticks"] > seen.ticks or (refused_at and feed["silent_seconds"] < now - refused_at - 1):
            refused_at = None
        self._seen[name] = _Seen(feed["ticks"], feed["rejects"], refused_at)
        return refused_at is not None

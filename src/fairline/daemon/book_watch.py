"""Looks out for books that the settings name and that no feed sends."""

import time

import structlog
from duckdb import DuckDBPyConnection as Connection

from fairline.config.settings import Books
from fairline.store.database import scalar
from fairline.store.gaps import named_books, seen_books, unseen_books

PATIENCE_SECONDS = 60  # from the first prices, so that every feed has had its turn

log = structlog.get_logger()


class BookWatch:
    def __init__(self, books: Books, store_connection: Connection) -> None:
        self.unseen: dict[str, str] = {}  # each with the nearest key that was seen
        self._awaited, self._cursor = named_books(books), store_connection.cursor()
        self._seen: set[str] = set()
        self._last_step = -1
        self._flowing_since: float | None = None

    def look(self, has_had_prices: bool) -> None:
        """Call it now and then, from any thread. It reads only the prices stored since the last call."""
        if not (self._awaited and has_had_prices):
            return
        self._flowing_since = self._flowing_since or time.monotonic()
        if time.monotonic() - self._flowing_since < PATIENCE_SECONDS:
            return
        last_step = scalar(self._cursor, "SELECT coalesce(max(step), -1) FROM price_log")
        self._seen |= seen_books(self._cursor, self._last_step)
        unseen = unseen_books(self._awaited, self._seen)
        for name in sorted(unseen.keys() - self.unseen.keys()):
            log.warning("a book in the settings has never been seen", book=name, nearest_seen=unseen[name])
        self.unseen, self._last_step = unseen, last_step
        if self._seen:
            self._awaited = list(unseen)

"""Finds missing books, prices and start times, any of which could lose alerts without an error."""

from difflib import get_close_matches

from duckdb import DuckDBPyConnection as Connection

from fairline.config.books import keys_meant_by
from fairline.config.settings import Books
from fairline.store.database import fetch, scalar

_WAITING = """
    SELECT DISTINCT event_id FROM packets WHERE status = 'standing'
    AND event_id NOT IN (SELECT event_id FROM selections SEMI JOIN all_price_rows USING (selection_id))
    ORDER BY event_id"""
_WITHOUT_START = "SELECT count(*) FROM events SEMI JOIN event_progress USING (event_id) WHERE start_time IS NULL"


def named_books(books: Books) -> list[str]:
    return list(dict.fromkeys(books.written()))


def seen_books(connection: Connection, after_step: int = -1) -> set[str]:
    return set(fetch(connection, "SELECT DISTINCT book FROM all_price_rows WHERE step > ?", after_step)["book"])


def unseen_books(names: list[str], seen: set[str]) -> dict[str, str]:
    """The names that match no book in `seen`, each with the nearest key there. Empty if no book has been seen."""
    return {name: _nearest(name, seen) for name in names if seen and not keys_meant_by(name) & seen}


def _nearest(name: str, keys: set[str]) -> str:
    written = name.strip().lower()
    alike = [key for key in keys if written in key or key in written]  # such as a state's edition of the book
    return get_close_matches(written, alike or keys, 1, 0)[0]


def waiting_events(connection: Connection) -> list[str]:
    """The ids that have a packet of the user's, and no price as yet."""
    return fetch(connection, _WAITING)["event_id"].to_list()


def count_without_start(connection: Connection) -> int:
    """Priced events whose prices in play cannot be told from the rest."""
    return int(scalar(connection, _WITHOUT_START))

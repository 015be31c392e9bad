"""Creates a database's tables, migrates those of an older format, and rewrites the views."""

import logging

from duckdb import DuckDBPyConnection as Connection

from fairline.store.archive import files as archive
from fairline.store.archive.views import write_views
from fairline.store.database import FORMAT_VERSION, fetch, format_of, transaction
from fairline.store.finishing import finish_events
from fairline.store.scripts import script

_VIEWS = (
    "events",
    "grades",
    "views",
    "margins",
    "movement_macros",
    "movement",
    "packets",
    "combinations",
    "bets",
    "links",
)
# A daemon set the horizon from its clock. A replay set it from the latest tick, whose date may be stray.
_DAEMONS_CLOCK = "SELECT max(horizon) FROM meta WHERE EXISTS (FROM receipt_log) AND horizon <= now()"


def bring_up_to_date(connection: Connection) -> None:
    """In one transaction, so that a process which is killed leaves the file wholly in its old format."""
    with transaction(connection):
        found = format_of(connection)
        if found != FORMAT_VERSION:
            connection.execute(script("tables"))
        if found is None:
            connection.execute(f"INSERT INTO meta VALUES ({FORMAT_VERSION}, 0)")
        if found == 1:
            logging.getLogger("fairline").warning("Migrating the database to format 2, which happens once.")
            stopped = fetch(connection, _DAEMONS_CLOCK).item()
            connection.execute(script("migrate_1_to_2"))
        archive.check(connection)
        write_views(connection)
        for name in ("ledger_tables", *_VIEWS):
            connection.execute(script(name))
        if found == 1:
            finish_events(connection, stopped, input_has_ended=True)

"""`fairline serve`: the daemon's guard and dashboard, over a database that is not being written."""

import asyncio
import signal
from pathlib import Path
from threading import Thread

import structlog

from fairline.config.settings import Settings
from fairline.daemon.client.ledger import submit
from fairline.daemon.client.posting import token_path
from fairline.daemon.guard import is_exposed, random_token, saved_token, token_from_environment
from fairline.daemon.server import listening
from fairline.dashboard.database import stored_database
from fairline.dashboard.routes import Dashboard
from fairline.engine.engine import load_kernel
from fairline.ledger.changes import Change, Confirmation

_KERNEL_DELAY = 3  # seconds

log = structlog.get_logger()


async def serve_stored(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT."""
    database, http, token_file = stored_database(Path(settings.db)), settings.http, token_path(settings.db)
    with database.connect():  # so that a file which cannot be shown is refused now
        pass
    needs_file = is_exposed(http) and not token_from_environment(http)
    token = saved_token(token_file) if needs_file else token_from_environment(http) or random_token()
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    dashboard = Dashboard(database)

    async def write(change: Change) -> Confirmation:
        return (await asyncio.to_thread(submit, database.path, [change]))[0]

    async with listening(http, token, dashboard, write=write) as address:
        log.info("ready", address=address, db=settings.db, **({"token_file": str(token_file)} if needs_file else {}))
        # After the first page has been drawn, and before an event's page would have to wait for it.
        asyncio.get_running_loop().call_later(_KERNEL_DELAY, Thread(target=load_kernel, daemon=True).start)
        await stop.wait()

"""The daemon's side of shared reading: it marks the database as held, and delays checkpoints during a copy."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from fairline.access.reader import COPY_PREFIX
from fairline.store.database import scalar
from fairline.store.holder import daemon_folder, marked_as_daemon

_CHECK_EVERY = 0.5  # seconds
_ABANDONED_AFTER = 120  # seconds without a write


@asynccontextmanager
async def serving(store_connection: Connection, db_path: str | Path) -> AsyncIterator[None]:
    """While this is open, `reading(db_path)` works from any process, this one included."""
    path = Path(db_path)
    with marked_as_daemon(path), store_connection.cursor() as cursor:
        task = asyncio.create_task(_hold_checkpoints_for_copies(cursor, daemon_folder(path)), name="readers")
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])


async def _hold_checkpoints_for_copies(cursor: Connection, folder: Path) -> None:
    """A checkpoint makes a copy start again, so a large and busy database might never be copied."""
    while True:
        await asyncio.sleep(_CHECK_EVERY)
        if await asyncio.to_thread(_is_being_copied, folder):
            usual = scalar(cursor, "SELECT current_setting('checkpoint_threshold')")
            cursor.execute("SET checkpoint_threshold = '256MiB'")
            try:
                while await asyncio.to_thread(_is_being_copied, folder):
                    await asyncio.sleep(_CHECK_EVERY)
            finally:
                cursor.execute(f"SET checkpoint_threshold = '{usual}'")


def _is_being_copied(folder: Path) -> bool:
    """Also clears away the copies of readers that were killed."""
    is_busy = False
    with suppress(OSError):  # a reader has just finished
        for copy in folder.glob(f"{COPY_PREFIX}*"):
            if time.time() - max(file.stat().st_mtime for file in (copy, *copy.iterdir())) > _ABANDONED_AFTER:
                shutil.rmtree(copy)
            else:
                is_busy = True
    return is_busy

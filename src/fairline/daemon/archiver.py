"""The daemon's side of `fairline archive`. Ticks are acknowledged and committed while it works."""

import asyncio
from concurrent.futures import Executor
from datetime import UTC, datetime

from fairline.access.copies import turn
from fairline.daemon.client.archiving import Request, explaining_failure
from fairline.daemon.database_files import DatabaseFiles
from fairline.daemon.page_reads import PageReads
from fairline.daemon.writer import Writer
from fairline.store.archive import moving, shrinking
from fairline.store.archive.moving import Archived
from fairline.store.holder import daemon_folder

_TURN_SECONDS = 5
_MOST_VALUES = 30_000_000  # commits wait while a table is written again, so a larger one stays where it is


class Archiver:
    """It works on the upkeep thread, since no event may be finished or reopened meanwhile."""

    def __init__(self, writer: Writer, files: DatabaseFiles, reads: PageReads, thread: Executor) -> None:
        self._writer, self._files, self._reads, self._thread = writer, files, reads, thread

    async def next_part(self, request: Request) -> Archived:
        return await asyncio.wrap_future(self._thread.submit(self._next_part, request.before))

    def _next_part(self, before: datetime | None) -> Archived:
        now = datetime.now(UTC)
        with explaining_failure(self._files.path), self._reads.connect() as cursor:  # which has memory to spare
            self._writer.upkeep(now)
            moved = moving.move_part(cursor, now, before)
            self._checkpoint()  # or every query would have to replay the deletes
            for table in () if moved.has_more else shrinking.tables_to_rewrite(cursor, _MOST_VALUES):
                with self._writer.committer.caught_up():
                    shrinking.rewrite(cursor, table)
                self._checkpoint()
        return moved

    def _checkpoint(self) -> None:
        """It waits for a turn between readers' copies, and commits go on until that comes."""
        with turn(daemon_folder(self._files.path), _TURN_SECONDS), self._writer.committer.caught_up():
            self._files.check()
            self._files.checkpoint()

"""Saves what the daemon holds once its database has been deleted, moved or replaced."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import duckdb
import polars as pl
import structlog

from fairline.daemon.bookkeeper import Bookkeeper
from fairline.daemon.committer import Committer
from fairline.daemon.database_files import DatabaseFiles, descriptors_of
from fairline.errors import FairlineError
from fairline.store.archive import files as archive
from fairline.store.database import OLDEST_READER
from fairline.store.ledger import restore_entries
from fairline.store.pending import Record, as_one, discard
from fairline.store.store import Store

_MEGABYTES = 1024  # so that the copy need not spill into a folder that may be gone

log = structlog.get_logger()


@contextmanager
def watching(store: Store) -> Iterator[tuple[DatabaseFiles, Bookkeeper, Committer]]:
    """However the daemon stops, closing the database then neither loses it nor touches what has taken its place."""
    files = DatabaseFiles(store)
    bookkeeper, committer = Bookkeeper(files), Committer(store, datetime.now(UTC), files.check)
    try:
        yield files, bookkeeper, committer
    finally:
        committer.close()
        if fault := files.fault():
            log.error("stopping, to save what was acknowledged", reason=fault)
            advice = _rescue(store, files, bookkeeper.entries, committer.pending)
            raise FairlineError(f"{fault} while the daemon was running, so it has stopped. {advice}")


def _rescue(store: Store, files: DatabaseFiles, entries: pl.DataFrame, pending: list[Record]) -> str:
    """Returns what the user needs to know."""
    is_intact = files.is_in_place and not files.is_overwritten
    name = f"{files.path.stem}.rescued-{datetime.now(UTC):%Y%m%dT%H%M%SZ}{files.path.suffix}"
    if files.is_overwritten:  # reading it must fail, or another database's blocks would be taken for this one's
        with open(os.devnull, "r+b") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), files.descriptor)
    try:
        files.connection.execute("PRAGMA disable_checkpoint_on_shutdown")
        if is_intact and not files.log.exists():
            if pending:
                store.write(*as_one(pending))
            files.connection.execute("FORCE CHECKPOINT")
            return f"All that it acknowledged is now in {files.path}, so start it again"
        store.limit_resources(1, _MEGABYTES)
        try:
            saved = _copy(files, files.path.with_name(name))
        except (OSError, duckdb.Error):
            saved = _copy(files, Path(gettempdir(), name))
        if pending:
            with Store(saved) as rescued:
                rescued.write(*as_one(pending))
        if not is_intact:
            discard(files.path)
    except (OSError, duckdb.Error) as error:
        bets = _save_bets(entries, files.path.with_name(name)) if len(entries) else None
        return f"It could not save what it held ({error}). To rebuild the database, run `fairline replay` on its " + (
            f"recordings, with --db {bets}, where your bets are safe" if bets else "recordings, with a new --db"
        )
    finally:
        if not is_intact and descriptors_of(files.log):  # or it would be applied to the next file of that name
            with suppress(OSError):
                files.log.rename(files.log.with_name(f"{name}.old-log"))
    files.log.with_name(f"{name}.old-log").unlink(missing_ok=True)
    return f"All that it acknowledged is in {saved}. To carry on, start it with that file as --db"


def _save_bets(entries: pl.DataFrame, out: Path) -> Path | None:
    """As a database that has nothing else."""
    for path in (out, Path(gettempdir(), out.name)):
        with suppress(OSError, duckdb.Error, FairlineError), Store(path) as store:
            restore_entries(store.connection, entries)
            return path
    return None


def _copy(files: DatabaseFiles, out: Path) -> Path:
    """`out` appears whole or not at all."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as folder:
        draft = Path(folder, "draft.duckdb")
        path, source = str(draft).replace("'", "''"), files.name.replace('"', '""')
        files.connection.execute(f"ATTACH '{path}' AS \"{source} rescued\" (STORAGE_VERSION '{OLDEST_READER}')")
        try:
            files.connection.execute(f'COPY FROM DATABASE "{source}" TO "{source} rescued"')
            files.connection.execute(f'CHECKPOINT "{source} rescued"')
        finally:
            files.connection.execute(f'DETACH "{source} rescued"')
        with suppress(OSError):  # the archive may have gone too, and the rest is still worth having
            archive.share(files.connection, out)
        return draft.rename(out)

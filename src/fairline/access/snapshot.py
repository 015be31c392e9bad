"""A copy of the database in one file, for outside tools."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from duckdb import DuckDBPyConnection as Connection

from fairline.access.copies import private_copy, room_for_readers
from fairline.access.limits import MEMORY_GB
from fairline.access.reader import catch_up
from fairline.errors import FairlineError
from fairline.store.archive import files as archive
from fairline.store.archive.moving import take_back
from fairline.store.database import open_for_reading, open_for_writing
from fairline.store.holder import daemon_folder, daemon_pid, refuse_if_daemon_holds
from fairline.store.ledger import has_ledger
from fairline.store.privacy import owner_only

_GROWTH = 2  # at most, from Parquet to tables


@owner_only()
def write_snapshot(path: Path, out: Path, replace: bool) -> None:
    """`out` appears whole or not at all."""
    catch_up(path)
    is_live = daemon_pid(path) is not None
    if not is_live:
        open_for_reading(path).close()
    _check_target(path, out, replace)
    # The daemon holds off checkpoints only for copies in its own folder.
    is_beside = is_live and daemon_folder(path).stat().st_dev == out.parent.stat().st_dev
    try:
        with ExitStack() as stack:
            with private_copy(path, daemon_folder(path) if is_beside else out.parent) as copy:
                folder = stack.enter_context(TemporaryDirectory(dir=out.parent, prefix=f".{out.name}."))
                draft = Path(folder, "draft.duckdb")
                for file in list(copy.parent.iterdir()):  # with its logs. The rest of the work holds up no reader
                    file.rename(f"{draft}{file.name.removeprefix(copy.name)}")
            _put_in_place(path, draft, out, replace)
    except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
        raise FairlineError(f"{out} cannot be written: {getattr(error, 'strerror', error)}") from None


def _put_in_place(path: Path, draft: Path, out: Path, replace: bool) -> None:
    with open_for_writing(draft) as connection:
        if archived := archive.listed(connection):
            archive.check(connection)
            _check_room(path, out, sum(file.size for file in archived) * _GROWTH)
            connection.execute(f"SET memory_limit = '{MEMORY_GB}GB'")
            take_back(connection)
        connection.execute("CHECKPOINT")
        kept = _entries(connection)
    _check_target(path, out, replace)
    if not out.exists():
        draft.replace(out)
        return
    with open_for_reading(out) as replaced:
        if _entries(replaced) - kept:
            raise FairlineError(f"{out} holds bets that {path} lacks, which would be lost; choose another name")
        old_files = archive.listed(replaced)
    with archive.deleting_afterwards(out, old_files):
        draft.replace(out)


def _check_room(path: Path, out: Path, needed: int) -> None:
    if room_for_readers(path, out.parent) < needed:
        raise FairlineError(f"{out} needs another {needed / 1e6:,.0f} MB of free disk, for the archive of {path}")


def _entries(connection: Connection) -> set[tuple[object, ...]]:
    query = "SELECT bet_id, epoch_us(recorded_ts) FROM ledger_log"
    return set(connection.execute(query).fetchall() if has_ledger(connection) else ())


def _check_target(path: Path, out: Path, replace: bool) -> None:
    if not out.parent.is_dir():
        raise FairlineError(f"there is no folder {out.parent}")
    if out.exists() and out.samefile(path):
        raise FairlineError(f"{out} is the database itself; give the snapshot another name")
    if out.exists() or out.is_symlink():
        if not replace:
            raise FairlineError(f"{out} already exists; choose another name, or use --replace")
        refuse_if_daemon_holds(out)
        open_for_reading(out).close()  # only a fairline database that nobody is writing may be replaced
    if (log := Path(f"{out}.wal")).exists():
        raise FairlineError(f"{log} is another database's log, and would corrupt the snapshot; choose another name")

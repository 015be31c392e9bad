"""The archive's folder, and the list of its files that the database keeps.

A file never changes, and counts once the transaction that lists it has committed. Files that may have to go are
marked first. Only those are ever deleted, so the files of another database that once had this name are safe.
"""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import duckdb
from duckdb import DuckDBPyConnection as Connection

from fairline.errors import FairlineError
from fairline.store.disk import sync

_MARK = ".pending"


class ArchiveFile(NamedTuple):
    """A row of `archive_files`."""

    part: int
    table_name: str
    name: str
    last_time: int | None
    size: int
    modified: int
    digest: str


def folder_of(database: Path) -> Path:
    return _link_or_folder(database).resolve()


def _link_or_folder(database: Path) -> Path:
    return Path(f"{database.resolve()}.archive")


def folder_in_use(connection: Connection) -> Path:
    return Path(connection.execute("SELECT current_setting('file_search_path')").fetchall()[0][0])


def listed(connection: Connection) -> list[ArchiveFile]:
    query = f"SELECT {', '.join(ArchiveFile._fields)} FROM archive_files WHERE NOT is_lost ORDER BY part"
    try:
        return list(map(ArchiveFile._make, connection.execute(query).fetchall()))
    except duckdb.CatalogException:  # format 1
        return []


def sealed(path: Path) -> tuple[int, int, str]:
    """Puts a new file on disk. Returns its size, a time of change that no later write can give it, and its digest."""
    modified = int(time.time()) // 2 * 2 - 2  # some file systems keep only even seconds
    os.utime(path, (modified, modified))
    sync(path)
    return path.stat().st_size, modified, _digest(path)


def faults(connection: Connection, read_all: bool = False) -> dict[str, str]:
    """What is wrong with each file that is lost. Unless `read_all`, only files that look changed are read."""
    folder = folder_in_use(connection)
    return {file.name: fault for file in listed(connection) if (fault := _fault(folder, file, read_all))}


def check(connection: Connection, read_all: bool = False) -> None:
    if not (found := faults(connection, read_all)):
        return
    folder, (name, fault) = folder_in_use(connection), min(found.items())
    what = f"archive file {folder / name} {fault}" + (f", as one of {len(found)} lost" if len(found) > 1 else "")
    if not folder.exists():
        what = f"archive {folder} is missing. It must be moved, renamed and copied with the database"
    raise FairlineError(
        f"the database's {what}. Put it back from wherever it is kept, or give up its rows with "
        "`fairline archive --forget-lost`"
    )


def _fault(folder: Path, file: ArchiveFile, read: bool) -> str | None:
    path = f"{folder}/{file.name}"  # every query checks every file, and a Path takes longer to make than to stat
    try:
        status = os.stat(path)  # noqa: PTH116
        is_touched = status.st_mtime_ns != file.modified * 10**9
        if status.st_size != file.size or ((read or is_touched) and _digest(Path(path)) != file.digest):
            return "is damaged"
    except FileNotFoundError:
        return "is missing"
    except OSError as error:
        raise FairlineError(f"the database's archive file {path} cannot be read: {error.strerror}") from None
    if is_touched:  # as by a copy, which need not be read again
        with suppress(OSError):
            os.utime(path, (file.modified, file.modified))
    return None


def mark(folder: Path, names: Iterable[str]) -> None:
    """`sweep` will delete these files, unless the database lists them by then."""
    for name in names:
        (folder / f"{name}{_MARK}").touch(0o600)


def sweep(folder: Path, kept: Iterable[ArchiveFile]) -> None:
    names = {file.name for file in kept}
    for marker in list(folder.glob(f"*{_MARK}")):
        if marker.stem not in names:
            marker.with_suffix("").unlink(missing_ok=True)
        marker.unlink()


@contextmanager
def deleting_afterwards(database: Path, files: Iterable[ArchiveFile]) -> Iterator[None]:
    """For a database that is replaced within. A linked folder keeps its files, since a copy may link to it too."""
    folder = _link_or_folder(database)
    if is_own := folder.is_dir() and not folder.is_symlink():
        mark(folder, (file.name for file in files))
    yield
    if is_own:
        sweep(folder, kept=())
        with suppress(OSError):  # unless it has other files
            folder.rmdir()


def share(connection: Connection, copy: Path) -> None:
    """Gives a copy of the database an archive of its own, which takes no room on the same disk."""
    for file in listed(connection):
        source, target = folder_in_use(connection) / file.name, folder_of(copy) / file.name
        target.parent.mkdir(0o700, exist_ok=True)
        try:
            target.hardlink_to(source)
        except OSError:
            shutil.copy2(source, target)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

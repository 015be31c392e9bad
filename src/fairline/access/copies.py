"""Copies of a database whose writer carries on. They take turns, so each one sees what the others left of the disk."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairline.errors import FairlineError
from fairline.store.archive.files import folder_of
from fairline.store.holder import daemon_min_free_mb
from fairline.store.privacy import OWNER_ONLY

_PREFIX = ".fairline-copy-"
_SPARE_MB = 256  # beyond the daemon's own limit, for its commits meanwhile
_TURN_SECONDS = 120


def room_for_readers(path: Path, folder: Path) -> float:
    """The bytes that readers of the database may use in `folder`, without bringing its daemon near a full disk."""
    return shutil.disk_usage(folder).free - (daemon_min_free_mb(path) + _SPARE_MB) * 2**20


@contextmanager
def turn(folder: Path, seconds: float) -> Iterator[int | None]:
    """Locks out other copies into `folder`. Yields the lock's descriptor, or None if it did not come in time."""
    lock, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + seconds
    try:
        while not (is_ours := _try_lock(lock)) and time.monotonic() < deadline:
            time.sleep(0.01)
        for abandoned in folder.glob(f"{_PREFIX}*") if is_ours else ():  # by a reader that was killed
            shutil.rmtree(abandoned, ignore_errors=True)
        yield lock if is_ours else None
    finally:
        os.close(lock)


def _try_lock(descriptor: int) -> bool:
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def private_copy(path: Path, parent: Path) -> Iterator[Path]:
    """The database as of one commit, in a temporary folder under `parent`. Other copies wait until this is left."""
    source = path.resolve()
    with ExitStack() as stack:
        try:
            if (lock := stack.enter_context(turn(parent, _TURN_SECONDS))) is None:
                raise FairlineError(f"other readers have been copying {path} for {_TURN_SECONDS} seconds. Try again")
            _check_room(path, parent)
            folder = stack.enter_context(TemporaryDirectory(prefix=_PREFIX, dir=parent, ignore_cleanup_errors=True))
        except OSError as error:
            raise FairlineError(f"{path} cannot be copied into {parent}: {error.strerror}") from None
        copy = Path(folder) / source.name
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("copier.py")), str(source), str(copy)]
        # The copier shares the lock, since it goes on filling the disk if this process is killed.
        copier = subprocess.run(command, capture_output=True, text=True, check=False, pass_fds=[lock], umask=OWNER_ONLY)
        if copier.returncode:
            raise FairlineError(f"{path} cannot be copied: {copier.stderr.strip()}")
        if folder_of(path).exists():
            folder_of(copy).symlink_to(folder_of(path))  # its files never change, so they need no copy
        yield copy


def _check_room(path: Path, parent: Path) -> None:
    source, log = path.resolve(), Path(f"{path.resolve()}.wal")
    size = source.stat().st_size + (log.stat().st_size if log.exists() else 0)
    if (room := room_for_readers(path, parent)) < size:
        raise FairlineError(
            f"a copy of {path} needs {size / 1e6:,.0f} MB of free disk in {parent}, and only {max(room, 0) / 1e6:,.0f} "
            "MB can be spared. Try again when other queries have ended, or make room"
        )

"""Keeps databases, their logs and recordings from other users."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

OWNER_ONLY = 0o077  # as a umask

_changing = threading.Lock()
_earlier_masks: list[int] = []


@contextmanager
def owner_only() -> Iterator[None]:
    """Only the owner can read the files made meanwhile. It must last for as long as a database is open for writing.

    DuckDB makes a new log after each checkpoint, and has no setting for its mode, so this sets the process's umask.
    """
    with _changing:
        _earlier_masks.append(os.umask(OWNER_ONLY))
    try:
        yield
    finally:
        with _changing:  # whichever thread is the last to leave restores the first mask
            os.umask(_earlier_masks.pop())


def spill_folder() -> Path:
    """Where this process's read-only connections put what does not fit in memory. It is deleted at exit."""
    folder = Path(_scratch().name)
    folder.mkdir(0o700, parents=True, exist_ok=True)  # the system may have cleared it away
    return folder


@cache
def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="fairline-spill-", ignore_cleanup_errors=True)

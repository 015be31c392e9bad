"""Copies a database's files while its writer carries on. Run as a script: `copier.py SOURCE TARGET`.

Between checkpoints DuckDB only appends to its log and writes to unused blocks. So the log followed by the
main file is what a crash would leave, and opens at a whole commit, provided that no checkpoint ended meanwhile.

This must be a process of its own: closing a file drops every lock that the process has on it.
"""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

_LOGS = (".wal.checkpoint", ".wal")  # commits go to the first while a checkpoint is under way
HEADER_BYTES = 3 * 4096  # a checkpoint ends by rewriting them
_ATTEMPTS = 20


def copy(source: Path, target: Path) -> None:
    for _ in range(_ATTEMPTS):
        before = _generation(source)
        for suffix in _LOGS:
            Path(f"{target}{suffix}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{source}{suffix}", f"{target}{suffix}")
        logs_kept_their_names = _generation(source) == before
        shutil.copyfile(source, target)
        if logs_kept_their_names and _header(source) == before[0]:
            return
    sys.exit("it was rewritten during every attempt")


def _generation(source: Path) -> tuple[bytes, list[bool]]:
    return _header(source), [Path(f"{source}{suffix}").exists() for suffix in _LOGS]


def _header(source: Path) -> bytes:
    with source.open("rb") as file:
        return file.read(HEADER_BYTES)


if __name__ == "__main__":
    try:
        copy(*map(Path, sys.argv[1:]))
    except OSError as error:
        sys.exit(error.strerror)

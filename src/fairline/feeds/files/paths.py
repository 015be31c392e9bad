"""From the paths, folders and URLs that the user gives to the files that they hold."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import name_in_errors
from fairline.feeds.files.urls import Url, as_name

_HIDDEN = (".", "~$")  # Excel keeps a hidden ~$ file beside a workbook that is open
# A folder of odds often holds the database that they are replayed into, which is an input only if it is named.
_DATABASE_FILES = re.compile(r"\.duckdb(\.(wal|tmp|archive|pending.*|sweep|daemon|token|muted))?$")


def file_sizes(paths: Iterable[str | Path]) -> dict[str, int]:
    """Each file once, in the order given, with its size in bytes. Each key can be opened as an `InputFile`."""
    files: dict[object, tuple[str, int]] = {}
    for given in map(as_name, paths):
        with name_in_errors(given):
            sizes = given.sizes() if isinstance(given, Url) else dict.fromkeys(_local_files(given), 0)
            if not sizes:
                raise FairlineError("no file is there" if isinstance(given, Url) else "the folder has no files of odds")
        for name, size in sizes.items():
            if isinstance(name, Url):
                files.setdefault(name, (name, size))
                continue
            with name_in_errors(name):
                path = Path(name).resolve(strict=True)
                if not path.is_file():
                    raise FairlineError("it is not a regular file. Save a pipe's output first")
                files.setdefault(path, (name, path.stat().st_size))
    return dict(files.values())


def _local_files(name: str) -> Iterator[str]:
    if not Path(name).is_dir():
        yield name
        return
    for entry in sorted(os.scandir(name), key=lambda entry: entry.name):
        if not (entry.name.startswith(_HIDDEN) or _DATABASE_FILES.search(entry.name)):
            yield from _local_files(entry.path)

"""Makes files durable."""

import os
from pathlib import Path


def sync(path: Path) -> None:
    """Returns once the file, or the folder's list of files, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

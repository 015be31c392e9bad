"""Files that a released fairline stored, and the oldest DuckDB that must read today's."""

import shutil
import sys
from pathlib import Path

from xopen import xopen

STORED = Path(__file__).parents[1] / "store" / "stored" / "format-1"
OLDEST_DUCKDB = Path(sys.prefix) / "oldest-duckdb"


def unpacked(name, folder):
    with xopen(STORED / f"{name}.duckdb.zst", "rb") as packed, (folder / f"{name}.duckdb").open("wb") as file:
        shutil.copyfileobj(packed, file)
    return folder / f"{name}.duckdb"

"""Moves rows into the archive, a part at a time, and back again."""

import secrets
import shutil
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from fairline.errors import FairlineError
from fairline.store.archive import files
from fairline.store.archive.files import ArchiveFile
from fairline.store.archive.shrinking import rewrite
from fairline.store.archive.views import LOGS, VIEWS, literal, write_views
from fairline.store.database import scalar, transaction
from fairline.store.holder import daemon_min_free_mb

PRICES_IN_A_PART = 2_000_000
_BYTES_A_PRICE = 64  # well over what one needs in the files and the log, with the other rows that go with it
_PARQUET = "FORMAT parquet, PARQUET_VERSION v2, COMPRESSION zstd, COMPRESSION_LEVEL 1, USE_TMP_FILE false"
_FIRST_PLACE, _PLACES_IN_A_PART = -(2**62), 2**40  # so that each part comes after the last, and before any rowid

_CHOOSE = """
    CREATE OR REPLACE TEMP TABLE moving_events AS
    SELECT event_id, prices FROM finished_events f JOIN event_progress p USING (event_id)
    ANTI JOIN unfinished_events USING (event_id)
    WHERE archive_part IS NULL AND (has_started OR start_time IS NULL)
      AND coalesce(greatest(last_seen, start_time) < $1::TIMESTAMPTZ, true)
      -- One that was quoted just now is still being played, unless it has a result.
      AND (abs(epoch(last_seen) - epoch($3::TIMESTAMPTZ)) > 2 * 3600 OR event_id IN (SELECT event_id FROM results))
    QUALIFY sum(prices) OVER (ORDER BY p.last_step, event_id) - prices < $2"""
_SELECT = """
    CREATE OR REPLACE TEMP TABLE moving AS
    SELECT selection_id, event_id FROM selections SEMI JOIN moving_events USING (event_id)"""


@dataclass
class Archived:
    events: int = 0
    prices: int = 0
    bytes: int = 0  # of the new files
    forgotten: list[str] = field(default_factory=list)  # the names of lost files
    has_more: bool = field(default=False, repr=False)

    def add(self, other: "Archived") -> None:
        self.events += other.events
        self.prices += other.prices
        self.bytes += other.bytes
        self.has_more = other.has_more


def move_part(connection: Connection, now: datetime, before: datetime | None) -> Archived:
    """Archives the oldest finished events, if there are any. Nothing else may be finishing events meanwhile.

    It is one transaction, so rows that are added meanwhile are neither written nor deleted.
    """
    folder, earlier = files.folder_in_use(connection), files.listed(connection)
    files.sweep(folder, earlier)
    with transaction(connection):
        connection.execute(_CHOOSE, [before, PRICES_IN_A_PART, now])
        [(events, prices)] = connection.execute("SELECT count(*), sum(prices) FROM moving_events").fetchall()
        if not events:
            return Archived()
        _check_room(folder, prices * _BYTES_A_PRICE + daemon_min_free_mb(_database(connection)) * 2**20)
        try:
            moved = _move(connection, folder, events)
            moved.has_more = prices >= PRICES_IN_A_PART
        except BaseException:  # not for a failed commit, which may have reached the disk
            files.sweep(folder, earlier)
            raise
    files.sweep(folder, files.listed(connection))
    return moved


def _move(connection: Connection, folder: Path, events: int) -> Archived:
    connection.execute(_SELECT)
    last_part = "greatest((SELECT max(part) FROM archive_files), max(archive_part), 0)"
    part = scalar(connection, f"SELECT {last_part} + 1 FROM finished_events")
    [(first, last)] = connection.execute("SELECT min(selection_id), max(selection_id) FROM moving").fetchall()
    chosen = f"selection_id BETWEEN {first} AND {last} AND selection_id IN (SELECT selection_id FROM moving)"
    folder.mkdir(0o700, exist_ok=True)
    moved, token = Archived(events), secrets.token_hex(4)
    for table in VIEWS:
        wanted = f"{chosen} AND is_counted" if table == "renewal_log" else chosen
        path = folder / f"{part:06}-{token}.{table}.parquet"
        if rows := _write(connection, table, wanted, part, path):
            latest = "if(count(ts) = count(*), epoch_us(max(ts)), NULL)" if table in LOGS else "max(NULL)"
            last_time = scalar(connection, f"SELECT {latest} FROM {table} WHERE {wanted}")
            file = ArchiveFile(part, table, path.name, last_time, *files.sealed(path))
            connection.execute("INSERT INTO archive_files VALUES (?, ?, ?, ?, ?, ?, ?)", file)
            connection.execute(f"DELETE FROM {table} WHERE {wanted}")
            moved.add(Archived(prices=rows if table == "price_log" else 0, bytes=file.size))
    connection.execute(f"""
        UPDATE finished_events SET archive_part = {part} WHERE event_id IN (SELECT event_id FROM moving_events)""")
    write_views(connection)
    files.sync(folder)
    files.sync(folder.parent)
    return moved


def _write(connection: Connection, table: str, wanted: str, part: int, path: Path) -> int:
    if table in LOGS:
        rows = f"SELECT *, rowid + {_FIRST_PLACE + part * _PLACES_IN_A_PART} AS place FROM {table} WHERE {wanted}"
    else:
        rows = f"SELECT *, {part} AS archive_part FROM {table} JOIN moving USING (selection_id) WHERE {wanted}"
    files.mark(path.parent, [path.name])
    return int(scalar(connection, f"COPY ({rows}) TO {literal(str(path))} ({_PARQUET})"))


def _database(connection: Connection) -> Path:
    return Path(scalar(connection, "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"))


def _check_room(folder: Path, needed: float) -> None:
    if (free := shutil.disk_usage(folder if folder.exists() else folder.parent).free) < needed:
        raise FairlineError(
            f"archiving into {folder} needs {needed / 1e6:,.0f} MB of free disk, and there is {free / 1e6:,.0f} MB. "
            "Nothing is lost. Make room and run it again"
        )


def forget_lost(connection: Connection) -> list[str]:
    """Takes the missing and damaged files off the list, and deletes nothing. Returns their names."""
    if lost := sorted(files.faults(connection, read_all=True)):
        with transaction(connection):
            connection.execute("DELETE FROM archive_files WHERE list_contains(?, name)", [lost])
            write_views(connection)
    return lost


def take_back(connection: Connection) -> None:
    """Puts every archived row in its table again, for a copy that must stand alone. The files are left as they are."""
    with transaction(connection):
        for table, view in VIEWS.items():
            rewrite(connection, table, f"SELECT COLUMNS(lambda name: name <> 'place') FROM {view}")
        connection.execute("DELETE FROM archive_files; UPDATE finished_events SET archive_part = NULL")
        write_views(connection)
        connection.execute("DROP MACRO archive_pattern; DROP MACRO archive_folder")

"""Moves rows into the archive, a part at a time, and back again."""

import secrets
import shutil
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from duckdb import DuckDBPyConnection as Connection

from fairline.errors import FairlineError
from fairline.store.archive import files
from fairline.store.archive.files import ArchiveFile
from fairline.store.archive.shrinking import rewrite
from fairline.store.archive.views import LOGS, SUMMARIES, VIEWS, literal, write_views
from fairline.store.database import path_of, scalar, transaction
from fairline.store.disk import sync
from fairline.store.holder import daemon_min_free_mb

PRICES_IN_A_PART = 2_000_000
_INPUTS = {"input_log": 200_000, "live_input_log": 2_000_000}  # rows in a part
_LEAST_INPUT = 0.05  # of a part. Less is not worth a file of its own
_BYTES_A_PART = 128 * 2**20  # well over what a whole one needs, in its files and the database's log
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
    """Archives the oldest finished events and input, if there are any. Nothing else may finish events meanwhile.

    It is one transaction, so rows that are added meanwhile are neither written nor deleted.
    """
    folder, earlier = files.folder_in_use(connection), files.listed(connection)
    files.sweep(folder, earlier)
    with transaction(connection):
        connection.execute(_CHOOSE, [before, PRICES_IN_A_PART, now])
        [(events, prices)] = connection.sql("SELECT count(*), coalesce(sum(prices), 0) FROM moving_events").fetchall()
        inputs = {table: scalar(connection, f"SELECT count(*) FROM {table}") / most for table, most in _INPUTS.items()}
        if not events and max(inputs.values()) < _LEAST_INPUT:
            return Archived()
        parts = prices / PRICES_IN_A_PART, *(min(share, 1) for share in inputs.values())
        _check_room(folder, sum(parts) * _BYTES_A_PART + daemon_min_free_mb(path_of(connection)) * 2**20)
        try:
            moved = _move(connection, folder, _rows_to_move(connection))
        except BaseException:  # not for a failed commit, which may have reached the disk
            files.sweep(folder, earlier)
            raise
    files.sweep(folder, files.listed(connection))
    return replace(moved, events=events, has_more=max(parts) >= 1)


def _rows_to_move(connection: Connection) -> dict[str, str]:
    """A condition for each table. Its range lets DuckDB skip the blocks of other events."""
    connection.execute(_SELECT)
    first, last = (scalar(connection, f"SELECT coalesce({end}(selection_id), 0) FROM moving") for end in ("min", "max"))
    chosen = f"selection_id BETWEEN {first} AND {last} AND selection_id IN (SELECT selection_id FROM moving)"
    wanted = dict.fromkeys(LOGS | SUMMARIES, chosen) | {"renewal_log": f"{chosen} AND is_counted"}
    for table, column in (("input_log", "entry"), ("live_input_log", "rowid")):  # an entry stays whole
        last = scalar(connection, f"SELECT max(n) FROM (SELECT {column} AS n FROM {table} LIMIT {_INPUTS[table]})")
        wanted[table] = f"{column} <= {last or 0}"
    return wanted


def _move(connection: Connection, folder: Path, conditions: dict[str, str]) -> Archived:
    part = scalar(connection, "SELECT coalesce(max(part), 0) + 1 FROM archive_files")
    folder.mkdir(0o700, exist_ok=True)
    moved, token = Archived(), secrets.token_hex(4)
    for table, wanted in conditions.items():
        path = folder / f"{part:06}-{token}.{table}.parquet"
        if rows := _write(connection, table, wanted, part, path):
            file = ArchiveFile(part, table, path.name, _last_time(connection, table, wanted), *files.sealed(path))
            connection.execute("INSERT INTO archive_files VALUES (?, ?, ?, ?, ?, ?, ?, false)", file)
            connection.execute(f"DELETE FROM {table} WHERE {wanted}")
            moved.add(Archived(prices=rows if table == "price_log" else 0, bytes=file.size))
    connection.execute(f"""
        UPDATE finished_events SET archive_part = {part} WHERE event_id IN (SELECT event_id FROM moving_events)""")
    write_views(connection)
    sync(folder)
    sync(folder.parent)
    return moved


def _write(connection: Connection, table: str, wanted: str, part: int, path: Path) -> int:
    if table in SUMMARIES:
        rows = f"SELECT *, {part} AS archive_part FROM {table} JOIN moving USING (selection_id) WHERE {wanted}"
    else:
        rows = f"SELECT *, rowid + {_FIRST_PLACE + part * _PLACES_IN_A_PART} AS place FROM {table} WHERE {wanted}"
    files.mark(path.parent, [path.name])
    return int(scalar(connection, f"COPY ({rows}) TO {literal(str(path))} ({_PARQUET})"))


def _last_time(connection: Connection, table: str, wanted: str) -> int | None:
    query = f"SELECT if(count(ts) = count(*), epoch_us(max(ts)), NULL) FROM {table} WHERE {wanted}"
    return scalar(connection, query) if table in LOGS else None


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
            connection.execute("UPDATE archive_files SET is_lost = true WHERE list_contains(?, name)", [lost])
            write_views(connection)
    return lost


def take_back(connection: Connection) -> None:
    """Puts every archived row in its table again, for a copy that must stand alone. The files are left as they are."""
    with transaction(connection):
        for table, view in VIEWS.items():
            rewrite(connection, table, f"SELECT COLUMNS(lambda name: name <> 'place') FROM {view}")
        connection.execute(
            "DELETE FROM archive_files WHERE NOT is_lost; UPDATE finished_events SET archive_part = NULL"
        )
        write_views(connection)
        connection.execute("DROP MACRO archive_pattern; DROP MACRO archive_folder")

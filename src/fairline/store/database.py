"""Opens the file, and moves polars frames in and out of it."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from fairline.errors import FairlineError
from fairline.store.archive import files as archive
from fairline.store.holder import held_error, refuse_if_daemon_holds
from fairline.store.privacy import owner_only, spill_folder

if TYPE_CHECKING:
    import polars as pl

FORMAT_VERSION = 2
SQL_FOLDER = Path(__file__).parent / "sql"
OLDEST_READER = "v1.4.0"
_LOCK_PATIENCE = 2.0  # seconds, so that a passing query does not keep a daemon from starting
_WAL_OF_ANOTHER = "\n{0}.wal was written for another copy. Put that copy back, or move the .wal away to do without it"
_in_transaction: set[int] = set()


def require_database(path: Path) -> None:
    if not path.exists():
        raise FairlineError(f"there is no database at {path}; make one with `fairline replay`, or name one with --db")


def open_for_reading(path: Path) -> Connection:
    require_database(path)
    connection = _connect(path, read_only=True, spill=spill_folder())
    try:
        found = _checked_format(connection, path)
        archive.check(connection)
    except FairlineError:
        connection.close()
        raise
    if found == 1:
        for name in ("margins.sql", "ledger_tables.sql", "read_format_1.sql"):
            text = (SQL_FOLDER / name).read_text(encoding="utf-8")
            connection.execute(text.replace("OR REPLACE", "TEMP").replace("CREATE TABLE", "CREATE TEMP TABLE"))
    return connection


def open_for_writing(path: Path) -> Connection:
    """Takes the lock, and changes nothing. `Store` goes on to create or migrate the tables."""
    refuse_if_daemon_holds(path)
    if path.exists():
        with _connect(path, read_only=True) as reader:  # so that a file which is refused stays untouched
            if _has_tables(reader):
                _checked_format(reader, path)
    with owner_only():
        return _connect(path, read_only=False)


def _connect(path: Path, read_only: bool, spill: Path | None = None) -> Connection:
    config: dict[str, Any] = {
        "storage_compatibility_version": OLDEST_READER,
        "temp_directory": str(spill or f"{path.resolve()}.tmp"),  # the default would begin with the "duckdb:" below
        "file_search_path": str(archive.folder_of(path)),  # where the views look
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
    }
    deadline = time.monotonic() + _LOCK_PATIENCE
    while True:
        try:
            connection = duckdb.connect(f"duckdb:{path.absolute()}", read_only=read_only, config=config)
            break
        except duckdb.Error as error:
            if not any(sign in str(error) for sign in ("set lock on", "different configuration", "already open in")):
                advice = _WAL_OF_ANOTHER.format(path) if re.search("WAL .*does not match", str(error)) else ""
                raise FairlineError(f"{path} cannot be opened as a database: {error}{advice}") from None
            if time.monotonic() > deadline:
                raise held_error(path, str(error)) from None
            time.sleep(0.05)
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def _has_tables(connection: Connection) -> bool:
    return bool(scalar(connection, "SELECT count(*) FROM duckdb_tables()"))


def format_of(connection: Connection) -> int | None:
    """None for a new file."""
    return _stored_format(connection) if _has_tables(connection) else None


def _stored_format(connection: Connection) -> int:
    return int(scalar(connection, "SELECT max(format_version) FROM meta"))


def _checked_format(connection: Connection, path: Path) -> int:
    try:
        found = _stored_format(connection)
    except (duckdb.CatalogException, duckdb.BinderException):
        advice = "" if _has_tables(connection) else f". If it was copied after a crash, copy {path.name}.wal too"
        raise FairlineError(f"{path} is not a fairline database{advice}") from None
    if found > FORMAT_VERSION:
        raise FairlineError(f"{path} has format {found}, from a newer fairline. This one reads up to {FORMAT_VERSION}")
    return found


@contextmanager
def transaction(connection: Connection) -> Iterator[None]:
    """A nested transaction is part of the outer one."""
    if id(connection) in _in_transaction:
        yield
        return
    connection.begin()
    _in_transaction.add(id(connection))
    try:
        yield
    except BaseException:
        connection.rollback()
        raise
    finally:
        _in_transaction.remove(id(connection))
    connection.commit()


def scalar(connection: Connection, query: str, *parameters: object) -> Any:
    return connection.execute(query, parameters).fetchall()[0][0]


def records(connection: Connection, query: str, *parameters: object, **named: object) -> list[dict[str, Any]]:
    """Rows as dicts, for results so small that importing polars would take longer than the query."""
    found = connection.execute(query, named or parameters)
    names = [column[0] for column in found.description]
    return [dict(zip(names, row, strict=True)) for row in found.fetchall()]


def path_of(connection: Connection) -> Path:
    return Path(scalar(connection, "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"))


class _ArrowStream:
    """Shows only the Arrow C stream, through which polars and DuckDB share data without pyarrow."""

    def __init__(self, source: Any) -> None:
        self._source = source

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._source.__arrow_c_stream__(requested_schema)


@contextmanager
def as_table(connection: Connection, name: str, frame: "pl.DataFrame") -> Iterator[None]:
    connection.register(name, _ArrowStream(frame))
    yield
    connection.unregister(name)


def fetch(connection: Connection, query: str, *parameters: object, **named: object) -> "pl.DataFrame":
    return frame_of(connection.sql(query, params=parameters or named or None))


def fetch_if_any(connection: Connection, source: str, query: str) -> "pl.DataFrame":
    """Skips the query if `source` is empty, since DuckDB would still compute everything that is joined to it."""
    rows = connection.sql(query)
    return frame_of(rows if scalar(connection, f"SELECT EXISTS (FROM {source})") else rows.limit(0))


def frame_of(rows: duckdb.DuckDBPyRelation) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(_ArrowStream(rows))

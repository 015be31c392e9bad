"""For each large table, a view of all its rows, wherever they are kept.

It has the table's columns and `place`, which stands for `rowid`: it orders the rows of any one event as they were
written. Across events, order by `step` and then `place`.
"""

from duckdb import DuckDBPyConnection as Connection

from fairline.store.archive.files import ArchiveFile, folder_in_use, listed

LOGS = {
    "price_log": "all_price_rows",
    "fair_log": "all_fair_rows",
    "renewal_log": "all_renewal_rows",
    "leg_log": "all_leg_rows",
}
# These are written afresh when an event reopens. They have no order, and so no `place`.
SUMMARIES = {
    "finished_book_lines": "all_book_line_rows",
    "finished_steam_moves": "all_steam_rows",
    "finished_margins": "all_margin_rows",
}
# These belong to no event, and are moved from their start.
INPUTS = {"input_log": "all_input_rows", "live_input_log": "all_live_input_rows"}
VIEWS = LOGS | SUMMARIES | INPUTS

_RECENT = 7 * 86400 * 10**6  # microseconds

# fairline names the folder in `file_search_path`. A plain client gives away where the database is by its default
# `temp_directory`, unless it has attached the file: then the folder is where a writer last saw it.
_PATHS = r"""
    CREATE OR REPLACE MACRO archive_folder() AS CASE
        WHEN current_setting('file_search_path') <> '' THEN current_setting('file_search_path')
        WHEN regexp_matches(current_setting('temp_directory'), '[^/\\]\.tmp$')
            THEN regexp_replace(current_setting('temp_directory'), '^duckdb:|tmp$', '', 'g') || 'archive'
        ELSE {} END;
    CREATE OR REPLACE MACRO archive_pattern() AS regexp_replace(archive_folder(), '([*?[])', '[\1]', 'g') || '/'"""


def write_views(connection: Connection) -> None:
    """The views name each file, so one that is missing is an error, and one that is not listed is never read."""
    if files := listed(connection):
        connection.execute(_PATHS.format(literal(str(folder_in_use(connection)))))
    for table, view in VIEWS.items():
        own = [file for file in files if file.table_name == table]
        if table in SUMMARIES:
            sources = [*([_still_standing(own)] if own else []), f"FROM {table}"]
        else:
            sources = [*map(_bounded, _by_age(own)), f"SELECT *, rowid AS place FROM {table}"]
        connection.execute(f"CREATE OR REPLACE VIEW {view} AS {' UNION ALL '.join(sources)}")


def readable_folders(connection: Connection) -> list[str]:
    """What a sandbox must allow. DuckDB checks both the pattern and the files that it matches."""
    if not listed(connection):
        return []
    return list(connection.execute("SELECT archive_folder(), archive_pattern()").fetchall()[0])


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _by_age(files: list[ArchiveFile]) -> list[list[ArchiveFile]]:
    """The old files and the last week's, so that a query which reaches into the archive's end opens only those."""
    latest = max((file.last_time or 0 for file in files), default=0)
    old = [file for file in files if (file.last_time or 0) < latest - _RECENT]
    recent = [file for file in files if (file.last_time or 0) >= latest - _RECENT]
    return [group for group in (old, recent) if group]


def _bounded(files: list[ArchiveFile]) -> str:
    """The condition is true of every row. It lets DuckDB drop these files from the plan of a query on later times."""
    times = [file.last_time for file in files if file.last_time is not None]
    bound = f"ts <= make_timestamptz({max(times)})" if len(times) == len(files) else "true"
    return f"FROM {_parquet(files)} WHERE {bound}"


def _still_standing(files: list[ArchiveFile]) -> str:
    return f"""SELECT * EXCLUDE (event_id, archive_part)
               FROM {_parquet(files)} SEMI JOIN finished_events USING (event_id, archive_part)"""


def _parquet(files: list[ArchiveFile]) -> str:
    names = ", ".join(literal(file.name) for file in files)
    return f"read_parquet(list_transform([{names}], lambda name: archive_pattern() || name), hive_partitioning = false)"

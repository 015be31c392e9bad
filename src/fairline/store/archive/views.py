"""For each large table, a view of all its rows, wherever they are kept.

It has the table's columns and `place`, which stands for `rowid`: it orders the rows of any one event as they were
written. Across events, order by `step` and then `place`.
"""

from duckdb import DuckDBPyConnection as Connection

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
VIEWS = LOGS | SUMMARIES


def write_views(connection: Connection) -> None:
    for table, view in VIEWS.items():
        columns = "*, rowid AS place" if table in LOGS else "*"
        connection.execute(f"CREATE OR REPLACE VIEW {view} AS SELECT {columns} FROM {table}")

"""Links to bet slips, which a feed stores beside the pipeline."""

from collections.abc import Collection

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.store.database import as_table
from fairline.ticks import SlipLink

_COLUMNS = dict.fromkeys(SlipLink._fields, pl.String) | {"line": pl.Float64}


def write_links(connection: Connection, links: Collection[SlipLink]) -> None:
    with as_table(connection, "incoming", pl.DataFrame(list(links), _COLUMNS, orient="row")):
        connection.execute("INSERT INTO link_log BY NAME FROM incoming")


def links_of(connection: Connection, event_id: str) -> dict[str, str]:
    """By alert id."""
    return dict(connection.execute("SELECT alert_id, url FROM alert_links WHERE event_id = ?", [event_id]).fetchall())

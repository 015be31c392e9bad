"""A stored event's past, as the ticks that rebuild it."""

from collections.abc import Iterable

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.store.database import as_table, fetch
from fairline.store.scripts import script
from fairline.ticks import NAME, TICKS


def history(connection: Connection, event_ids: Iterable[str]) -> pl.DataFrame:
    with as_table(connection, "wanted", pl.DataFrame({"event_id": list(event_ids)}, {"event_id": pl.String})):
        ticks = fetch(connection, script("history"))
    ticks = pl.concat([ticks.drop("cause"), pl.DataFrame(schema={"fee_rate": pl.Float64})], how="diagonal")
    return ticks.cast({name: kind for name, kind in TICKS.items() if kind == NAME})

"""The one writer. Each batch is one transaction, so the file always holds whole steps."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Self, cast

import msgspec
import numpy as np
import polars as pl
from duckdb import Appender
from duckdb import DuckDBPyConnection as Connection

from fairline.config.model import Model
from fairline.config.settings import DECISIVE_SECTIONS, Settings
from fairline.errors import FairlineError
from fairline.store.database import as_table, fetch, open_for_writing, scalar, script, transaction
from fairline.store.live import Receipt
from fairline.ticks import NAME, TICKS

_OFFER = "ts, selection_id, book, lay, price"
_BET = "concat_ws(' ', event_id, market, subject, line, outcome, if(lay, 'lay', NULL)) || ' at ' || book"
_REJECT = """
    INSERT INTO reject_log SELECT * FROM ({}) AS new (ts, source, line, reason, detail) ANTI JOIN reject_log old
    ON (new.ts, parse_filename(new.source), new.line, new.reason, new.detail)
       IS NOT DISTINCT FROM (old.ts, parse_filename(old.source), old.line, old.reason, old.detail)
    RETURNING reason"""

_MOST_THREADS, _MEGABYTES_A_THREAD = 2, 96
_APPENDED_ROWS = 250  # up to here, a prepared appender beats planning a statement

# For each kind of new row: its table, and the columns that the table does without.
TABLES = {
    "listings": ("listing_log", ()),
    "events": ("event_log", ()),
    "selections": ("selections", ()),
    "prices": ("price_log", ()),
    "renewals": ("renewal_log", ("price", "feed")),
    "knowledge": ("knowledge_log", ()),
    "fair": ("fair_log", ()),
    "alerts": ("alert_log", ("feed",)),
    "alert_ends": ("closing_log", ("feed",)),
    "settlements": ("settlement_log", ()),
}
_RESULTS = """
    MERGE INTO results USING incoming USING (event_id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT"""
REJECTIONS = {
    "rejects": "FROM incoming",
    # A rebuilt event does not know which of its prices have been reported.
    "suspects": f"""
        SELECT ts, feed, NULL::BIGINT, 'suspect price',
               format('{{}} would be an edge of {{:.1f}}%, too far from the other books', offer, 100 * edge)
        FROM (SELECT *, format('{{}}: {{:.4g}}', {_BET}, price) AS offer
              FROM incoming JOIN selections USING (selection_id))
        ANTI JOIN (SELECT ts AS reported, detail FROM reject_log WHERE reason = 'suspect price')
        ON offer = split_part(detail, ' would be an edge of ', 1) AND reported >= since""",
    "refusals": """
        SELECT DISTINCT ts, feed, NULL::BIGINT,
               ['market too large', 'packet does not fit', 'too many markets'][cause + 1],
               concat_ws(' ', event_id, market, [
                   'has too many books, lines, outcomes or packets',
                   'is left without it: it omits an outcome, or subtracts more than the posterior holds',
                   'cannot open until others have finished'][cause + 1])
        FROM incoming""",
    # A late tick that matches the price stored for its time is a repeat or a redelivery, and no fault.
    "late": f"""
        SELECT ts, feed, NULL::BIGINT, 'out of order',
               format('{{}}: {{}} is older than the price held', {_BET}, if(price > 0, price::VARCHAR, 'a withdrawal'))
        FROM (FROM incoming ANTI JOIN (
            SELECT * REPLACE (coalesce(price, 0) AS price) FROM price_log
            WHERE selection_id IN (SELECT selection_id FROM incoming)
        ) USING ({_OFFER}))
        ASOF LEFT JOIN (
            SELECT ts, selection_id, book, lay, arg_max_null(price, step) AS held FROM price_log
            WHERE selection_id IN (SELECT selection_id FROM incoming) GROUP BY ALL
        ) USING (selection_id, book, lay, ts)
        JOIN selections USING (selection_id)
        WHERE price <> coalesce(held, 0)""",
}


class Store:
    """Use it from one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.connection = open_for_writing(path)
        self.confine(min(scalar(self.connection, "SELECT current_setting('threads')"), _MOST_THREADS))
        self._appenders: dict[str, Appender] = {}
        self.event_ids = set(fetch(self.connection, "SELECT DISTINCT event_id FROM event_log")["event_id"])
        self.last_step: int = max(
            scalar(self.connection, f"SELECT coalesce(max(step), 0) FROM {log}")
            for log in ("event_log", "price_log", "knowledge_log")
        )
        self.last_selection: int = scalar(self.connection, "SELECT coalesce(max(selection_id), 0) FROM selections")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._appenders.clear()
        self.connection.close()

    def confine(self, threads: int, megabytes_each: int = _MEGABYTES_A_THREAD) -> None:
        """Unbounded, DuckDB would keep all that it writes in memory. Past the limit, a large query works on disk."""
        self.connection.execute(f"SET threads = {threads}; SET memory_limit = '{threads * megabytes_each}MB'")

    def begin_run(self, settings: Settings, model: Model, inputs: Mapping[str, str]) -> None:
        """Record what this run works under. `inputs` maps each file to a digest that survives its growing."""
        decisive = {name: getattr(settings, name) for name in DECISIVE_SECTIONS}
        texts = [msgspec.json.encode(part, order="sorted").decode() for part in (decisive, model)]
        digest = hashlib.sha256("".join(texts).encode()).hexdigest()
        others = "SELECT DISTINCT unnest(inputs) FROM run_log WHERE digest <> ?"
        used = {mark for (mark,) in self.connection.execute(others, [digest]).fetchall()}
        for file, mark in inputs.items():
            if mark in used:
                raise FairlineError(
                    f"{self.path} already holds {file}, replayed under other settings or another model. "
                    "Use --replace to start the database afresh, or --db to keep both"
                )
        row = [self.last_step + 1, *texts, digest, list(inputs.values())]
        self.connection.execute("INSERT INTO run_log VALUES (?, ?, ?, ?, ?)", row)

    def write(self, changes: Mapping[str, pl.DataFrame], receipt: Receipt | None = None) -> Counter[str]:
        """Commit new rows, and count the new rejects by reason."""
        rejected: Counter[str] = Counter()
        with transaction(self.connection):
            for kind, (table, unstored) in TABLES.items():
                if kind in changes:
                    rows = [column for column in changes[kind].get_columns() if column.name not in unstored]
                    self._insert(table, _with_nulls(pl.DataFrame(rows)) if kind == "prices" else pl.DataFrame(rows))
            if "results" in changes:
                latest = changes["results"].unique("event_id", keep="last")  # two replies may share a commit
                with as_table(self.connection, "incoming", latest):
                    self.connection.execute(_RESULTS)
            for kind, query in REJECTIONS.items():
                if kind in changes:
                    with as_table(self.connection, "incoming", changes[kind]):
                        reasons = self.connection.execute(_REJECT.format(query)).fetchall()
                    rejected.update(reason for (reason,) in reasons)
            if receipt:
                self._append("receipt_log", receipt._fields, [receipt])
        return rejected

    def _insert(self, table: str, rows: pl.DataFrame) -> None:
        if len(rows) <= _APPENDED_ROWS:
            self._append(table, rows.columns, rows.rows())
        else:
            with as_table(self.connection, "incoming", rows):
                self.connection.execute(f"INSERT INTO {table} BY NAME FROM incoming")

    def _append(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        if table not in self._appenders:
            self._appenders[table] = self.connection.appender(table, columns=list(columns))
        appender = self._appenders[table]
        try:
            appender.append_rows(rows)
            appender.flush()
        finally:
            appender.clear()  # nothing may be left to reach the table outside this transaction

    def reopen(self, event_ids: Iterable[str]) -> pl.DataFrame:
        """The history of events that go on after all, so that their alerts have not lapsed."""
        with as_table(self.connection, "wanted", pl.DataFrame({"event_id": list(event_ids)})):
            self.connection.execute("""
                DELETE FROM closing_log WHERE lapsed
                AND selection_id IN (SELECT selection_id FROM selections SEMI JOIN wanted USING (event_id))""")
        return history(self.connection, event_ids)

    @property
    def last_seen(self) -> datetime | None:
        """The time of the latest price of any finished run."""
        return cast(datetime | None, fetch(self.connection, "SELECT max(last_seen) FROM event_progress").item())

    def events_with_open_alerts(self) -> pl.DataFrame:
        query = "SELECT DISTINCT event_id FROM fired_alerts WHERE closed_ts IS NULL"
        return fetch(self.connection, query).cast({"event_id": NAME})

    def settle(self) -> None:
        """For the end of an input: prices that stop minutes before a start are taken as its close."""
        settle(self.connection)
        reached = "SELECT max(last_seen) + INTERVAL 10 MINUTE FROM event_progress"
        self.connection.execute(f"UPDATE meta SET horizon = greatest(horizon, ({reached}))")


def _with_nulls(prices: pl.DataFrame) -> pl.DataFrame:
    """The kernel writes a withdrawal as 0, and no limit as infinity."""
    price, limit = prices["price"].to_numpy(), prices["stake_limit"].to_numpy()
    for name, values, is_there in (
        ("price", price, price > 0),
        ("stake_limit", limit, (price > 0) & np.isfinite(limit)),
    ):
        column = pl.Series(name, np.where(is_there, values, np.nan), nan_to_null=True)
        prices.replace_column(prices.get_column_index(name), column)
    return prices


def settle(connection: Connection, now: datetime | None = None) -> None:
    """Update the closes. Events count as started by the latest tick's time, or by `now`."""
    with transaction(connection):
        connection.execute(script("settle"))
        if now:
            connection.execute("UPDATE meta SET horizon = greatest(horizon, ?::TIMESTAMPTZ)", [now.isoformat()])


def history(connection: Connection, event_ids: Iterable[str]) -> pl.DataFrame:
    with as_table(connection, "wanted", pl.DataFrame({"event_id": list(event_ids)}, {"event_id": pl.String})):
        ticks = fetch(connection, script("history"))
    return ticks.cast({name: kind for name, kind in TICKS.items() if kind == NAME})


def run_at(connection: Connection, step: int) -> tuple[Settings, Model]:
    """What the step was worked out under."""
    query = "SELECT settings, model FROM run_log WHERE first_step <= ? ORDER BY rowid DESC LIMIT 1"
    [(settings, model)] = connection.execute(query, [step]).fetchall()
    return msgspec.json.decode(settings, type=Settings), msgspec.json.decode(model, type=Model)

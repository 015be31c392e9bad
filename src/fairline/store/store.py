"""The one writer. Each batch is one transaction, so the file always holds whole steps."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
import polars as pl
from duckdb import Appender

from fairline.config.model import Model
from fairline.config.settings import DECISIVE_SECTIONS, Settings
from fairline.engine.learning import Learner
from fairline.errors import FairlineError
from fairline.feeds.rejects import Reject
from fairline.store.database import as_table, fetch, open_for_writing, scalar, transaction
from fairline.store.finishing import finish_events
from fairline.store.inputs.writing import InputLog
from fairline.store.learning import stored_learner
from fairline.store.live import Receipt, last_receipt
from fairline.store.pending import as_one, uncommitted_records
from fairline.store.rejects import NEW_REJECTS, REJECTIONS
from fairline.store.runs import latest_run
from fairline.store.schema import bring_up_to_date
from fairline.ticks import NAME

_MOST_THREADS, _MEGABYTES_A_THREAD = 2, 96
_MOST_THREADS_TO_FINISH = 4
_APPENDED_ROWS = 250  # up to here, a prepared appender beats planning a statement

# For each kind of new row: its table, and the columns that the table does without.
TABLES = {
    "input": ("input_log", ()),
    "live_input": ("live_input_log", ()),
    "listings": ("listing_log", ()),
    "events": ("event_log", ()),
    "selections": ("selections", ()),
    "prices": ("price_log", ()),
    "renewals": ("renewal_log", ("price", "feed")),
    "knowledge": ("knowledge_log", ()),
    "fair": ("fair_log", ()),
    "alerts": ("alert_log", ("event_id", "market", "subject", "line", "outcome")),
    "alert_ends": ("alert_end_log", ("feed", "judged_ts", "is_false")),
    "alert_verdicts": ("alert_verdict_log", ("feed", "closed_ts", "lapsed")),
    "legs": ("leg_log", ("feed",)),
    "settlements": ("settlement_log", ()),
    "lead_counts": ("lead_count_log", ()),
    "learned_factors": ("factor_log", ()),
}
_LAST_ARCHIVED = "(SELECT progress_step AS step FROM meta)"  # no archived price is later
_ALERT_KEY = ("ts", "selection_id", "book", "lay", "price")
_FORGET_ENDS = "DELETE FROM alert_end_log old USING incoming new WHERE " + " AND ".join(
    f"old.{column} = new.{column}" for column in _ALERT_KEY
)
_RESULTS = """
    MERGE INTO results USING incoming USING (event_id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT"""


class Store:
    """Use it from one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.connection = open_for_writing(path)
        self.limit_resources(min(scalar(self.connection, "SELECT current_setting('threads')"), _MOST_THREADS))
        bring_up_to_date(self.connection)
        self._appenders: dict[str, Appender] = {}
        self.rejected: Counter[str] = Counter()  # the reasons of the rejects that it has added
        for records in uncommitted_records(path, last_receipt(self.connection)):
            self.write(*as_one(records))
        self.event_ids = self.stored_event_ids()
        self.last_step: int = max(
            scalar(self.connection, f"SELECT coalesce(max(step), 0) FROM {log}")
            for log in ("event_log", "price_log", "knowledge_log", _LAST_ARCHIVED)
        )
        self.last_selection: int = scalar(self.connection, "SELECT coalesce(max(selection_id), 0) FROM selections")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._appenders.clear()
        self.connection.close()

    def stored_event_ids(self) -> set[str]:
        """With the ids whose packets are waiting for an event."""
        query = "SELECT event_id FROM event_log UNION SELECT event_id FROM knowledge_log"
        return set(fetch(self.connection, query)["event_id"])

    def limit_resources(self, threads: int, megabytes_each: int = _MEGABYTES_A_THREAD) -> None:
        """Unbounded, DuckDB would keep all that it writes in memory. Past the limit, a large query works on disk."""
        self.connection.execute(f"SET threads = {threads}; SET memory_limit = '{threads * megabytes_each}MB'")

    def begin_replay(
        self, settings: Settings, model: Model, inputs: Mapping[str, str], feed_kinds: Mapping[str, str]
    ) -> tuple[Settings, Model]:
        """What to work under. Files with no ticks, such as results, leave the last run's settings in force."""
        if not inputs and scalar(self.connection, "SELECT count(*) FROM run_log"):
            return latest_run(self.connection)
        self.begin_run(settings, model, inputs, feed_kinds)
        return settings, model

    def begin_run(
        self, settings: Settings, model: Model, inputs: Mapping[str, str], feed_kinds: Mapping[str, str]
    ) -> None:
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
        with transaction(self.connection):
            self.connection.execute("INSERT INTO run_log VALUES (?, ?, ?, ?, ?)", row)
            InputLog(self.connection).add_feeds(feed_kinds)

    def write(self, changes: Mapping[str, pl.DataFrame], receipt: Receipt | None = None) -> list[Reject]:
        """Commit new rows, and return the rejects that are new."""
        rejected: list[Reject] = []
        with transaction(self.connection):
            if "alert_ends" in changes:
                changes = {**changes, "alert_ends": self._undo_reopened(changes["alert_ends"])}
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
                        rejected += map(Reject._make, self.connection.execute(NEW_REJECTS.format(query)).fetchall())
            if receipt:
                self._append("receipt_log", receipt._fields, [receipt])
        self.rejected.update(reject.reason for reject in rejected)
        return rejected

    def _undo_reopened(self, ends: pl.DataFrame) -> pl.DataFrame:
        """An end with no time reopens its alert. Returns the ends that stand."""
        if not ends["closed_ts"].has_nulls():
            return ends
        with as_table(self.connection, "incoming", ends):
            self.connection.execute(_FORGET_ENDS)
        return ends.unique(_ALERT_KEY, keep="last", maintain_order=True).drop_nulls("closed_ts")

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

    def learner(self) -> Learner:
        return stored_learner(self.connection)

    def reopen(self, event_ids: Iterable[str]) -> None:
        """These events go on after all, so their alerts have not lapsed."""
        with as_table(self.connection, "wanted", pl.DataFrame({"event_id": list(event_ids)}, {"event_id": pl.String})):
            self.connection.execute("""
                DELETE FROM alert_end_log WHERE lapsed
                AND selection_id IN (SELECT selection_id FROM selections SEMI JOIN wanted USING (event_id))""")

    def events_with_unended_alerts(self) -> pl.DataFrame:
        """A run that was stopped leaves such alerts, with no word of when they lapse."""
        query = """
            SELECT DISTINCT event_id FROM alert_log JOIN selections USING (selection_id)
            ANTI JOIN alert_end_log USING (ts, selection_id, book, lay, price)"""
        return fetch(self.connection, query).cast({"event_id": NAME})

    def finish_events(self) -> None:
        """For the end of an input, when the feeds and the engine no longer need the cores or the memory."""
        self.limit_resources(min(pl.thread_pool_size(), _MOST_THREADS_TO_FINISH), 2 * _MEGABYTES_A_THREAD)
        finish_events(self.connection, None, input_has_ended=True)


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

"""On the client: shards into the one database."""

import polars as pl

from fairline.pipeline import Summary
from fairline.replaying.cluster.shard import Replayed
from fairline.replaying.cluster.tables import Tables, drop_closings, load, past_of
from fairline.store.database import as_table, scalar
from fairline.store.store import Store


class Merger:
    """Each shard's steps and selections are numbered on from those of the one before."""

    def __init__(self, store: Store, plan: pl.DataFrame) -> None:
        self.summary = Summary()
        self._store, self._connection = store, store.connection
        self._events = plan.partition_by("shard", as_dict=True)
        self._is_resumed = bool(store.event_ids and self._events)
        self._steps = self._selections = 0
        store.confine(pl.thread_pool_size())  # every core, as the merge is what the workers wait for

    def past(self, shard: int) -> Tables:
        """What the database held of the shard's events."""
        if not self._is_resumed:
            return {}
        with self._connection.cursor() as committed:  # which need not look through the shards merged so far
            return past_of(committed, self._events[shard,])

    def add(self, shard: int, replayed: Replayed) -> None:
        if self._is_resumed:
            drop_closings(self._connection, self._events[shard,])
        if replayed.tables:
            self._load(replayed.tables, self._events[shard,])
        self._steps += replayed.steps
        self._selections += replayed.selections
        others = {"rejects": replayed.rejects, "results": replayed.results}
        self.summary.rejected += self._store.write({kind: rows for kind, rows in others.items() if len(rows)})
        for count in ("ticks", "changes", "events", "alerts", "results"):
            setattr(self.summary, count, getattr(self.summary, count) + getattr(replayed.summary, count))

    def _load(self, tables: Tables, events: pl.DataFrame) -> None:
        last_entry = scalar(self._connection, "SELECT coalesce(max(entry), 0) FROM listing_log")
        numbers = {
            "step": f"step + {self._steps}",
            "selection_id": f"selection_id + if(selection_id > {self._store.last_selection}, {self._selections}, 0)",
            "entry": f"entry + {last_entry}",
            # It settles which id two listings keep if a later run merges them, so it must hold across shards.
            "seniority": "coalesce((SELECT any_value(rank) FROM ranks WHERE id = source_id), seniority)",
        }
        with as_table(self._connection, "ranks", events.select(id="event_id", rank="seniority")):
            load(self._connection, tables, numbers)

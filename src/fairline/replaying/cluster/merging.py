"""On the client: merges the shards into the database."""

from collections import Counter
from dataclasses import replace

import polars as pl

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.pipeline import Summary
from fairline.replaying.cluster.shard import ShardOutput
from fairline.replaying.cluster.tables import FACTORS, Tables, drop_alert_ends, load, stored_rows_of
from fairline.replaying.replay import add_up
from fairline.staking.staker import Staker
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
        store.limit_resources(pl.thread_pool_size())  # use every core, since the workers wait for the merge

    def stored_rows(self, shard: int) -> Tables:
        """What the database held about the shard's events before this replay."""
        if not self._is_resumed:
            return {}
        with self._connection.cursor() as committed:  # a new cursor does not see the shards merged so far
            return stored_rows_of(committed, self._events[shard,])

    def add(self, shard: int, output: ShardOutput) -> None:
        if self._is_resumed:
            drop_alert_ends(self._connection, self._events[shard,])
        if output.tables:
            self._load(output.tables, self._events[shard,])
        self._steps += output.new_steps
        self._selections += output.new_selections
        others = {"rejects": output.rejects, "results": output.results}
        rejects = self._store.write({kind: rows for kind, rows in others.items() if len(rows)})
        add_up(self.summary, replace(output.summary, rejected=Counter(reject.reason for reject in rejects)))

    def _load(self, tables: Tables, events: pl.DataFrame) -> None:
        last_entry = scalar(self._connection, "SELECT coalesce(max(entry), 0) FROM listing_log")
        numbers = {
            "step": f"step + {self._steps}",
            "selection_id": f"selection_id + if(selection_id > {self._store.last_selection}, {self._selections}, 0)",
            "entry": f"entry + {last_entry}",
            # If a later run merges two listings, the senior keeps its id. So seniority must hold across shards.
            "seniority": "coalesce((SELECT any_value(rank) FROM ranks WHERE id = source_id), seniority)",
        }
        with as_table(self._connection, "ranks", events.select(id="event_id", rank="seniority")):
            load(self._connection, tables, numbers)

    def finish(self, settings: Settings, model: Model) -> None:
        Staker(self._connection, settings, model).size_stored(self._store.last_step)
        # Shards that share a day have each worked out its factors.
        first_rows = f"SELECT min(rowid) FROM {FACTORS} GROUP BY sport_family, day, book"
        self._connection.execute(f"DELETE FROM {FACTORS} WHERE rowid NOT IN ({first_rows})")
        self._store.finish_events()

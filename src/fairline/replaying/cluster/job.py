"""On the client: has the workers replay parsed input in shards, and merges those into the database."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from operator import getitem
from pathlib import Path
from typing import Any

import polars as pl
from distributed import Client, Future

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.errors import FairlineError
from fairline.feeds.files.spool import Spool
from fairline.pipeline import Summary
from fairline.replaying.cluster.groups import Group
from fairline.replaying.cluster.merging import Merger
from fairline.replaying.cluster.parts import batches_of, split, spooled
from fairline.replaying.cluster.plan import plan_shards
from fairline.replaying.cluster.shard import ShardSetup, count_leads, replay_shard
from fairline.replaying.cluster.tables import LEARNED, dump, load
from fairline.replaying.cluster.tasks import submit, thread_count, with_kernel
from fairline.replaying.packing import unpack
from fairline.replaying.replay import OnProgress, destination, results_in_order, skip_replayed_outages
from fairline.store.database import transaction
from fairline.store.inputs.writing import InputLog
from fairline.store.live import last_received
from fairline.store.store import Store

SHARDS_PER_THREAD = 2  # the fewest that are planned, and the most that are under way at once


@dataclass(frozen=True)
class ClusterInput:
    client: Client
    groups: Sequence[Group]

    def replay(self, settings: Settings, model: Model, on_progress: OnProgress, *, replace: bool = False) -> Summary:
        inventories = [group.inventory for group in self.groups]
        fingerprints = sorted(item for each in inventories for item in each.fingerprints.items())
        feed_kinds = {feed: kind for each in inventories for feed, kind in each.feed_kinds.items()}
        events = pl.concat(each.events for each in inventories)
        at_once = SHARDS_PER_THREAD * thread_count(self.client)
        with destination(Path(settings.db), replace) as path, _all_or_nothing(path) as store:
            inputs = {file.name: fingerprint for file, fingerprint in fingerprints}
            settings, model = store.begin_replay(settings, model, inputs, feed_kinds)
            on_progress("planning", 0)
            received = last_received(store.connection)
            plan = plan_shards(events, store, settings.matching, at_once)
            merger, parts = Merger(store, plan), self._split_by_shard(plan)
            shards = range(plan["shard"].n_unique() or 1)

            def run_shards(task: Callable[..., Any], has_all_counts: bool) -> Iterator[Any]:
                learned = dump(store.connection, dict.fromkeys(LEARNED, "true"))
                setup = ShardSetup(
                    settings,
                    model,
                    feed_kinds,
                    store.last_step,
                    store.last_selection,
                    received,
                    learned,
                    has_all_counts,
                )
                futures = (
                    submit(self.client, with_kernel, task, setup, merger.stored_rows(n), parts[n]) for n in shards
                )
                return results_in_order(futures, at_once)

            for shard, counts in enumerate(run_shards(count_leads, has_all_counts=False)):
                load(store.connection, counts)
                on_progress("learning", (shard + 1) / len(shards))
            for shard, output in enumerate(run_shards(replay_shard, has_all_counts=True)):
                merger.add(shard, output)
                on_progress("replaying", (shard + 1) / len(shards))
            self._keep_input(InputLog(store.connection), received)
            merger.finish(settings, model)
        return merger.summary

    def _keep_input(self, log: InputLog, last_received: datetime | None) -> None:
        """As one process would have kept it. Only one group at a time is in the client's memory."""
        with closing(Spool()) as spool:
            parts = [spooled(submit(self.client, getitem, parsed, 1).result(), spool) for _, parsed in self.groups]
            for batch in batches_of(parts, lambda ticket: unpack(spool.get(ticket))):
                log.add_unseen(skip_replayed_outages(batch, last_received))

    def _split_by_shard(self, plan: pl.DataFrame) -> dict[int, list[Future]]:
        """For each shard, its part of every group that has one."""
        # A row with no event, such as a feed's outage, goes to every shard.
        no_event = pl.DataFrame({"shard": plan["shard"].unique() if len(plan) else [0]})
        shard_of = pl.concat([plan.select("event_id", "shard"), no_event], how="diagonal_relaxed")
        parts = defaultdict(list)
        for inventory, parsed in self.groups:
            needed = shard_of.join(inventory.events, "event_id", how="semi", nulls_equal=True)
            needed = needed if len(needed) else shard_of.tail(1)  # it may still have rejects
            by_shard = submit(self.client, split, parsed, inventory.rows, needed)
            for shard in needed["shard"].unique():
                parts[shard].append(submit(self.client, getitem, by_shard, shard))
        return parts


@contextmanager
def _all_or_nothing(path: Path) -> Iterator[Store]:
    """A store inside one transaction. If that fails, a database that was made for it is deleted."""
    is_ours = not path.exists()
    try:
        try:
            store = Store(path)
        except FairlineError:
            is_ours = False  # another program may have made it meanwhile
            raise
        with store, transaction(store.connection):
            yield store
    except BaseException as error:
        for name in (path, f"{path}.wal") if is_ours else ():
            Path(name).unlink(missing_ok=True)
        if isinstance(error, RuntimeError) and str(error) == "Query interrupted":  # how DuckDB reports Ctrl-C
            raise KeyboardInterrupt from None
        raise

"""On a worker: runs one shard's events through the usual pipeline, into a scratch database."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from distributed import get_worker

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.engine.learning import Learner
from fairline.feeds.playback import play
from fairline.pipeline import Pipeline, Summary
from fairline.replaying.cluster.parts import Part, batches_of
from fairline.replaying.cluster.tables import APPEND_ONLY, LEAD_COUNTS, WITH_STEPS, Tables, dump, load
from fairline.replaying.replay import skip_replayed_outages
from fairline.store.database import fetch, scalar
from fairline.store.learning import stored_learner
from fairline.store.store import Store


@dataclass(frozen=True)
class ShardSetup:
    """What all the shards of a replay have in common. The `last_` values are those of the client's database."""

    settings: Settings
    model: Model
    feed_kinds: dict[str, str]
    last_step: int
    last_selection: int
    last_received: datetime | None
    learned: Tables  # the client's lead counts and factors
    has_all_counts: bool  # they include this input's


@dataclass(frozen=True)
class ShardOutput:
    summary: Summary
    tables: Tables  # with steps and selections numbered on from the setup's last
    new_steps: int
    new_selections: int
    rejects: pl.DataFrame
    results: pl.DataFrame


class _ShardStore(Store):
    def __init__(self, path: Path, setup: ShardSetup, stored_rows: Tables) -> None:
        super().__init__(path)
        load(self.connection, stored_rows)
        self.event_ids = self.stored_event_ids()
        self.last_step, self.last_selection = setup.last_step, setup.last_selection
        load(self.connection, setup.learned)
        self._has_all_counts = setup.has_all_counts

    def learner(self) -> Learner:
        return stored_learner(self.connection, is_open=not self._has_all_counts)

    def finish_events(self) -> None:
        """The client does this, once it has merged all the shards."""


def count_leads(setup: ShardSetup, stored_rows: Tables, parts: Sequence[Part]) -> Tables:
    """A book's learned nu rests on every shard's earlier days, so each shard is run once just for its counts."""
    return {
        table: rows for table, rows in replay_shard(setup, stored_rows, parts).tables.items() if table == LEAD_COUNTS
    }


def replay_shard(setup: ShardSetup, stored_rows: Tables, parts: Sequence[Part]) -> ShardOutput:
    with (
        TemporaryDirectory(dir=get_worker().local_directory) as folder,
        _ShardStore(Path(folder) / "shard.duckdb", setup, stored_rows) as store,
    ):
        connection = store.connection
        is_new = {table: f"rowid >= {scalar(connection, f'SELECT count(*) FROM {table}')}" for table in APPEND_ONLY}
        batches = (skip_replayed_outages(batch, setup.last_received) for batch in batches_of(parts))
        summary = asyncio.run(Pipeline(store, setup.settings, setup.model, setup.feed_kinds).run(play(batches)))
        last_step = max(scalar(connection, f"SELECT coalesce(max(step), 0) FROM {table}") for table in WITH_STEPS)
        last_selection = scalar(connection, "SELECT coalesce(max(selection_id), 0) FROM selections")
        rejects = fetch(connection, f"FROM reject_log WHERE {is_new.pop('reject_log')}")
        return ShardOutput(
            summary,
            dump(connection, is_new | {"alert_end_log": "true"}),
            max(last_step - setup.last_step, 0),
            max(last_selection - setup.last_selection, 0),
            rejects,
            fetch(connection, "FROM results"),
        )

"""On a worker: one shard's events, through the usual pipeline into a scratch database."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.feeds.files.merge import merge
from fairline.feeds.inputs import result_batches
from fairline.feeds.playback import play
from fairline.pipeline import Pipeline, Summary
from fairline.replaying.cluster.parsed import Part
from fairline.replaying.cluster.tables import APPENDED, STEPPED, Tables, dump, load
from fairline.replaying.replay import without_old_sweeps
from fairline.store.database import fetch, open_for_writing, scalar
from fairline.store.store import Store
from fairline.ticks import RESULTS, SETTLEMENTS, Batch


@dataclass(frozen=True)
class Terms:
    """What every shard of a replay works under."""

    settings: Settings
    model: Model
    feed_kinds: dict[str, str]
    last_step: int
    last_selection: int
    held_until: datetime | None
    horizon: datetime | None  # of the whole input and the earlier runs


@dataclass(frozen=True)
class Replayed:
    summary: Summary
    tables: Tables  # numbered on from the terms' last step and selection
    steps: int
    selections: int
    rejects: pl.DataFrame
    results: pl.DataFrame


class _ShardStore(Store):
    def __init__(self, path: Path, terms: Terms) -> None:
        super().__init__(path)
        self.last_step, self.last_selection, self._horizon = terms.last_step, terms.last_selection, terms.horizon

    @property
    def last_seen(self) -> datetime | None:
        return self._horizon

    def settle(self) -> None:
        """The closes depend on the whole input's end, so the client works them out."""


def replay_shard(terms: Terms, past: Tables, parts: Sequence[Part[bytes]], scratch: str) -> Replayed:
    """`parts` are in the order of their groups."""
    with TemporaryDirectory(dir=scratch) as folder:
        path = Path(folder) / "shard.duckdb"
        if past:
            with open_for_writing(path) as connection:
                load(connection, past)
        with _ShardStore(path, terms) as store:
            connection = store.connection
            new = {table: f"rowid >= {scalar(connection, f'SELECT count(*) FROM {table}')}" for table in APPENDED}
            batches = (without_old_sweeps(batch, terms.held_until) for batch in _batches(parts))
            summary = asyncio.run(Pipeline(store, terms.settings, terms.model, terms.feed_kinds).run(play(batches)))
            last_step = max(scalar(connection, f"SELECT coalesce(max(step), 0) FROM {table}") for table in STEPPED)
            last_selection = scalar(connection, "SELECT coalesce(max(selection_id), 0) FROM selections")
            rejects = fetch(connection, f"FROM reject_log WHERE {new.pop('reject_log')}")
            return Replayed(
                summary,
                dump(connection, new | {"closing_log": "true"}),
                max(last_step - terms.last_step, 0),
                max(last_selection - terms.last_selection, 0),
                rejects,
                fetch(connection, "FROM results"),
            )


def _batches(parts: Sequence[Part[bytes]]) -> Iterator[Batch]:
    """As `Replay.batches` would give them, without the other shards' events."""
    for part in reversed(parts):  # so that the first file to have an event is its origin
        if part.origins is not None:
            yield Batch(origins=dict(part.origins.iter_rows()))
    yield from (Batch(rejects=pl.read_ipc(rejects)) for part in parts for rejects in part.rejects)
    streams = [map(Batch, map(pl.read_ipc, stream)) for part in parts for stream in part.streams.values()]
    yield from merge(streams, in_file_order=False)
    results = [part.results for part in parts if part.results is not None]
    settlements = [part.settlements for part in parts if part.settlements is not None]
    yield from result_batches(
        pl.concat([RESULTS.to_frame(), *results]), pl.concat([SETTLEMENTS.to_frame(), *settlements])
    )

"""On a worker: splits a parsed group by shard, and puts one shard's parts back together."""

from collections import ChainMap, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.merge import merge
from fairline.feeds.files.spool import Spool
from fairline.feeds.inputs import result_batches
from fairline.replaying.cluster.inventory import Inventory
from fairline.replaying.packing import pack, unpack
from fairline.ticks import Batch


class Part(NamedTuple):
    """Packed batches: all of a group's, or those for one shard. Dask can tell a tuple's size, and so when to spill."""

    streams: list[list[Any]]  # ticks, with each stream in time order
    extras: list[Any]  # rejects, origins, results and settlements


def split(parsed: tuple[Inventory, Part], expected_rows: int, shard_of: pl.DataFrame) -> dict[int, Part]:
    """A part for each shard that `shard_of` names."""
    inventory, whole = parsed
    if inventory.rows != expected_rows:
        raise FairlineError("a worker was lost, and its files have changed since it read them. Try again")
    parts = {shard: Part([[] for _ in whole.streams], []) for shard in shard_of["shard"].unique()}
    for number, stream in enumerate(whole.streams):
        for packed in stream:
            for shard, batch in _split_batch(unpack(packed), shard_of).items():
                parts[shard].streams[number].append(pack(batch))
    for packed in whole.extras:
        for shard, batch in _split_batch(unpack(packed), shard_of).items():
            parts[shard].extras.append(pack(batch))
    return parts


def _split_batch(batch: Batch, shard_of: pl.DataFrame) -> dict[int, Batch]:
    fields: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    if len(batch.rejects) or batch.repeats:  # these have no event, so any one shard will do
        fields[shard_of["shard"][0]] = {"rejects": batch.rejects, "repeats": batch.repeats}
    for name in ("ticks", "results", "settlements"):
        if len(rows := getattr(batch, name)):
            shards = shard_of.cast({"event_id": rows["event_id"].dtype})
            placed = rows.join(shards, "event_id", nulls_equal=True, maintain_order="left")
            for (shard,), part in placed.partition_by("shard", as_dict=True, include_key=False).items():
                fields[shard][name] = part
    for event_id, shard in shard_of.iter_rows() if batch.origins else ():
        if event_id in batch.origins:
            fields[shard].setdefault("origins", {})[event_id] = batch.origins[event_id]
    return {shard: Batch(**values) for shard, values in fields.items()}


def spooled(part: Part, spool: Spool) -> Part:
    """With a ticket in place of each packed batch."""
    *streams, extras = ([spool.put(packed) for packed in each] for each in (*part.streams, part.extras))
    return Part(streams, extras)


def batches_of(parts: Sequence[Part], read: Callable[[Any], Batch] = unpack) -> Iterator[Batch]:
    """What `OpenedFiles.batches` would give for one shard's events. `parts` are in the order of their groups."""
    extras = [Batch(), *(read(packed) for part in parts for packed in part.extras)]
    yield Batch(origins=dict(ChainMap(*(batch.origins for batch in extras))))  # the first file with the event wins
    yield from (Batch(rejects=batch.rejects) for batch in extras if len(batch.rejects))
    yield from merge([map(read, stream) for part in parts for stream in part.streams], in_file_order=False)
    yield from result_batches(
        pl.concat(batch.results for batch in extras), pl.concat(batch.settlements for batch in extras)
    )

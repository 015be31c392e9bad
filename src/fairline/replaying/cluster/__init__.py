"""Replays on a Dask cluster. Workers parse the files and replay shards of whole events, and the client merges them."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fairline.errors import FairlineError, missing_extra
from fairline.replaying.cluster.local import local_cluster

if TYPE_CHECKING:
    from fairline.replaying.cluster.connection import Cluster


@contextmanager
def connect(workers: int | None, address: str | None) -> Iterator[Cluster | None]:
    """A local cluster of so many workers, or the cluster at the address. With neither, there is none."""
    if workers is None and address is None:
        yield None
        return
    if workers is not None and address is not None:
        raise FairlineError("give --workers for a local cluster or --cluster for an existing one, not both")
    if workers is not None and not (isinstance(workers, int) and workers >= 1):
        raise FairlineError(f"--workers must be a whole number of 1 or more, not {workers!r}")
    if address == "":
        raise FairlineError("--cluster needs a scheduler's address, such as tcp://127.0.0.1:8786")
    if not find_spec("distributed"):
        raise missing_extra("a Dask cluster", "cluster")
    with ExitStack() as stack:
        started = stack.enter_context(local_cluster(workers)) if workers else None
        from fairline.replaying.cluster.connection import connected  # while the workers start

        yield stack.enter_context(connected(started() if started else str(address)))

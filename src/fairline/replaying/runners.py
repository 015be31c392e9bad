"""Chooses where the work runs: in this process, on local workers or on an existing cluster."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from fairline.errors import FairlineError, missing_extra
from fairline.replaying.cluster.local import local_cluster

if TYPE_CHECKING:
    from fairline.replaying.replay import Runner


@contextmanager
def open_runner(workers: int | None, address: str | None, speed: float | None = None) -> Iterator[Runner]:
    """With neither `workers` nor a scheduler's `address`, the work runs in this process, paced by `speed`."""
    if workers is None and address is None:
        from fairline.replaying.one_process import OneProcess

        yield OneProcess(speed)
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
        wait_for_address = stack.enter_context(local_cluster(workers)) if workers else None
        from fairline.replaying.cluster.connection import connect  # slow, so do it while the workers start

        yield stack.enter_context(connect(wait_for_address() if wait_for_address else str(address)))

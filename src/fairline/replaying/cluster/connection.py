"""Connects to a Dask scheduler, and explains its failures."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.replaying.cluster.groups import parse_in_groups
from fairline.replaying.cluster.job import ClusterInput
from fairline.replaying.cluster.tasks import submit, thread_count, with_kernel
from fairline.replaying.replay import OnProgress, ParsedInput, Result, Runner, Value, results_in_order

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 60


@dataclass(frozen=True)
class Cluster(Runner):
    client: Client

    @contextmanager
    def parse(
        self,
        paths: Iterable[str | Path],
        options: ReadOptions,
        on_progress: OnProgress,
        *,
        until: datetime | None = None,
        reusable: bool = True,
    ) -> Iterator[ParsedInput]:
        groups = parse_in_groups(self.client, paths, options, until, on_progress)
        yield ClusterInput(self.client, groups)
        groups.clear()  # Dask frees a result once its future is gone

    def map(self, function: Callable[[Value], Result], values: Iterable[Value]) -> Iterator[Result]:
        futures = (submit(self.client, with_kernel, function, value) for value in values)
        return results_in_order(futures, 2 * thread_count(self.client))


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise FairlineError(f"no Dask scheduler answers at {address}") from None
    logger = logging.getLogger("distributed.client")  # it would log tracebacks of the errors explained below
    was_disabled, logger.disabled = logger.disabled, True
    try:
        with closing(client):
            _check_workers(client, address)
            yield Cluster(client)
    except (CancelledError, CommClosedError, ClosedClientError):
        raise FairlineError(f"the connection to the Dask scheduler at {address} was lost") from None
    except KilledWorker:
        raise FairlineError("workers keep dying on the same task. They may lack memory; see their logs") from None
    finally:
        logger.disabled = was_disabled


def _check_workers(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, _FIRST_WORKER_SECONDS)
    except TimeoutError:
        raise FairlineError(f"the Dask scheduler at {address} has no workers") from None
    ours = version("fairline")
    for worker, theirs in client.run(version, "fairline", on_error="return").items():
        if theirs != ours and not isinstance(theirs, OSError):  # an OSError means that the worker has just died
            has = f"fairline {theirs}" if isinstance(theirs, str) else "no fairline"
            raise FairlineError(f"the worker at {worker} has {has}. Install {ours} there, with its cluster extra")

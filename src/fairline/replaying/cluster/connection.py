"""The connection to a scheduler, and what can be asked of it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from distributed import Client
from distributed.client import ClosedClientError
from distributed.comm import CommClosedError

from fairline.config.model import load_model
from fairline.config.settings import Settings
from fairline.errors import FairlineError
from fairline.feeds.files.paths import file_sizes
from fairline.feeds.inputs import check_options
from fairline.feeds.options import ReadOptions
from fairline.pipeline import Summary
from fairline.replaying.cluster.holders import Holders
from fairline.replaying.cluster.job import SHARDS_A_THREAD, Job
from fairline.replaying.replay import OnProgress, reading_under

Given = TypeVar("Given")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 60


class Cluster:
    def __init__(self, client: Client) -> None:
        self._client = client

    @contextmanager
    def parse(
        self, paths: Iterable[str | Path], options: ReadOptions, on_progress: OnProgress, until: datetime | None = None
    ) -> Iterator[Job]:
        """The workers keep the parsed files until this is left."""
        check_options(options)
        sizes = file_sizes(paths)
        with closing(Holders(self._client)) as holders:
            job = Job(holders, self._threads())
            job.parse(sizes, options, until, on_progress)
            yield job

    def replay(
        self,
        paths: Iterable[str | Path],
        settings: Settings,
        options: ReadOptions,
        afresh: bool,
        on_progress: OnProgress = lambda stage, share: None,
    ) -> Summary:
        model = load_model(settings.model)
        with self.parse(paths, reading_under(settings, options), on_progress) as job:
            return job.replay(settings, model, afresh, on_progress)

    def map(self, function: Callable[[Given], Result], values: Iterable[Given]) -> Iterator[Result]:
        """For work on the engine. It takes only a few values ahead of the results."""
        with closing(Holders(self._client)) as holders:
            futures = (holders.run_engine(function, value) for value in values)
            yield from holders.in_order(futures, SHARDS_A_THREAD * self._threads())

    def _threads(self) -> int:
        return max(sum(self._client.nthreads().values()), 1)


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise FairlineError(f"no Dask scheduler answers at {address}") from None
    with _quiet(logging.getLogger("distributed.client")), closing(client):
        try:
            _check_workers(client, address)
            yield Cluster(client)
        except (CancelledError, CommClosedError, ClosedClientError):
            raise FairlineError(f"the connection to the Dask scheduler at {address} was lost") from None


@contextmanager
def _quiet(logger: logging.Logger) -> Iterator[None]:
    """It would log tracebacks of what is raised anyway."""
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _check_workers(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, _FIRST_WORKER_SECONDS)
    except TimeoutError:
        raise FairlineError(f"the Dask scheduler at {address} has no workers") from None
    own = version("fairline")
    for worker, theirs in client.run(version, "fairline", on_error="return").items():
        if theirs != own and not isinstance(theirs, OSError):  # that one has just died
            has = f"fairline {theirs}" if isinstance(theirs, str) else "no fairline"
            raise FairlineError(f"the worker at {worker} has {has}. Install {own} there, with its cluster extra")

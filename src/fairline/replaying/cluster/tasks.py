"""Submits tasks to Dask."""

from collections.abc import Callable
from threading import Lock
from typing import Any

import dask
from distributed import Client, Future

from fairline.engine.engine import load_kernel

_kernel_lock = Lock()


def thread_count(client: Client) -> int:
    return max(sum(client.nthreads().values()), 1)


def submit(client: Client, function: Callable[..., Any], *arguments: Any) -> Future:
    # Dask warns of large arguments, but it could not restore scattered data after a worker's death.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        return client.submit(function, *arguments, pure=False)


def with_kernel(function: Callable[..., Any], *arguments: Any) -> Any:
    """Wraps a task that uses the engine, so that a worker's threads do not race to load the kernel."""
    with _kernel_lock:
        load_kernel()
    return function(*arguments)

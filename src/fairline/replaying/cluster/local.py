"""Dask's LocalCluster on loopback, hosted by a child process.

Hosted here, it would need a `__main__` guard in the user's script, and its workers would get the user's Ctrl-C.
The child cleans up and exits when its standard input closes, so it also ends when the client is killed.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory, TemporaryFile

from fairline.errors import FairlineError

_LOOPBACK = "127.0.0.1"
_SPILL_ABOVE = "256MB"  # of task results, on each worker
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # The memory limit only decides when results go to disk. A worker that Dask paused would never resume.
    "distributed.worker.memory.target": 1.0,
    **{f"distributed.worker.memory.{action}": False for action in ("spill", "pause", "terminate")},
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.work-stealing-interval": "100ms",
}


@contextmanager
def local_cluster(workers: int) -> Iterator[Callable[[], str]]:
    """Yields a function that waits for the scheduler's address."""
    threads = max((os.cpu_count() or 1) // workers, 1)
    environment = {"POLARS_MAX_THREADS": str(threads), **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({workers})"]
    pipe = subprocess.PIPE
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=log, env=environment, text=True, start_new_session=True
        ) as process,
    ):

        def address() -> str:
            if process.stdout and (line := process.stdout.readline().strip()):
                return line
            log.seek(0)
            raise FairlineError("the local workers did not start: " + log.read().strip().rpartition("\n")[2])

        yield address


def serve(workers: int) -> None:
    import dask
    from distributed import LocalCluster

    with TemporaryDirectory(prefix="fairline-workers-") as folder, dask.config.set(_SETTINGS):
        dask.config.set({"temporary-directory": folder})
        os.environ["TMPDIR"] = folder
        with LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=_SPILL_ABOVE,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
        ) as cluster:
            print(cluster.scheduler_address, flush=True)
            sys.stdin.read()

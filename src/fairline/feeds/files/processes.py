"""Calls functions in child processes. multiprocessing would run the user's own script again in each."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")

_ONE_THREAD = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class ProcessPool:
    """A child starts when there is work for it, and ends when its input closes, however this process ends."""

    def __init__(self, size: int) -> None:
        self._threads = ThreadPoolExecutor(size, "processes")  # each waits on a child of its own
        self._per_thread = threading.local()
        self._children: list[subprocess.Popen[bytes]] = []

    def submit(self, function: Callable[..., Result], *arguments: object) -> Future[Result | None]:
        """The result is None if the child has stopped, as it does when the function raises."""
        return self._threads.submit(self._call, function, arguments)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for child in self._children:
            child.kill()
        self._threads.shutdown()
        for child in self._children:
            with suppress(BrokenPipeError), child:  # closes its pipes, and waits
                pass

    def _call(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        try:
            child = self._per_thread.child = getattr(self._per_thread, "child", None) or self._start()
            pickle.dump((function, arguments), child.stdin)
            child.stdin.flush()
            return pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None

    def _start(self) -> Any:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self._children.append(child)
        return child


if __name__ == "__main__":
    with suppress(EOFError):
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            pickle.dump(function(*arguments), sys.stdout.buffer)
            sys.stdout.flush()

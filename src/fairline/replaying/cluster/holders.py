"""Parsed groups that stay on their workers' disks, and work on them that outlasts the loss of a worker.

Each group is a Dask actor, which Dask never moves, and frees with its client. It is reached by tasks that are pinned
to its worker, since a call through Dask's proxy hangs if that worker dies.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import islice
from threading import Lock
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakSet, WeakValueDictionary

import dask
from distributed import Client, Future, KilledWorker

from fairline.engine.engine import load_kernel
from fairline.errors import FairlineError
from fairline.replaying.cluster.parsed import Group, Parsed

Result = TypeVar("Result")

MOST_LOSSES = 4  # in a row, with no task finished between them
_LOOK_SECONDS = 0.25

_held: WeakValueDictionary[str, Parsed] = WeakValueDictionary()  # on this worker
_loading = Lock()


class _Lost(Exception):
    """A group is no longer where it was."""


class _Held(Parsed):
    def __init__(self, key: str, group: Group) -> None:
        super().__init__(group)
        _held[key] = self


def _call(method: Callable[..., Result], arguments: Mapping[str, tuple[Any, ...]]) -> dict[str, Result]:
    groups = {key: group for key in arguments if (group := _held.get(key))}
    if len(groups) < len(arguments):
        raise _Lost
    return {key: method(group, *arguments[key]) for key, group in groups.items()}


def _with_kernel(function: Callable[..., Result], *arguments: Any) -> Result:
    with _loading:  # a worker may have several threads
        load_kernel()
    return function(*arguments)


class Holders:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._groups: dict[str, Group] = {}
        self._actors: dict[str, Future] = {}
        self._addresses: dict[str, str] = {}
        self._tasks: WeakSet[Future] = WeakSet()
        self._fetcher = ThreadPoolExecutor(thread_name_prefix="fetch")

    def close(self) -> None:
        self._cancel_tasks()
        self.free(list(self._actors))
        self._fetcher.shutdown(wait=False)

    def parse(self, group: Group) -> str:
        """Starts the parsing, and returns the group's key."""
        self._groups[key := uuid4().hex] = group
        self._start(key)
        return key

    def free(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._actors.pop(key).release()

    def wait(self, key: str) -> None:
        """Until the group is parsed, or its fault is known. Lost groups are parsed again."""
        for _ in range(MOST_LOSSES):
            if not _was_lost(self._actors[key]):
                break
            for other, actor in list(self._actors.items()):
                if actor.done() and _was_lost(actor):
                    self._start(other)
        if error := self._actors[key].exception():
            raise _explained(error)

    def ask(self, method: Callable[..., Any], arguments: Mapping[str, tuple[Any, ...]]) -> list[Future]:
        """Calls a method of each group. Each future has one worker's answers, for `answers` to join."""
        by_worker: defaultdict[str, dict[str, tuple[Any, ...]]] = defaultdict(dict)
        for key, given in arguments.items():
            by_worker[self._addresses[key]][key] = given
        futures = [self._submit(_call, method, calls, workers=[at], priority=1) for at, calls in by_worker.items()]
        self._tasks.update(futures)
        return futures

    def ask_all(self, method: Callable[..., Result], arguments: Mapping[str, tuple[Any, ...]]) -> dict[str, Result]:
        return answers(arguments, [self._fetch(future) for future in self.ask(method, arguments)])

    def run_engine(self, function: Callable[..., Any], *arguments: Any) -> Future:
        self._tasks.add(future := self._submit(_with_kernel, function, *arguments))
        return future

    def in_order(self, futures: Iterator[Future], ahead: int) -> Iterator[Any]:
        """Their results. At most `ahead` are under way, so that a slow client does not fill the workers' memory."""
        under_way = deque(islice(futures, ahead))
        while under_way:
            result = self._fetch(under_way.popleft())
            under_way.extend(islice(futures, 1))
            yield result

    def despite_losses(self, work: Callable[[int], Iterable[Result]]) -> Iterator[Result]:
        """All that `work` gives. After a loss it is called again, with the count of results so far."""
        done = losses = 0
        while True:
            try:
                self._locate()
                for result in work(done):
                    done, losses = done + 1, 0
                    yield result
                return
            except _Lost:
                self._cancel_tasks()
                if (losses := losses + 1) > MOST_LOSSES:
                    raise _explained(None) from None

    def _submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Future:
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):  # tasks carry their rows
            return self._client.submit(function, *arguments, pure=False, **options)

    def _start(self, key: str) -> None:
        self._actors[key] = self._submit(_Held, key, self._groups[key], actor=True)

    def _locate(self) -> None:
        while True:  # the scheduler may learn of a loss a moment before the client does
            for key in self._actors:
                self.wait(key)
            places = self._client.who_has(list(self._actors.values()))
            if all(places.get(actor.key) for actor in self._actors.values()):
                self._addresses = {key: places[actor.key][0] for key, actor in self._actors.items()}
                return

    def _fetch(self, future: Future) -> Any:
        """A task that is pinned to a dead worker would wait for ever, so this watches the workers meanwhile."""
        fetching = self._fetcher.submit(future.result)
        while not wait([fetching], _LOOK_SECONDS).done:
            if not self._client.nthreads().keys() >= set(self._addresses.values()):
                raise _Lost
        try:
            return fetching.result()
        except KilledWorker as error:
            raise _explained(error) from None

    def _cancel_tasks(self) -> None:
        if self._client.status == "running":
            self._client.cancel(list(self._tasks))


def answers(keys: Iterable[str], by_worker: Iterable[Mapping[str, Result]]) -> dict[str, Result]:
    """By key, in the order of `keys`."""
    found = {key: answer for some in by_worker for key, answer in some.items()}
    return {key: found[key] for key in keys}


def _was_lost(actor: Future) -> bool:
    return type(actor.exception()) is RuntimeError  # Dask has no class for it


def _explained(error: BaseException | None) -> BaseException:
    if error is None or isinstance(error, KilledWorker):
        return FairlineError("workers keep dying on the same task. They may be short of memory; see their logs")
    return error

"""Parses the Betfair files that are next in turn in other processes, since no file depends on another."""

import os
import pickle
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from fairline.errors import FairlineError
from fairline.feeds.betfair.processes import Processes
from fairline.feeds.betfair.streams import is_stream, read_stream
from fairline.feeds.files.source import Source
from fairline.feeds.options import ReadOptions
from fairline.ticks import Batch

PROCESSES = min(os.cpu_count() or 1, 4)
LEAST_INPUT_BYTES = 2**23  # less is read before a process has started
LEAST_FILE_BYTES = 2**15  # less is parsed sooner than its result can be passed back
_FILES_AHEAD = 6 * PROCESSES


class Parsed(NamedTuple):
    """A file's batches, which wait on disk."""

    path: Path
    batch_count: int
    markets: set[str]
    has_rejects: bool

    def batches(self) -> Iterator[Batch]:
        with self.path.open("rb") as file:
            for _ in range(self.batch_count):
                yield pickle.load(file)


def parse_ahead(
    sources: Iterable[Source], input_bytes: int, options: ReadOptions
) -> Generator[tuple[Source, Parsed | None], None, None]:
    """Each source in order. Where nothing comes with it, the caller reads it as usual, and meets any fault in it."""
    if PROCESSES == 1 or input_bytes < LEAST_INPUT_BYTES:
        yield from ((source, None) for source in sources)
        return
    waiting: deque[tuple[Source, Future[Parsed | None] | None]] = deque()
    with ExitStack() as scratch, closing(Processes(PROCESSES)) as processes:
        folder = cache(lambda: scratch.enter_context(TemporaryDirectory()))
        for number, source in enumerate(sources):
            job = None
            # A file that is most of the input would keep one process busy and leave this one idle.
            if is_stream(source) and LEAST_FILE_BYTES <= source.path.stat().st_size < 0.9 * input_bytes:
                path = source.path.resolve()  # a name such as /dev/stdin means something else to a child
                job = processes.submit(_parse_to, Path(folder(), str(number)), path, source.name[:], options)
            waiting.append((source, job))
            while waiting and (len(waiting) > _FILES_AHEAD or not waiting[0][1]):
                yield from _when_done(*waiting.popleft())
        while waiting:
            yield from _when_done(*waiting.popleft())


def _when_done(source: Source, job: Future[Parsed | None] | None) -> Iterator[tuple[Source, Parsed | None]]:
    parsed = job.result() if job else None
    yield source, parsed
    if parsed:
        parsed.path.unlink()


def _parse_to(out: Path, path: Path, name: str, options: ReadOptions) -> Parsed | None:
    markets: set[str] = set()
    batches, has_rejects = 0, False
    try:
        source = Source(str(path))
        source.name = name
        with out.open("wb") as file:
            for batch in read_stream(source, options, markets):
                pickle.dump(batch, file)
                batches, has_rejects = batches + 1, has_rejects or len(batch.rejects) > 0
    except FairlineError:
        return None
    return None if source.rejects else Parsed(out, batches, markets, has_rejects)

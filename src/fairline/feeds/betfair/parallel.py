"""Parses the next few Betfair files in child processes, since no file depends on another."""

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
from fairline.feeds.betfair.streams import is_stream, read_stream
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.files.processes import ProcessPool
from fairline.feeds.options import ReadOptions
from fairline.ticks import Batch

PROCESSES = min(os.cpu_count() or 1, 4)
MIN_INPUT_BYTES = 2**23  # a smaller input is parsed before a child could start
MIN_FILE_BYTES = 2**15  # a smaller file is quicker to parse than to pass back
_FILES_AHEAD = 6 * PROCESSES


class ParsedFile(NamedTuple):
    """A file's batches, as a child process pickled them to disk."""

    path: Path
    batch_count: int
    markets: set[str]
    has_rejects: bool

    def batches(self) -> Iterator[Batch]:
        with self.path.open("rb") as file:
            for _ in range(self.batch_count):
                yield pickle.load(file)


def parse_parallel(
    files: Iterable[InputFile], input_bytes: int, options: ReadOptions
) -> Generator[tuple[InputFile, ParsedFile | None], None, None]:
    """Each file in order, with its batches. With None instead, the caller parses it and reports its errors."""
    if PROCESSES == 1 or input_bytes < MIN_INPUT_BYTES:
        yield from ((file, None) for file in files)
        return
    waiting: deque[tuple[InputFile, Future[ParsedFile | None] | None]] = deque()
    with ExitStack() as scratch, closing(ProcessPool(PROCESSES)) as processes:
        folder = cache(lambda: scratch.enter_context(TemporaryDirectory()))
        for number, file in enumerate(files):
            job = None
            # A file that is most of the input would keep one process busy and leave this one idle.
            if is_stream(file) and MIN_FILE_BYTES <= file.path.stat().st_size < 0.9 * input_bytes:
                path = file.path.resolve()  # a name such as /dev/stdin means something else to a child
                job = processes.submit(_parse_to, Path(folder(), str(number)), path, file.name[:], options)
            waiting.append((file, job))
            while waiting and (len(waiting) > _FILES_AHEAD or not waiting[0][1]):
                yield from _when_done(*waiting.popleft())
        while waiting:
            yield from _when_done(*waiting.popleft())


def _when_done(file: InputFile, job: Future[ParsedFile | None] | None) -> Iterator[tuple[InputFile, ParsedFile | None]]:
    parsed = job.result() if job else None
    yield file, parsed
    if parsed:
        parsed.path.unlink()


def _parse_to(out: Path, path: Path, name: str, options: ReadOptions) -> ParsedFile | None:
    markets: set[str] = set()
    batches, has_rejects = 0, False
    try:
        file = InputFile(str(path))
        file.name = name
        with out.open("wb") as pickles:
            for batch in read_stream(file, options, markets):
                pickle.dump(batch, pickles)
                batches, has_rejects = batches + 1, has_rejects or len(batch.rejects) > 0
    except FairlineError:
        return None
    return None if file.rejects else ParsedFile(out, batches, markets, has_rejects)

"""Files that are parsed once in this process, with their batches kept in scratch space."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.feeds.files.spool import Spool, Ticket
from fairline.feeds.inputs import OpenedFiles, open_files
from fairline.feeds.options import ReadOptions
from fairline.pipeline import Summary
from fairline.replaying.replay import OnProgress, replay_opened, run_to_end
from fairline.ticks import Batch


class Kept:
    def __init__(self, files: OpenedFiles, spool: Spool, on_progress: OnProgress) -> None:
        self.fingerprints, self.feed_kinds, self.progress = files.fingerprints, files.feed_kinds, 0.0
        self._spool = spool
        self._batches: list[tuple[Batch, dict[str, Ticket]]] = []  # each without its frames, and where those are
        empty = Batch()
        for batch in files.batches():
            frames = {name: rows for name, rows in vars(batch).items() if isinstance(rows, pl.DataFrame)}
            tickets = {name: spool.put_packed(rows) for name, rows in frames.items() if len(rows)}
            self._batches.append((replace(batch, **{name: getattr(empty, name) for name in frames}), tickets))
            on_progress("parsing", files.progress)

    def batches(self) -> Iterator[Batch]:
        for done, (batch, tickets) in enumerate(self._batches, 1):
            self.progress = done / len(self._batches)
            frames: dict[str, Any] = {name: self._spool.get_frame(ticket).rechunk() for name, ticket in tickets.items()}
            yield replace(batch, **frames)

    def replay(self, settings: Settings, model: Model, afresh: bool, on_progress: OnProgress) -> Summary:
        return run_to_end(replay_opened(self, settings, model, afresh=afresh, on_progress=on_progress))


@contextmanager
def parse_here(paths: Iterable[str | Path], options: ReadOptions, on_progress: OnProgress) -> Iterator[Kept]:
    with closing(Spool()) as spool:
        with open_files(paths, options, lambda share: on_progress("reading", share)) as files:
            kept = Kept(files, spool, on_progress)
        yield kept

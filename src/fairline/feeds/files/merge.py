"""A stable sort by time in bounded memory: sorted runs on disk, and one merge of them all.

DuckDB's external sort took three times the CPU time on 29 million ticks.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from fairline.feeds.files.spool import Spool
from fairline.feeds.parsing.cells import repeated
from fairline.ticks import NAME, REJECTS, TICKS, Batch

FILE = "file"  # a column beside those of TICKS: the file's number among the inputs, which breaks ties

RUN_ROWS = 1_000_000  # sorted in memory at one time
PIECE_ROWS = 40_000  # read back from a run at one time
BATCH_ROWS = 250_000

_NAMES = [column for column, dtype in TICKS.items() if dtype == NAME]


class Sorter:
    """Takes ticks in any order, and gives them back as runs that are each in time order."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._waiting: list[pl.DataFrame] = []
        self._waiting_rows = 0
        self._runs: list[Iterator[pl.DataFrame]] = []
        self.size = 0  # in rows
        self.done = 0

    def add(self, ticks: pl.DataFrame, file: int) -> None:
        self._waiting.append(ticks.hstack([repeated(file, pl.UInt32(), ticks.height).alias(FILE)]))
        self._waiting_rows += ticks.height
        self.size += ticks.height
        if self._waiting_rows >= RUN_ROWS:
            self._runs.append(self._spill(self._sorted()))

    def runs(self) -> list[Iterator[Batch]]:
        runs = self._runs.copy()
        if self._waiting:  # a large input's last run goes to disk too, and leaves the memory to the engine
            runs.append(self._spill(self._sorted()) if runs else self._sorted().iter_slices(PIECE_ROWS))
        return [map(self._counted, run) for run in runs]

    def _sorted(self) -> pl.DataFrame:
        run = pl.concat(self._waiting)
        self._waiting, self._waiting_rows = [], 0
        return _in_order(run, ["step"])

    def _spill(self, run: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Write a run to disk now, and return what reads it back. Only the columns that vary are written."""
        sample = run[[0]]  # also keeps the names' codes valid, which last as long as some frame has the type
        varying = [
            column.to_physical().shrink_dtype() if column.dtype == NAME else column
            for column in run.drop("ts")
            if column.name == "step" or _varies(column.to_physical())
        ]
        tickets = [self._spool.put_frame(piece) for piece in pl.DataFrame(varying).iter_slices(PIECE_ROWS)]
        return (_restore(self._spool.get_frame(ticket), sample) for ticket in tickets)

    def _counted(self, piece: pl.DataFrame) -> Batch:
        self.done += piece.height
        return Batch(piece)


def _varies(column: pl.Series) -> bool:
    return bool(column.count()) and (column.has_nulls() or column.min() != column.max())


def _restore(piece: pl.DataFrame, sample: pl.DataFrame) -> pl.DataFrame:
    stored = piece.with_columns(
        *(pl.col(name).cast(pl.UInt32).cat.to(NAME) for name in _NAMES if name in piece.columns),
        ts=pl.col("step").cast(TICKS["ts"]),
    ).to_dict()
    return pl.DataFrame(
        [stored[one.name] if one.name in stored else one.new_from_index(0, piece.height) for one in sample]
    )


@dataclass
class _Stream:
    pieces: Iterator[Batch]
    buffered: list[pl.DataFrame] = field(default_factory=list)
    reached: float = -float("inf")  # no later piece has an earlier step

    def take_before(self, step: float) -> list[pl.DataFrame]:
        taken = []
        while self.buffered and self.buffered[0]["step"][0] < step:
            piece = self.buffered.pop(0)
            if piece["step"][-1] >= step:
                cut = piece["step"].search_sorted(int(step))
                self.buffered.insert(0, piece[cut:])
                piece = piece[:cut]
            taken.append(piece)
        return taken


def merge(sources: Sequence[Iterator[Batch]], in_file_order: bool) -> Iterator[Batch]:
    """Merge sources that are each in time order into batches of whole steps.

    Ties go by the FILE column. If the sources are `in_file_order`, that needs no sorting.
    """
    streams = [_Stream(source) for source in sources]
    rejects, repeats, loaded = [REJECTS.to_frame()], 0, 0
    merged_until = -float("inf") if streams else float("inf")
    while merged_until < float("inf"):
        behind = min(streams, key=lambda stream: stream.reached)
        if (piece := next(behind.pieces, None)) is None:
            behind.reached = float("inf")
        else:
            if piece.ticks.height:
                behind.buffered.append(piece.ticks)
                behind.reached = piece.ticks["step"][-1]
            if piece.rejects.height:
                rejects.append(piece.rejects)
            repeats += piece.repeats
            loaded += piece.ticks.height + piece.rejects.height
        merged_until = min(stream.reached for stream in streams)
        if loaded < BATCH_ROWS and merged_until < float("inf"):
            continue
        parts = [part for stream in streams for part in stream.take_before(merged_until)]
        ready = _in_order(pl.concat(parts), ["step"] if in_file_order else ["step", FILE]) if parts else None
        for ticks in _whole_steps(ready.drop(FILE)) if ready is not None else [TICKS.to_frame()]:
            if ticks.height or len(rejects) > 1 or repeats:
                yield Batch(ticks.rechunk(), pl.concat(rejects), repeats=repeats)
            rejects, repeats, loaded = rejects[:1], 0, 0


def _in_order(ticks: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    if by == ["step"] and ticks["step"].is_sorted():
        return ticks
    return ticks.sort(by, maintain_order=True)


def _whole_steps(ticks: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Cut a frame that is much larger than a batch, between steps."""
    while ticks.height > 1.5 * BATCH_ROWS:
        cut = ticks["step"].search_sorted(ticks["step"][BATCH_ROWS], side="right")
        yield ticks[:cut]
        ticks = ticks[cut:]
    yield ticks

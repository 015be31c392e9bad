"""What the parser writes, kept in a flat list so that a price costs one append. `take` turns it into frames."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairline.feeds.parsing.cells import repeated
from fairline.feeds.rejects import Reject, reject_frame
from fairline.ticks import NAME, SETTLEMENTS, TICKS, TIME, Action, Batch

BOOK = "betfair_ex_uk"


class Label(NamedTuple):
    """The columns of a tick that many rows share."""

    event_id: str
    sport: str
    home: str | None
    away: str | None
    action: int = Action.DETAILS
    start_time: int | None = None
    book: str | None = None
    market: str | None = None
    subject: str | None = None
    line: float | None = None
    outcome: str | None = None
    lay: bool = False


_LABELS = {name: TICKS[name] for name in Label._fields}


class Rows:
    """Times are in microseconds since the epoch."""

    def __init__(self, feed: str, is_live: bool = False) -> None:
        self._feed, self._is_live = feed, is_live
        self.cells: list[Any] = []  # the label, time, price and limit of each row; a price of 0 is none
        self.source, self.line = feed, 0  # where the current message came from
        self._rejects: list[Reject] = []
        self._settlements: list[tuple[object, ...]] = []

    def __len__(self) -> int:
        return len(self.cells) // 4 + len(self._rejects)

    def add_event_row(self, label: Label, now: int) -> None:
        self.cells += (label, now, 0.0, 0.0)

    def settle(self, label: Label, result: str) -> None:
        self._settlements.append((label.event_id, label.market, label.subject, label.line, label.outcome, result))

    def reject(self, now: int | None, reason: str, detail: str) -> None:
        ts = None if now is None else np.datetime64(now, "us").item()
        self._rejects.append(Reject(ts, self.source, self.line, reason, detail))

    def take(self) -> Batch:
        batch = Batch(self._ticks()) if self.cells else Batch()
        if self._rejects:
            batch = replace(batch, rejects=reject_frame(self._rejects))
        if self._settlements:
            batch = replace(batch, settlements=pl.DataFrame(self._settlements, SETTLEMENTS, orient="row"))
        self.cells, self._rejects, self._settlements = [], [], []
        return batch

    def _ticks(self) -> pl.DataFrame:
        height = len(self.cells) // 4
        identities = np.fromiter(map(id, self.cells[0::4]), np.uint64, height)  # far cheaper than their hashes
        _, firsts, positions = np.unique(identities, return_index=True, return_inverse=True)
        distinct = [self.cells[4 * first] for first in firsts.tolist()]
        labels = pl.DataFrame(list(zip(*distinct, strict=True)), _LABELS, orient="col").gather(positions)
        steps = pl.Series(np.fromiter(self.cells[1::4], np.int64, height))
        price, limit = (np.fromiter(self.cells[at::4], np.float64, height) for at in (2, 3))
        columns = labels.to_dict() | {
            "step": steps,
            "ts": steps.cast(TIME),
            "received": steps.cast(TIME) if self._is_live else repeated(None, TIME, height),
            "feed": repeated(self._feed, NAME, height),
            "price": pl.Series(np.where(price, price, np.nan), nan_to_null=True),
            "limit": pl.Series(np.where(price, limit, np.nan), nan_to_null=True),
            "fee_rate": repeated(None, pl.Float64(), height),
        }
        return pl.DataFrame([columns[name].alias(name) for name in TICKS])

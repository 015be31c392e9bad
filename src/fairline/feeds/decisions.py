"""A user's decision to merge or split events. It is a row among the ticks, so a replay applies it in order."""

from datetime import datetime

import msgspec
import polars as pl

from fairline.ticks import TICKS

DECISION = 100  # the row's action, which the engine never sees


class Decision(msgspec.Struct, frozen=True):
    source_id: str
    same_as: str | None = None  # without it, this is a split
    is_reversed: bool = False

    def as_row(self, ts: datetime) -> pl.DataFrame:
        given = {"ts": ts, "received": ts, "action": DECISION, "event_id": self.source_id}
        given |= {"step": 0, "subject": self.same_as, "lay": self.is_reversed}
        return pl.DataFrame({name: [given.get(name)] for name in TICKS}, TICKS)

    @classmethod
    def in_row(cls, ticks: pl.DataFrame, row: int) -> "Decision":
        return cls(*ticks.select("event_id", "subject", "lay").row(row))


def decision_rows(body: bytes, ts: datetime) -> pl.DataFrame:
    """A damaged message gives none."""
    try:
        return msgspec.json.decode(body, type=Decision).as_row(ts)
    except (msgspec.DecodeError, UnicodeError):
        return TICKS.to_frame()

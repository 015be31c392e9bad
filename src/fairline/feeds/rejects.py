"""Rows of the REJECTS frame."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import polars as pl

from fairline.ticks import REJECTS, Batch

EXCERPT_LENGTH = 120


class Reject(NamedTuple):
    ts: datetime | None
    source: str
    line: int
    reason: str
    detail: str


def excerpt(value: str | bytes, length: int = EXCERPT_LENGTH) -> str:
    """The start of a value, fit for a reject's detail."""
    start = value[:length]
    text = start.decode(errors="replace") if isinstance(start, bytes) else start
    return repr(text.strip() + ("..." if len(value) > length else ""))


def reject_frame(rejects: Iterable[Reject]) -> pl.DataFrame:
    return pl.DataFrame(list(rejects), REJECTS, orient="row")


def rejected(*rejects: Reject) -> Batch:
    return Batch(rejects=reject_frame(rejects))

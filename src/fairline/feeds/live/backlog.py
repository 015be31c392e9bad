"""Ticks with no time that waited in a broker's queue. Each may have been replaced by one that has yet to come."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from fairline.feeds.live.messages import Message
from fairline.ticks import TICKS, TIME, Action, Batch

_WAITED = "/#waited="  # no published topic may hold a #


def with_wait(topic: str, seconds: float) -> str:
    """The topic of a message that waited for up to this long. Recordings keep it."""
    return f"{topic}{_WAITED}{seconds:.0f}"


def longest_wait(message: Message) -> float:
    return float(message.topic.partition(_WAITED)[2] or 0)


def without_alerts(batch: Batch, messages: Sequence[Message]) -> Batch:
    """Such prices are evidence only until they are sent again, and their steps raise no alert at any book."""
    waited = [message.received for message in messages if _WAITED in message.topic]
    if not waited:
        return batch
    is_doubtful = (pl.col("ts") == pl.col("received")) & pl.col("received").is_in(
        pl.Series(waited, dtype=TIME).implode()
    )
    # The engine fires nothing in a step that opens with an expiry. These name no price, so they end none.
    openings = (
        batch.ticks.filter(is_doubtful)
        .unique("received", keep="first", maintain_order=True)
        .select(TICKS.names()[: TICKS.names().index("book")])
        .with_columns(action=pl.lit(Action.EXPIRE.value, pl.UInt8))
    )
    ticks = batch.ticks.with_columns(limit=pl.when(is_doubtful).then(0.0).otherwise("limit"))
    return replace(batch, ticks=pl.concat([openings, ticks], how="diagonal"))

"""Messages of all feeds, in order of receipt, as one batch. The daemon and the replay of its recordings share it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import polars as pl
from msgspec import Struct

from fairline.feeds.decisions import decision_rows
from fairline.feeds.live.adapter import Parser
from fairline.feeds.live.messages import Message
from fairline.feeds.live.registry import adapter
from fairline.feeds.options import ReadOptions
from fairline.feeds.rejects import excerpt, rejected
from fairline.ticks import REJECTS, TICKS, TIME, Action, Batch

MAX_SECONDS_AHEAD = 300


class FeedFormat(Struct, frozen=True, omit_defaults=True):
    """All that parsing needs to know of a feed. A recording keeps it."""

    kind: str
    price_format: Literal["decimal", "american"] | None = None
    timezone: str | None = None


class Decoder:
    def __init__(self, feeds: Mapping[str, FeedFormat], options: ReadOptions) -> None:
        self._feeds, self._options = feeds, options
        self._adapters = {name: adapter(feed_format.kind) for name, feed_format in feeds.items()}
        self._parsers = {name: self._new_parser(name) for name in feeds}

    def decode(self, messages: Sequence[Message]) -> Batch:
        """Each message is one step, numbered by its time of receipt."""
        waiting: defaultdict[str, list[Message]] = defaultdict(list)
        parts = []
        for message in messages:
            if message.mark is None:
                waiting[message.feed].append(message)
            elif message.mark == "clock":
                parts.append(_marker_rows(message, Action.CLOCK, [None]))
            elif message.mark == "decision":
                parts.append(Batch(ticks=decision_rows(message.body, message.received)))
            else:
                parts += self._parse(message.feed, waiting.pop(message.feed, []))
                parts.append(_marker_rows(message, Action.SNAPSHOT, sorted(self._parsers[message.feed].streams)))
                self._parsers[message.feed] = self._new_parser(message.feed)
        for feed, its_messages in waiting.items():
            parts += self._parse(feed, its_messages)
        return _with_steps(combined(parts))

    def _new_parser(self, feed: str) -> Parser:
        feed_format = self._feeds[feed]
        options = replace(self._options, price_format=feed_format.price_format, timezone=feed_format.timezone)
        return self._adapters[feed].parser(feed, options)

    def _parse(self, feed: str, messages: Sequence[Message]) -> list[Batch]:
        if not messages:
            return []
        parser = self._parsers[feed]
        try:
            batch = parser.parse(messages)
        except (Exception, pl.exceptions.PanicException) as error:  # it must not stop other feeds
            if len(messages) > 1:
                return [batch for message in messages for batch in self._parse(feed, [message])]
            detail = f"{type(error).__name__} {excerpt(str(error))} on {excerpt(messages[0].body)}"
            return [rejected(messages[0].reject("parser failed", detail))]
        return [batch if parser.is_historic else _without_future(batch, feed)]


def combined(parts: Sequence[Batch]) -> Batch:
    def stacked(name: str) -> pl.DataFrame:
        frames = [frame for part in parts if len(frame := getattr(part, name))] or [getattr(Batch(), name)]
        return pl.concat(frames) if len(frames) > 1 else frames[0]  # type: ignore[no-any-return]

    repeats = sum(part.repeats for part in parts)
    return Batch(stacked("ticks"), stacked("rejects"), stacked("results"), repeats, stacked("settlements"))


def _marker_rows(message: Message, action: Action, feeds: Sequence[str | None]) -> Batch:
    time = pl.Series([message.received] * len(feeds), dtype=TIME)
    given = {"ts": time, "received": time, "action": [action.value] * len(feeds), "feed": feeds}
    return Batch(ticks=pl.DataFrame({name: given.get(name, [None] * len(feeds)) for name in TICKS}, TICKS))


def _without_future(batch: Batch, feed: str) -> Batch:
    """A tick is dated no later than its receipt, or it would make the true prices that follow look old."""
    ticks = batch.ticks
    ahead = ticks["ts"].cast(pl.Int64).to_numpy() - ticks["received"].cast(pl.Int64).to_numpy()
    is_future = ahead > MAX_SECONDS_AHEAD * 10**6
    if not (ahead > 0).any():
        return batch
    rejects = ticks.filter(is_future).select(
        ts="received",
        source=pl.lit(feed),
        line=0,
        reason=pl.lit("dated in the future"),
        detail=pl.concat_str("event_id", "market", "outcome", "book", "ts", separator=" ", ignore_nulls=True),
    )
    is_price = pl.col("action") == Action.PRICE.value
    ticks = ticks.with_columns(
        ts=pl.min_horizontal("ts", "received"),
        action=pl.when(pl.lit(is_future) & is_price).then(Action.REFUSED.value).otherwise("action"),
    )
    ticks = ticks.filter(~pl.lit(is_future) | (pl.col("action") == Action.REFUSED.value))
    return replace(batch, ticks=ticks, rejects=pl.concat([batch.rejects, rejects.cast(REJECTS)]))


def _with_steps(batch: Batch) -> Batch:
    steps = batch.ticks["received"].cast(pl.Int64).alias("step")
    ticks = batch.ticks.clone().replace_column(batch.ticks.get_column_index("step"), steps)
    return replace(batch, ticks=ticks if steps.is_sorted() else ticks.sort("step", maintain_order=True))

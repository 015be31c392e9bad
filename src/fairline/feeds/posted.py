"""What arrives by `POST`: ticks, packets and results. The daemon's server is the transport."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import polars as pl
from msgspec import structs

from fairline.config.settings import Seconds
from fairline.errors import FairlineError
from fairline.feeds.file_feed import RowParser
from fairline.feeds.live.adapter import Feed, Link
from fairline.feeds.live.decoder import combined
from fairline.feeds.live.messages import Message
from fairline.feeds.live.packet_messages import TickAndPacketParser
from fairline.feeds.live.tick_messages import UnreadableError, check_size, json_elements
from fairline.feeds.parsing.json_text import as_text
from fairline.feeds.rejects import Reject, excerpt, rejected
from fairline.feeds.tables.results import find_layout
from fairline.ticks import Batch

RESULTS = "results"  # the topic of results and statistics, with the fields that their files have
# The topics of rows that `fairline replay` has already parsed, each with the columns that a row cannot do without.
PARSED = {"parsed/results": ("event_id",), "parsed/settlements": ("event_id", "result"), "parsed/rejects": ("reason",)}
_NEEDED = "a result needs id, home_score and away_score, and a statistic event_id, subject, market and value"

_layout_of = lru_cache(32)(partial(find_layout, overrides={}))


def holds_results(message: Message) -> bool:
    return message.topic == RESULTS or message.topic in PARSED


class PostedParser(TickAndPacketParser):
    def parse(self, messages: Sequence[Message]) -> Batch:
        ticks = super().parse([message for message in messages if not holds_results(message)])
        results = [(self._parsed if m.topic in PARSED else _results)(m) for m in messages if holds_results(m)]
        return combined([ticks, *results]) if results else ticks

    def _parsed(self, message: Message) -> Batch:
        part = message.topic.removeprefix("parsed/")
        batch = RowParser(self.feed, self.options).parse([structs.replace(message, topic=part)])
        return replace(batch, **{part: getattr(batch, part).drop_nulls(PARSED[message.topic])})


def _results(message: Message) -> Batch:
    try:
        check_size(message.body)
        elements = json_elements(message)
    except UnreadableError as error:
        return rejected(message.reject(*error.args))
    rejects: list[Reject] = []

    def reject(position: int, reason: str, detail: str) -> None:
        rejects.append(message.reject(reason, detail, position))

    by_parser: defaultdict[Any, list[dict[str, Any]]] = defaultdict(list)
    for position, element in enumerate(elements, 1):
        try:
            if not isinstance(element, dict):
                reject(position, "bad JSON", f"not an object: {excerpt(str(element))}")
            elif layout := _layout_of(tuple(element)):
                (fields, parse), values = layout, list(element.values())
                by_parser[parse].append(
                    {field: as_text(values[at]) for field, at in fields.items()} | {"row": position}
                )
            else:
                reject(position, "missing field", _NEEDED)
        except FairlineError as error:  # two keys could hold one field
            reject(position, "ambiguous", str(error).partition(". Rename")[0])
    parts = [parse(_cells(rows), reject) for parse, rows in by_parser.items()]
    return combined([*parts, rejected(*sorted(rejects, key=lambda each: each.line))])


def _cells(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows, {field: pl.String for row in rows for field in row} | {"row": pl.Int64})


class Posted(Feed, frozen=True, kw_only=True):
    silence_seconds: Seconds | None = None  # a model may post once a day

    parser = PostedParser

    async def listen(self, link: Link) -> None:
        link.connected()
        await asyncio.Event().wait()

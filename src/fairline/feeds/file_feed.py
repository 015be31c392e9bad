"""Files, played as a live feed."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import polars as pl

from fairline.config.settings import Seconds
from fairline.errors import FairlineError
from fairline.feeds.files.urls import is_url
from fairline.feeds.inputs import open_files
from fairline.feeds.live.adapter import Feed, Link, Parser, RefusedError
from fairline.feeds.live.decoder import combined
from fairline.feeds.live.messages import Message
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.limits import FIRST_YEAR, LAST_YEAR
from fairline.feeds.playback import play
from fairline.ticks import NAME, TIME, Action, Batch

# A message holds rows of one of these as JSON Lines, and names it as topic.
_PARTS = ("ticks", "rejects", "results", "settlements")


class RowParser(Parser):
    is_historic = True

    def parse(self, messages: Sequence[Message]) -> Batch:
        parts = []
        for part in _PARTS:
            if chosen := [message for message in messages if message.topic == part]:
                parts.append(Batch(**{part: self._rows(part, chosen)}))  # type: ignore[arg-type]
        return combined(parts)

    def _rows(self, part: str, messages: list[Message]) -> pl.DataFrame:
        schema = getattr(Batch(), part).schema
        stored = {name: {TIME: pl.Int64, NAME: pl.String}.get(kind, kind) for name, kind in schema.items()}
        rows = pl.read_ndjson(b"".join(message.body for message in messages), schema=stored)
        if part == "ticks":
            received = [message.received for message in messages for _ in range(message.body.count(b"\n"))]
            # A file's own feeds stay apart, since a snapshot replaces the prices of one feed only.
            feed = pl.when(pl.col("action") < Action.PRIOR).then(f"{self.feed}/" + pl.col("feed")).otherwise("feed")
            rows = rows.with_columns(received=pl.Series(received), feed=feed)
        return rows.cast(schema)


class FileFeed(Feed, frozen=True, kw_only=True):
    paths: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    speed: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    columns: dict[str, str] = msgspec.field(default_factory=dict)
    book: str | None = None
    sport: str | None = None
    year: Annotated[int, msgspec.Meta(ge=FIRST_YEAR, lt=LAST_YEAR)] | None = None
    silence_seconds: Seconds | None = None

    parser = RowParser

    def check(self) -> None:
        for path in self._inputs():
            if isinstance(path, Path) and not path.exists():
                raise FairlineError(f"{path} does not exist")

    def _inputs(self) -> list[str | Path]:
        return [name if is_url(name) else self.path(name) for name in self.paths]

    async def listen(self, link: Link) -> None:
        options = ReadOptions(
            self.columns,
            self.timezone,
            price_format=self.price_format,
            book=self.book,
            sport=self.sport,
            year=self.year,
        )
        try:
            with await asyncio.to_thread(open_files, self._inputs(), options) as files:
                link.connected()
                async for batch in play(files.batches(), self.speed):
                    for topic, body in await asyncio.to_thread(row_messages, batch):
                        await link.send(body, topic)
                    link.gauges["share_read"] = files.progress
        except FairlineError as error:
            raise RefusedError(str(error)) from None


def row_messages(batch: Batch) -> list[tuple[str, bytes]]:
    def lines(rows: pl.DataFrame) -> list[bytes]:
        return rows.cast({TIME: pl.Int64}).write_ndjson().encode().splitlines(keepends=True)

    ticks = batch.ticks.drop_nulls("event_id")  # a recording's clock is not this daemon's
    rows, start = lines(ticks.drop("step", "received")), 0
    messages = []
    for length in ticks["step"].rle().struct["len"]:
        messages.append(("ticks", b"".join(rows[start : start + length])))
        start += length
    others = {part: getattr(batch, part) for part in _PARTS[1:]}
    return messages + [(part, b"".join(lines(frame))) for part, frame in others.items() if len(frame)]

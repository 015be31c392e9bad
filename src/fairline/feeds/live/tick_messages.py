"""Messages in the tick format: one JSON object, or an array of them."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np
import polars as pl
from msgspec import NODEFAULT

from fairline.errors import FairlineError
from fairline.feeds.live.adapter import Parser
from fairline.feeds.live.backlog import longest_wait, without_alerts
from fairline.feeds.live.decoder import combined
from fairline.feeds.live.messages import MAX_MESSAGE_BYTES, Message
from fairline.feeds.normalise import normalise
from fairline.feeds.parsing.cells import repeated
from fairline.feeds.parsing.columns import TICK_FIELDS, find_fields
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.json_text import DECODER, JSON_ERRORS, TOO_DEEP, Time, as_text, field_reader, too_deep
from fairline.feeds.rejects import Reject, excerpt, rejected
from fairline.jit.codes import as_times, microseconds
from fairline.maths.odds_formats import Spelling, bare_format, read_price
from fairline.ticks import NAME, TIME, Batch

MAX_TICKS = 100_000  # in one message

Cells = dict[str, Sequence[Any]]  # by field, with `row` for each tick's position in its message

_NUMERIC = ("ts", "start_time", "line", "price", "limit")
_Tick = msgspec.defstruct(
    "_Tick",
    [
        (name, int | float | str | None if name in _NUMERIC else str | None, NODEFAULT if name == "price" else None)
        for name in TICK_FIELDS
    ],
    kw_only=True,
    forbid_unknown_fields=True,
    gc=False,
)
_NO_PRICE = "missing"  # unreadable, so it is refused. A null would be a withdrawal that the sender meant.
_FIELDS = _Tick.__struct_fields__
_decode_usual = msgspec.json.Decoder(list[_Tick] | _Tick).decode  # type: ignore[valid-type]
_fields_of = field_reader(lambda keys: find_fields(keys, TICK_FIELDS, {}), cache_size=32)
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-][\d:]+)|[\d.]+")
_PLAIN_NUMBER = re.compile(r"[+-]?[\d./]*|[A-Za-z]+")
_OPTION_ADVICE = re.compile(r"\. (Say which|Name its time zone).*")


class UnreadableError(Exception):
    """A whole message is refused. Its arguments are the reason and the detail."""


class TickParser(Parser):
    """Formats are detected for each message. Messages in the same plain format share one call to `normalise`."""

    def parse(self, messages: Sequence[Message]) -> Batch:
        rejects: list[Reject] = []
        groups: defaultdict[object, list[tuple[Message, Cells]]] = defaultdict(list)
        too_old = []
        for message in messages:
            try:
                cells = _read(message, rejects)
            except UnreadableError as error:
                rejects.append(message.reject(*error.args))
                continue
            if cells and longest_wait(message) > self.options.frozen_after and not all(cells["ts"]):
                rejects.append(message.reject("no time", "it may have waited long at the broker, so it needs a ts"))
                too_old.append((message, cells))
            elif cells:
                groups[_price_format_of(cells) or message.received].append((message, cells))
        parts = [self._normalise(group, price_format) for price_format, group in groups.items()]
        parts += [self._end_prices(too_old)] if too_old else []
        return without_alerts(combined([*parts, rejected(*rejects)] if rejects else parts), messages)

    def _end_prices(self, group: list[tuple[Message, Cells]]) -> Batch:
        """The withdrawals that stand in for refused messages. `normalise` makes one of each unreadable price."""
        for unused in ({"price", "limit"}, {"price", "limit", "ts", "start_time"}):  # a time may be the fault
            raw = self._raw(group, [field for field in _FIELDS if field not in unused])
            with suppress(FairlineError):
                return Batch(
                    normalise(raw.with_columns(price=pl.lit(_NO_PRICE)), self.feed, Dialect(self.options)).ticks
                )
        return combined([self._end_prices([one]) for one in group]) if len(group) > 1 else Batch()

    def _raw(self, group: list[tuple[Message, Cells]], fields: Sequence[str]) -> pl.DataFrame:
        sizes = [len(cells["row"]) for _, cells in group]
        received = as_times(np.repeat([microseconds(message.received) for message, _ in group], sizes))
        values = group[0][1] if len(group) == 1 else _chained([cells for _, cells in group])
        raw = [_series(field, values[field]) for field in fields if field == "price" or _has_any(values[field])]
        return pl.DataFrame([*raw, received.alias("received"), repeated(self.feed, NAME, len(received)).alias("feed")])

    def _normalise(self, group: list[tuple[Message, Cells]], price_format: object) -> Batch:
        options = self.options
        if price_format in ("decimal", "american") and not options.price_format:
            options = replace(options, price_format=price_format)
        raw = self._raw(group, _FIELDS)
        try:
            batch = normalise(raw, self.feed, Dialect(options))
        except FairlineError as error:
            if len(group) > 1:
                return combined([self._normalise([one], price_format) for one in group])
            refusal = rejected(group[0][0].reject("ambiguous", advice_for_feeds(error)))
            return combined([refusal, self._end_prices(group)])
        if batch.rejects.is_empty():
            return batch
        positions = batch.rejects["line"] - 1
        lines = pl.Series([row for _, cells in group for row in cells["row"]], dtype=pl.Int64).gather(positions)
        rejects = batch.rejects.with_columns(ts=raw["received"].gather(positions), line=lines)
        is_missing = pl.col("detail") == f"price '{_NO_PRICE}'"
        reason = pl.when(is_missing).then(pl.lit("missing field")).otherwise("reason")
        return replace(batch, rejects=rejects.with_columns(reason=reason))


def advice_for_feeds(error: FairlineError) -> str:
    """An ambiguity's message, without the options that only files have."""
    advice = ". Send decimal prices and times with an offset, or set the feed's price_format or timezone"
    return _OPTION_ADVICE.sub(advice, str(error))


def check_size(body: bytes) -> None:
    if len(body) > MAX_MESSAGE_BYTES:
        raise UnreadableError("too large", f"over the limit of {MAX_MESSAGE_BYTES >> 20} MB")
    # Counted before decoding, which could take far more memory than the text.
    if len(body) > MAX_TICKS and (body.count(b"{") > MAX_TICKS or body.count(b",") > 20 * MAX_TICKS):
        raise UnreadableError("too large", f"over the limit of {MAX_TICKS:,} ticks")


def _read(message: Message, rejects: list[Reject]) -> Cells | None:
    check_size(message.body)
    try:
        ticks = _decode_usual(message.body)
        rows = list(map(msgspec.structs.astuple, ticks if isinstance(ticks, list) else [ticks]))
        positions: Sequence[int] = range(1, len(rows) + 1)
    except JSON_ERRORS:
        try:
            rows, positions = _read_unusual(message, rejects)
        except FairlineError as error:  # two keys could hold one field
            raise UnreadableError("ambiguous", str(error).partition(". Rename")[0]) from None
    if not rows:
        return None
    cells: Cells = dict(zip(_FIELDS, zip(*rows, strict=True), strict=True))
    if message.retained and not all(cells["ts"]):
        raise UnreadableError("no time", "a retained message is of unknown age, so each tick needs its ts")
    return cells | {"row": positions}


def json_elements(message: Message) -> list[Any]:
    text = message.body.decode("utf-8-sig", errors="replace")
    if too_deep(text):
        raise UnreadableError("bad JSON", TOO_DEEP)
    try:
        records = DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise UnreadableError("bad JSON", f"{error}: {excerpt(text)}") from None
    records = records if isinstance(records, list) else [records]
    if len(records) > MAX_TICKS:
        raise UnreadableError("too large", f"over the limit of {MAX_TICKS:,} ticks")
    return list(records)


def _read_unusual(message: Message, rejects: list[Reject]) -> tuple[list[tuple[Any, ...]], list[int]]:
    """Other names for the fields, other types, extra keys, NaN, and elements that are not ticks."""
    rows, positions = [], []
    for position, record in enumerate(json_elements(message), 1):
        if not isinstance(record, dict):
            rejects.append(message.reject("bad JSON", f"not an object: {excerpt(str(record))}", position))
        else:
            fields = {"price": _NO_PRICE} | _fields_of(record)
            rows.append(tuple(as_text(fields.get(field)) for field in _FIELDS))
            positions.append(position)
    return rows, positions


def _price_format_of(cells: Cells) -> str | None:
    """The price format, or None if the message must be parsed alone because some cell is ambiguous."""
    times, prices = {*cells["ts"], *cells["start_time"]}, set(cells["price"])
    numbers = prices.union(cells["line"], cells["limit"])
    for values, plain in ((times, _PLAIN_TIME), (numbers, _PLAIN_NUMBER)):
        if not all(plain.fullmatch(value) for value in values if isinstance(value, str)):
            return None
    spellings = set()
    for price in prices:
        if isinstance(price, float) and 1 < price < 100:
            spellings.add(Spelling.DECIMAL)
        else:
            with suppress(ValueError):
                spellings.add(read_price(str(price))[1])
    return bare_format(spellings)


def _chained(messages: list[Cells]) -> Cells:
    return {field: [v for values in map(itemgetter(field), messages) for v in values] for field in messages[0]}


def _has_any(values: Sequence[Any]) -> bool:
    return values[0] is not None or values.count(None) < len(values)


def _series(field: str, values: Sequence[Any]) -> pl.Series:
    if field not in _NUMERIC:
        return pl.Series(field, values, pl.String)
    with suppress(TypeError, ValueError, OverflowError):
        if field not in ("ts", "start_time"):
            return pl.Series(field, values, pl.Float64)
        times = {text: text and microseconds(msgspec.convert(text, Time)) for text in set(values)}  # a message has few
        return pl.Series(field, [times[text] for text in values], pl.Int64).cast(TIME)
    return pl.Series(field, [value if value is None else str(value) for value in values], pl.String)

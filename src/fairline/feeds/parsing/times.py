"""Columns of times: ISO 8601, epoch, and the spellings of spreadsheets."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import polars as pl
from dateutil import parser as dateutil

from fairline.errors import FairlineError
from fairline.feeds.parsing.cells import ParsedColumn, is_blank, parse_the_rest, repeated
from fairline.feeds.parsing.dialect import AmbiguousError, Dialect
from fairline.feeds.parsing.limits import FIRST_YEAR, LAST_YEAR
from fairline.ticks import TIME

_EARLIEST, _LATEST = datetime(FIRST_YEAR, 1, 1, tzinfo=UTC), datetime(LAST_YEAR, 1, 1, tzinfo=UTC)
_MICROSECONDS = range(int(_EARLIEST.timestamp()) * 10**6, int(_LATEST.timestamp()) * 10**6)
_LONGEST_SPELLING = 80

_EPOCH = re.compile(r"[0-9]+(\.[0-9]+)?")
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? +)?([0-9]{1,2})[./-] ?([0-9]{1,2})[./-] ?[0-9]{2}"
# Formats that polars reads a column at a time, by the shape of a value. dateutil reads all others.
_ISO = r"\d{4}-\d\d-\d\d"
_FIXED_WIDTH = re.compile(rf"{_ISO}([T ])[\d:]{{8}}(?:\.((?:\d{{3}}){{1,3}}))?(Z|\+00:00|)")  # four times as fast
_FORMATS = {
    re.compile(rf"{_ISO}T[\d:.]{{8,}}Z"): "%Y-%m-%dT%H:%M:%S%.fZ",
    re.compile(rf"{_ISO}T[\d:.]{{8,}}[+-][\d:]+"): "%Y-%m-%dT%H:%M:%S%.f%#z",
    re.compile(rf"{_ISO} [\d:.]{{8,}}[+-][\d:]+"): "%Y-%m-%d %H:%M:%S%.f%#z",
    re.compile(rf"{_ISO}T[\d:.]{{8,}}"): "%Y-%m-%dT%H:%M:%S%.f",
    re.compile(rf"{_ISO} [\d:.]{{8,}}"): "%Y-%m-%d %H:%M:%S%.f",
    re.compile(r"\d\d?/\d\d?/\d{4} \d\d?:\d\d:\d\d"): "{day_and_month}/%Y %H:%M:%S",
    re.compile(r"\d\d?/\d\d?/\d{4} \d\d?:\d\d"): "{day_and_month}/%Y %H:%M",
}


def check_timezone(zone: str, called: str = "--timezone") -> None:
    try:
        ZoneInfo(zone)
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(zone)
    except (KeyError, ValueError, OSError, pl.exceptions.PolarsError):
        raise FairlineError(f"{called} {zone!r} is not a time zone such as UTC or Europe/London") from None


def parse_times(column: pl.Series, dialect: Dialect) -> ParsedColumn:
    """UTC times. A local time that the clocks skipped or went through twice is bad."""
    if not column.count():
        return ParsedColumn(repeated(None, TIME, len(column)))
    zone = "UTC" if column.name in dialect.utc_fields else dialect.options.timezone
    if column.dtype.is_numeric() or column.dtype in (pl.Datetime, pl.Date):
        times = _in_range(_from_epoch(column) if column.dtype.is_numeric() else _to_utc(column, zone))
        bad = times.null_count() > column.null_count()
        return ParsedColumn(times, times.is_null() & column.is_not_null() if bad else None)

    texts = column.cast(pl.String)
    example = texts[0] or str(texts.first(ignore_nulls=True))
    order = None if re.match(_ISO, example) else _date_order(texts, dialect)
    times = _in_range(_read_like(example, texts, order, zone))
    if order is None and times.null_count() > texts.null_count():
        order = _date_order(texts, dialect)
    return parse_the_rest(times, texts, lambda text: _read_one(text, order, zone))


def _read_like(example: str, texts: pl.Series, order: str | None, zone: str | None) -> pl.Series:
    """Read the values that are spelled like the example, leaving the rest null."""
    if _EPOCH.fullmatch(example):
        digits = texts.set(~texts.str.contains(r"^[0-9.]+$"), None)  # 1.8E+12 has lost its seconds
        return _from_epoch(digits.cast(pl.Float64 if "." in example else pl.Int64, strict=False))
    if fixed := _FIXED_WIDTH.fullmatch(example):
        fraction = f".%{len(fixed[2])}f" if fixed[2] else ""
        times = _read_as(f"%Y-%m-%d{fixed[1]}%H:%M:%S{fraction}{fixed[3]}", texts, zone)
        if times.null_count() == texts.null_count():
            return times
    for shape, layout in _FORMATS.items():
        if shape.fullmatch(example):
            layout = layout.format(day_and_month="%m/%d" if order == "mdy" else "%d/%m")
            return _read_as(layout, texts, zone)
    return repeated(None, TIME, len(texts))


def _read_as(layout: str, texts: pl.Series, zone: str | None) -> pl.Series:
    times = texts.str.to_datetime(layout, time_unit="us", strict=False)
    return times.cast(TIME) if layout.endswith(("Z", "z", "+00:00")) else _to_utc(times, zone)


def epoch_time(text: str) -> datetime | None:
    """None unless the text is an epoch time within range."""
    if not _EPOCH.fullmatch(text):
        return None
    number = pl.Series([text]).cast(pl.Float64 if "." in text else pl.Int64, strict=False)
    time: datetime | None = _in_range(_from_epoch(number)).item()
    return time


def _read_one(text: str, order: str | None, zone: str | None) -> datetime | None:
    if is_blank(text):
        return None
    text = text.strip()
    if _EPOCH.fullmatch(text):
        if epoch := epoch_time(text):
            return epoch
        if len(text) not in (8, 12, 14) or "." in text:  # 20270109, with or without a time
            raise ValueError(text)
    try:
        time = _read_spelled(text, order, zone).astimezone(UTC)
    except ArithmeticError:
        raise ValueError(text) from None
    if not _EARLIEST <= time < _LATEST:
        raise ValueError(text)
    return time


def _read_spelled(text: str, order: str | None, zone: str | None) -> datetime:
    zone_names = []

    def fixed_offset(name: str | None, seconds: int | None) -> tzinfo | None:
        if seconds is None and name:
            zone_names.append(name)
        return None if seconds is None else timezone(timedelta(seconds=seconds))

    if len(text) > _LONGEST_SPELLING:
        raise ValueError(text)
    numeric = re.match(_DAY_AND_MONTH, text)
    # dateutil would reverse the sign of GMT+1.
    spelled = re.sub(r"(GMT|UTC)(?=[+-])", "", text).replace("_", " ")
    dayfirst = bool(numeric) and order != "mdy"
    # dateutil fills missing parts from the default, so parsing with two defaults detects an incomplete date.
    time, again = (
        dateutil.parse(spelled, default=default, dayfirst=dayfirst, tzinfos=fixed_offset)
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001
    )
    if time != again or (numeric and time.day != int(numeric[1 if dayfirst else 2])):
        raise ValueError(text)
    if time.tzinfo:
        return time
    local = ZoneInfo(_required(zone, text))
    readings = [time.replace(tzinfo=local, fold=fold) for fold in (0, 1)]
    readings = [reading for reading in readings if not zone_names or reading.tzname() == zone_names[0]]
    if len({reading.utcoffset() for reading in readings}) != 1:
        raise ValueError(text)
    return readings[0]


def _date_order(texts: pl.Series, dialect: Dialect) -> str | None:
    """Whether the day or the month comes first, going by the dates that can be read in one way only."""
    if dialect.options.date_order:
        return dialect.options.date_order
    dates = texts.str.strip_chars().str.extract(f"({_DAY_AND_MONTH}[0-9]*)").drop_nulls().unique().sort()
    doubtful = None
    for date in dates:
        first, second = map(int, re.findall(_DAY_AND_MONTH, date)[0])
        if min(first, second) <= 12 < max(first, second) <= 31:
            dialect.date_orders.add("dmy" if first > 12 else "mdy")
        elif first != second and max(first, second) <= 12:
            doubtful = doubtful or date
    if len(dialect.date_orders) == 1:
        return next(iter(dialect.date_orders))
    if doubtful or dialect.date_orders:
        raise AmbiguousError(
            f"dates such as {doubtful or dates.first()!r} could have the day or the month first. "
            "Say which with --date-order dmy or --date-order mdy"
            if len(dates)
            else "some dates have the day first and some the month. Say which with --date-order"
        )
    return None


def _from_epoch(numbers: pl.Series) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds, according to each number's size."""
    number = pl.first().cast(pl.Int64 if numbers.dtype.is_integer() else pl.Float64, strict=False)
    scale = pl.when(number < 10**10).then(10**6).when(number < 10**13).then(1000).otherwise(1)
    microseconds = pl.when(number >= 10**16).then(number // 1000).when(number > 0).then(number * scale)
    return numbers.to_frame().select(microseconds.round().cast(pl.Int64, strict=False).cast(TIME)).to_series()


def _to_utc(times: pl.Series, zone: str | None) -> pl.Series:
    if not getattr(times.dtype, "time_zone", None):
        zone = _required(zone, times.cast(pl.String).first(ignore_nulls=True)) if times.count() else "UTC"
        times = times.cast(pl.Datetime("us"), strict=False)
        times = times.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    return times.cast(TIME, strict=False)


def _required(zone: str | None, example: object) -> str:
    if zone is None:
        raise FairlineError(
            f"the time {example!r} has no UTC offset. Name its time zone, "
            "as in --timezone UTC or --timezone America/New_York"
        )
    return zone


def _in_range(times: pl.Series) -> pl.Series:
    numbers = times.cast(pl.Int64)
    if all(not isinstance(end, int) or end in _MICROSECONDS for end in (numbers.min(), numbers.max())):
        return times
    return times.set((numbers < _MICROSECONDS.start) | (numbers >= _MICROSECONDS.stop), None)


def read_moment(text: str) -> datetime:
    """An ISO 8601 date or time, in UTC unless it has an offset; or an epoch time, as in a tick file."""
    if epoch := epoch_time(text):  # first, or ISO's basic format would find the year 1701 in 1701011200000
        return epoch
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a time such as 2027-01-09T17:00:00Z") from None
    return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)

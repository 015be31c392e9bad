"""Tables that keep a time's date in a column of its own."""

from collections.abc import Mapping, Sequence

import polars as pl

from fairline.feeds.parsing.columns import DATE_FIELDS, find_fields, header_key, require_overrides

_TIME_OF_DAY = r"(?i)^\s*\d\d?(:\d\d([:.,]\d+)*\s*([a-z][a-z.]*\s*)*([+-][\d:]+)?|\s*[ap]\.?m\.?)\s*$"
MIDNIGHT = r"[T ]00:00(:00(\.0+)?)?$"  # as pandas writes a date


def with_dates(headers: Sequence[str], positions: Mapping[str, int], overrides: Mapping[str, str]) -> dict[str, int]:
    """Adds each time's date column. They must match by name, since a bare `date` may be the day of the game."""
    found = dict(positions)
    for date, time in DATE_FIELDS.items():
        if time in positions:
            key = header_key(headers[positions[time]])
            name = key.replace("time", "date") if "time" in key else f"{key}date"
            own = {name: overrides[date]} if date in overrides else {}
            if (position := find_fields(headers, {name: ""}, own).get(name)) is not None:
                found[date] = position
    own = {date: overrides[date] for date, time in DATE_FIELDS.items() if date in overrides and time in positions}
    require_overrides(headers, found, own)
    return found


def join_dates(cells: pl.DataFrame) -> pl.DataFrame:
    """Puts each date before its time, unless that has a date already."""
    for date, time in DATE_FIELDS.items():
        if date in cells.columns:
            if cells[time].dtype in (pl.String, pl.Time):
                day, clock = pl.col(date).cast(pl.String).str.strip_chars(), pl.col(time).cast(pl.String)
                whole = pl.format("{} {}", day.str.replace(MIDNIGHT, ""), clock.str.strip_chars())
                joined = pl.when(clock.str.contains(_TIME_OF_DAY)).then(whole)
                cells = cells.with_columns(joined.fill_null(clock).alias(time))
            cells = cells.drop(date)
    return cells

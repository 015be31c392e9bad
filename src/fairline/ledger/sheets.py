"""Reads the rows of a bettor's sheet, a tracker's export or fairline's own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.cells import is_blank
from fairline.feeds.parsing.columns import TICK_FIELDS, header_key, says_utc
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.times import check_timezone, parse_times
from fairline.feeds.rejects import excerpt
from fairline.feeds.tables import bet_sheets
from fairline.ledger.changes import Bet

FIELDS = bet_sheets.FIELDS | {
    "stake": f"liability {bet_sheets.FIELDS['stake']}",
    "ts": "placed_at time_placed_iso time_placed date_placed placed_date placed bet_date created_at timestamp date",
    "start_time": f"{TICK_FIELDS['start_time']} event_start_date game_date match_date event_date",
    "event": "game match matchup fixture event_name teams",
    "event_id": "game_id match_id",
    "sport": "sport_key",
    "home": "home_team",
    "away": "away_team",
    "book": "sportsbook bookmaker bookie sportsbook_name",
    "market": "market_key market_name market_type bet_type wager_type type",
    "period": TICK_FIELDS["period"],
    "subject": "player player_name",
    "outcome": "selection pick bet bet_name team runner side",
    "line": "point points handicap spread",
    "closing_price": "closing_odds close_odds odds_at_close",
}
FIELDS |= {name: "" for name in Bet.__struct_fields__ if name not in {*FIELDS, "amount"}}
_MIDNIGHT = r"[T ]0?0:00(:00(\.0+)?)?\s*$"  # as a spreadsheet saves a date
_SERIAL_OF_1970 = 25569
_FORMULA_GUARD = re.compile(r"^'(?=\s*[-+=@])")


class Moment(NamedTuple):
    """A time, or a whole day. With no time zone, a day lasts while it is that date anywhere."""

    time: datetime
    first: datetime
    last: datetime
    day: str


@dataclass(frozen=True)
class Row:
    line: int
    texts: dict[str, str]  # the cells that are not blank
    values: dict[str, Any]  # the numbers and moments, which are None where blank or unreadable
    is_own: bool  # from `fairline bets export`
    stake_is_liability: bool  # for a lay

    def value(self, field: str, is_needed: bool = False) -> Any:
        if self.values.get(field) is None and (is_needed or field in self.texts):
            called = {"ts": "date", "start_time": "start"}.get(field, field.replace("_", " "))
            text = self.texts.get(field)
            raise FairlineError(f"{excerpt(text)} is not a {called}" if text else f"it has no {called}")
        return self.values.get(field)


def read_rows(name: str, options: ReadOptions) -> list[Row]:
    if options.timezone:
        check_timezone(options.timezone)
    with bet_sheets.open_sheet(name, options, FIELDS) as sheet:
        for wanted in (("event", "event_id", "home"), ("outcome",), ("ts", "start_time", "event_id")):
            sheet.require(*wanted)
        if "book" not in sheet.headers and not options.book:
            raise FairlineError("it has no column for book. Name it with --column book=HEADER, or give --book")
        return list(_rows(sheet.frame, sheet.headers, options))


def _rows(cells: pl.DataFrame, headers: dict[str, str], options: ReadOptions) -> Iterator[Row]:
    is_own = headers.keys() >= {"bet_id", "event_id", "stated_result"}
    if not is_own:  # or one book's name in full-width letters would be another book
        cells = cells.with_columns(pl.selectors.by_name("book", require_all=False).str.normalize("NFKC"))
    dialect = Dialect(options, frozenset(field for field, header in headers.items() if says_utc(header)))
    moments = {
        field: dict(zip(cells["row"], _moments(cells[field], dialect), strict=True))
        for field in ("ts", "start_time")
        if field in headers
    }
    is_liability = header_key(headers["stake"]) in ("amount", "liability", "risk", "risked")
    for row, numbers in bet_sheets.rows_of_bets(cells, dialect):
        texts = {
            field: _FORMULA_GUARD.sub("", " ".join(text.split()))
            for field in headers
            if not is_blank(text := row[field] or "")
        }
        if texts.keys() & {"price", "outcome"}:  # any other row is a note or a sum
            values = numbers | {field: by_row[row["row"]] for field, by_row in moments.items()}
            yield Row(row["row"], texts, values, is_own, is_liability)


def _moments(texts: pl.Series, dialect: Dialect) -> Iterator[Moment | None]:
    serial = texts.str.extract(r"^\s*(\d{5})\s*$").cast(pl.Int32, strict=False)  # a date that has lost its format
    dates = (serial - _SERIAL_OF_1970).cast(pl.Date).cast(pl.String)
    texts = dates.fill_null(texts.str.replace(_MIDNIGHT, ""))
    is_day = ~texts.str.contains(r":|^\s*\d{9,}").fill_null(False)
    zone = dialect.options.timezone
    days = parse_times(texts, replace(dialect, utc_fields=frozenset([texts.name]))).values
    times = parse_times(texts.set(is_day, None), dialect).values
    for day, time, is_whole_day in zip(days, times, is_day, strict=True):
        if not is_whole_day or not day:
            yield time and Moment(time, time, time, f"{time.astimezone(UTC):%F}")
            continue
        start = day.replace(tzinfo=ZoneInfo(zone or "UTC"))
        # Games are played from the morning in New Zealand until midnight in California.
        before, after = (timedelta(), timedelta()) if zone else (timedelta(hours=2), timedelta(hours=8))
        yield Moment(start, start - before, start + timedelta(days=1) + after, f"{day:%F}")

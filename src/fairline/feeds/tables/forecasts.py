"""A sheet of forecasts that names each game by its date and teams."""

from contextlib import ExitStack
from dataclasses import replace

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.files.table import Table, find_table, read_table
from fairline.feeds.files.workbook import is_workbook, open_sheets
from fairline.feeds.options import ReadOptions
from fairline.feeds.packets.cells import FIELDS, Row, parse_amounts, with_faults
from fairline.feeds.parsing import names
from fairline.feeds.parsing.cells import translate
from fairline.feeds.parsing.columns import GAME_FIELDS, TICK_FIELDS, find_fields, says_utc, spellings
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.json_text import is_json
from fairline.feeds.parsing.times import parse_times
from fairline.feeds.tables.tick_files import is_priced

MAX_GAMES = 50_000
_FORECAST_WORDS = ("pred", "predicted", "proj", "projected", "expected", "model", "forecast", "my")


def _chance_names(*stems: str) -> str:
    words = ("prob", "probability", "chance", "pct")
    return " ".join(f"{stem}_{word} {word}_{stem} p_{stem}" for stem in stems for word in words)


def _score_names(*stems: str) -> str:
    return " ".join(f"{word}_{stem} {stem}_{word}" for stem in stems for word in _FORECAST_WORDS)


_FORECASTS = {
    "home_chance": _chance_names("home_win", "home"),
    "draw_chance": _chance_names("draw", "tie"),
    "away_chance": _chance_names("away_win", "away"),
    "home_margin": _score_names("margin", "home_margin"),
    "total_score": _score_names("total"),
}
_ERRORS = dict.fromkeys(("nu", "sigma", "margin_sigma", "total_sigma"), "")
_NAMES = {side: f"{TICK_FIELDS[side]} {GAME_FIELDS[side]}" for side in ("home", "away")}
_NAMES |= {"sport": TICK_FIELDS["sport"], "author": FIELDS["author"]}
_TIMES = {
    "date": f"start_date {GAME_FIELDS['start_date']} start_time {TICK_FIELDS['start_time']}",
    "ts": "timestamp made made_at created_at updated_at published_at as_of forecast_time forecast_date",
}
FORECAST_FIELDS = _NAMES | _TIMES | _FORECASTS | _ERRORS


def is_forecast_sheet(file: InputFile, options: ReadOptions) -> bool:
    headers = [] if is_json(file.head) else _table(file, options).headers
    if not find_fields(headers, _FORECASTS, options.columns):
        return False
    found = find_fields(headers, _NAMES | {"event_id": ""}, options.columns).keys()
    return {"home", "away"} <= found and "event_id" not in found and not is_priced(file, options)


def read_forecast_sheet(file: InputFile, options: ReadOptions) -> list[Row] | None:
    """None for any other file. A time with no offset is read in the options' zone; only `ts` needs one."""
    with ExitStack() as stack:
        sheet = stack.enter_context(open_sheets(file, options))[0] if is_workbook(file) else file
        if not is_forecast_sheet(sheet, options):
            return None
        table = _table(sheet, options)
        positions = _positions(table.headers, options)
        cells = pl.concat(read_table(sheet, table, positions))
    if len(cells) > MAX_GAMES:
        raise FairlineError(f"it is over the limit of {MAX_GAMES:,} forecasts. Split it into several files")
    cells = cells.with_columns(pl.lit(None, pl.String).alias(f) for f in (*FORECAST_FIELDS, "fault") if f not in cells)
    in_utc = frozenset(field for field in _TIMES if field in positions and says_utc(table.headers[positions[field]]))
    dialect = Dialect(options, in_utc)
    parsed = {field: translate(cells[field], names.optional_name, pl.String()) for field in _NAMES}
    parsed |= parse_amounts(cells, (*_FORECASTS, *_ERRORS), dialect)
    in_some_zone = replace(dialect, options=replace(options, timezone=options.timezone or "UTC"))
    parsed |= {"date": parse_times(cells["date"], in_some_zone), "ts": parse_times(cells["ts"], dialect)}
    return with_faults(cells, parsed).fill_nan(None).to_dicts()


def _table(file: InputFile, options: ReadOptions) -> Table:
    return find_table(file, [*spellings(_FORECASTS), *options.columns.values()])


def _positions(headers: list[str], options: ReadOptions) -> dict[str, int]:
    """A plain `margin` or `total` is a forecast only if the sheet has no scores. Otherwise it would be the result."""
    fields = dict(FORECAST_FIELDS)
    if not any("score" in header.lower() for header in headers):
        fields |= {"home_margin": f"{fields['home_margin']} margin", "total_score": f"{fields['total_score']} total"}
    if "date" not in (positions := find_fields(headers, fields, options.columns)):
        raise FairlineError("its forecasts have no date. Name that column with --column date=HEADER")
    return positions

"""The rules of the tick format, applied to a frame of raw cells a column at a time."""

from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.feeds.parsing import names
from fairline.feeds.parsing.cells import ParsedColumn, distinct, repeated, translate
from fairline.feeds.parsing.columns import REQUIRED
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.limits import MAX_DAYS_AFTER_START, MAX_HANDICAP
from fairline.feeds.parsing.numbers import learn_decimal_marks, parse_numbers, parse_prices
from fairline.feeds.parsing.times import parse_times
from fairline.feeds.rejects import EXCERPT_LENGTH
from fairline.jit.records import HOUR
from fairline.ticks import NAME, TICKS, Action, Batch

_NAME_RULES = {
    "event_id": names.name,
    "sport": names.key,
    "home": names.name,
    "away": names.name,
    "book": names.key,
    "market": names.market,
    "period": names.period,
    "subject": names.optional_name,
    "outcome": names.outcome,
}
_REASONS = {"ts": "bad time", "start_time": "bad time"} | dict.fromkeys(_NAME_RULES, "bad name")
_TERMS = ("price", "limit", "line", "start_time")  # a row with only these wrong still says whose bet it is, and when
WITHOUT_LINE = {"h2h", "h2h_3_way", "outrights"}
WITH_LINE = {"spreads", "totals", "alternate_spreads", "alternate_totals"}


Fault = tuple[str, str, pl.Series]  # the reason, the field, and a mask of the rows


def normalise(
    raw: pl.DataFrame, source: str, dialect: Dialect | None = None, received: datetime | None = None
) -> Batch:
    """Split raw rows into ticks, in the same order, and rejects.

    `raw` has any of the tick format's fields, as text or typed. It may also have `row`, each row's line
    number, and an adapter may set `source`, `feed`, `action` and `received` for each row. `received` stands
    in for a missing `ts`. Raises FairlineError if the source as a whole is ambiguous.
    """
    given = {column.name: column for column in raw.get_columns()}
    parsed = _parse(given, dialect or Dialect())
    columns = {field: values for field, (values, _) in parsed.items()}
    defaults = {"action": Action.PRICE.value, "feed": "ticks", "lay": False, "received": received}
    for field, dtype in TICKS.items():
        if field not in columns:
            columns[field] = given[field] if field in given else repeated(defaults.get(field), dtype, raw.height)
    own_times = columns["ts"]
    if own_times.has_nulls():
        columns["ts"] = own_times.fill_null(columns["received"])
    columns["step"] = columns["ts"].cast(pl.Int64)

    faults = [
        (_REASONS.get(field, f"bad {field}"), field, bad)
        for field, (_, bad) in parsed.items()
        if bad is not None and field != "line"
    ]
    faults += _missing_fields(columns, given)
    markets = _split_lay_markets(columns)
    faults += _check_lines(columns, markets, parsed["line"].bad if "line" in parsed else None)
    if "period" in columns and columns["period"].count():
        columns["market"] = _with_periods(columns["market"], columns["period"])
    if dialect and dialect.may_have_stray_dates:
        faults += _long_after_the_start(columns)
    if columns["limit"].count():
        faults.append(("bad limit", "limit", ~columns["limit"].is_finite() | (columns["limit"] < 0)))

    ticks = pl.DataFrame([columns[field].alias(field) for field in TICKS])
    faults = [fault for fault in faults if fault[2].any()]
    return _split(ticks, raw, own_times, faults, source) if faults else Batch(ticks)


def _parse(given: dict[str, pl.Series], dialect: Dialect) -> dict[str, ParsedColumn]:
    learn_decimal_marks((given[field] for field in ("price", "line", "limit") if field in given), dialect)
    parsed = {}
    for field, column in given.items():
        if field in _NAME_RULES:
            text = column if column.dtype == NAME else column.cast(pl.String).cast(NAME)
            parsed[field] = translate(text, _NAME_RULES[field], NAME)
        elif field in ("ts", "start_time"):
            parsed[field] = parse_times(column, dialect)
        elif field in ("line", "limit"):
            parsed[field] = parse_numbers(column, dialect)
        elif field == "price":
            parsed[field] = parse_prices(column, dialect)
        elif field == "side":
            parsed[field] = translate(column.cast(pl.String), names.is_lay, pl.Boolean())
    return parsed


def _missing_fields(columns: dict[str, pl.Series], given: dict[str, pl.Series]) -> list[Fault]:
    faults = []
    for field in REQUIRED:
        # A null price is a withdrawal, but only where the source has prices at all.
        if columns[field].has_nulls() and not (field == "price" and field in given):
            faults.append(("missing field", field, columns[field].is_null()))
    if "action" in given:
        is_price = given["action"] == Action.PRICE.value
        faults = [(why, field, rows if field == "event_id" else rows & is_price) for why, field, rows in faults]
    return faults


def _long_after_the_start(columns: dict[str, pl.Series]) -> list[Fault]:
    """Once stored, such a tick would make its event's true prices look old."""
    delay = columns["step"].to_numpy() - columns["start_time"].cast(pl.Int64).to_numpy()
    is_stray = delay > MAX_DAYS_AFTER_START * 24 * HOUR
    return [("long after the start", "ts", pl.Series(is_stray))] if is_stray.any() else []


def _split_lay_markets(columns: dict[str, pl.Series]) -> set[str]:
    """Move `side` and the suffix of `h2h_lay` into `lay`. Returns the markets that remain."""
    markets = distinct(columns["market"])
    if "side" in columns:
        columns["lay"] = columns["side"].fill_null(False)
    if lay_markets := {market for market in markets if market.endswith("_lay")}:
        columns["lay"] |= pl.Series(_is_in(columns["market"], lay_markets))
        columns["market"] = translate(columns["market"], lambda key: key.removesuffix("_lay"), NAME).values
    return {market.removesuffix("_lay") for market in markets}


def _with_periods(markets: pl.Series, periods: pl.Series) -> pl.Series:
    """Part of a game is a market of its own: `h2h_h1`. A key that already names the part is kept."""
    market, suffix = pl.lit(markets).cast(pl.String), "_" + pl.lit(periods).cast(pl.String)
    return pl.select(pl.coalesce(market.str.strip_suffix(suffix) + suffix, market).cast(NAME)).to_series()


def _check_lines(columns: dict[str, pl.Series], markets: set[str], unread: pl.Series | None) -> list[Fault]:
    """Drop the lines of markets that have none, and check the rest."""
    market = columns["market"]
    lines = columns["line"].to_numpy() + 0.0  # never -0.0
    absent = columns["line"].is_null().to_numpy()
    bad = ~absent & ~(np.abs(lines) <= MAX_HANDICAP)
    if unread is not None:
        bad |= unread.to_numpy()
    if markets & WITHOUT_LINE and (bad.any() or not absent.all()):
        lineless = _is_in(market, markets & WITHOUT_LINE)
        lines[lineless], bad[lineless] = np.nan, False
    columns["line"] = pl.Series(lines, nan_to_null=True)
    missing = absent & _is_in(market, markets & WITH_LINE)
    return [("bad line", "line", pl.Series(bad)), ("missing line", "line", pl.Series(missing))]


def _is_in(names: pl.Series, wanted: set[str]) -> NDArray[np.bool_]:
    """As Series.is_in, at a tenth of its fixed cost."""
    codes = names.to_physical().to_numpy()
    found = np.zeros(len(codes), np.bool_)
    for name in wanted:
        found |= codes == NAME.categories[name]
    return found


def _split(ticks: pl.DataFrame, raw: pl.DataFrame, times: pl.Series, faults: list[Fault], source: str) -> Batch:
    """Reject each faulty row once, for its first fault. One that still names its bet ends that bet's old price."""

    def detail(field: str) -> pl.Expr:
        cell = pl.col(field) if field in raw.columns else pl.lit(None)
        if raw.schema.get(field) == pl.Datetime:  # it may be too far off for a calendar
            cell = cell.to_physical()
        text = cell.cast(pl.String).str.slice(0, EXCERPT_LENGTH)
        return pl.format(f"{field} '{{}}'", text).fill_null(f"no {field}")

    reasons = (pl.when(rows).then(pl.lit(reason)) for reason, _, rows in faults)
    judged = raw.select(
        ts=pl.lit(times),
        source=pl.col("source") if "source" in raw.columns else pl.lit(source),
        line=(pl.col("row") if "row" in raw.columns else pl.row_index() + 1).cast(pl.Int64),
        reason=pl.coalesce(reasons),
    )
    bad = judged["reason"].is_not_null()
    details = (pl.when(rows.filter(bad)).then(detail(field)) for _, field, rows in faults)
    rejects = judged.filter(bad).with_columns(raw.filter(bad).select(detail=pl.coalesce(details)))
    is_unplaced = np.zeros(len(ticks), np.bool_)
    for _, field, rows in faults:
        is_unplaced |= field not in _TERMS and rows.fill_null(False).to_numpy()
    is_refused = bad & ~pl.Series(is_unplaced) & (ticks["action"] == Action.PRICE.value)
    refused = pl.lit(is_refused)
    ticks = ticks.with_columns(
        pl.when(~refused).then(pl.col("price", "limit", "start_time")),
        action=pl.when(refused).then(Action.REFUSED.value).otherwise("action"),
    )
    return Batch(ticks.filter(~bad | is_refused), rejects)

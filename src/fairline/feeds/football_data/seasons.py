"""Seasons from football-data.co.uk: one wide row a match, with early and closing prices."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from fairline.feeds.files.input_file import InputFile
from fairline.feeds.files.table import find_table, read_table
from fairline.feeds.football_data.keys import BOOKS, SPORTS
from fairline.feeds.normalise import normalise
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.cells import ParsedColumn
from fairline.feeds.parsing.columns import find_fields, header_key
from fairline.feeds.parsing.dialect import AmbiguousError, Dialect
from fairline.feeds.parsing.numbers import learn_decimal_marks, parse_numbers
from fairline.feeds.parsing.scores import final_scores
from fairline.feeds.parsing.times import parse_times
from fairline.feeds.rejects import excerpt
from fairline.ticks import NAME, TIME, Batch

_ZONE = "Europe/London"  # also for matches abroad
_MATCH_FIELDS = {
    "div": "",
    "country": "",
    "league": "",
    "date": "",
    "time": "",
    "home": "HomeTeam HT",
    "away": "AwayTeam AT",
    "home_score": "FTHG HG",
    "away_score": "FTAG AG",
}
_BETS = {
    "H": ("h2h", "home"),
    "D": ("h2h", "draw"),
    "A": ("h2h", "away"),
    ">2.5": ("totals", "over"),
    "<2.5": ("totals", "under"),
    "AHH": ("spreads", "home"),
    "AHA": ("spreads", "away"),
}


class _PriceColumn(NamedTuple):
    header: str
    book: str
    market: str
    outcome: str
    closing: bool
    handicap: str | None  # the header of the home side's line


# Built from the prefixes, because headers cannot be split: BFD is Betfair's draw and BFDH Betfred's home.
_PRICE_HEADERS = {
    header_key(prefix + closing + suffix): (prefix, bool(closing), *bet)
    for prefix in BOOKS
    for closing in ("", "C")
    for suffix, bet in _BETS.items()
}


def is_season(file: InputFile, options: ReadOptions) -> bool:
    keys = set(map(header_key, find_table(file, options.columns.values()).headers))
    main, extra = {"div", "date"}, {"country", "league", "date", "home", "away"}
    return (main <= keys or extra <= keys) and not keys & {"price", "odds"}


def read_season(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    table = find_table(file, options.columns.values())
    positions = {header_key(header): position for position, header in enumerate(table.headers)}
    columns = _price_columns(positions)
    numbers = {column.header for column in columns} | {c.handicap for c in columns if c.handicap}
    wanted = find_fields(table.headers, _MATCH_FIELDS, {}) | {header: positions[header] for header in numbers}
    # Old seasons leave off the blank cells at the end of a row.
    for raw in read_table(file, replace(table, shortest_row=1), wanted):
        absent = (pl.lit(None, pl.String).alias(field) for field in _MATCH_FIELDS if field not in wanted)
        matches = _matches(raw.with_columns(absent), file, options)
        batch = _ticks(matches, columns, file.name, options) if columns else Batch()
        yield replace(batch, results=final_scores(matches, file.reject))


def _price_columns(positions: dict[str, int]) -> list[_PriceColumn]:
    columns = []
    for header in positions:
        if header in _PRICE_HEADERS:
            prefix, closing, market, outcome = _PRICE_HEADERS[header]
            lines = ["ahch"] if closing else [f"{prefix.lower()}ah", "ahh", "bbahh"]
            handicap = next((line for line in lines if line in positions and market == "spreads"), None)
            columns.append(_PriceColumn(header, BOOKS[prefix], market, outcome, closing, handicap))
    return columns


def _matches(raw: pl.DataFrame, file: InputFile, options: ReadOptions) -> pl.DataFrame:
    """Add each match's id, sport and times, and reject those that cannot be placed."""
    raw = raw.with_columns(pl.col(*_MATCH_FIELDS).str.strip_chars().replace("", None))
    raw = raw.with_columns(kick_off=pl.format("{} {}", "date", pl.col("time").fill_null("15:00")))
    raw = raw.with_columns(start_time=_starts(raw["kick_off"], options).values)
    placed = pl.all_horizontal(pl.col("start_time", "home", "away").is_not_null())
    for line, kick_off, start in raw.filter(~placed).select("row", "kick_off", "start_time").iter_rows():
        if kick_off and not start:
            file.reject(line, "bad time", f"start_time {excerpt(kick_off)}")
        else:
            file.reject(line, "missing field", "no team" if start else "no date")

    start = pl.col("start_time")
    local = start.dt.convert_time_zone(_ZONE).dt.replace_time_zone(None)
    # The site samples on Friday by 17:00 for Friday to Monday, and on Tuesday by 13:00 for the rest.
    since_friday = (local.dt.weekday().cast(pl.Int64) + 2) % 7
    sampled = local.dt.truncate("1d") + (
        pl.when(since_friday <= 3)
        .then(pl.duration(days=-since_friday, hours=17))
        .otherwise(pl.duration(days=4 - since_friday, hours=13))
    )
    division = _slug(pl.coalesce("div", pl.concat_str("country", "league", separator=" ")), "_")
    return raw.filter(placed).with_columns(
        event_id=pl.format("{}-{}-v-{}", local.dt.date(), _slug(pl.col("home")), _slug(pl.col("away"))),
        sport=("soccer_" + division.replace(SPORTS)).fill_null("soccer"),
        early=pl.min_horizontal(sampled.dt.replace_time_zone(_ZONE).cast(TIME), start - pl.duration(hours=3)),
        close=start - pl.duration(minutes=1),
    )


def _starts(kick_offs: pl.Series, options: ReadOptions) -> ParsedColumn:
    """The site puts the day first, but a spreadsheet may have saved the dates the other way."""
    kick_offs = kick_offs.str.replace(r"^(\d\d/\d\d/)(9\d) ", "${1}19$2 ")
    kick_offs = kick_offs.str.replace(r"^(\d\d/\d\d/)(\d\d) ", "${1}20$2 ")
    with suppress(AmbiguousError):
        return parse_times(kick_offs, Dialect(ReadOptions(timezone=_ZONE)))
    return parse_times(kick_offs, Dialect(ReadOptions(timezone=_ZONE, date_order=options.date_order or "dmy")))


def _slug(name: pl.Expr, gap: str = "-") -> pl.Expr:
    return name.str.to_lowercase().str.replace_all(r"[\W_]+", gap).str.strip_chars(gap)


def _ticks(matches: pl.DataFrame, columns: list[_PriceColumn], source: str, options: ReadOptions) -> Batch:
    """One row for each filled price cell, match by match."""
    blank = matches["date"].clear(matches.height)
    prices = pl.concat([matches[column.header] for column in columns])
    lines = pl.concat([matches[column.handicap] if column.handicap else blank for column in columns])
    dialect = Dialect(replace(options, price_format="decimal"))
    learn_decimal_marks([prices, lines], dialect)
    number, unread = parse_numbers(prices, dialect)
    index = pl.int_range(len(prices))
    cells = pl.DataFrame({"price": prices, "number": number, "line": parse_numbers(lines, dialect).values})
    cells = cells.with_columns(match=index % max(matches.height, 1), column=index // max(matches.height, 1))
    cells = cells.filter((pl.col("number") > 1) | (False if unread is None else pl.lit(unread)))
    cells = cells.sort("match", maintain_order=True)

    names = pl.col("event_id", "sport", "home", "away").cast(NAME)
    events = matches.select(names, "start_time", "early", "close", "row")[cells["match"]]
    bets = pl.DataFrame(columns).select(pl.col("book", "market", "outcome").cast(NAME), "closing")
    line = pl.col("line")
    raw = pl.DataFrame([*events, *bets[cells["column"]], cells["price"], cells["line"]]).with_columns(
        ts=pl.when("closing").then("close").otherwise("early"),
        line=pl.when(market="totals").then(2.5).when(outcome="away").then(-line).otherwise(line),
        feed=pl.lit("football_data", NAME),
    )
    return normalise(raw, source, dialect)

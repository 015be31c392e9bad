"""Each row's game: its teams, start, sport and id, and the times at which its prices are dated."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

import numpy as np
import polars as pl

from fairline.feeds.files.input_file import InputFile
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing import names
from fairline.feeds.parsing.cells import translate
from fairline.feeds.parsing.dialect import AmbiguousError, Dialect
from fairline.feeds.parsing.scores import ONE_CELL_SCORES
from fairline.feeds.parsing.split_times import MIDNIGHT, join_dates
from fairline.feeds.parsing.times import parse_times
from fairline.feeds.rejects import excerpt
from fairline.feeds.reshaping.fields import with_teams
from fairline.feeds.reshaping.headers import CLOSE, OPEN
from fairline.feeds.reshaping.layout import EARLY, Layout
from fairline.ticks import NAME, TIME

# Further apart than a price lasts, so that prices of different moments are never judged against each other.
BEFORE_START = {OPEN: timedelta(hours=24), EARLY: timedelta(hours=3), CLOSE: timedelta(minutes=1)}
_HAS_TIME = r"(?i)\d:\d\d|\d\s*[ap]\.?m|\d{9}|\d[T_]\d{4}"
_SHORT_YEAR = r"\d\d/\d\d/\d\d "
_MARKS = ("rot", "home_score", "away_score", *ONE_CELL_SCORES)  # these tell a day's two games apart
_SAME_START = 30 * 60 * 10**6  # microseconds by which a game with no id may move


def with_times(cells: pl.DataFrame, layout: Layout, dialect: Dialect) -> pl.DataFrame:
    """Adds `seen` and `start` as times, with the start's text in `start_time`. Bad ones are null."""
    nothing, publisher = pl.lit(None, pl.String), layout.publisher
    day, clock = (
        pl.col(field).str.strip_chars().replace("", None) if field in cells.columns else nothing
        for field in ("start_date", "start_time")
    )
    cells = join_dates(cells.with_columns(start_date=day, start_time=clock, day=day.str.replace(MIDNIGHT, "")))
    given = cells["start_time"].fill_null(cells["day"])
    is_dated_only = ~given.str.contains(_HAS_TIME)
    texts = given.zip_with(~is_dated_only.fill_null(False), given + f" {publisher.usual_start}")
    if re.match(_SHORT_YEAR, str(texts.first(ignore_nulls=True))):  # whole years are far quicker to read
        texts = texts.str.replace(r"^(../../)([89].) ", "${1}19$2 ").str.replace(r"^(../../)(..) ", "${1}20$2 ")
    zone = publisher.zone or dialect.options.timezone or ("UTC" if is_dated_only.all() else None)
    zoned = replace(dialect, options=replace(dialect.options, timezone=zone))
    try:
        starts = parse_times(texts, zoned).values
    except AmbiguousError:
        if not publisher.date_order or dialect.more_to_come:
            raise
        zoned.options = replace(zoned.options, date_order=publisher.date_order)
        starts = parse_times(texts, zoned).values
    local = starts.dt.convert_time_zone(zone or "UTC").dt.replace_time_zone(None)
    seen = parse_times(cells["ts"], dialect).values if "ts" in cells.columns else pl.lit(None, TIME)
    return cells.with_columns(start_time=given, is_dated_only=is_dated_only, start=starts, local=local, seen=seen)


class Games:
    """Use one instance for all the chunks of a file, since it remembers the ids that it has made."""

    def __init__(self, layout: Layout, file: InputFile) -> None:
        self._layout, self._file = layout, file
        self._listed: dict[str, list[tuple[int, object, str]]] = defaultdict(list)

    def of(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Usable rows, with `event_id`, `sport`, `start_time` and times for opening, early and closing prices."""
        layout, publisher = self._layout, self._layout.publisher
        rows = self._without_faulty_rows(with_teams(rows))
        start = pl.col("start")
        times = {moment: start - lead for moment, lead in BEFORE_START.items()}
        if publisher.sampled_at:
            sampled = publisher.sampled_at(pl.col("local")).dt.replace_time_zone(publisher.zone).cast(TIME)
            times[EARLY] = pl.min_horizontal(sampled, times[EARLY])
        return rows.with_columns(
            **times,
            event_id=pl.col("event_id") if "event_id" in layout.fields else self._ids(rows),
            sport=self._sports(rows),
            # Beside prices with times of their own, an assumed start would let in-play prices pass for pre-match.
            start_time=pl.when(~pl.col("is_dated_only")).then(start) if self._layout.is_timed else start,
        )

    def assumed_start(self, options: ReadOptions) -> str:
        if self._layout.is_timed:
            return "Games with a date but no time have no start, so their in-play prices cannot be told from the rest"
        publisher = self._layout.publisher
        zone = publisher.zone or options.timezone or "UTC"
        return f"Games with a date but no time are taken to start at {publisher.usual_start[:5]} {zone}"

    def _without_faulty_rows(self, rows: pl.DataFrame) -> pl.DataFrame:
        faults = {"start_time": pl.col("start").is_null() & pl.col("start_time").is_not_null()}
        if self._layout.is_timed:
            faults["ts"] = pl.col("seen").is_null()
        elif self._layout.has_start:
            faults["start_time"] = pl.col("start").is_null()
        for field in ("event_id",) if "event_id" in self._layout.fields else ("home", "away"):
            faults[field] = pl.col(field).is_null()
        fault = rows.select(pl.coalesce(pl.when(is_so).then(pl.lit(field)) for field, is_so in faults.items()))
        if not (faulty := fault.to_series()).count():
            return rows
        for row in rows.with_columns(fault=faulty).drop_nulls("fault").iter_rows(named=True):
            if text := row[row["fault"]]:
                self._file.reject(row["row"], "bad time", f"{row['fault']} {excerpt(text)}")
            else:
                self._file.reject(row["row"], "missing field", f"no {row['fault']}")
        return rows.filter(faulty.is_null())

    def _sports(self, rows: pl.DataFrame) -> pl.Expr:
        layout = self._layout
        given: list[pl.Expr | pl.Series] = [pl.col("sport")] if "sport" in layout.fields else []
        if "league" in layout.fields:
            is_extra = "country" in layout.fields
            leagues = rows["country"] + " " + rows["league"] if is_extra else rows["league"]
            given.append(
                translate(leagues, lambda name: layout.publisher.sport_of(_slug(name, "_")), pl.String()).values
            )
        return pl.coalesce(*given, pl.lit(layout.sport, pl.String))

    def _ids(self, rows: pl.DataFrame) -> pl.Series:
        """Such as `2027-03-02-owls-v-foxes`. The same teams' second game of a day ends in `-2`."""
        # A file of polls may list only the later of two games, so there the id has the time as well.
        has_time = pl.lit(self._layout.is_timed) & ~pl.col("is_dated_only")
        local = pl.col("local")
        marks = [] if self._layout.is_timed else [name for name in _MARKS if name in rows.columns]
        if marks and "period" in rows.columns:  # a half has its own score and number, but is the same game
            is_whole = translate(rows["period"], names.period, pl.String()).values.is_null()
            rows = rows.with_columns(pl.when(is_whole).then(pl.col(marks)))
        keys = ["home", "away", "start", *marks]
        _, first, game = np.unique(rows[keys].hash_rows().to_numpy(), return_index=True, return_inverse=True)
        games = rows[np.sort(first)].select(
            "home",
            "away",
            pl.col("start").cast(pl.Int64).fill_null(0),
            day=local.dt.to_string("%Y-%m-%d-").fill_null(""),
            time=pl.when(has_time).then(local.dt.to_string("%H%M-")).fill_null(""),
            mark=pl.concat_str(pl.lit(""), *marks, separator=" "),
        )
        ids = pl.Series([self._id(*cells) for cells in games.iter_rows()], dtype=NAME)
        return ids.gather(first.argsort().argsort()[game])

    def _id(self, home: str, away: str, start: int, day: str, time: str, mark: str | None) -> str:
        teams = f"{_slug(home)}-v-{_slug(away)}"
        listed = self._listed[day + teams]
        for other_start, other_mark, event_id in listed:
            if abs(start - other_start) < _SAME_START and (mark == other_mark or None in (mark, other_mark)):
                return event_id
        event_id = day + time + teams + (f"-{len(listed) + 1}" if listed and not time else "")
        listed.append((start, mark, event_id))
        return event_id


@lru_cache(maxsize=4096)
def _slug(name: str, gap: str = "-") -> str:
    return re.sub(r"[\W_]+", gap, unicodedata.normalize("NFC", name).lower()).strip(gap)

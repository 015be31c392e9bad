"""Ticks and results from a table of any layout."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.grid import Grid, read_ahead
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.normalise import normalise
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.columns import says_utc
from fairline.feeds.parsing.dialect import AmbiguousError, Dialect
from fairline.feeds.parsing.numbers import check_long_prices
from fairline.feeds.rejects import excerpt
from fairline.feeds.reshaping.games import Games, with_times
from fairline.feeds.reshaping.handicaps import favourites
from fairline.feeds.reshaping.layout import Layout
from fairline.feeds.reshaping.melting import QUOTE_FIELDS, melt, with_previous
from fairline.feeds.reshaping.scores import Scores, in_neutral_order
from fairline.ticks import Batch

Result = TypeVar("Result")

_MOST_REPEATS = 0.1  # of the rows. With more repeats than this, the table is a history that lacks its time column


def read_reshaped(grid: Grid, layout: Layout, options: ReadOptions) -> Iterator[Batch]:
    file, publisher = grid.file, layout.publisher
    utc = {field for field, position in layout.fields.items() if says_utc(grid.headers[position])}
    options = replace(options, price_format="decimal") if publisher.is_coded else options
    dialect = Dialect(options, frozenset(utc), more_to_come=True, may_have_stray_dates=True)

    def retry_if_ambiguous(step: Callable[[], Result]) -> Result:
        try:
            return step()
        except AmbiguousError:
            _learn_dialect(grid, layout, dialect)
            return step()

    def ticks_of(rows: pl.DataFrame) -> Batch:
        batch = normalise(melt(rows, layout, dialect), file.name, dialect)
        check_long_prices(batch.ticks, dialect)
        return batch

    games, repeats, scores, earlier = Games(layout, file), _RepeatedRows(layout, file), Scores(layout, file), None
    for cells in read_ahead(grid.text(layout.positions)):
        rows = retry_if_ambiguous(partial(with_times, in_neutral_order(cells, layout), layout, dialect))
        if rows["is_dated_only"].any():
            file.note(games.assumed_start(options))
        rows = repeats.drop_from(games.of(rows))
        scores.add(rows)
        if layout.follows_favourite:
            rows = _with_favourites(rows, layout, file)
        if layout.prices and rows.height:
            if layout.is_timed and not layout.is_long:
                rows, earlier = with_previous(rows, earlier)
            yield retry_if_ambiguous(partial(ticks_of, rows))
    yield scores.results()


def _with_favourites(rows: pl.DataFrame, layout: Layout, file: InputFile) -> pl.DataFrame:
    """Adds `favoured`. Where the favourite is neither team, only a level spread keeps its prices."""
    rows, refused = rows.with_columns(favourites(rows)), dict[int, str | None]()
    for column in (one for one in layout.prices if one.follows_favourite):
        is_lost = pl.col("favoured").is_null() & pl.col(str(column.line)).str.contains("[1-9½]").fill_null(False)
        refused |= dict(rows.filter(is_lost).select("row", "favourite").iter_rows())
        rows = rows.with_columns(pl.when(~is_lost).then(pl.col(str(column.position))))
    for line, name in refused.items():
        file.reject(line, "bad line", f"the favourite {excerpt(name or '')} is neither team")
    return rows


def _learn_dialect(grid: Grid, layout: Layout, dialect: Dialect) -> None:
    """Scan the whole file for its formats, as a later row may resolve what is ambiguous in an early one."""
    for cells in grid.text(layout.positions, silently=True):
        with suppress(AmbiguousError):
            with_times(cells, layout, dialect)
        if layout.prices:
            prices = pl.concat([cells[str(column.position)] for column in layout.prices])
            with suppress(AmbiguousError):
                normalise(prices.to_frame("price"), "", dialect)
    dialect.more_to_come = False


class _RepeatedRows:
    """Rejects a second row for a bet if nothing says which came first, or prices of two times would share a step."""

    def __init__(self, layout: Layout, file: InputFile) -> None:
        self._layout, self._file = layout, file
        self._seen = pl.DataFrame(schema={"bet": pl.UInt64, "prices": pl.UInt64})

    def drop_from(self, rows: pl.DataFrame) -> pl.DataFrame:
        layout = self._layout
        if not layout.prices or (layout.is_timed and "event_id" in layout.fields):
            return rows
        bet = [pl.col(field) for field in (*QUOTE_FIELDS, "seen") if field in rows.columns]
        if layout.is_timed or "market" in layout.fields:  # then another line is another bet
            bet += [pl.col(str(line)) for line in {column.line for column in layout.prices} - {None}]
        # Some tables give each market a row of its own.
        firsts = {column.bet.market: column.position for column in reversed(layout.prices)}
        bet += [pl.col(str(position)).is_null() for position in firsts.values()]
        keys = rows.select(bet=pl.struct(bet).hash())
        prices = rows.select(str(column.position) for column in layout.prices).hash_rows()
        known = pl.concat([self._seen, keys.with_columns(prices=prices)])
        self._seen = known.clear() if layout.is_timed else known
        if known["bet"].n_unique() == known.height:
            return rows
        is_repeat = known.select(pl.col("prices") != pl.col("prices").first().over("bet"))["prices"].tail(rows.height)
        repeats = rows.filter(is_repeat).select("row", pl.col("event_id").cast(pl.String))
        if repeats.height > _MOST_REPEATS * rows.height:
            line, event_id = repeats.row(0)
            raise FairlineError(
                f"line {line} gives other prices for {excerpt(event_id)}, and nothing tells the two rows apart. "
                "Name the column that does, with --column ts=HEADER, book=HEADER, market=HEADER or event_id=HEADER"
            )
        for line, event_id in repeats.iter_rows():
            self._file.reject(line, "repeated row", f"an earlier row has other prices for {excerpt(event_id)}")
        return rows.filter(~is_repeat)

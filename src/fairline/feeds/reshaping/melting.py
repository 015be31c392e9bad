"""From a row for each game to a row for each price."""

import numpy as np
import polars as pl

from fairline.feeds.parsing import names
from fairline.feeds.parsing.cells import is_blank, repeated, translate
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.numbers import learn_decimal_marks, parse_numbers
from fairline.feeds.reshaping.handicaps import with_halves_joined
from fairline.feeds.reshaping.headers import TEAMS, TOTALS
from fairline.feeds.reshaping.layout import Layout
from fairline.ticks import NAME

QUOTE_FIELDS = ("event_id", "book", "market", "period", "subject", "outcome", "side")  # rows that replace each other
_NAMES = ("event_id", "sport", "home", "away", "book", "market", "period", "subject", "outcome")
_NOT_OFFERED = frozenset({"nl", "off", "otb", "nan", "--", "\N{EN DASH}", "\N{EM DASH}"})


def is_offered(text: str) -> bool:
    return not (is_blank(text) or text.strip().lower() in _NOT_OFFERED)


def with_previous(games: pl.DataFrame, earlier: pl.DataFrame | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Puts the `earlier` rows first, and adds `previous`: the index of the row that each other row replaces.

    Also returns the `earlier` for the next chunk.
    """
    rows = games if earlier is None else pl.concat([earlier, games])
    key = pl.struct(field for field in QUOTE_FIELDS if field in rows.columns).hash()
    order = rows.select(key=key, seen="seen").with_row_index().sort("key", "seen", maintain_order=True)
    follows = (pl.col("key") == pl.col("key").shift()) & (pl.col("seen") > pl.col("seen").shift())
    previous = order.select("index", previous=pl.when(follows).then(pl.col("index").shift())).sort("index")["previous"]
    latest = order.filter(pl.col("key").ne_missing(pl.col("key").shift(-1)))["index"]
    is_new = pl.row_index() >= rows.height - games.height
    return rows.with_columns(previous=previous, is_new=is_new), rows[latest]


def melt(games: pl.DataFrame, layout: Layout, dialect: Dialect) -> pl.DataFrame:
    """Raw ticks for `normalise`, row by row. A blank is a withdrawal if the `previous` row had a price there."""
    columns, height = layout.prices, games.height
    prices = pl.concat([games[str(column.position)] for column in columns], rechunk=True)
    line_places = {at: place for place, at in enumerate({one.line: 0 for one in columns if one.line is not None}, 1)}
    line_texts = pl.concat([repeated(None, pl.String(), height), *(games[str(at)] for at in line_places)])
    line_texts = with_halves_joined(line_texts)
    learn_decimal_marks([prices, line_texts], dialect)

    prices, offered = _offered(prices, layout, dialect)
    is_quoted = offered.to_numpy().reshape(len(columns), height).T
    line_row = np.broadcast_to(np.arange(height)[:, None], is_quoted.shape)
    is_kept = is_quoted | layout.is_long
    if "previous" in games.columns:
        previous = games["previous"].fill_null(pl.int_range(height, eager=True)).to_numpy()
        is_timed = np.array([column.bet.moment is None for column in columns])
        is_kept = (is_quoted | (is_quoted[previous] & is_timed)) & games["is_new"].to_numpy()[:, None]
        line_row = np.where(is_quoted, line_row, previous[:, None])
    row, column = (index.astype(np.uint32) for index in is_kept.nonzero())  # as polars counts

    lines, unread = parse_numbers(line_texts.set(~_offered_cells(line_texts), None), dialect)
    lines = lines if unread is None else lines.set(unread, float("nan"))
    place = np.array([line_places.get(one.line, 0) if one.line is not None else 0 for one in columns])
    line = (
        lines.gather(place[column] * height + line_row[row, column]) * np.array([one.sign for one in columns])[column]
    )
    if layout.follows_favourite:
        follows = np.array([one.follows_favourite for one in columns])[column]
        line *= np.where(follows, games["favoured"].fill_null(1).to_numpy()[line_row[row, column]], 1)
    line = line.fill_null(pl.Series([one.bet.points for one in columns], dtype=pl.Float64).gather(column))
    price = prices.gather(column * height + row)
    if not (layout.is_long or (quoted := is_quoted[row, column]).all()):
        price = price.set(pl.Series(~quoted), None)

    moments = list({one.bet.moment or "seen": 0 for one in columns})
    moment = np.array([moments.index(one.bet.moment or "seen") for one in columns])
    ts = pl.concat([games[name] for name in moments], rechunk=True).gather(moment[column] * height + row)
    kept = [field for field in (*_NAMES, "start_time", "side", "limit", "row") if field in games.columns]
    cells = games.select(pl.col(field).cast(NAME) if field in _NAMES else field for field in kept)[row]
    return _with_bets(cells.with_columns(ts=ts, price=price, line=line), column, layout)


def _with_bets(cells: pl.DataFrame, column: np.typing.NDArray[np.uint32], layout: Layout) -> pl.DataFrame:
    """Adds what each price's header says, and fills in the rest from its row."""
    bets = [one.bet for one in layout.prices]
    said = {
        "book": [bet.book or (None if "book" in cells.columns else layout.book) for bet in bets],
        "market": [bet.market for bet in bets],
        "outcome": [bet.side for bet in bets],
        "period": [bet.period for bet in bets],
    }
    columns = cells.to_dict()
    for field, values in said.items():
        if any(values):
            own = pl.Series(values, dtype=NAME).gather(column)
            columns[field] = own if all(values) or field not in columns else own.fill_null(columns[field])
    columns["feed"] = repeated(layout.publisher.feed, NAME, cells.height)
    ticks = pl.DataFrame(columns)
    return _with_fitting_markets(ticks) if "market" in cells.columns and any(said["outcome"]) else ticks


def _with_fitting_markets(ticks: pl.DataFrame) -> pl.DataFrame:
    """Over and under columns are totals whatever the row's market. In a row of totals, `home_odds` has no outcome."""
    market = translate(ticks["market"], names.market, NAME).values
    is_total = market.is_in(["h2h", "spreads"]) & ticks["outcome"].is_in(TOTALS)
    is_unknown = (market == "totals") & ticks["outcome"].is_in(TEAMS)
    return ticks.with_columns(
        market=pl.when(is_total).then(pl.lit("totals", NAME)).otherwise("market"),
        outcome=pl.when(is_unknown).then(None).otherwise("outcome"),
    )


def _offered(prices: pl.Series, layout: Layout, dialect: Dialect) -> tuple[pl.Series, pl.Series]:
    """The prices, as numbers if they have had to be read already, and which of them are on offer."""
    if not layout.publisher.is_coded:
        return prices, _offered_cells(prices)
    numbers, unread = parse_numbers(prices, dialect)
    if unread is None:
        return numbers, (numbers.fill_nan(None) > 1).fill_null(False)
    return prices, _offered_cells(prices) & (numbers > 1).fill_null(True)


def _offered_cells(texts: pl.Series) -> pl.Series:
    is_number = texts.cast(pl.Float64, strict=False).is_not_nan().fill_null(False)
    if is_number.sum() == texts.count():
        return is_number
    return is_number | translate(texts.set(is_number, None), is_offered, pl.Boolean()).values.fill_null(False)

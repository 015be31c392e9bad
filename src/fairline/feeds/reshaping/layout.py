"""How one table is to be read, worked out from its headers, the user's options and its first rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from fairline.errors import FairlineError
from fairline.feeds.files.grid import Grid
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.columns import REQUIRED, TICK_FIELDS, header_key, list_headers, require_overrides
from fairline.feeds.parsing.scores import ONE_CELL_SCORES
from fairline.feeds.reshaping.column_sample import ColumnSample
from fairline.feeds.reshaping.fields import (
    SCORED_FIELDS,
    Fields,
    row_fields,
    with_bare_time_resolved,
    without_misread_side,
)
from fairline.feeds.reshaping.headers import CLOSE, OPEN, PRICE, TEAMS, TOTALS, Meaning
from fairline.feeds.reshaping.meanings import chosen_meanings, header_meanings
from fairline.feeds.reshaping.price_columns import PriceColumn, price_columns
from fairline.feeds.reshaping.publishers import Publisher, league_in
from fairline.feeds.reshaping.score_cells import is_home_first, score_column

EARLY = "early"  # a moment between OPEN and CLOSE
MAX_PRICE_COLUMNS = 2000


@dataclass(frozen=True)
class Layout:
    fields: Fields
    prices: list[PriceColumn]  # each one's moment is when its prices are dated: None for the row's own time
    publisher: Publisher
    book: str  # where neither a header nor the row names one
    sport: str | None
    ignored: set[int]  # the columns that --column leaves out

    @property
    def is_long(self) -> bool:
        return "price" in self.fields

    @property
    def is_timed(self) -> bool:
        return any(column.bet.moment is None for column in self.prices)

    @property
    def has_scores(self) -> bool:
        return any(field.startswith("home_") or field in ONE_CELL_SCORES for field in self.fields)

    @property
    def follows_favourite(self) -> bool:
        return any(column.follows_favourite for column in self.prices)

    @property
    def has_start(self) -> bool:
        return bool(self.fields.keys() & {"start_time", "start_date"})

    @property
    def is_tick_format(self) -> bool:
        """Whether its rows are ticks as they stand."""
        return self.fields.keys() >= set(REQUIRED) and not (self.has_scores or "matchup" in self.fields)

    @property
    def positions(self) -> dict[str, int]:
        """The position of each column to read, by field. A price's or a line's key is its position as text."""
        numbers = {at for column in self.prices for at in (column.position, column.line) if at is not None}
        rest = {field: at for field, at in self.fields.items() if field not in ("price", "line", "winner", "loser")}
        return rest | {str(position): position for position in sorted(numbers)}


def find_layout(grid: Grid, options: ReadOptions, publisher: Publisher) -> Layout:
    """Raises FairlineError, naming the option that would help, if the table cannot be read."""
    layout = _undated_layout(grid, options, publisher)
    if not layout.is_tick_format:
        has_any, layout = bool(layout.prices), replace(layout, prices=_dated(layout))
        _check(layout, grid.headers, has_any, options)
    return layout


def has_prices(grid: Grid, options: ReadOptions, publisher: Publisher) -> bool:
    return bool(_undated_layout(grid, options, publisher).prices)


def _undated_layout(grid: Grid, options: ReadOptions, publisher: Publisher) -> Layout:
    overrides = options.columns
    chosen, ignored = chosen_meanings(grid.headers, overrides)
    fields = without_misread_side(grid, row_fields(grid, overrides, publisher, [*chosen, *ignored]), overrides)
    own = {
        field: header for field, header in overrides.items() if field in (*TICK_FIELDS, *ONE_CELL_SCORES, "favourite")
    }
    require_overrides(grid.headers, fields, own)
    sport = options.sport or publisher.sport or league_in(PurePath(grid.file.name).name)
    layout = Layout(fields, [], publisher, options.book or publisher.book, sport, ignored)
    if "winner" in fields and fields.keys() & ONE_CELL_SCORES:
        raise FairlineError("it lists the winner first, so each side's score needs a column of its own")
    of_scores = {field: at for field, at in fields.items() if field in SCORED_FIELDS}
    if not layout.has_scores:  # a period describes a price as well as a score
        fields = {field: at for field, at in fields.items() if field in TICK_FIELDS or field not in SCORED_FIELDS}
    if fields.keys() >= set(REQUIRED):
        return replace(layout, fields=fields, prices=[PriceColumn(fields["price"], Meaning(PRICE), fields.get("line"))])

    fields = _without_lookalikes(grid.headers, with_bare_time_resolved(grid, fields, overrides), overrides)
    described = {position for field, position in fields.items() if field not in ("price", "line")} | ignored
    meanings, trusted = header_meanings(grid.headers, publisher, described, fields)
    meanings = {at: one for at, one in meanings.items() if one not in chosen.values()} | chosen
    if "outcome" in fields:
        meanings |= {fields[kind]: Meaning(kind) for kind in ("price", "line") if kind in fields}
    fields = {field: position for field, position in fields.items() if field not in ("price", "line")}
    if len(meanings) > MAX_PRICE_COLUMNS:
        raise FairlineError(f"it has over the limit of {MAX_PRICE_COLUMNS:,} columns of prices")
    prices = price_columns(meanings, fields, ColumnSample(grid, meanings, fields, trusted | chosen.keys()))
    if "winner" in fields:  # a price can change sides only with its opposite, and with no handicap
        bets = {column.bet for column in prices if column.line is None}
        prices = [
            column
            for column in prices
            if column.bet.side not in TEAMS or all(column.bet._replace(side=side) in bets for side in TEAMS)
        ]
    if "outcome" in fields and len(prices) == 1:
        fields["price"] = prices[0].position
    if (score := score_column(grid, fields, ignored)) is not None:
        has_draws = any(column.bet.side == "draw" for column in prices) or (sport or "").startswith("soccer")
        if is_home_first(grid, score, fields, has_draws=has_draws):
            fields |= {field: at for field, at in of_scores.items() if at != score} | {"home_away_score": score}
    return replace(layout, fields=fields, prices=prices)


def _without_lookalikes(headers: Sequence[str], fields: Fields, overrides: Mapping[str, str]) -> Fields:
    """Some headers of the tick format mean something else in a table of games."""
    unlikely = set()
    if "outcome" in fields and not (
        fields.keys() & {"market", "price"} or header_key(headers[fields["outcome"]]) == "team"
    ):
        unlikely.add("outcome")  # the result, or the game's name
    if "subject" in fields and header_key(headers[fields["subject"]]) == "description" and "market" not in fields:
        unlikely.add("subject")
    if fields.get("event_id", -1) == fields.get("matchup") and fields.keys() & {"start_time", "start_date"}:
        unlikely.add("event_id")  # the same teams may meet again
    if fields.get("start_date", -1) == fields.get("date") and "start_time" not in fields:
        unlikely.add("start_date")
    return {field: position for field, position in fields.items() if field not in unlikely or field in overrides}


def _dated(layout: Layout) -> list[PriceColumn]:
    """Gives each column the moment at which it is dated, and leaves out those that cannot be dated."""
    prices = layout.prices
    moments = {(bet.market, bet.period, bet.book, bet.moment) for _, bet, *_ in prices}
    closed = {(market, period) for market, period, _, moment in moments if moment == CLOSE}
    early_books = {book for market, period, book, moment in moments if (market, period) in closed and not moment}
    is_timed = "ts" in layout.fields and any(moment is None for *_, moment in moments)
    dated = []
    for column in prices:
        bet = column.bet
        if bet.moment is None and not is_timed:
            if all((bet.market, bet.period, bet.book, moment) in moments for moment in (OPEN, CLOSE)):
                continue  # it may be either
            bet = bet._replace(moment=EARLY if bet.book in early_books or layout.publisher.sampled_at else CLOSE)
        if bet.moment is None or (layout.has_start and not (is_timed and bet.moment == OPEN)):
            dated.append(column._replace(bet=bet))
    return dated


def _check(layout: Layout, headers: Sequence[str], has_any_price: bool, options: ReadOptions) -> None:
    fields = layout.fields.keys()
    has_teams = fields >= {"home", "away"} or "matchup" in fields
    if not has_any_price and not (layout.has_scores and has_teams and layout.has_start):
        missing = [field for field in REQUIRED if field not in fields]
        raise FairlineError(
            f"it has no column for {', '.join(missing)}. {list_headers(headers)}. If it holds ticks, name each with "
            f"--column, as in --column {missing[0]}=HEADER. If a row has several prices, name those, as in "
            "--column home_odds=HEADER"
        )
    if "event_id" not in fields and not has_teams:
        lacking = "event_id, nor for the teams", "--column event_id=HEADER, or home=HEADER and away=HEADER"
    elif not layout.prices and has_any_price and not layout.has_scores:
        lacking = "ts, nor for the start", "--column ts=HEADER, or --column start_time=HEADER for closing prices"
    elif "market" not in fields and any(not column.bet.market for column in layout.prices):
        lacking = "market", "--column market=HEADER"
    elif "subject" in fields and "market" not in fields and any(one.bet.side in TOTALS for one in layout.prices):
        lacking = "the market of its props", "--column market=HEADER, or --column subject= if they are game totals"
    elif layout.is_long and not ("book" in fields or options.book or layout.prices[0].bet.book):
        lacking = "book", "--column book=HEADER, or --book NAME if all its prices are one book's"
    else:
        return
    raise FairlineError(f"it has no column for {lacking[0]}. {list_headers(headers)}. Give {lacking[1]}")

"""Which columns hold prices, on what, and at which line. Where a header leaves that open, the cells decide."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from fairline.feeds.reshaping.column_sample import ColumnSample
from fairline.feeds.reshaping.headers import CLOSE, LINE, PRICE, TEAMS, TOTALS, Meaning, is_known_book
from fairline.feeds.reshaping.spread_sides import market_beside, owner_of

Meanings = dict[int, Meaning]  # by position


class PriceColumn(NamedTuple):
    position: int
    bet: Meaning  # a book, market or side that is None comes from the row
    line: int | None = None  # the position of its line's column
    sign: int = 1  # -1 if the line is the other team's
    follows_favourite: bool = False  # then the sign is for rows where the home team is the favourite
    is_assumed: bool = False  # nothing shows whose line it is


def price_columns(meanings: Meanings, row_fields: Mapping[str, int], sample: ColumnSample) -> list[PriceColumn]:
    """`sample` reads the file only if it is asked."""
    settled = {at: one for at, said in meanings.items() if (one := _with_kind(at, said, row_fields, sample))}
    prices = _without_lookalikes({at: one for at, one in settled.items() if one.kind == PRICE}, sample)
    lines = {at: one for at, one in settled.items() if one.kind == LINE}
    prices = _with_markets(prices, lines, row_fields, sample)
    columns: list[PriceColumn] = []
    firsts = {bet._replace(is_doubtful=False): at for at, bet in reversed(prices.items())}  # of a price in two formats
    for position, bet in sorted((at, bet) for bet, at in firsts.items()):
        line = _line_of(bet, lines, prices, sample)
        if line is not None and bet.side in TEAMS:
            side, *how = owner_of(line, lines[line], prices, sample)
            columns.append(PriceColumn(position, bet, line, 1 if side == bet.side else -1, *how))
        elif line is not None:
            columns.append(PriceColumn(position, bet, line))
        elif bet.market not in ("spreads", "totals") or bet.points is not None:
            columns.append(PriceColumn(position, bet))
    return columns


def _with_kind(position: int, said: Meaning, row_fields: Mapping[str, int], sample: ColumnSample) -> Meaning | None:
    """Decides between a price and a line. `home_line` is a line in some scrapers' files, and a price in others."""
    if said.side is None and "outcome" in row_fields:  # a row for each bet, and a column for each book or moment
        has_teams = row_fields.keys() & {"home", "matchup"}
        if "market" in row_fields or not has_teams:
            return said._replace(kind=said.kind or PRICE) if is_known_book(said.book) and not said.market else None
        is_moneyline = said.market in (None, "h2h") and said.kind != LINE and is_known_book(said.book)
        return said._replace(kind=PRICE, market="h2h") if is_moneyline else said._replace(kind=LINE)
    if said.kind is None and (said.market in ("h2h", "btts", "draw_no_bet") or said.points is not None):
        said = said._replace(kind=PRICE)
    if said.side is None:
        return said._replace(kind=LINE) if said.kind == LINE or (said.market and not said.kind) else None
    if said.kind == PRICE or (position in sample.trusted and (said.kind or said.market)):
        return said._replace(kind=said.kind or LINE)
    if sample.cannot_be_line(position, may_be_total=said.side in TOTALS):
        return said._replace(kind=PRICE)
    if said.kind == LINE or said.market == "spreads":
        return said._replace(kind=LINE)
    return said._replace(kind=PRICE, is_doubtful=True)


def _without_lookalikes(prices: Meanings, sample: ColumnSample) -> Meanings:
    """Drops the columns that only look like prices, such as `home_win` or `home_rest`."""
    markets: dict[Meaning, dict[str | None, int]] = defaultdict(dict)
    for position, bet in sorted(prices.items(), key=lambda each: each[1].is_doubtful):
        if not bet.is_doubtful or sample.has_prices(position):
            market = bet.market or ("totals" if bet.side in TOTALS else "h2h")
            markets[bet._replace(side=None, market=market, is_doubtful=False)].setdefault(bet.side, position)
    kept = {
        market: sides.values()
        for market, sides in markets.items()
        if not any(prices[at].is_doubtful for at in sides.values()) or sample.has_a_margin(list(sides.values()))
    }
    # An unknown word is a book only if it has a moneyline: `fouls_over` is not a book called "fouls".
    books = {market.book for market in kept if market.market == "h2h" or is_known_book(market.book)}
    shown = {position for market, positions in kept.items() if market.book in books for position in positions}
    return {at: bet for at, bet in prices.items() if at in shown or not bet.is_doubtful}


def _with_markets(prices: Meanings, lines: Meanings, row_fields: Mapping[str, int], sample: ColumnSample) -> Meanings:
    """Gives a market to `home_odds` and `over_odds`, unless each row has its own."""
    if "market" in row_fields:
        return prices
    if "outcome" in row_fields:  # with a line beside it, a bare price may be for any market
        is_open = any(line.market is None for line in lines.values()) or "subject" in row_fields
        return {at: bet._replace(market=None) if is_open else bet for at, bet in prices.items()}
    named = {(bet.market, bet.book, bet.moment, bet.period) for bet in prices.values()}
    spreads = [at for at, line in lines.items() if line.market == "spreads" or line.side in TEAMS]
    has_total = any(line.market == "totals" or line.side in TOTALS for line in lines.values())
    if has_total or not any(bet.side in TOTALS and bet.points is None for bet in prices.values()):
        spreads += [at for at, line in lines.items() if not (line.market or line.side)]  # else it is the total
    may_be_spreads = spreads and not any(bet.market == "spreads" or bet.side == "draw" for bet in prices.values())

    def market_of(bet: Meaning) -> str | None:
        if bet.market or bet.side in TOTALS:
            return bet.market or "totals"
        if bet.side not in (*TEAMS, "draw"):
            return None
        if ("h2h", bet.book, bet.moment, bet.period) in named and bet.side in TEAMS:
            return "spreads" if may_be_spreads else None
        line = next((at for at in spreads if lines[at].period == bet.period), None)
        if line is None or not may_be_spreads:
            return "h2h"
        pair = [bet._replace(side=side) for side in TEAMS]
        return market_beside(line, {at: one for at, one in prices.items() if one in pair}, sample)

    return {at: bet._replace(market=market) for at, bet in prices.items() if (market := market_of(bet))}


def _line_of(bet: Meaning, lines: Meanings, prices: Meanings, sample: ColumnSample) -> int | None:
    if bet.market not in (None, "spreads", "totals") or bet.points is not None or bet.side == "draw":
        return None

    def fits(line: Meaning) -> bool:
        market = line.market or {"home": "spreads", "away": "spreads", "over": "totals", "under": "totals"}.get(
            line.side or ""
        )
        if line.book not in (None, bet.book) or line.period != bet.period:
            return False
        if bet.market and not market:  # a bare `line` serves the only market that has no other
            others = {one.market for one in prices.values() if one.points is None} & {"spreads", "totals"}
            if others - {one.market for one in lines.values()} != {bet.market}:
                return False
        elif market and bet.side and (market == "totals") != (bet.side in TOTALS):
            return False
        # An unlabelled line is the closing one, unless it has prices of its own; and the other way round.
        is_taken = any(one.market == bet.market and one.moment == line.moment for one in prices.values())
        return line.moment == bet.moment or ({line.moment, bet.moment} == {None, CLOSE} and not is_taken)

    def distance(position: int) -> tuple[bool, ...]:
        line = lines[position]
        is_the_score = line.market == "totals" and sample.is_total_score(position)
        return is_the_score, line.book != bet.book, line.moment != bet.moment, line.side != bet.side, not line.market

    best = min((position for position, line in lines.items() if fits(line)), key=distance, default=None)
    return None if best is None or distance(best)[0] else best

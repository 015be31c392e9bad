"""Tells from a book's moneylines whether its ice hockey totals and handicaps leave out overtime.

A book whose moneyline has a draw settles on 60 minutes. One that offers a three-way line beside its two-way
moneyline does not. The table of known books and the settings come first.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection as Connection
from numpy.typing import NDArray

from fairline.config.books import keys_meant_by, known_book
from fairline.config.model import sport_family
from fairline.config.settings import Matching
from fairline.jit.codes import microseconds
from fairline.matching.frames import Insert, with_inserts
from fairline.matching.sports import sport_key
from fairline.ticks import NAME, Action

REGULATION, SPORT = "_regulation", "icehockey"
_NEVER = 2**62
_BET = ("market", "subject", "line", "outcome", "lay")
_STORED = """
    SELECT event_id, book, sent_as_h2h, min(epoch_us(coalesce(received, ts))), market, subject, line, outcome, lay
    FROM all_price_rows JOIN (FROM selections WHERE list_contains($1, event_id)) USING (selection_id)
    WHERE price IS NOT NULL AND list_contains($2, replace(market, '_regulation', '')) GROUP BY ALL ORDER BY ALL"""


@dataclass
class _FirstQuoted:
    """When one book first quoted each market on one event. The times let a resumed replay read old rows as before."""

    draw: int = _NEVER  # in `h2h`
    h2h: int = _NEVER
    h2h_3_way: int = _NEVER
    bets: dict[tuple[Any, ...], int] = field(default_factory=dict)  # its totals and handicaps

    def is_regulation(self, time: Any) -> Any:
        return (self.draw <= time) | ((self.h2h_3_way <= time) & (time < self.h2h))

    def note_moneyline(self, kind: str, time: int) -> bool:
        """Returns whether this is the earliest moneyline of its kind."""
        if is_first := time < getattr(self, kind):
            setattr(self, kind, time)
        return bool(is_first)


class Overtime:
    def __init__(self, settings: Matching) -> None:
        self._markets = ["h2h", "h2h_3_way", *settings.regulation_markets]
        self._listed = {key for names in settings.regulation_time.values() for n in names for key in keys_meant_by(n)}
        self._offers: defaultdict[str, defaultdict[str, _FirstQuoted]] = defaultdict(lambda: defaultdict(_FirstQuoted))

    def doubts(self, key: str) -> tuple[bool, bool, bool]:
        """Whether overtime is in doubt for this key, taken as a sport, as a book and as a market."""
        is_unlisted = key not in self._listed and not known_book(key).overtime
        return sport_family(sport_key(key)) == SPORT, is_unlisted, key in self._markets

    def recall(self, cursor: Connection, event_ids: list[str]) -> None:
        stored = cursor.execute(_STORED, [event_ids, self._markets]).fetchall() if event_ids else []
        for event_id, book, sent_as_h2h, time, *bet in stored:
            offers = self._offers[event_id][book]
            if not bet[0].startswith("h2h"):
                offers.bets[tuple(bet)] = time
            elif bet[1] is None:
                offers.note_moneyline("draw" if sent_as_h2h else bet[0], time)

    def forget(self, event_id: str) -> None:
        self._offers.pop(event_id, None)

    def apply(self, ticks: pl.DataFrame, in_doubt: NDArray[np.bool_]) -> pl.DataFrame:
        """Move 60-minute bets to markets of their own. A book found to have been misread has its prices withdrawn."""
        market, time = pl.col("market").cast(pl.String), pl.coalesce("received", "ts").to_physical()
        rows = ticks.with_row_index("row").filter(in_doubt, action=Action.PRICE.value).with_columns(market, time=time)
        is_moneyline, is_priced = market.str.starts_with("h2h"), pl.col("price").is_not_null()
        kind = pl.when(market="h2h", outcome="draw").then(pl.lit("draw")).otherwise(market)
        moneylines = rows.filter(is_moneyline, is_priced, pl.col("subject").is_null()).with_columns(kind=kind)
        news = {
            (event_id, book, time): row
            for event_id, book, kind, time, row in _firsts(moneylines, ("event_id", "book", "kind"), "row")
            if self._offers[event_id][book].note_moneyline(kind, time)
        }
        if len(bets := rows.remove(is_moneyline)):
            moved = np.zeros(len(ticks), np.bool_)
            for event_id, book, places, times in bets.group_by("event_id", "book").agg("row", "time").iter_rows():
                moved[places] = self._offers[event_id][book].is_regulation(np.array(times))
            if moved.any():
                renamed = pl.when(pl.Series(moved)).then(market + REGULATION).otherwise(market)
                ticks = ticks.with_columns(market=renamed.cast(NAME))
                bets = bets.with_columns(ticks["market"].gather(bets["row"]))
            for event_id, book, *bet, time in _firsts(bets.filter(is_priced), ("event_id", "book", *_BET)):
                self._offers[event_id][book].bets.setdefault(tuple(bet), time)
        withdrawals = [each for key, row in news.items() for each in self._withdrawals(*key, ticks, row)]
        return with_inserts(ticks, withdrawals, []) if withdrawals else ticks

    def _withdrawals(self, event_id: str, book: str, time: int, ticks: pl.DataFrame, row: int) -> list[Insert]:
        offers = self._offers[event_id][book]
        was_regulation = offers.is_regulation(time - 1)
        if was_regulation == offers.is_regulation(time):
            return []
        ts, received, feed = (ticks[name][row] for name in ("ts", "received", "feed"))
        given = {"before_row": row, "ts": microseconds(ts), "received": microseconds(received), "feed": feed}
        given |= {"action": Action.PRICE.value, "event_id": event_id, "book": book}
        misread = (bet for bet, since in offers.bets.items() if since < time)
        return [
            given | dict(zip(_BET, bet, strict=True))
            for bet in sorted(misread, key=str)
            if bet[0].endswith(REGULATION) == was_regulation
        ]


def _firsts(rows: pl.DataFrame, keys: tuple[str, ...], *others: str) -> list[tuple[Any, ...]]:
    return rows.select(*keys, "time", *others).unique(keys, keep="first", maintain_order=True).rows()

"""The viewer's filters, and the span of time that the database covers."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from duckdb import DuckDBPyConnection as Connection
from msgspec import Meta, Struct

from fairline.store.runs import latest_run
from fairline.ticks import Cause

Sort = Literal["ts", "start_time", "book", "price", "edge", "prob_edge", "amount"]

_HISTORIC = timedelta(hours=1)  # a feed this far behind is a recording
_END_OF_TIME = datetime(9999, 1, 1, tzinfo=UTC)
_LAST_CONFIRMED = f"""
    SELECT greatest((SELECT max(last_seen) FROM event_progress), (SELECT max(ts) FROM renewal_log), max(clock))
    FROM price_log WHERE step > (SELECT progress_step FROM meta) AND cause <> {Cause.EXPIRED}"""


class Choice(Struct, frozen=True):
    """A page's query string. An empty text chooses everything, or the view's default."""

    at: Annotated[datetime, Meta(tz=True)] | None = None
    q: str = ""
    sport: str = ""
    book: str = ""  # or several, with commas between
    market: str = ""
    event: str = ""
    subject: str = ""
    outcome: str = ""
    line: float | None = None
    odds: str = ""
    kind: Literal["", "arbitrage", "middle"] = ""
    in_play: bool = False
    zoom_from: float = -math.inf  # in epoch seconds
    zoom_to: float = math.inf
    edge: float = 0.0  # in per cent
    sort: Sort = "ts"
    order: Literal["asc", "desc"] = "desc"
    page: Annotated[int, Meta(ge=0, le=100_000)] = 0

    @property
    def until(self) -> datetime:
        """With no moment chosen there is no limit, so ticks from a source whose clock runs fast are included."""
        return self.at or _END_OF_TIME


@dataclass(frozen=True)
class Span:
    first: datetime | None
    last: datetime | None
    is_current: bool  # the data is live, so the present is the wall clock's
    confirmed: datetime | None = None  # when a live server last heard of any price
    stale_seconds: float | None = None  # prices of this age call for a warning
    expiry_seconds: float | None = None

    @property
    def now(self) -> datetime:
        return self.last if self.last and not self.is_current else datetime.now(UTC)


def span_of(connection: Connection, is_live: bool) -> Span:
    rows = connection.execute(
        """SELECT (SELECT min(ts) FROM event_log), (SELECT max(clock) FROM all_price_rows),
                  received - greatest(ts, clock)
           FROM all_price_rows WHERE step = (SELECT max(step) FROM all_price_rows) LIMIT 1"""
    ).fetchall()
    first, last, delay = rows[0] if rows else (None, None, None)
    if not is_live or (delay and delay > _HISTORIC):
        return Span(first, last, False)
    prices, [(confirmed,)] = latest_run(connection)[0].prices, connection.execute(_LAST_CONFIRMED).fetchall()
    return Span(first, last, True, confirmed, min(prices.stale_seconds, prices.expiry_seconds), prices.expiry_seconds)

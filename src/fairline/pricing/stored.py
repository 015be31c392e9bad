"""An event's posteriors as they stood at one moment."""

from datetime import datetime
from typing import NamedTuple

from duckdb import DuckDBPyConnection as Connection

from fairline.config.statistics import ANYTIME, family_of

# A line is current if it was quoted, or priced anew, when its market last changed. The books have left the others.
_LATEST = """
    WITH wanted AS (
        SELECT unnest($ids) AS selection_id, unnest($markets) AS market_id
    ), fair AS (
        SELECT selection_id, market_id, max(step) AS step, arg_max(f, step) AS latest,
               max(max(step)) OVER (PARTITION BY market_id) AS market_step
        FROM (FROM all_fair_rows WHERE selection_id BETWEEN $first AND $last) f JOIN wanted USING (selection_id)
        WHERE if($at::TIMESTAMPTZ IS NULL, NOT in_play, ts <= $at::TIMESTAMPTZ) GROUP BY selection_id, market_id
    ), standing AS (
        SELECT selection_id FROM (FROM all_price_rows WHERE selection_id BETWEEN $first AND $last) p
        JOIN fair USING (selection_id) WHERE p.step <= market_step
        GROUP BY selection_id, book, lay HAVING arg_max_null(price, p.step) IS NOT NULL
    )
    SELECT selection_id, latest.fair_prob, latest.nu, latest.at_risk, latest.in_play,
           max(latest.ts) OVER (PARTITION BY market_id), market_step
    FROM fair WHERE step = market_step OR selection_id IN (FROM standing) ORDER BY selection_id"""


class Bet(NamedTuple):
    """A selection, under the market whose belief it shares. An anytime yes is an over at 0.5."""

    family: str
    subject: str | None
    outcome: str
    line: float | None

    @property
    def is_first_side(self) -> bool:
        return self.outcome in ("home", "over")

    @property
    def cut(self) -> float:
        """Home or the over wins above it."""
        return 0.0 - (self.line or 0.0) if self.outcome == "home" else self.line or 0.0


class Posterior(NamedTuple):
    fair_prob: float
    nu: float
    at_risk: float
    in_play: bool
    ts: datetime  # of its market's last change
    step: int


def as_bet(market: str, subject: str | None, outcome: str, line: float | None) -> Bet:
    if market in ANYTIME and line is None:
        outcome, line = {"yes": "over", "no": "under"}.get(outcome, outcome), 0.5
    return Bet(family_of(market), subject, outcome, line)


def selections_of(connection: Connection, event_id: str) -> dict[int, Bet]:
    query = "SELECT selection_id, market, subject, outcome, line FROM selections WHERE event_id = ?"
    return {key: as_bet(*named) for key, *named in connection.execute(query, [event_id]).fetchall()}


def posteriors_at(connection: Connection, selections: dict[int, Bet], at: datetime | None) -> dict[Bet, Posterior]:
    """With no time, the last before the start."""
    if not selections:
        return {}
    markets = [f"{bet.family} {bet.subject}" for bet in selections.values()]
    given = {"ids": [*selections], "markets": markets, "first": min(selections), "last": max(selections)}
    rows = connection.execute(_LATEST, given | {"at": at and at.isoformat()}).fetchall()
    return {selections[key]: Posterior(*values) for key, *values in rows}

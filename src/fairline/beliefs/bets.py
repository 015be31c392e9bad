"""Settled bets, from a bettor's own table or from stored alerts."""

from pathlib import Path

from fairline.access.query import query_frame
from fairline.beliefs.record import Bet
from fairline.config.defaults import DEFAULT_DB, QUERY_SECONDS
from fairline.feeds.options import ReadOptions
from fairline.maths.betting import after_commission, backing_odds

_SETTLED_ALERTS = """
    SELECT price, side = 'lay', commission, stake, profit, event_id FROM alerts
    WHERE result <> 'void' AND stake > 0 ORDER BY ts, alert_id"""


def read_bets(path: str | Path, reading: ReadOptions | None = None) -> list[Bet]:
    """The settled bets of a CSV file. Open and void bets are left out, and an unreadable row is refused."""
    from fairline.beliefs.bet_table import read_table_of_bets  # it loads polars, which the rest does not need

    return read_table_of_bets(str(path), reading or ReadOptions())


def bets_from_alerts(db: str | Path = DEFAULT_DB) -> list[Bet]:
    """Each graded alert at its suggested stake. Alerts with a stake of zero are left out."""
    alerts = query_frame(Path(db), _SETTLED_ALERTS, QUERY_SECONDS)
    return [
        Bet(after_commission(backing_odds(price, is_lay), commission), stake, stake * profit, event)
        for price, is_lay, commission, stake, profit, event in alerts.iter_rows()
    ]

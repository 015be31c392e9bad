"""A streaming line-movement tracker: a posterior per market, and an alert when a price beats it."""

from fairline.api import (
    add_bet,
    add_packet,
    alerts,
    archive,
    calibrate,
    correct_bet,
    explain,
    export_bets,
    import_bets,
    list_bets,
    list_packets,
    price,
    remove_bet,
    replay,
    replay_sweep,
    report,
    skip_alert,
    snapshot,
    sql,
    withdraw_packet,
)
from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.maths.margins import add_margin, devig

__all__ = [
    "FairlineError",
    "ReadOptions",
    "add_bet",
    "add_margin",
    "add_packet",
    "alerts",
    "archive",
    "calibrate",
    "correct_bet",
    "devig",
    "explain",
    "export_bets",
    "import_bets",
    "list_bets",
    "list_packets",
    "price",
    "remove_bet",
    "replay",
    "replay_sweep",
    "report",
    "skip_alert",
    "snapshot",
    "sql",
    "withdraw_packet",
]

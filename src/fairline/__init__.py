"""A streaming line-movement tracker: a posterior per market, and an alert when a price beats it."""

from fairline.api import (
    add_packet,
    alerts,
    calibrate,
    explain,
    list_packets,
    price,
    replay,
    replay_sweep,
    report,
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
    "add_margin",
    "add_packet",
    "alerts",
    "calibrate",
    "devig",
    "explain",
    "list_packets",
    "price",
    "replay",
    "replay_sweep",
    "report",
    "snapshot",
    "sql",
    "withdraw_packet",
]

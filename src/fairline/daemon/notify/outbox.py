"""The notices that one target has yet to be sent.

Nothing is queued. An alert is due while it is fresh, open and not in `notice_log`, so a restart
loses no retry, and an alert that ends while it waits is never sent.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from duckdb import DuckDBPyConnection as Connection

from fairline.config.settings import Notify
from fairline.daemon.notify.messages import Notice, alert_notice, feed_notice

# Every table here is in time order, so the bounds on `ts` let DuckDB skip all but its end.
_DUE = """
    SELECT alert_id, ts, event_id, sport, home, away, start_time, market, subject, line, outcome, book, side, price,
           fair_prob, fair_lo, fair_hi, nu, edge, prob_edge, min_price, stake, amount, in_play, confirmed_ts
    FROM fired_alerts
    WHERE ts BETWEEN $now - $age AND $now + $age AND closed_ts IS NULL AND edge >= $min_edge
      AND (in_play OR start_time IS NULL OR start_time > $now)
      AND alert_id NOT IN (SELECT notice_id FROM notice_log WHERE target = $target AND ts >= $now - 2 * $age)
    ORDER BY edge DESC, alert_id LIMIT 20"""
_FEEDS_REPORTED_DOWN = """
    SELECT notice_id FROM notice_log WHERE target = ? AND kind <> 'alert'
    GROUP BY notice_id HAVING arg_max(kind, rowid) = 'feed_down'"""


@dataclass(frozen=True)
class FeedState:
    is_up: bool
    detail: str
    since: datetime


class Outbox:
    """Use it from one thread at a time."""

    def __init__(self, cursor: Connection, target_key: str, settings: Notify) -> None:
        self._cursor, self._key, self._settings = cursor, target_key, settings
        # None: an earlier run reported it down. It may have recovered since, so either state is sent.
        self._last_sent_is_up: dict[str, bool | None] = {
            name: None for (name,) in cursor.execute(_FEEDS_REPORTED_DOWN, [target_key]).fetchall()
        }
        self._attempts: Counter[str] = Counter()

    def take(self, feeds: Mapping[str, FeedState]) -> Notice | None:
        """Feeds first, then the largest edge; but a notice that keeps failing does not block the others."""
        now = datetime.now(UTC)
        due = [*self._feed_notices(feeds, now), *self._alerts(now)]
        self._attempts = Counter({notice.id: self._attempts[notice.id] for notice in due})
        if notice := min(due, key=lambda notice: self._attempts[notice.id], default=None):
            self._attempts[notice.id] += 1
        return notice

    def mark_sent(self, notice: Notice) -> None:
        subject = notice.id if notice.kind == "alert" else notice.details["feed"]["name"]
        self._cursor.execute("INSERT INTO notice_log VALUES (now(), ?, ?, ?)", [self._key, subject, notice.kind])
        if notice.kind != "alert":
            self._last_sent_is_up[subject] = notice.kind == "feed_up"

    def _feed_notices(self, feeds: Mapping[str, FeedState], now: datetime) -> list[Notice]:
        grace = timedelta(seconds=self._settings.feed_grace_seconds)
        return [
            feed_notice(name, feed.is_up, feed.detail, feed.since)
            for name, feed in feeds.items()
            if feed.is_up != self._last_sent_is_up.get(name, True) and (feed.is_up or now - feed.since >= grace)
        ]

    def _alerts(self, now: datetime) -> list[Notice]:
        age = timedelta(seconds=self._settings.max_age_seconds)
        self._cursor.execute(_DUE, {"now": now, "age": age, "min_edge": self._settings.min_edge, "target": self._key})
        names = [column[0] for column in self._cursor.description]
        return [alert_notice(dict(zip(names, row, strict=True)), now) for row in self._cursor.fetchall()]

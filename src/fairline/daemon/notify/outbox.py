"""The notices that one target has yet to be sent.

Nothing is queued. An alert is due while it is fresh, open and not in `notice_log`, so a restart
loses no retry, and an alert that ends while it waits is never sent.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.bet_slip import Alert
from fairline.config.settings import Notify
from fairline.daemon.notify.choosing import is_quiet, is_wanted, muted_events
from fairline.daemon.notify.messages import Notice, Wording
from fairline.store.database import path_of, records
from fairline.store.links import links_of

_ALERTS = """
    SELECT alert_id, ts, event_id, sport, home, away, start_time, market, subject, line, outcome, book, side, price,
           fair_prob, fair_lo, fair_hi, nu, edge, prob_edge, min_price, stake, amount, in_play, confirmed_ts,
           opportunity_id, stake_reason
    FROM fired_alerts WHERE (in_play OR start_time IS NULL OR start_time > $now) AND """
# Every table here is in time order, so the bounds on `ts` let DuckDB skip all but its end.
_DUE = f"""{_ALERTS} ts BETWEEN $now - $age AND $now + $age AND closed_ts IS NULL
    AND alert_id NOT IN (SELECT notice_id FROM notice_log WHERE target = $target AND ts >= $now - 2 * $age)
    ORDER BY edge DESC, alert_id"""
_GONE = f"""{_ALERTS} closed_ts >= $now - $age AND alert_id IN (
    SELECT notice_id FROM notice_log WHERE target = $target
    GROUP BY notice_id HAVING bool_and(kind IN ('alert', 'part')))"""
_OPEN = f"{_ALERTS} closed_ts IS NULL AND event_id = $event AND opportunity_id = $opportunity ORDER BY ts"
_FEEDS_REPORTED_DOWN = """
    SELECT notice_id FROM notice_log WHERE target = ? AND kind IN ('feed_down', 'feed_up')
    GROUP BY notice_id HAVING arg_max(kind, rowid) = 'feed_down'"""
_RECHECK_SECONDS = 2.0


@dataclass(frozen=True)
class FeedState:
    is_up: bool
    detail: str
    since: datetime


class Outbox:
    """Use it from one thread at a time. A person gets one message for each stake; a program gets every alert."""

    def __init__(self, cursor: Connection, target_key: str, settings: Notify, *, for_person: bool = False) -> None:
        self._cursor, self._key, self._settings, self._for_person = cursor, target_key, settings, for_person
        self._wording = Wording(settings)
        self._db = path_of(cursor)
        # Nothing announces that an alert has closed, or that the quiet hours are over.
        self.recheck_seconds = _RECHECK_SECONDS if settings.follow_up or settings.quiet_hours else None
        # None: an earlier run reported it down. It may have recovered since, so either state is sent.
        self._last_sent_is_up: dict[str, bool | None] = {
            name: None for (name,) in cursor.execute(_FEEDS_REPORTED_DOWN, [target_key]).fetchall()
        }
        self._attempts: Counter[str] = Counter()

    def take(self, feeds: Mapping[str, FeedState]) -> Notice | None:
        """Feeds first, then the largest edge, then follow-ups; but one that keeps failing does not block the others."""
        if is_quiet(self._settings, now := datetime.now(UTC)):
            return None
        of_feeds, stakes, gone = self._feed_notices(feeds, now), self._stakes(now), self._gone(now)
        self._attempts = Counter({id: self._attempts[id] for id in (*of_feeds, *stakes, *gone)})
        if not self._attempts:
            return None
        id = min(self._attempts, key=self._attempts.__getitem__)
        self._attempts[id] += 1
        if id in stakes:
            others = self._elsewhere(stakes[id], now) if self._for_person else []
            links = links_of(self._cursor, stakes[id][0]["event_id"])
            return self._wording.alert(_with_links(stakes[id], links), _with_links(others, links), now)
        return of_feeds.get(id) or gone[id]

    def mark_sent(self, notice: Notice) -> None:
        self._cursor.executemany(
            "INSERT INTO notice_log VALUES (now(), ?, ?, ?)", [(self._key, *each) for each in notice.tells.items()]
        )
        if "feed" in notice.details:
            self._last_sent_is_up[notice.details["feed"]["name"]] = notice.kind == "feed_up"

    def _feed_notices(self, feeds: Mapping[str, FeedState], now: datetime) -> dict[str, Notice]:
        grace = timedelta(seconds=self._settings.feed_grace_seconds)
        notices = (
            self._wording.feed(name, feed.is_up, feed.detail, feed.since)
            for name, feed in feeds.items()
            if feed.is_up != self._last_sent_is_up.get(name, True) and (feed.is_up or now - feed.since >= grace)
        )
        return {notice.id: notice for notice in notices}

    def _stakes(self, now: datetime) -> dict[str, list[Alert]]:
        """The alerts of each message, best first, under the id of that one. A book's limit can split a stake."""
        messages: dict[str, list[Alert]] = {}
        for alert in self._wanted(_DUE, now):
            if alert["stake"] > 0 or not self._for_person:
                messages.setdefault(alert["opportunity_id" if self._for_person else "alert_id"], []).append(alert)
        return {alerts[0]["alert_id"]: alerts for alerts in messages.values()}

    def _gone(self, now: datetime) -> dict[str, Notice]:
        """A price has not gone if a newer alert at the same book has taken its place."""
        notices = (
            self._wording.gone(alert, self._elsewhere([alert], now))
            for alert in (self._wanted(_GONE, now) if self._settings.follow_up else ())
            if alert["book"] not in self._open(alert, now)
        )
        return {notice.id: notice for notice in notices}

    def _elsewhere(self, alerts: list[Alert], now: datetime) -> list[Alert]:
        """The same bet at the other books, best first."""
        named = {alert["book"] for alert in alerts}
        others = [other for book, other in self._open(alerts[0], now).items() if book not in named]
        return sorted(others, key=lambda other: other["price"], reverse=alerts[0]["side"] == "back")

    def _open(self, alert: Alert, now: datetime) -> dict[str, Alert]:
        """Each book's latest open alert on the same bet."""
        rows = records(self._cursor, _OPEN, now=now, event=alert["event_id"], opportunity=alert["opportunity_id"])
        return {other["book"]: other for other in rows}

    def _wanted(self, query: str, now: datetime) -> list[Alert]:
        alerts = records(
            self._cursor, query, now=now, age=timedelta(seconds=self._settings.max_age_seconds), target=self._key
        )
        muted = set(muted_events(self._db) if alerts and self._for_person else ())
        return [alert for alert in alerts if alert["event_id"] not in muted and is_wanted(self._settings, alert)]


def _with_links(alerts: list[Alert], links: Mapping[str, str]) -> list[Alert]:
    return [{**alert, "link": links.get(alert["alert_id"])} for alert in alerts]

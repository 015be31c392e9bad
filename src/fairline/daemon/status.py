"""How the daemon is doing, as /health and /metrics tell it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from fairline.daemon.book_watch import BookWatch
from fairline.daemon.intake import Intake
from fairline.daemon.notify.sender import Sender
from fairline.daemon.supervisor import Supervisor
from fairline.daemon.writer import Written
from fairline.feeds.live.messages import Message
from fairline.pipeline import Pipeline

_BUCKETS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)
_FEED_COUNTS = {
    "messages": "Messages acknowledged",
    "ticks": "Prices accepted",
    "rejects": "Ticks or messages that could not be read",
    "failures": "Connections that failed",
    "refusals": "Posts refused for their token, host or size",
}


class Status(Collector):
    def __init__(
        self, feeds: dict[str, Supervisor], intake: Intake, pipeline: Pipeline, senders: list[Sender], books: BookWatch
    ) -> None:
        self.phase: Literal["starting", "running", "stopping"] = "starting"
        self.feeds, self.intake, self._pipeline, self._senders, self._books = feeds, intake, pipeline, senders, books
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        meaning = "From a message's receipt to its acknowledgement"
        self._latency = Histogram("fairline_commit_seconds", meaning, registry=self.registry, buckets=_BUCKETS)

    def committed(self, messages: list[Message], written: Written) -> None:
        now = datetime.now(UTC)
        for message, result in zip(messages, written.results, strict=True):
            if message.mark is None:
                self.feeds[message.feed].committed(message, result)
                self._latency.observe((now - message.received).total_seconds())

    @property
    def why_not_ready(self) -> str | None:
        """Why ticks are not being taken."""
        return self.intake.disk_error or (None if self.phase == "running" else f"the daemon is {self.phase}")

    def health(self) -> dict[str, Any]:
        is_feed_down = any(feed.state == "down" for feed in self.feeds.values())
        status = "degraded" if is_feed_down or any(sender.why_failing for sender in self._senders) else "ok"
        if self.why_not_ready:
            status = "disk full" if self.intake.disk_error else self.phase
        feeds = {
            name: {"kind": feed.feed.kind, "state": feed.state, "detail": feed.detail}
            | {"silent_seconds": round(feed.silent_seconds, 1), "why_refused": feed.why_refused}
            | {count: getattr(feed, count) for count in _FEED_COUNTS}
            | feed.gauges
            for name, feed in self.feeds.items()
        }
        notifications = {
            sender.name: {"state": "failing" if sender.why_failing else "ok", "detail": sender.why_failing}
            | {"sent": sender.sent, "failures": sender.failures}
            for sender in self._senders
        }
        return {
            "status": status,
            "detail": self.why_not_ready or "",
            "lag_seconds": self.intake.lag,
            "feeds": feeds,
            "notifications": notifications,
            "unseen_books": [{"book": name, "nearest_seen": key} for name, key in self._books.unseen.items()],
        }

    def collect(self) -> Iterator[Metric]:
        summary, is_ready = self._pipeline.summary, not self.why_not_ready
        yield CounterMetricFamily("fairline_alerts", "Alerts raised", summary.alerts)
        yield CounterMetricFamily("fairline_price_changes", "Prices that were new, changed or gone", summary.changes)
        yield GaugeMetricFamily("fairline_open_events", "Events in memory", self._pipeline.open_events)
        yield GaugeMetricFamily("fairline_queued_bytes", "Messages that are not yet on disk", self.intake.queued_bytes)
        yield GaugeMetricFamily("fairline_taking_ticks", "0 while starting, stopping or out of disk", is_ready)
        rejects = CounterMetricFamily("fairline_rejects", "Rows added to the rejects view", labels=["reason"])
        for reason, count in list(summary.rejected.items()):
            rejects.add_metric([reason], count)
        yield rejects
        yield from self._feed_metrics()
        yield from self._notify_metrics()

    def _notify_metrics(self) -> Iterator[Metric]:
        sent = CounterMetricFamily("fairline_notify_sent", "Notifications delivered", labels=["target"])
        failures = CounterMetricFamily("fairline_notify_failures", "Tries that failed", labels=["target"])
        failing = GaugeMetricFamily("fairline_notify_failing", "1 if the target keeps failing", labels=["target"])
        for sender in self._senders:
            sent.add_metric([sender.name], sender.sent)
            failures.add_metric([sender.name], sender.failures)
            failing.add_metric([sender.name], bool(sender.why_failing))
        yield from (sent, failures, failing)

    def _feed_metrics(self) -> Iterator[Metric]:
        counts = {
            count: CounterMetricFamily(f"fairline_feed_{count}", meaning, labels=["feed"])
            for count, meaning in _FEED_COUNTS.items()
        }
        down = GaugeMetricFamily("fairline_feed_down", "1 if the feed is dead", labels=["feed"])
        silence = GaugeMetricFamily("fairline_feed_silent_seconds", "Since the last sign of life", labels=["feed"])
        own = GaugeMetricFamily("fairline_feed_gauge", "What an adapter reports", labels=["feed", "name"])
        for name, feed in self.feeds.items():
            for count, family in counts.items():
                family.add_metric([name], getattr(feed, count))
            down.add_metric([name], feed.state == "down")
            silence.add_metric([name], feed.silent_seconds)
            for gauge, value in feed.gauges.items():
                own.add_metric([name, gauge], value)
        yield from (*counts.values(), down, silence, own)

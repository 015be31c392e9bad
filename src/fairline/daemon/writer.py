"""Takes messages all the way to disk: parse, record, apply, commit. It has no clock, and runs on one thread."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import structlog

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.daemon.packet_results import packet_result
from fairline.daemon.recorder import Recorder, prune, recover
from fairline.feeds.live.adapter import CommitResult, Feed
from fairline.feeds.live.decoder import Decoder, FeedFormat
from fairline.feeds.live.messages import Message
from fairline.feeds.live.packet_messages import holds_packets
from fairline.feeds.live.recording import VERSION, Header
from fairline.feeds.options import ReadOptions
from fairline.feeds.rejects import Reject
from fairline.pipeline import Pipeline
from fairline.replaying.replay import with_price_settings
from fairline.store import live
from fairline.store.finishing import finish_events
from fairline.store.rejects import SUSPECT
from fairline.store.store import Store
from fairline.ticks import Action, Batch

DUCKDB_MEGABYTES = 128
_RECALLED_AT_ONCE = 25

log = structlog.get_logger()


@dataclass(frozen=True)
class Written:
    results: list[CommitResult]  # one for each message
    alerts: int


class Writer:
    def __init__(self, store: Store, settings: Settings, model: Model, feeds: Mapping[str, Feed], now: datetime):
        self.store, self._settings = store, settings
        # Handing a small insert to other threads takes longer than doing it.
        store.limit_resources(threads=1, megabytes_each=DUCKDB_MEGABYTES)
        store.begin_run(settings, model, {})
        self.last_receipt = live.last_receipt(store.connection)
        self.pipeline = Pipeline(store, settings, model)
        self._upkeep_cursor = store.connection.cursor()

        formats = {name: FeedFormat(feed.kind, feed.price_format, feed.timezone) for name, feed in feeds.items()}
        self._decoder = Decoder(formats, with_price_settings(ReadOptions(), settings))
        self.recordings = Path(settings.recording.folder or f"{store.path}.recordings")
        header = Header(VERSION, now, formats)
        self._recorder = Recorder(self.recordings, settings.recording, header) if settings.recording.enabled else None
        if not recover(self.recordings, self.last_receipt):
            log.warning("the last recording lacks its end, as after a power cut; the database is whole")

    def resume(self, now: datetime) -> None:
        """Bring back the events that have yet to expire, whether or not another tick comes."""
        stopped = self.last_receipt.received if self.last_receipt else now
        events = live.events_to_resume(self.store.connection, stopped, self._settings.prices.expiry_seconds)
        for first in range(0, len(events), _RECALLED_AT_ONCE):
            self.pipeline.recall(events[first : first + _RECALLED_AT_ONCE])

    def write(self, messages: Sequence[Message], keys: bytes = b"") -> Written:
        alerts_before, recorder = self.pipeline.summary.alerts, self._recorder
        batch = self._decoder.decode(messages)
        receipt = live.Receipt(messages[-1].received, keys=keys or None)
        if recorder:
            if recorder.is_due(messages[0].received):
                self._rotate(recorder, messages[0].received)
            recorder.write(messages)
            receipt = live.Receipt(receipt.received, recorder.name, recorder.length, receipt.keys)
        changes = self.pipeline.process(batch)
        stored_rejects = []
        if changes or any(message.mark != "clock" for message in messages):  # an idle daemon leaves the file alone
            stored_rejects = self.pipeline.commit(changes, receipt)
            self.last_receipt = receipt
        results = _commit_results(messages, batch, stored_rejects)
        for place, message in enumerate(messages):
            if holds_packets(message):
                ticks = batch.ticks.filter(batch.ticks["action"] >= Action.PRIOR, received=message.received)
                results[place] = packet_result(self.store.connection, ticks, changes, results[place].rejects)
        return Written(results, self.pipeline.summary.alerts - alerts_before)

    def upkeep(self, now: datetime) -> None:
        """Unlike the other methods, this may run on another thread, beside `write`."""
        finish_events(self._upkeep_cursor, now, input_has_ended=False)
        live.forget_old_receipts(self._upkeep_cursor)
        prune(self.recordings, self._settings.recording)

    def close(self) -> None:
        """For a clean stop only. After a failure, the next start finds out what was committed."""
        if self._recorder:
            self._recorder.close()

    def _rotate(self, recorder: Recorder, now: datetime) -> None:
        # The database learns of a file before any message is in it, so it knows which to cut after a crash.
        recorder.rotate(now)
        received = self.last_receipt.received if self.last_receipt else now
        self.store.write({}, live.Receipt(received, recorder.name, recorder.length))


def _commit_results(messages: Sequence[Message], batch: Batch, stored_rejects: list[Reject]) -> list[CommitResult]:
    """Each reject is dated by its message's receipt. A suspect price is stored, so it counts as accepted."""
    unread, refused = defaultdict(list), defaultdict(list)
    for reject in map(Reject._make, batch.rejects.iter_rows()):
        unread[reject.ts and reject.ts.astimezone(UTC)].append(reject)
    reasons_unread = {SUSPECT, *batch.rejects["reason"]}
    for reject in stored_rejects:
        if reject.ts and reject.reason not in reasons_unread:
            refused[reject.ts.astimezone(UTC)].append(reject)
    steps = batch.ticks["step"].to_numpy()[batch.ticks["action"].to_numpy() == Action.PRICE]
    times = np.array([message.received.replace(tzinfo=None) for message in messages], "datetime64[us]")
    counts = np.diff(steps.searchsorted(times.view(np.int64), side="right"), prepend=0).tolist()
    return [
        CommitResult(
            max(count - len(refused[message.received]), 0), unread[message.received] + refused[message.received]
        )
        for message, count in zip(messages, counts, strict=True)
    ]

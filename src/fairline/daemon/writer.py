"""Takes messages all the way to disk: parse, record, apply, log. It has no clock, and runs on one thread."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import structlog

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.daemon.committer import Committer
from fairline.daemon.packet_results import packet_result
from fairline.daemon.recorder import Recorder, file_name, prune, recover
from fairline.engine.engine import Changes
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
from fairline.store.inputs.writing import InputLog
from fairline.store.rejects import SUSPECT
from fairline.ticks import Action, Batch

DUCKDB_MEGABYTES = 128
_RECALLED_AT_ONCE = 25
# Only the database can say which rejects are new. Results are rare, and can come straight from a user's rows.
_COMMITTED_IMMEDIATELY = frozenset({"rejects", "refusals", "late", "results", "settlements"})

log = structlog.get_logger()


@dataclass(frozen=True)
class Written:
    results: list[CommitResult]  # one for each message
    alerts: int


class Writer:
    def __init__(
        self, committer: Committer, settings: Settings, model: Model, feeds: Mapping[str, Feed], now: datetime
    ) -> None:
        self.committer, self._settings = committer, settings
        self.store = store = committer.store
        # Handing a small insert to other threads takes longer than doing it.
        store.limit_resources(threads=1, megabytes_each=DUCKDB_MEGABYTES)
        store.begin_run(settings, model, {}, {name: feed.kind for name, feed in feeds.items()})
        self._input = InputLog(store.connection)
        self.pipeline = Pipeline(store, settings, model)
        self._upkeep_cursor = store.connection.cursor()

        formats = {name: FeedFormat(feed.kind, feed.price_format, feed.timezone) for name, feed in feeds.items()}
        self._decoder = Decoder(formats, with_price_settings(ReadOptions(), settings))
        self.recordings = Path(settings.recording.folder or f"{store.path}.recordings")
        header = Header(VERSION, now, formats)
        self._recorder = Recorder(self.recordings, settings.recording, header) if settings.recording.enabled else None
        if not recover(self.recordings, self.committer.committed):
            log.warning("the last recording lacks its end, as after a power cut; the database is whole")

    def resume(self) -> None:
        """Bring back the events that have yet to expire, whether or not another tick comes."""
        stopped = self.committer.committed.received
        events = live.events_to_resume(self.store.connection, stopped, self._settings.prices.expiry_seconds)
        for first in range(0, len(events), _RECALLED_AT_ONCE):
            self.pipeline.recall(events[first : first + _RECALLED_AT_ONCE])

    def write(self, messages: Sequence[Message], keys: bytes = b"") -> Written:
        """When it returns, what the messages changed would survive a power cut."""
        committer = self.committer
        committer.check_files()  # so as not to write into a replacement
        batch = self._decoder.decode(messages)
        receipt = self._record(messages)._replace(keys=keys or None)
        if any(message.mark == "decision" for message in messages):  # it reads its events' last ticks from the store
            committer.catch_up()
        changes = self.pipeline.with_stakes(self.pipeline.process(batch, committer.caught_up), committer.caught_up)
        changes = self._input.with_live_rows(changes, batch)
        if _COMMITTED_IMMEDIATELY.intersection(changes) or any(map(holds_packets, messages)):
            results = self._commit_now(messages, batch, changes, receipt)
        else:
            if changes or any(message.mark != "clock" for message in messages):  # an idle daemon leaves the disk alone
                committer.add(changes, receipt)
            results = _commit_results(messages, batch, [])
        committer.check_files()  # so as not to acknowledge what went into a deleted file
        return Written(results, len(changes.get("alerts", ())))

    def upkeep(self, now: datetime) -> None:
        """Unlike the other methods, this may run on another thread, beside `write`."""
        finish_events(self._upkeep_cursor, now, input_has_ended=False)
        live.forget_old_receipts(self._upkeep_cursor)
        prune(self.recordings, self._settings.recording)

    def close(self) -> None:
        """For a clean stop only. After a failure, the next start finds out what was acknowledged."""
        self.committer.catch_up()
        if self._recorder:
            self._recorder.close()

    def _record(self, messages: Sequence[Message]) -> live.Receipt:
        if not (recorder := self._recorder):
            return live.Receipt(messages[-1].received)
        if recorder.is_due(messages[0].received):
            # The database learns of a file before it exists, so it knows which to cut after a crash.
            recorder.close()
            opening = live.Receipt(self.committer.acknowledged.received, file_name(messages[0].received), 0)
            self.committer.commit_now({}, opening)
            recorder.open(messages[0].received)
        recorder.write(messages)
        return live.Receipt(messages[-1].received, recorder.name, recorder.length)

    def _commit_now(
        self, messages: Sequence[Message], batch: Batch, changes: Changes, receipt: live.Receipt
    ) -> list[CommitResult]:
        with self.committer.caught_up():
            results = _commit_results(messages, batch, self.committer.commit_now(changes, receipt))
            for place, message in enumerate(messages):
                if holds_packets(message):
                    ticks = batch.ticks.filter(batch.ticks["action"] >= Action.PRIOR, received=message.received)
                    results[place] = packet_result(self.store.connection, ticks, changes, results[place].rejects)
        return results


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

"""The one bounded queue. Whatever is waiting is written next, together, with no batching delay."""

import asyncio
import hashlib
import shutil
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from fairline.daemon.writer import Writer, Written
from fairline.feeds.live.adapter import Commit, CommitResult
from fairline.feeds.live.messages import Message
from fairline.store import live

QUEUE_BYTES, COMMIT_BYTES = 32 * 2**20, 2 * 2**20
MAX_RECENT_KEYS = 20_000
_OVERHEAD = 500  # bytes of memory that a message takes beyond its body
_KEY_BYTES = 8
_MICROSECOND, _MAX_CLOCK_ERROR = timedelta(microseconds=1), timedelta(hours=1)

Result = TypeVar("Result")
OnCommit = Callable[[list[Message], Written], None]


class _Entry(NamedTuple):
    message: Message
    key: bytes
    commit: Commit


class Intake:
    def __init__(self, writer: Writer, min_free_mb: float) -> None:
        self.on_commit: list[OnCommit] = []
        self.queued_bytes = 0
        self.disk_error: str | None = None  # why nothing is being stored
        self._writer, self._min_free_mb = writer, min_free_mb
        self._thread = ThreadPoolExecutor(1, "writer")
        self._entries: deque[_Entry] = deque()
        self._has_work, self._has_room = asyncio.Event(), asyncio.Event()
        self._is_closing = False
        self._loop = asyncio.get_running_loop()

        now, last = datetime.now(UTC), writer.committer.committed
        self._latest = last.received if last.received < now + _MAX_CLOCK_ERROR else now
        self._repeat: Commit = self._loop.create_future()
        self._repeat.set_result(CommitResult(is_repeat=True))
        keys = live.recent_keys(writer.store.connection)[-MAX_RECENT_KEYS * _KEY_BYTES :]
        self._recent = OrderedDict((keys[at : at + _KEY_BYTES], self._repeat) for at in range(0, len(keys), _KEY_BYTES))

    @property
    def lag(self) -> float:
        """Seconds for which the oldest message has waited."""
        return (datetime.now(UTC) - self._entries[0].message.received).total_seconds() if self._entries else 0.0

    @property
    def is_full(self) -> bool:
        return self.queued_bytes >= QUEUE_BYTES

    async def wait_for_room(self) -> None:
        while self.is_full:
            self._has_room.clear()
            await self._has_room.wait()

    def put(self, key: Hashable = None, may_repeat: bool = True, **fields: Any) -> Commit:
        """Stamp a message with the time and queue it. `fields` are those of Message."""
        digest = b"" if key is None else _digest(fields["feed"], key)
        if may_repeat and digest in self._recent:
            return self._recent[digest]
        self._latest = max(datetime.now(UTC), self._latest + _MICROSECOND)
        entry = _Entry(Message(self._latest, **fields), digest, self._loop.create_future())
        if digest:
            self._recent[digest] = entry.commit
            self._recent.move_to_end(digest)
            if len(self._recent) > MAX_RECENT_KEYS:
                self._recent.popitem(last=False)
        self._entries.append(entry)
        self.queued_bytes += _size(entry)
        self._has_work.set()
        return entry.commit

    async def run(self) -> None:
        """Returns after `close`, once the queue is empty. What it has not committed by then is never acknowledged."""
        try:
            while (self._entries and not self.disk_error) or not self._is_closing:
                if self._entries and not self.disk_error:
                    await self._commit(self._next_entries())
                else:
                    self._has_work.clear()
                    await self._has_work.wait()
        finally:
            for entry in self._entries:
                entry.commit.cancel()

    def close(self) -> None:
        self._is_closing = True
        self._has_work.set()

    async def on_writer_thread(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Run something on the writer's thread, between commits."""
        return await self._loop.run_in_executor(self._thread, work, *arguments)

    def check_disk(self) -> None:
        """Stop while there is still room to stop cleanly, and go on when there is more."""
        self.disk_error = None
        for folder in (self._writer.store.path.absolute().parent, self._writer.recordings):
            if folder.is_dir() and (free := shutil.disk_usage(folder).free / 2**20) < self._min_free_mb:
                self.disk_error = f"the disk is full: {folder} has {free:,.0f} MB free, and min_free_mb is "
                self.disk_error += f"{self._min_free_mb:,.0f}. Nothing is acknowledged until there is room"
        self._has_work.set()

    def _next_entries(self) -> list[_Entry]:
        entries, size = [], 0
        for entry in self._entries:
            entries.append(entry)
            if (size := size + _size(entry)) >= COMMIT_BYTES:
                break
        return entries

    async def _commit(self, entries: list[_Entry]) -> None:
        messages = [entry.message for entry in entries]
        written = await self.on_writer_thread(self._writer.write, messages, b"".join(entry.key for entry in entries))
        for entry, result in zip(entries, written.results, strict=True):
            self._entries.popleft()
            self.queued_bytes -= _size(entry)
            if entry.key in self._recent:
                self._recent[entry.key] = self._repeat
            if not entry.commit.cancelled():
                entry.commit.set_result(result)
        self._has_room.set()
        for listener in self.on_commit:
            listener(messages, written)


def _size(entry: _Entry) -> int:
    return len(entry.message.body) + _OVERHEAD


def _digest(feed: str, key: Hashable) -> bytes:
    digest = hashlib.sha256(feed.encode())
    for part in key if isinstance(key, tuple) else (key,):
        digest.update(part if isinstance(part, bytes) else ascii(part).encode())
    return digest.digest()[:_KEY_BYTES]

"""One MQTT connection's messages: passed on, marked if they had to wait, and acknowledged in order."""

import asyncio
import math
import ssl
import time
from collections import deque
from collections.abc import Awaitable
from typing import Any, NamedTuple, TypeVar

import aiomqtt
from paho.mqtt.client import Client as Paho
from paho.mqtt.client import ConnectFlags, MQTTMessage

from fairline.feeds.live.adapter import Commit, Link
from fairline.feeds.live.backlog import with_wait
from fairline.feeds.live.messages import MAX_MESSAGE_BYTES

QUEUE_BYTES = 4 * MAX_MESSAGE_BYTES
STALL_SECONDS = 10.0  # without acknowledging, after which the broker may have built up a backlog
_DRAIN_SECONDS, _NOTE_SECONDS = 10, 30
_UNUSED_TOPIC = "fairline/unused"

Reply = TypeVar("Reply")


def cancellable(call: Awaitable[Reply]) -> Awaitable[Reply]:
    """aiomqtt uses asyncio.wait_for, which on Python 3.11 swallows a cancellation that comes with the reply."""
    return asyncio.shield(call)


class _Unacknowledged(NamedTuple):
    mid: int
    qos: int
    commit: Commit | None  # None if there is nothing to store


class Inbox:
    """aiomqtt acknowledges on receipt and hides the session and redelivery flags, so this works on paho beneath it."""

    def __init__(self, client: aiomqtt.Client, link: Link, own_topic: str | None) -> None:
        self._client, self._paho, self._link, self._own_topic = client, client._client, link, own_topic
        self._queue: asyncio.Queue[tuple[MQTTMessage, str]] = asyncio.Queue()
        self._queued_bytes = 0
        self._unacknowledged: deque[_Unacknowledged] = deque()
        self._received = self._acknowledged = 0  # messages above QoS 0
        self._acknowledge_up_to = math.inf
        self._progress = asyncio.Event()
        self._has_backlog = self._is_paused = False
        self._current_at: float = link.notes.get("current_at", -math.inf)  # when the broker last held nothing more
        self._paho.manual_ack_set(True)
        self._paho.on_connect, self._paho.on_message = self._connected, self._receive

    async def forward(self) -> None:
        while True:
            message, topic = await self._queue.get()
            self._queued_bytes -= len(message.payload)
            if self._is_paused and self._queued_bytes <= QUEUE_BYTES // 2:
                self._resume()
            commit = None
            if message.payload and message.topic != self._own_topic:  # an empty one clears a retained message
                body = bytes(message.payload[: MAX_MESSAGE_BYTES + 1])  # enough for the parser to refuse it
                key = (message.mid, body) if message.qos else None
                commit = await self._link.send(
                    body, topic, retained=bool(message.retain), key=key, may_repeat=bool(message.dup)
                )
                commit.add_done_callback(self._acknowledge)
            if message.qos:
                self._unacknowledged.append(_Unacknowledged(message.mid, message.qos, commit))
                self._acknowledge()

    async def catch_up(self) -> None:
        """Returns once any backlog is through.

        MQTT does not mark its end. But a broker sends only so many messages ahead of their acknowledgements,
        so they are taken in rounds, and a short round shows that it has no more.
        """
        if not self._is_behind():
            return
        self._has_backlog, self._acknowledge_up_to, longest = True, self._acknowledged, 0
        while True:
            await cancellable(self._client.unsubscribe(_UNUSED_TOPIC))  # its reply follows all that was sent
            waiting = self._received - self._acknowledged
            if waiting <= longest // 2:
                break
            longest, self._acknowledge_up_to = max(longest, waiting), self._received
            await self._until_acknowledged()
        self._has_backlog, self._acknowledge_up_to, self._current_at = False, math.inf, time.time()
        self._acknowledge()

    async def keep_up(self) -> None:
        """Notices a stall, and notes when the feed was last current, which bounds the age of the next backlog."""
        saved_at, saved_count = -math.inf, -1
        while True:
            await self.catch_up()
            self._link.notes["current_at"] = self._current_at
            if self._received != saved_count and time.monotonic() - saved_at >= _NOTE_SECONDS:
                saved_at, saved_count = time.monotonic(), self._received
                await self._link.save_notes()
            await asyncio.sleep(STALL_SECONDS / 10)
            now = time.time()
            await self._until_acknowledged()
            if not self._is_behind():
                self._current_at = now

    async def drain(self) -> None:
        self._acknowledge_up_to = math.inf
        commits = {each.commit for each in self._unacknowledged if each.commit}
        if commits and self._paho.is_connected():
            await asyncio.wait(commits, timeout=_DRAIN_SECONDS)
        self._acknowledge()

    def _is_behind(self) -> bool:
        return self._has_backlog or time.time() - self._current_at > STALL_SECONDS

    def _connected(self, paho: Paho, userdata: object, flags: ConnectFlags, *result: Any) -> None:
        self._has_backlog = flags.session_present
        if not flags.session_present:
            self._current_at = time.time()
        self._client._on_connect(paho, userdata, flags, *result)

    def _receive(self, paho: Paho, userdata: object, message: MQTTMessage) -> None:
        self._queued_bytes += len(message.payload)
        self._received += message.qos > 0
        topic = with_wait(message.topic, time.time() - self._current_at) if self._is_behind() else message.topic
        self._queue.put_nowait((message, topic))
        if self._queued_bytes > QUEUE_BYTES and (socket := paho.socket()):  # some brokers ignore the receive maximum
            asyncio.get_running_loop().remove_reader(socket)
            self._is_paused = self._has_backlog = True

    def _resume(self) -> None:
        """aiomqtt cannot read again once its reader is removed, so this takes its place."""

        def read() -> None:
            self._paho.loop_read()
            while isinstance(socket := self._paho.socket(), ssl.SSLSocket) and socket.pending():
                self._paho.loop_read()

        self._is_paused = False
        if socket := self._paho.socket():
            asyncio.get_running_loop().add_reader(socket, read)

    def _acknowledge(self, _: object = None) -> None:
        """In order of receipt, as MQTT requires."""
        while self._unacknowledged and self._acknowledged < self._acknowledge_up_to and self._paho.is_connected():
            mid, qos, commit = self._unacknowledged[0]
            if commit and (commit.cancelled() or not commit.done()):
                break
            self._paho.ack(mid, qos)
            self._unacknowledged.popleft()
            self._acknowledged += 1
            self._progress.set()

    async def _until_acknowledged(self) -> None:
        received = self._received
        self._acknowledge()
        while self._acknowledged < received:
            self._progress.clear()
            await self._progress.wait()

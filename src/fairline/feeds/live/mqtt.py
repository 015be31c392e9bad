"""Ticks from an MQTT broker, acknowledged once they are on disk; and alerts published back."""

import asyncio
import socket
import ssl
from functools import partial
from typing import Annotated, Any, Literal

import aiomqtt
import msgspec
from paho.mqtt.client import Client as Paho
from paho.mqtt.client import MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from fairline.errors import FairlineError
from fairline.feeds.live.adapter import Commit, Feed, FeedError, Link
from fairline.feeds.live.messages import MAX_MESSAGE_BYTES
from fairline.feeds.live.packet_messages import TickAndPacketParser
from fairline.feeds.live.secrets import secret

UNACKNOWLEDGED = 256  # messages that the broker may send ahead
BACKLOG_BYTES = 4 * MAX_MESSAGE_BYTES
SESSION_SECONDS = 86400  # for which the broker keeps messages while the daemon is away
_DRAIN_SECONDS = 10


class Mqtt(Feed, frozen=True, kw_only=True):
    host: Annotated[str, msgspec.Meta(min_length=1)] = "localhost"
    port: Annotated[int, msgspec.Meta(ge=1, le=65535)] | None = None
    topics: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ("fairline/ticks/#", "fairline/packets/#")
    alerts_topic: str | None = None
    client_id: str | None = None
    protocol: Literal["5", "3.1.1"] = "5"
    username: str | None = None
    password_env: str | None = None
    tls: bool = False
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    parser = TickAndPacketParser

    def check(self) -> None:
        if self.password_env and not (secret(self.password_env) and self.username):
            raise FairlineError("password_env needs a username")
        try:
            self._tls_context()
        except OSError as error:
            raise FairlineError(f"ca_file, cert_file or key_file cannot be used: {error}") from None
        try:
            for topic in self.topics:
                aiomqtt.Wildcard(topic)
            if self.alerts_topic is not None:
                aiomqtt.Topic(self.alerts_topic)
        except ValueError as error:
            raise FairlineError(str(error)) from None

    async def listen(self, link: Link) -> None:
        client = self._client(link)
        inbox = _Inbox(client._client, link, self.alerts_topic)
        async with client:
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(inbox.forward())
                    await self._subscribe(client)
                    link.connected()
                    if self.alerts_topic:
                        tasks.create_task(_publish_alerts(client, link, self.alerts_topic))
                    async for _ in client.messages:  # the inbox takes them all; this raises on disconnection
                        pass
            finally:
                await inbox.drain()

    async def _subscribe(self, client: aiomqtt.Client) -> None:
        for topic in self.topics:
            (code,) = await client.subscribe(topic, qos=1)
            if getattr(code, "value", code) >= 0x80:
                raise FeedError(f"the broker refused the subscription to {topic}: {code}")

    def _client(self, link: Link) -> aiomqtt.Client:
        session: dict[str, Any] = {"protocol": aiomqtt.ProtocolVersion.V311, "clean_session": False}
        if self.protocol == "5":
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.SessionExpiryInterval, properties.ReceiveMaximum = SESSION_SECONDS, UNACKNOWLEDGED
            session = {"protocol": aiomqtt.ProtocolVersion.V5, "clean_start": False, "properties": properties}
        tls = self._tls_context()
        return aiomqtt.Client(
            self.host,
            self.port or (8883 if tls else 1883),
            identifier=self.client_id or link.identity,
            username=self.username,
            password=secret(self.password_env) if self.password_env else None,
            tls_context=tls,
            keepalive=30,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            **session,
        )

    def _tls_context(self) -> ssl.SSLContext | None:
        if not (self.tls or self.ca_file or self.cert_file):
            return None
        context = ssl.create_default_context(cafile=self.ca_file and self.path(self.ca_file))
        if self.cert_file:
            context.load_cert_chain(self.path(self.cert_file), self.key_file and self.path(self.key_file), "")
        return context


class _Inbox:
    """aiomqtt acknowledges on receipt and hides the redelivery flag, so messages are taken from paho beneath it."""

    def __init__(self, paho: Paho, link: Link, own_topic: str | None) -> None:
        self._paho, self._link, self._own_topic = paho, link, own_topic
        self._queue: asyncio.Queue[MQTTMessage] = asyncio.Queue()
        self._backlog = 0
        self._last: Commit | None = None
        paho.manual_ack_set(True)
        paho.on_message = self._receive

    def _receive(self, paho: Paho, userdata: object, message: MQTTMessage) -> None:
        if self._backlog > BACKLOG_BYTES:  # this ends the connection, and the broker keeps the rest
            raise FeedError("messages arrive faster than they can be stored")
        self._backlog += len(message.payload)
        self._queue.put_nowait(message)

    async def forward(self) -> None:
        while True:
            message = await self._queue.get()
            self._backlog -= len(message.payload)
            if not message.payload or message.topic == self._own_topic:  # an empty one clears a retained message
                self._paho.ack(message.mid, message.qos)
                continue
            body = bytes(message.payload[: MAX_MESSAGE_BYTES + 1])  # enough for the parser to refuse it
            key = (message.mid, body) if message.qos else None
            self._last = await self._link.send(
                body, message.topic, retained=bool(message.retain), key=key, may_repeat=bool(message.dup)
            )
            self._last.add_done_callback(partial(self._acknowledge, message.mid, message.qos))

    def _acknowledge(self, mid: int, qos: int, commit: Commit) -> None:
        if not commit.cancelled() and self._paho.is_connected():
            self._paho.ack(mid, qos)

    async def drain(self) -> None:
        if self._last and self._paho.is_connected():
            await asyncio.wait([self._last], timeout=_DRAIN_SECONDS)


async def _publish_alerts(client: aiomqtt.Client, link: Link, topic: str) -> None:
    async for alert in link.alerts():
        await client.publish(topic, msgspec.json.encode(alert), qos=1)

"""Ticks from an MQTT broker, acknowledged once they are on disk; and alerts published back."""

import asyncio
import socket
import ssl
from typing import Annotated, Any, Literal

import aiomqtt
import msgspec
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from fairline.errors import FairlineError
from fairline.feeds.live.adapter import Feed, FeedError, Link
from fairline.feeds.live.mqtt_inbox import Inbox, cancellable
from fairline.feeds.live.packet_messages import TickAndPacketParser
from fairline.feeds.live.secrets import secret

UNACKNOWLEDGED = 256  # messages that the broker may send ahead
SESSION_SECONDS = 86400  # for which the broker keeps messages while the daemon is away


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
        inbox = Inbox(client, link, self.alerts_topic)
        async with client:
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(inbox.forward())
                    tasks.create_task(self._follow(client, link, inbox))
                    if self.alerts_topic:
                        tasks.create_task(_publish_alerts(client, link, self.alerts_topic))
                    async for _ in client.messages:  # the inbox takes them all; this raises on disconnection
                        pass
            finally:
                await inbox.drain()

    async def _follow(self, client: aiomqtt.Client, link: Link, inbox: Inbox) -> None:
        for topic in self.topics:
            (code,) = await cancellable(client.subscribe(topic, qos=1))
            if getattr(code, "value", code) >= 0x80:
                raise FeedError(f"the broker refused the subscription to {topic}: {code}")
        await inbox.catch_up()
        link.connected()
        await inbox.keep_up()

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


async def _publish_alerts(client: aiomqtt.Client, link: Link, topic: str) -> None:
    async for alert in link.alerts():
        await cancellable(client.publish(topic, msgspec.json.encode(alert), qos=1))

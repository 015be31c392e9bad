import asyncio
import signal
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import pytest
from paho.mqtt import publish

import fairline
from fairline.feeds.live import mqtt_inbox
from fairline.feeds.live.backlog import longest_wait, with_wait
from fairline.feeds.live.decoder import Decoder, FeedFormat
from fairline.feeds.live.messages import Message
from fairline.feeds.live.mqtt import Mqtt
from fairline.feeds.options import ReadOptions
from rig import ALERTS, POSTERIORS, TICKS, as_body, eventually, needs_mosquitto
from venues import until

TOPIC = "fairline/ticks/all"


def publish_all(broker, bodies):
    publish.multiple([(TOPIC, as_body(body), 1, False) for body in bodies], "127.0.0.1", broker.port)


class Link:
    """Commits each message at once, unless it is stalled."""

    identity = "test"

    def __init__(self):
        self.notes, self.waited, self.commits, self.is_stalled, self.is_connected = {}, [], [], False, False

    async def send(self, body, topic, **flags):
        self.waited.append(topic != TOPIC)
        self.commits.append(commit := asyncio.get_running_loop().create_future())
        if not self.is_stalled:
            commit.set_result(None)
        return commit

    def connected(self):
        self.is_connected = True

    async def save_notes(self):
        pass

    @asynccontextmanager
    async def listening(self, port, protocol):
        self.is_connected = False
        task = asyncio.create_task(Mqtt(kind="mqtt", host="127.0.0.1", port=port, protocol=protocol).listen(self))
        try:
            await until(lambda: self.is_connected)
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])


@pytest.mark.slow
@needs_mosquitto
def test_a_backlog_is_stored_but_alerts_only_once_a_price_is_sent_again(make_broker, make_daemon, quote):
    broker = make_broker()
    daemon = make_daemon(broker.feed).start()
    eventually(lambda: daemon.feed("mqtt")["state"] == "waiting")
    publish_all(broker, [quote(), quote("early")])
    eventually(lambda: daemon.feed("mqtt")["messages"] == 2)
    daemon.stop(signal.SIGKILL)

    # The crowd leaves `early` behind for a while, and `slow` ends on a price that may be long gone.
    backlog = [quote(home=1.75, away=2.1), *[[]] * 300, quote(), quote("slow", 2.15, 1.72)]
    publish_all(broker, backlog)
    daemon.start()
    eventually(lambda: daemon.feed("mqtt")["state"] in ("waiting", "up"))
    broker.publish(quote("early", 1.9, 1.92))
    eventually(lambda: daemon.sql("FROM ticks WHERE price = 1.9"))
    assert daemon.sql("SELECT DISTINCT price FROM ticks WHERE price > 2 ORDER BY 1") == [(2.1,), (2.15,)]
    assert daemon.sql("FROM alerts") == []

    broker.publish(quote("slow", 2.15, 1.72))
    assert eventually(lambda: daemon.sql("SELECT book, price FROM alerts")) == [("slow", 2.15)]
    assert daemon.stop() == 0
    replayed = daemon.replay_recordings()
    for query in (TICKS, ALERTS, POSTERIORS):
        assert fairline.sql(query, replayed).rows() == daemon.sql(query)


@pytest.mark.slow
@needs_mosquitto
@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
async def test_all_of_a_backlog_is_marked_after_an_outage_or_a_stall(make_broker, monkeypatch, protocol):
    broker, link = make_broker(), Link()
    async with link.listening(broker.port, protocol):
        pass
    await asyncio.to_thread(publish_all, broker, [[]] * 900)
    async with link.listening(broker.port, protocol):
        await asyncio.to_thread(publish_all, broker, [[]] * 5)
        await until(lambda: len(link.waited) == 905)
    assert link.waited == [True] * 900 + [False] * 5

    monkeypatch.setattr(mqtt_inbox, "STALL_SECONDS", 0.5)
    async with link.listening(broker.port, protocol):
        link.is_stalled, link.commits = True, []
        await asyncio.to_thread(publish_all, broker, [[]] * 600)
        await asyncio.sleep(0.7)
        link.is_stalled, link.waited, held = False, [], len(link.commits)
        for commit in link.commits:
            commit.set_result(None)
        await until(lambda: len(link.commits) == 600)
    assert link.waited == [True] * (600 - held) != []


@pytest.mark.slow
@needs_mosquitto
async def test_a_flood_is_held_back_without_losing_the_connection(make_broker, monkeypatch):
    monkeypatch.setattr(mqtt_inbox, "QUEUE_BYTES", 10)
    broker, link = make_broker(), Link()
    async with link.listening(broker.port, "5"):
        await asyncio.to_thread(publish_all, broker, [b"[" + b" " * 20 + b"]"] * 300)
        await until(lambda: len(link.waited) == 300)
    assert link.waited[-1] and not link.waited[0]


async def test_acknowledgements_leave_in_order_of_receipt():
    acknowledged, link = [], Link()
    link.is_stalled = True

    async def broker(reader, writer):
        while head := await reader.read(2):
            kind, body = head[0] >> 4, await reader.readexactly(head[1])
            if kind == 1:
                writer.write(b"\x20\x02\x00\x00")
            elif kind == 8:
                writer.write(b"\x90\x03" + body[:2] + b"\x01")
                for mid, payload in enumerate([b"[]", b"", b"[]", b"[]"] if b"ticks" in body else [], 1):
                    writer.write(bytes([0x32, 5 + len(payload), 0, 1, ord("t"), 0, mid]) + payload)
            elif kind == 4:
                acknowledged.append(body[1])
        writer.close()

    server = await asyncio.start_server(broker, "127.0.0.1", 0)
    async with server, link.listening(server.sockets[0].getsockname()[1], "3.1.1"):
        await until(lambda: len(link.commits) == 3)
        for commit in reversed(link.commits):  # as when the later ones are redeliveries
            commit.set_result(None)
            await asyncio.sleep(0.02)
        await until(lambda: len(acknowledged) == 4)
    assert acknowledged == [1, 2, 3, 4]


def test_after_a_long_outage_only_dated_ticks_are_taken(quote):
    now = datetime.now(UTC)
    bodies = [quote("undated"), quote("dated", age=600)]
    sent = [Message(now + timedelta(seconds=n), "in", as_body(b), with_wait(TOPIC, 900)) for n, b in enumerate(bodies)]
    batch = Decoder({"in": FeedFormat("mqtt")}, ReadOptions()).decode(sent)
    assert longest_wait(sent[0]) == 900 and batch.rejects["reason"].to_list() == ["no time"]
    assert batch.ticks.drop_nulls("price").select("book", "limit").rows() == [("dated", None)] * 2

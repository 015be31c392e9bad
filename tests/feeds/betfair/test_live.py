"""The adapter against a Betfair on loopback."""

import asyncio
import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from xopen import xopen

import fairline
from exchange import APP_KEY, ENVIRONMENT, HORSES, MARKET, PASSWORD, RACE, Exchange, change, definition, offers
from fairline.errors import FairlineError
from fairline.feeds.live.adapter import FeedError, RefusedError
from fairline.feeds.live.decoder import Decoder, FeedFormat
from fairline.feeds.live.messages import Message
from fairline.feeds.live.registry import configured_feeds
from fairline.feeds.options import ReadOptions
from fairline.ticks import Action
from rig import TICKS, Daemon
from scenes import CROWD, at

SOON = (datetime.now(UTC) + timedelta(hours=2)).isoformat()
NAMELESS = definition(dict.fromkeys([1, 2]), marketTime=SOON)
IMAGE = dict(ct="SUB_IMAGE", initialClk="i1", clk="c1", heartbeatMs=5000, conflateMs=0)


def best(id, back, size=500):
    return {"id": id, "bdatb": [[0, back, size]]}


OPENING = change(best(1, 1.99), best(2, 2.0), defined=NAMELESS, img=True)
OPENED = {"Owls": (1.99, 500), "Foxes": (2.0, 500)}


async def until(look):
    async with asyncio.timeout(20):
        while not await asyncio.to_thread(look):
            await asyncio.sleep(0.01)


class Listener:
    """The daemon's side of the link, down to the prices that stand."""

    def __init__(self, exchange):
        self.exchange, self.task = exchange, None
        self.gauges, self.standing, self.rejects, self.received = {}, {}, [], at(0)
        self._decoder = Decoder({"betfair": FeedFormat("betfair")}, ReadOptions())

    def listen(self, **settings):
        feed = configured_feeds({"betfair": self.exchange.settings | settings})["betfair"]
        self.task = asyncio.create_task(feed.listen(self))
        return self.task

    async def opened(self, image=IMAGE, **settings):
        self.listen(**settings)
        connection = await self.exchange.subscriber()
        await connection.send(OPENING, **image)
        await until(lambda: self.standing)
        return connection

    async def sees(self, prices):
        await until(lambda: self.standing == prices)

    async def send(self, body, topic="", mark=None):
        self.received += timedelta(microseconds=1)
        batch = self._decoder.decode([Message(self.received, "betfair", body, topic, mark=mark)])
        self.rejects += batch.rejects["reason"].to_list()
        standing = {} if mark else self.standing.copy()
        for outcome, *terms in batch.ticks.filter(action=Action.PRICE)["outcome", "price", "limit"].rows():
            standing[outcome] = tuple(terms)
        self.standing = {outcome: terms for outcome, terms in standing.items() if terms[0]}

    async def lose(self):
        await self.send(b"", mark="lost")

    def connected(self):
        pass


@pytest.fixture
async def exchange(tmp_path, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    async with Exchange(tmp_path) as exchange:
        yield exchange


@pytest.fixture
async def link(exchange):
    yield (link := Listener(exchange))
    link.task.cancel()
    with suppress(asyncio.CancelledError, FeedError):
        await link.task


async def test_it_logs_in_subscribes_names_and_keeps_alive(exchange, link):
    connection = await link.opened(market_types=["MATCH_ODDS"], keep_alive_seconds=0.1)
    assert connection.subscription["marketFilter"] == {"eventTypeIds": ["7522"], "marketTypes": ["MATCH_ODDS"]}
    assert link.standing == OPENED
    await connection.send(change(best(2, 9)), id=99)  # of an earlier subscription
    await connection.send(change(best(1, 1.9), con=True))
    await link.sees(OPENED | {"Owls": (1.9, 500)})
    await until(lambda: exchange.calls.count("keepAlive") >= 2)
    assert (exchange.calls.count("login"), exchange.calls.count("rpc")) == (1, 1)


async def test_a_certificate_login(exchange, link, tmp_path):
    exchange.authority.issue_cert("punter.test").private_key_and_cert_chain_pem.write_to_path(tmp_path / "own.pem")
    await link.opened(cert_file=str(tmp_path / "own.pem"))
    assert exchange.calls == ["certlogin", "rpc"]


async def test_a_large_image_in_segments_stands_only_when_whole(exchange, link):
    ids = [f"1.{number}" for number in range(250)]
    exchange.catalogue |= {id: ("A v B", {1: f"Home {id}", 2: f"Away {id}"}) for id in ids}
    link.listen()
    connection = await exchange.subscriber()
    markets = [change(best(1, 2), defined=NAMELESS | {"eventId": id}, id=id, img=True) for id in ids]
    assert len(json.dumps(markets)) > 2**16
    await connection.send(*markets, ct="SUB_IMAGE", segmentType="SEG_START")
    await until(lambda: link.gauges.get("markets") == 250)
    assert link.standing == {}
    await connection.send(OPENING, ct="SUB_IMAGE", segmentType="SEG_END")
    await link.sees(OPENED | {f"Home {id}": (2, 500) for id in ids})


async def test_a_runner_added_later_gets_its_name(exchange, link):
    connection = await link.opened()
    exchange.catalogue[MARKET] = ("Ascot", HORSES)
    await connection.send(change(best(3, 9), defined=definition(dict.fromkeys(HORSES), **RACE)))
    await link.sees(OPENED | {"Cedar": (9, 500)})


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["cut", "silent"])
async def test_after_a_break_nothing_stands_until_the_stream_has_caught_up(exchange, link, fault):
    first = await link.opened()
    await first.send(ct="HEARTBEAT", clk="c2", heartbeatMs=500)
    await first.send(change(best(1, 1.5)), segmentType="SEG_START", clk="unfinished")
    if fault == "cut":
        first.writer.close()
    second = await exchange.subscriber()
    assert link.standing == {}
    assert second.subscription == first.subscription | {"id": 4, "initialClk": "i1", "clk": "c2"}
    await second.send(change(best(1, 1.8)), ct="RESUB_DELTA", clk="c3")
    await link.sees(OPENED | {"Owls": (1.8, 500)})


@pytest.mark.slow
@pytest.mark.parametrize(("code", "logins"), [("INVALID_CLOCK", 1), ("INVALID_SESSION_INFORMATION", 2)])
async def test_a_failed_resume_starts_afresh_and_logs_in_only_if_it_must(exchange, link, code, logins):
    (await link.opened()).writer.close()
    (await exchange.subscriber()).fail(code)
    with pytest.raises(FeedError, match=code):
        await link.task
    assert "clk" not in (await link.opened()).subscription
    assert (link.standing, exchange.calls.count("login")) == (OPENED, logins)


async def test_lagging_prices_are_withdrawn_until_the_stream_recovers(link):
    connection = await link.opened()
    await connection.send(change(best(1, 1.8)), status=503)
    await link.sees({})
    assert link.gauges["lagging"] == 1
    await connection.send(ct="HEARTBEAT")
    await link.sees(OPENED | {"Owls": (1.8, 500)})
    link.received += timedelta(seconds=11)  # held up on the way, with no word of it from Betfair
    await connection.send(ct="HEARTBEAT")
    await link.sees({})


async def test_a_delayed_key_gives_evidence_and_no_offers(link):
    await link.opened(IMAGE | {"conflateMs": 180_000})
    assert link.standing == {"Owls": (1.99, 0), "Foxes": (2.0, 0)}


async def test_an_unreadable_message_is_a_gap(link):
    (await link.opened()).writer.write(b"\xff garbage\r\n")
    with pytest.raises(FeedError, match="cannot be read"):
        await link.task
    assert (link.standing, link.rejects) == ({}, ["bad JSON"])


@pytest.mark.parametrize(("code", "wait"), [("SUBSCRIPTION_LIMIT_EXCEEDED", None), ("TOO_MANY_REQUESTS", 60)])
async def test_a_refused_subscription(exchange, link, code, wait):
    link.listen()
    (await exchange.subscriber()).fail(code)
    with pytest.raises(RefusedError, match=code) as refused:
        await link.task
    assert refused.value.retry_after == wait


@pytest.mark.parametrize(("code", "wait"), [("ACCOUNT_NOW_LOCKED", None), ("TEMPORARY_BAN_TOO_MANY_REQUESTS", 1200)])
async def test_a_login_refused_with_http_200(exchange, link, code, wait):
    exchange.refusal = code
    with pytest.raises(RefusedError, match=code) as refused:
        await link.listen()
    assert refused.value.retry_after == wait


async def test_both_servers_must_prove_who_they_are(exchange, link, tmp_path):
    (tmp_path / "stranger").mkdir()
    async with Exchange(tmp_path / "stranger") as stranger:
        with pytest.raises(FeedError, match="CERTIFICATE_VERIFY_FAILED"):
            await Listener(exchange).listen(identity_url=stranger.settings["identity_url"])
        with pytest.raises(FeedError, match="CERTIFICATE_VERIFY_FAILED"):
            await link.listen(port=stranger.settings["port"])
    assert stranger.calls == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sports": []}, "choose markets"),
        ({"sports": ["footy"]}, "no sport 'footy'"),
        ({"identity_url": "http://127.0.0.1"}, "identity_url"),
        ({"cert_file": "absent.pem"}, "cannot be loaded"),
        ({"password_env": "NOT_SET_FOR_THE_TEST"}, "NOT_SET_FOR_THE_TEST"),
    ],
)
async def test_mistakes_in_the_settings(exchange, settings, cause):
    with pytest.raises(FairlineError, match=cause):
        configured_feeds({"betfair": exchange.settings | settings})


@pytest.mark.slow
async def test_the_daemon_alerts_settles_replays_alike_and_keeps_no_secret(exchange, tmp_path):
    config = "[feeds.betfair]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in exchange.settings.items())
    books = [
        dict(event_id="900", book=book, market="h2h", outcome=side, price=1.91)
        for book in (*CROWD, "pinnacle")
        for side in ("home", "away")
    ]
    later = round(at(1).timestamp() * 1000)  # so that a slow machine is not taken for a lagging stream
    with Daemon(tmp_path, config, **ENVIRONMENT) as daemon:
        await asyncio.to_thread(daemon.start)
        first = await exchange.subscriber()
        await first.send(OPENING, **IMAGE)
        await until(lambda: daemon.sql("FROM ticks"))
        await asyncio.to_thread(daemon.post, books)
        first.writer.close()
        second = await exchange.subscriber()
        await second.send(change(offers(1, lay=2.24), best(1, 2.2), best(2, 1.8)), ct="RESUB_DELTA", pt=later)
        runners = definition(dict.fromkeys([1, 2]), {1: "WINNER", 2: "LOSER"})["runners"]
        await second.send(change(defined=NAMELESS | {"status": "CLOSED", "runners": runners}), pt=later)
        await until(lambda: daemon.sql("FROM settlements"))
        assert await asyncio.to_thread(daemon.stop) == 0
    graded = "SELECT book, outcome, price, result FROM alerts"
    assert daemon.sql(graded) == [("betfair_ex_uk", "home", 2.2, "win")]
    replayed = await asyncio.to_thread(daemon.replay_recordings)
    for query in (graded, TICKS):
        assert fairline.sql(query, replayed).rows() == daemon.sql(query)
    for path in (daemon.log, daemon.db, *daemon.recordings.iterdir()):
        with xopen(path, "rb", threads=0) as file:
            kept = file.read()
        assert not [secret for secret in (APP_KEY, PASSWORD, *exchange.tokens) if secret.encode() in kept]

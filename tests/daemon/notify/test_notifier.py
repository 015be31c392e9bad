"""Real targets on loopback, and a real database."""

import asyncio
import logging
import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer
from click.testing import CliRunner

from fairline import FairlineError
from fairline.cli import main
from fairline.config.settings import Notify
from fairline.daemon.notify.notifier import notifying
from fairline.daemon.notify.targets import configured_targets
from whole_database import new_database

SECRET = "s3cret-token"


class Inbox:
    """Takes posts at /NAME/SECRET, answering with `status[NAME]`; None hangs."""

    def __init__(self):
        self.status, self.tried, self.got = {}, defaultdict(list), defaultdict(list)
        self.released = asyncio.Event()

    async def take(self, request):
        name, body = request.match_info["name"], await request.json()
        self.tried[name].append(body)
        if self.status.get(name, 200) is None:
            await self.released.wait()
        if (status := self.status.get(name) or 200) == 200:
            self.got[name].append(body)
        return web.Response(status=status)

    def url(self, name, scheme="http"):
        return f"{scheme}://127.0.0.1:{self.port}/{name}/{SECRET}"

    def books(self, name="a"):
        return [body["alert"]["book"] for body in self.got[name]]


@pytest.fixture
async def inbox(monkeypatch):
    inbox, app = Inbox(), web.Application()
    app.router.add_post(f"/{{name}}/{SECRET}", inbox.take)
    server = LoopbackServer(app)
    await server.start_server(access_log=None)
    inbox.port = server.port
    monkeypatch.delenv("FAIRLINE_NOTIFY", raising=False)
    monkeypatch.setenv("FAIRLINE_WEBHOOK", inbox.url("a"))
    monkeypatch.setattr("fairline.daemon.notify.sender.FIRST_RETRY", 0.02)
    yield inbox
    inbox.released.set()
    await server.close()


@pytest.fixture
def store(tmp_path):
    with new_database(tmp_path / "odds.duckdb") as connection:
        connection.execute("INSERT INTO selections VALUES (1, 'g1', 'h2h', NULL, NULL, 'home')")
        yield connection


def fire(store, book, age=0, edge=0.05, starts_in=3600):
    now = datetime.now(UTC)
    store.execute(
        """INSERT INTO alert_log BY NAME SELECT ? AS ts, ? AS book, ? AS edge, ? AS start_time, 1 AS selection_id,
           false AS lay, 2.1 AS price, '@everyone' AS home, 'Foxes' AS away, false AS in_play, 0.5 AS fair_prob,
           900 AS nu, 0.9 AS prob_edge, 2.04 AS min_price, 0.01 AS stake, 10 AS amount, ts AS confirmed_ts""",
        [now - timedelta(seconds=age), book, edge, now + timedelta(seconds=starts_in)],
    )


def close(store, book):
    row = "ts, selection_id, book, lay, price, now() AS closed_ts, false AS lapsed"
    store.execute(f"INSERT INTO alert_end_log BY NAME SELECT {row} FROM alert_log WHERE book = ?", [book])


async def until(condition):
    async with asyncio.timeout(15):
        while not condition():
            await asyncio.sleep(0.01)


async def test_an_alert_is_sent_once_even_across_a_restart(inbox, store):
    for count, book in enumerate(["first", "second"], 1):
        async with notifying(Notify(), store) as notifier:
            await asyncio.sleep(0.05)
            fire(store, book, edge=0.1 / count)
            notifier.wake()
            await until(lambda count=count: len(inbox.got["a"]) >= count)
    assert inbox.books() == ["first", "second"]
    body = inbox.got["a"][0]
    assert [(body["id"],)] == store.execute("SELECT alert_id FROM alerts WHERE book = 'first'").fetchall()
    assert (body["type"], body["alert"]["home"], body["alert"]["min_price"]) == ("alert", "@everyone", 2.04)
    assert "@" not in body["text"]


async def test_only_fresh_open_alerts_are_sent(inbox, store):
    fire(store, "old", age=301)
    fire(store, "future", age=-86400)
    fire(store, "started", starts_in=-1)
    fire(store, "closed")
    close(store, "closed")
    fire(store, "small", edge=0.025)
    fire(store, "good", edge=0.03)
    async with notifying(Notify(min_edge=0.03), store):
        await until(inbox.books)
        await asyncio.sleep(0.1)
    assert inbox.books() == ["good"]


@pytest.mark.slow
async def test_retries_survive_a_restart_and_drop_what_has_closed(inbox, store):
    inbox.status["a"] = 503
    fire(store, "closes", edge=0.1)
    fire(store, "stays")
    async with notifying(Notify(), store):
        await until(lambda: len(inbox.tried["a"]) >= 3)
    assert [body["alert"]["book"] for body in inbox.tried["a"][:3]] == ["closes", "stays", "closes"]
    close(store, "closes")
    inbox.status["a"] = 200
    async with notifying(Notify(), store):
        await until(inbox.books)
    assert inbox.books() == ["stays"]


async def test_a_hanging_target_delays_no_other(inbox, store, monkeypatch):
    monkeypatch.setenv("FAIRLINE_WEBHOOK", f"{inbox.url('hangs')} {inbox.url('a')}")
    inbox.status["hangs"] = None
    fire(store, "one", edge=0.1)
    fire(store, "two")
    async with notifying(Notify(), store):
        await until(lambda: inbox.books() == ["one", "two"])
        assert len(inbox.tried["hangs"]) == 1
        inbox.released.set()


async def test_the_rate_limit_lets_the_largest_edges_through(inbox, store):
    for edge in (3, 6, 4, 5):
        fire(store, f"edge {edge}", edge=edge / 100)
    async with notifying(Notify(per_minute=2), store):
        await until(lambda: len(inbox.books()) >= 2)
        await asyncio.sleep(0.2)
    assert inbox.books() == ["edge 6", "edge 5"]


@pytest.mark.slow
async def test_a_dead_feed_is_told_once_a_run_and_its_recovery_after_a_restart(inbox, store):
    settings = Notify(feed_grace_seconds=0.1)
    async with notifying(settings, store) as notifier:
        for name, is_up in [("steady", True), ("blip", False), ("blip", True), ("mqtt", False), ("mqtt", False)]:
            notifier.feed_changed(name, is_up, "connection refused")
        await until(lambda: inbox.got["a"])
    for count, is_up in [(2, False), (3, True)]:
        async with notifying(settings, store) as notifier:
            notifier.feed_changed("mqtt", is_up, "")
            await until(lambda count=count: len(inbox.got["a"]) >= count)
    assert [(body["type"], body["feed"]["name"]) for body in inbox.got["a"]] == [
        ("feed_down", "mqtt"),
        ("feed_down", "mqtt"),
        ("feed_up", "mqtt"),
    ]
    assert inbox.got["a"][0]["text"].endswith("connection refused")


@pytest.mark.slow
async def test_apprise_delivers_and_no_url_reaches_a_log_or_the_database(inbox, store, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("FAIRLINE_NOTIFY", inbox.url("apprise", "json"))
    caplog.set_level(logging.DEBUG)
    inbox.status |= {"a": 500, "apprise": 500}
    fire(store, "slow")
    async with notifying(Notify(), store):
        await until(lambda: "FAIRLINE_NOTIFY target 1 was not" in caplog.text and "(HTTP 500)" in caplog.text)
        inbox.status.clear()
        await until(lambda: inbox.got["apprise"])
    [body] = inbox.got["apprise"]
    assert body["title"].endswith("everyone (moneyline) at 2.10 (+110) with slow")
    assert "Take 2.04 (+104) or higher\nStake 10.00" in body["message"]
    store.close()
    assert SECRET not in "".join(record.getMessage() for record in caplog.records if record.name != "asyncio")
    assert SECRET.encode() not in (tmp_path / "odds.duckdb").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["FAIRLINE_NOTIFY", "FAIRLINE_WEBHOOK"])
def test_a_bad_url_is_refused_without_being_shown(variable, monkeypatch):
    monkeypatch.setenv(variable, f"nonsense://{SECRET}")
    with pytest.raises(FairlineError, match=f"{variable} target 1 is not") as refusal:
        configured_targets()
    assert SECRET not in str(refusal.value)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setenv("FAIRLINE_NOTIFY", "json://127.0.0.1")
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(FairlineError, match=r"pip install 'fairline\[notify\]'"):
        configured_targets()


async def test_the_test_command_reports_each_target(inbox, monkeypatch):
    monkeypatch.setenv("FAIRLINE_WEBHOOK", f"{inbox.url('a')} {inbox.url('gone')}")
    inbox.status["gone"] = 404
    result = await asyncio.to_thread(CliRunner().invoke, main, ["notify-test"])
    assert result.stdout == "FAIRLINE_WEBHOOK target 1: sent\nFAIRLINE_WEBHOOK target 2: failed (HTTP 404)\n"
    assert result.exit_code == 1

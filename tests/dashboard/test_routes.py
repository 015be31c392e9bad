"""The dashboard's server, with no browser."""

import asyncio
import json
import re
from contextlib import nullcontext

import aiohttp
import pytest

from fairline.config.settings import Http
from fairline.daemon.server import listening
from fairline.dashboard.database import Database, stored_database
from fairline.dashboard.hub import Hub, Viewer
from fairline.dashboard.routes import Dashboard
from fairline.dashboard.views.recipes import recipes
from fairline.store.store import Store
from scenes import ROOT

TOKEN = "a token, with punctuation"
WITH_TOKEN = ("fairline", f"bearer.{TOKEN.encode().hex()}")
ENDLESS = {"query": "SELECT sum(hash(range)) FROM range(100000000000000)", "format": "json"}


@pytest.fixture
def db(tmp_path):
    with Store(tmp_path / "empty.duckdb") as store:
        return store.path


@pytest.fixture
async def client(db):
    exposed = Http(port=0, allowed_hosts=("odds.example",))
    async with listening(exposed, TOKEN, Dashboard(stored_database(db))) as url, aiohttp.ClientSession(url) as client:
        yield client


async def test_strangers_get_the_empty_page_under_a_strict_policy(client):
    async with client.get("/") as reply:
        script = "/" + re.search(r'src="(.*?)"', await reply.text())[1]
    outside = script.replace("app.js", "%2e%2e/%2e%2e/hub.py")
    for path, status in {"/": 200, script: 200, "/static/app.js": 404, "/api/access": 401, outside: 401}.items():
        async with client.get(path) as reply:
            assert ("immutable" in reply.headers["Cache-Control"]) == (path == script)
            policy = reply.headers["Content-Security-Policy"]
            assert reply.status == status, path
            assert policy.startswith("default-src 'none'; script-src 'self';") and "unsafe" not in policy


@pytest.mark.parametrize("path", ["/api/watch", "/api/sql"])
async def test_data_needs_the_token_the_host_and_the_origin(client, path):
    for options, status in (
        (dict(protocols=["fairline"]), 401),
        (dict(protocols=["fairline", "bearer.00"]), 401),
        (dict(protocols=WITH_TOKEN, origin="http://other.example"), 403),
        (dict(protocols=WITH_TOKEN, headers={"Host": "other.example"}), 403),
    ):
        with pytest.raises(aiohttp.WSServerHandshakeError) as refusal:
            await client.ws_connect(path, **options)
        assert refusal.value.status == status
    async with client.ws_connect(path, protocols=WITH_TOKEN) as socket:
        assert socket.protocol == "fairline"


async def test_an_empty_database_and_a_bad_address_are_answered(client):
    topics, answers = ["alerts", "board", "feeds", "span", "event?event=x", "board?page=-1", "nothing"], {}
    async with client.ws_connect("/api/watch", protocols=WITH_TOKEN) as socket:
        await socket.send_json(topics)
        while len(answers) <= len(topics):
            message = await socket.receive_json()
            answers[message["topic"]] = message
    assert answers["alerts"]["data"] == {
        "open_count": 0,
        "gone_count": 0,
        "alerts": [],
        "page_size": 50,
        "titles": {},
        "sport_names": {},
    }
    assert answers["board"]["data"]["events"] == answers["feeds"]["data"]["rejects"] == []
    assert "no prices for that event" in answers["event?event=x"]["error"]
    assert all("not understood" in answers[topic]["error"] for topic in topics[-2:])


@pytest.mark.slow
async def test_a_third_query_is_refused_and_hanging_up_frees_a_place(client):
    async def ask(question):
        socket = await client.ws_connect("/api/sql", protocols=WITH_TOKEN)
        await socket.send_json(question)
        return socket

    async def first_reply():
        async with await ask({"query": "SELECT 7 AS n", "format": "csv"}) as socket:
            return (await socket.receive()).data

    running = [await ask(ENDLESS), await ask(ENDLESS)]
    assert "already running" in await first_reply()
    for socket in running:
        await socket.close()
    while isinstance(reply := await first_reply(), str):
        await asyncio.sleep(0.05)
    assert reply == b"n\r\n7\r\n"


@pytest.mark.slow
async def test_ten_viewers_share_one_computation_and_hear_of_a_commit(db):
    async def latest(viewer):
        await viewer.has_news.wait()
        viewer.has_news.clear()
        return json.loads(viewer.unsent["feeds"])["data"]["reasons"]

    with Store(db) as store:
        commits, reads, viewers = [], [], [Viewer() for _ in range(10)]
        hub = Hub(Database(db, lambda: reads.append(1) or nullcontext(store.connection), lambda: len(commits)))
        for viewer in viewers:
            hub.watch(viewer, ["feeds"])
        assert [await latest(viewer) for viewer in viewers] == [[]] * 10
        commits.append(store.connection.execute("INSERT INTO reject_log VALUES (now(), 'http', 1, 'bad', '')"))
        hub.look_for_commits()
        assert [(await latest(viewer))[0]["reason"] for viewer in viewers] == ["bad"] * 10
        await hub.close()
    assert len(reads) == 2


def test_the_recipes_are_the_documented_ones():
    assert len(recipes()) == (ROOT / "docs" / "sql.md").read_text(encoding="utf-8").count("```sql")
    assert recipes()[1]["title"] == "Does each book's promised edge hold up at the close?"


async def test_a_slow_page_is_computed_again_only_after_a_commit(db):
    async def reads_after_a_visit():
        hub.watch(viewer := Viewer(), ["books"])
        await viewer.has_news.wait()
        hub.watch(viewer, [])
        return len(reads)

    with Store(db) as store:
        commits, reads = [], []
        hub = Hub(Database(db, lambda: reads.append(1) or nullcontext(store.connection), lambda: len(commits)))
        assert [await reads_after_a_visit(), await reads_after_a_visit()] == [1, 1]
        commits.append(1)
        assert await reads_after_a_visit() == 2
        await hub.close()

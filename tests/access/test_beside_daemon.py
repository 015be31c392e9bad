"""The commands and a webhook, beside a real `fairline run`."""

import asyncio
import json
import os
import socket
import sys
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer

import fairline
from fairline.store.holder import daemon_folder
from scenes import CROWD

pytestmark = pytest.mark.slow

TOKEN = "a-token-that-is-long-enough-for-tests"


def market(books, home, away):
    start = datetime.now(UTC).replace(minute=0, second=0, microsecond=0) + timedelta(days=1)
    event = dict(event_id="g1", sport="basketball_nba", home="Owls", away="Foxes", start_time=start.isoformat())
    prices = {"home": home, "away": away}
    return [event | dict(book=b, market="h2h", outcome=o, price=p) for b in books for o, p in prices.items()]


async def start(*arguments, **options):
    return await asyncio.create_subprocess_exec(sys.executable, "-m", "fairline", *map(str, arguments), **options)


async def command(*arguments):
    process = await start(*arguments, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.PIPE)
    out, errors = await process.communicate()
    return process.returncode, (errors if process.returncode else out).decode()


@asynccontextmanager
async def daemon(db, webhook):
    """Yields the process and a function that posts ticks. It ends with `kill -9`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = os.environ | {"FAIRLINE_TOKEN": TOKEN, "FAIRLINE_WEBHOOK": str(webhook), "FAIRLINE_NOTIFY": ""}
    process = await start("run", "--db", db, "--port", port, "--model", "starting", env=env)
    try:
        async with aiohttp.ClientSession(
            f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {TOKEN}"}, raise_for_status=True
        ) as client:
            async with asyncio.timeout(240):  # it may have to compile the kernel
                while process.returncode is None:
                    with suppress(aiohttp.ClientError):
                        await client.get("/health")
                        break
                    await asyncio.sleep(0.1)
            yield process, lambda ticks: client.post("/ticks", json=ticks)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def test_reading_refusals_and_a_retry_across_a_kill(scene):
    db, copy, statuses, posts = scene.db, scene.folder / "copy.duckdb", [503], asyncio.Queue()

    async def hook(request):
        posts.put_nowait((statuses[-1], await request.json()))
        return web.Response(status=statuses[-1])

    app = web.Application()
    app.router.add_post("/", hook)
    async with LoopbackServer(app) as server:
        async with daemon(db, server.make_url("/")) as (process, post):
            await post(market((*CROWD, "slow"), 2.05, 1.85))
            await post(market(CROWD, 1.80, 2.12))
            [alert] = fairline.alerts(db).to_dicts()
            assert (alert["book"], alert["outcome"], alert["price"]) == ("slow", "home", 2.05)
            assert (await asyncio.wait_for(posts.get(), 30))[1]["id"] == alert["alert_id"]

            ticks = scene.quote(0, CROWD, home=1.9, away=1.9).write()
            asked = [("sql", "SELECT count(*) AS n FROM ticks", "--format", "json"), ("explain", "Owls"), ("report",)]
            asked += [("snapshot", copy), ("run", "--port", 0), ("replay", ticks), ("replay", ticks, "--replace")]
            sql, explain, report, snapshot, *writers = await asyncio.gather(*(command(*a, "--db", db) for a in asked))
            assert json.loads(sql[1]) == [{"n": 14}]
            assert "charlie" in explain[1]
            assert (report[0], snapshot[0]) == (0, 0)
            assert fairline.alerts(copy).to_dicts() == [alert]
            for code, message in writers:
                assert code == 1
                assert f"a fairline daemon that is already running (PID {process.pid})" in message
            await post(market(["delta"], 1.80, 2.12))

        assert daemon_folder(db).exists()
        assert fairline.sql("SELECT count(*) FROM ticks", db).item() == 16
        statuses.append(200)
        async with daemon(db, server.make_url("/")), asyncio.timeout(30):
            while (delivery := await posts.get())[0] != 200:
                pass
    assert delivery[1]["text"].startswith("Back Owls (moneyline) at 2.05 (+105) with Slow")

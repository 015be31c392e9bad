"""Uses an installed fairline, with no extras, in the current folder. bin/check-install runs it."""

import asyncio
import json
import os
import re
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import aiohttp

import fairline

PACKAGE = Path(fairline.__file__).parent


def run(*arguments, status=0):
    done = subprocess.run(["fairline", *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr, done
    return done.stdout + done.stderr


def fetch_when_up(address):
    for _ in range(600):
        with suppress(OSError), urlopen(address) as reply:
            return reply.read().decode()
        time.sleep(0.1)
    raise TimeoutError(address)


async def pushed(site, topic):
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{site}api/watch?topic={topic}") as news:
        while json.loads(message := (await news.receive(60)).data)["topic"] != topic:
            pass
        return str(message)


assert "site-packages" in PACKAGE.parts and not os.access(PACKAGE, os.W_OK), PACKAGE
assert re.search(r"version \d", run("--version"))
assert "Compiling" in (demo := run("demo")) and "The latest 12 alerts" in demo
run("init")
assert "Compiling" not in run("replay", PACKAGE / "fixtures", "--config", "fairline.toml", "--db", "own.duckdb")
assert json.loads(run("sql", "SELECT count(*) AS n FROM events", "--db", "own.duckdb", "--format", "json")) == [
    {"n": 12}
]
assert "pip install 'fairline[plots]'" in run("report", "--html", "report.html", status=1)
assert "pip install 'fairline[cluster]'" in run("replay", PACKAGE / "fixtures", "--workers", 2, status=1)

with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
with subprocess.Popen(["fairline", "serve", "--port", str(port)], stderr=subprocess.DEVNULL) as server:
    try:
        page = fetch_when_up(site := f"http://127.0.0.1:{port}/")
        files = re.findall(r'(?:src|href)="/?([^"#:]+)"', page)
        assert files and all(fetch_when_up(site + file) for file in files)
        assert "demo-" in asyncio.run(pushed(site, "alerts"))
        assert "SELECT" in asyncio.run(pushed(site, "recipes"))
    finally:
        server.terminate()
print("The install works.")

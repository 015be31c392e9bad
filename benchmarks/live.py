"""The daemon's throughput and latency, each beside a bare peer in the same run.

python benchmarks/live.py [http] [mqtt] [http-single] [mqtt-single] [latency] [latency-pages] [--seconds 20]
"""

import argparse
import asyncio
import multiprocessing
import os
import socket
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests" / "support"))

import aiohttp
import aiomqtt
import duckdb
import msgspec
import numpy as np
import polars as pl
from aiohttp import web

import fairline
from browsing import READY, address, chromium
from fairline.store.database import as_table
from rig import TOKEN, Broker, Daemon, eventually, free_port, generated_polls

EVENTS, POLL_TICKS = 300, 36
LARGE, SMALL = 14, 3  # polls in a message, for throughput and for latency
IN_FLIGHT, LATENCY_RATE = 16, 10_000
HEAVY = "SELECT sum(hash(a.price, b.price, c.price)) FROM ticks a, ticks b, ticks c"
PARTS = ("http", "mqtt", "http-single", "mqtt-single", "latency", "latency-pages")
PAGES = [*["alerts"] * 3, "board", "board?market=spreads", "books", "performance", "sql", "feeds"]  # and an event's
TOPIC, SPAWN = "fairline/ticks/all", multiprocessing.get_context("spawn")


def bodies(ticks, polls_each):
    """Messages whose times are filled in as they are sent."""
    polls, more = generated_polls(EVENTS), {"ts": "NOW", "start_time": datetime.now(UTC) + timedelta(hours=3)}
    return [
        msgspec.json.encode([tick | more for poll in islice(polls, polls_each) for tick in poll])
        for _ in range(int(ticks) // (polls_each * POLL_TICKS))
    ]


def stamped(body, now=None):
    return body.replace(b"NOW", (now or datetime.now(UTC)).isoformat().encode())


async def post(session, port, body):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    async with session.post(f"http://127.0.0.1:{port}/ticks", data=body, headers=headers) as reply:
        assert reply.status == 200, await reply.text()
        await reply.read()


async def post_all(port, messages):
    async def worker(session, queue):
        for body in queue:
            await post(session, port, stamped(body))

    async with aiohttp.ClientSession() as session:
        queue = iter(messages)
        await asyncio.gather(*(worker(session, queue) for _ in range(IN_FLIGHT)))


async def publish_all(port, messages):
    async with aiomqtt.Client(
        "127.0.0.1", port, socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)]
    ) as client:
        for body in messages:
            await client.publish(TOPIC, stamped(body), qos=1)


def bare_http(port, decoded, ready):
    async def ticks(request):
        body = await request.read()
        decoded.value += len(msgspec.json.decode(body))
        return web.json_response({})

    app = web.Application()
    app.router.add_post("/ticks", ticks)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=lambda text: ready.set())


def bare_mqtt(port, decoded, ready):
    async def listen():
        async with aiomqtt.Client("127.0.0.1", port) as client:
            await client.subscribe(TOPIC, qos=1)
            ready.set()
            async for message in client.messages:
                decoded.value += len(msgspec.json.decode(message.payload))

    asyncio.run(listen())


@contextmanager
def beside(work, *arguments):
    ready = SPAWN.Event()
    process = SPAWN.Process(target=work, args=(*arguments, ready))
    process.start()
    try:
        assert ready.wait(60)
        yield
        assert process.is_alive()
    finally:
        process.terminate()
        process.join()


def single_ticks(ticks):
    return [msgspec.json.encode([tick]) for body in bodies(ticks, 1) for tick in msgspec.json.decode(body)]


def throughput(folder, part, seconds):
    transport, _, is_single = part.partition("-")
    each = 1 if is_single else LARGE * POLL_TICKS
    messages = single_ticks(1000 * seconds) if is_single else bodies(50_000 * seconds, LARGE)
    total, decoded = len(messages) * each, SPAWN.Value("q", 0, lock=False)
    send, bare = (post_all, bare_http) if transport == "http" else (publish_all, bare_mqtt)

    def rate(port, done):
        began = time.perf_counter()
        asyncio.run(send(port, messages))
        eventually(lambda: done() == total, 300)
        return total / (time.perf_counter() - began)

    with Broker(folder) as broker, Daemon(folder, broker.feed if transport == "mqtt" else "") as daemon:
        port = broker.start().port if transport == "mqtt" else free_port()
        with beside(bare, port, decoded):
            bare_rate = rate(port, lambda: decoded.value)
        daemon.start()
        eventually(lambda: daemon.feed(transport)["state"] == "waiting")
        own_rate = rate(port if transport == "mqtt" else daemon.port, lambda: daemon.feed(transport)["ticks"])
        metrics = daemon.metrics()
    print(
        f"{transport}: {own_rate:,.0f} ticks/s acknowledged; a bare client decodes {bare_rate:,.0f}. {total:,} ticks, "
        f"{each} a message, {metrics['fairline_price_changes_total'] / total:.0%} of them changes, "
        f"{metrics['process_resident_memory_bytes'] / 2**20:.0f} MB resident"
    )


def heavy_queries(db, ready):
    ready.set()
    while True:
        try:
            fairline.sql(HEAVY, db)
        except fairline.FairlineError as error:  # it never ends, so it meets its time limit
            print(f"the heavy query ended: {error}", file=sys.stderr)


def bare_commits(path, rows, stop, seconds):
    with duckdb.connect(path) as connection:
        with as_table(connection, "incoming", rows):
            connection.execute("CREATE TABLE ticks AS FROM incoming")
        while not stop.wait(0.1):
            began = time.perf_counter()
            with as_table(connection, "incoming", rows):
                connection.execute("INSERT INTO ticks FROM incoming")
            seconds.append(time.perf_counter() - began)


async def post_paced(port, messages):
    """Sends on a timetable, whether or not replies keep up. Returns each message's time and round trip."""

    async def timed(session, body):
        now, began = datetime.now(UTC), time.perf_counter()
        await post(session, port, stamped(body, now))
        return now, time.perf_counter() - began

    async with aiohttp.ClientSession() as session:
        began, sent = time.perf_counter(), []
        for number, body in enumerate(messages):
            await asyncio.sleep(began + number * SMALL * POLL_TICKS / LATENCY_RATE - time.perf_counter())
            sent.append(asyncio.create_task(timed(session, body)))
        return dict(await asyncio.gather(*sent))


@contextmanager
def pages_open(daemon, places):
    with chromium() as browser, browser.new_context() as context:
        for place in places:
            page = context.new_page()
            page.goto(address(daemon, place))
            page.wait_for_selector(READY, timeout=600_000)
        yield


def latency(folder, part, seconds):
    """The sender, the heavy query and any browser share the machine with the daemon."""
    messages, warming = bodies(LATENCY_RATE * (seconds + 3), SMALL), 3 * EVENTS // SMALL
    rows, stop, bare = pl.read_json(stamped(messages[0])), threading.Event(), []
    committer = threading.Thread(target=bare_commits, args=(folder / "bare.duckdb", rows, stop, bare), daemon=True)
    places = [*PAGES, f"event?event={rows['event_id'][0]}"]
    with Daemon(folder).start() as daemon:
        asyncio.run(post_paced(daemon.port, messages[:warming]))
        with (
            pages_open(daemon, places) if part == "latency-pages" else nullcontext(),
            beside(heavy_queries, daemon.db),
            ThreadPoolExecutor(1) as sender,  # Playwright has this thread's event loop
        ):
            time.sleep(1)
            committer.start()
            trips = sender.submit(asyncio.run, post_paced(daemon.port, messages[warming:])).result()
            stop.set()
            committer.join()
        alerting = [trips[ts] for (ts,) in daemon.sql("SELECT DISTINCT ts FROM alerts") if ts in trips]
    for name, times in {"raised an alert": alerting, "all messages": trips.values(), "bare commit": bare}.items():
        median, p99 = 1000 * np.percentile(list(times), [50, 99])
        print(f"{part}, {name}: median {median:.1f} ms, p99 {p99:.1f} ms, of {len(times):,}")
    print(f"{part}: {np.median(alerting) / np.median(bare):.1f} times the bare commit")


def run(parts=PARTS, seconds=20):
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            (latency if part.startswith("latency") else throughput)(Path(scratch), part, seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--seconds", type=float, default=20)
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} before the run")
    run(options.parts, options.seconds)

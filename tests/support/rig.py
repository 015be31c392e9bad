"""A real daemon process and a real broker on loopback, for tests and benchmarks."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from paho.mqtt import publish

import fairline
from fairline import synthetic

TOKEN = "token-for-the-tests-only"
MOSQUITTO = shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"]))
needs_mosquitto = pytest.mark.skipif(not MOSQUITTO, reason="Mosquitto is not installed")

ALERTS = "SELECT * EXCLUDE (step, selection_id, feed) FROM fired_alerts ORDER BY alert_id"
POSTERIORS = "SELECT ts, event_id, market, line, outcome, fair_prob, nu FROM fair_prices ORDER BY ALL"
TICKS = "SELECT ts, event_id, book, market, line, outcome, price FROM ticks ORDER BY ALL"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(look, seconds=20):
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return seen


def generated_polls(events, seed=0):
    """Endless polls of `events` games at a time. Each is one game's 36 ticks, with no times."""
    for season in count():
        ticks = synthetic.generate(events, seed=1000 * seed + season, hours_between_starts=0).ticks
        ticks = ticks.with_columns(event_id=f"{seed}-{season}-" + ticks["event_id"])
        for poll in ticks.drop("ts", "start_time").iter_slices(len(ticks) // events // 96):
            yield poll.to_dicts()


class Process:
    process = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop(signal.SIGKILL)

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(60)

    def stall(self, seconds):
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        self.process.send_signal(signal.SIGCONT)


class Daemon(Process):
    def __init__(self, folder, config="", **environment):
        self.folder, self.db, self.port = folder, folder / "live.duckdb", free_port()
        self.recordings, self.log = folder / "live.duckdb.recordings", folder / "daemon.log"
        self.config = folder / "daemon.toml"
        self.config.write_text(f'db = "live.duckdb"\nmodel = "{starting_model()}"\n{config}')
        own = {name: value for name, value in os.environ.items() if not name.startswith(("FAIRLINE_", "ODDS_API"))}
        self.environment = own | {"FAIRLINE_TOKEN": TOKEN, "no_proxy": "*"} | environment

    def command(self, *options):
        return [sys.executable, "-m", "fairline", "run", "--config", self.config, "--port", str(self.port), *options]

    def launch(self, *options, **popen):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command(*options), env=self.environment, stderr=log, **popen)

    def start(self, *options, status=200, **popen):
        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            with suppress(OSError):
                return self.request("/health")[0] == status

        self.launch(*options, **popen)
        eventually(is_ready, 180)  # the first start ever compiles the kernel
        return self

    def request(self, path, body=None, **headers):
        """The status, and the body as JSON or text."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        try:
            request = Request(f"http://127.0.0.1:{self.port}{path}", body, headers)
            reply = build_opener(ProxyHandler({})).open(request, timeout=30)
        except HTTPError as error:
            reply = error
        with reply:
            text = reply.read().decode()
        return reply.status, json.loads(text) if "json" in reply.headers["Content-Type"] else text

    def post(self, ticks, path="/ticks", **headers):
        return self.request(path, as_body(ticks), **{"Authorization": f"Bearer {TOKEN}"} | headers)

    def feed(self, name):
        return self.request("/health")[1]["feeds"][name]

    def metrics(self):
        lines = (line.rpartition(" ") for line in self.request("/metrics")[1].splitlines() if line[0] != "#")
        return {name: float(value) for name, _, value in lines}

    def sql(self, query):
        return fairline.sql(query, self.db).rows()

    def replay_recordings(self):
        """The path of a new database made from them."""
        fairline.replay(self.recordings, self.folder / "replayed.duckdb", config=self.config)
        return self.folder / "replayed.duckdb"


class Broker(Process):
    def __init__(self, folder, settings="allow_anonymous true"):
        self.port, self.config = free_port(), folder / "mosquitto.conf"
        self.config.write_text(
            f"user {getpass.getuser()}\nlistener {self.port} 127.0.0.1\n{settings}\nlog_dest none\n"
            f"persistence true\npersistence_location {folder}/\nmax_queued_messages 1000000\nset_tcp_nodelay true\n"
        )
        self.feed = f'[feeds.mqtt]\nhost = "127.0.0.1"\nport = {self.port}\n'

    def start(self):
        def is_ready():
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        self.process = subprocess.Popen([MOSQUITTO, "-c", self.config], stderr=subprocess.DEVNULL)
        eventually(is_ready)
        return self

    def publish(self, ticks, topic="fairline/ticks/all", **options):
        publish.single(topic, as_body(ticks), qos=1, hostname="127.0.0.1", port=self.port, **options)


def as_body(ticks):
    return ticks if isinstance(ticks, bytes) else json.dumps(ticks, default=str).encode()


def starting_model():
    return fairline.__path__[0] + "/config/models/starting.toml"

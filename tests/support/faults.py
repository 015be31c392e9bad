"""Kills the daemon under load, again and again, and compares what it stored with a run that was never broken.

`python tests/support/faults.py ROUNDS [SEED]` runs it at any length.
"""

import json
import random
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from http.client import HTTPException
from pathlib import Path

import polars as pl
from paho.mqtt.client import CallbackAPIVersion, Client
from polars.testing import assert_frame_equal

import fairline
from fairline.store.holder import pending_folder
from rig import ALERTS, POSTERIORS, TICKS, Broker, Daemon, as_body, eventually, generated_polls

GARBAGE = [b"\xff\xfe\x00", b"<html>502</html>", b'[{"price": 1.9', b"[" * 5000, b'[{"price": 0}, 7]', b"null"]
EVENTS, PAUSE = 10, 0.008  # for each of the two senders


class Sender:
    """Sends each poll until it is acknowledged, as a careful producer would."""

    def __init__(self, seed, deliver):
        self.seed, self.acknowledged, self.stopping = seed, [], threading.Event()
        self._polls, self._deliver, self._random = generated_polls(EVENTS, seed), deliver, random.Random(seed)

    def run(self):
        while not self.stopping.wait(PAUSE):
            now = datetime.now(UTC).isoformat()
            ticks = [tick | {"ts": now} for tick in next(self._polls)]
            eventually(lambda ticks=ticks: self._deliver(as_body(ticks)), 240)
            self.acknowledged.append("".join(json.dumps(tick) + "\n" for tick in ticks))
            if self._random.random() < 0.03:
                self._deliver(self._random.choice(GARBAGE))


def run(folder, rounds, seed=0):
    with Broker(folder) as broker, Daemon(folder, broker.feed + "[recording]\nrotate_mb = 0.02") as daemon:
        broker.start(), daemon.start()
        eventually(lambda: daemon.feed("mqtt")["state"] == "waiting")
        client = Client(CallbackAPIVersion.VERSION2)
        client.reconnect_delay_set(0.1, 0.2)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()

        def post(body):
            with suppress(OSError, HTTPException):
                return daemon.post(body)[0] == 200

        def publish(body):
            sent = client.publish("fairline/ticks/all", body, qos=1)  # paho itself sends it until it is acknowledged
            while not sent._published:  # wait_for_publish gives up if the broker was away at first
                time.sleep(0.002)
            return True

        senders = [Sender(2 * seed, post), Sender(2 * seed + 1, publish)]
        with ThreadPoolExecutor() as threads:
            running = [threads.submit(sender.run) for sender in senders]
            try:
                _wait_for_an_alert_from_each(daemon, senders)  # or a busy machine would have nothing to lose
                _break_things(daemon, broker, rounds, random.Random(seed))
                _wait_for_an_alert_from_each(daemon, senders)  # and both routes work again
            finally:
                for sender in senders:
                    sender.stopping.set()
        for each in running:
            each.result()
        publish(b'{"price": "the end"}')
        client.disconnect(), client.loop_stop()
        eventually(lambda: daemon.sql("FROM rejects WHERE detail LIKE '%the end%'"), 120)
        assert daemon.stop() == 0
    return _compare(daemon, [poll for sender in senders for poll in sender.acknowledged])


def _wait_for_an_alert_from_each(daemon, senders):
    """A new one, on an event of each sender's."""
    query = f"SELECT DISTINCT split_part(event_id, '-', 1)::INT FROM fired_alerts WHERE ts > '{datetime.now(UTC)}'"
    eventually(lambda: set(daemon.sql(query)) == {(sender.seed,) for sender in senders}, 120)


def _break_things(daemon, broker, rounds, chance):
    for number in range(rounds):
        time.sleep(chance.uniform(0.3, 0.9))
        if number % 3 == 0:
            broker.stop(), broker.start()
            time.sleep(chance.uniform(0, 0.8))
        elif number % 3 == 1:
            chance.choice([daemon, broker]).stall(0.4)
            time.sleep(chance.uniform(0, 0.1))
        daemon.stop(signal.SIGKILL)
        if number % 2:
            _tear_ends(daemon, chance)
        if number % 4 == 3:  # a reader is the first to open it
            assert daemon.sql("SELECT count(*) > 0 FROM ticks") == [(True,)]
        if number % 5 == 4:  # and once more while it recovers
            daemon.start(status=503).stop(signal.SIGKILL)
        daemon.start()


def _tear_ends(daemon, chance):
    """As a power cut would leave the pending log and the recording: with part of a write that was never finished."""
    for file in (*sorted(pending_folder(daemon.db).iterdir())[-1:], *daemon.recordings.glob("*.open.*")):
        whole = file.read_bytes()
        length = chance.randrange(1, 200)
        file.write_bytes(whole + chance.choice([whole[:length], bytes(length), chance.randbytes(length)]))


def _compare(daemon, polls):
    sent, unbroken = daemon.folder / "sent.jsonl", daemon.folder / "unbroken.duckdb"
    sent.write_text("".join(polls))
    summary = fairline.replay(sent, unbroken, config=daemon.config)
    replayed, counts = daemon.replay_recordings(), {"acknowledged ticks": summary.ticks}
    for name, query in {"stored ticks": TICKS, "alerts": ALERTS, "posteriors": POSTERIORS}.items():
        live = fairline.sql(query, daemon.db)
        # A rebuild adds up the stakes in another order, which can move the last digit of the next one.
        assert_frame_equal(live, fairline.sql(query, replayed), rel_tol=1e-12, abs_tol=1e-12)
        # The file has the events in another order, which decides who gets the last of the cap on open stakes.
        but_stakes = pl.exclude("stake", "amount", "stake_reason")
        assert_frame_equal(live.select(but_stakes), fairline.sql(query, unbroken).select(but_stakes), rel_tol=1e-12)
        counts[name] = len(live)
    assert daemon.sql("SELECT count(*) - count(DISTINCT alert_id) FROM alerts") == [(0,)]
    return counts


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print("nothing lost, doubled or changed:", run(Path(scratch), *map(int, sys.argv[1:])))

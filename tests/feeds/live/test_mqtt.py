import json
import queue
import signal
import subprocess
from pathlib import Path

import pytest
import trustme
from paho.mqtt.client import CallbackAPIVersion, Client

import faults
from rig import MOSQUITTO, eventually, needs_mosquitto

pytestmark = [pytest.mark.slow, needs_mosquitto]
HOME_PRICES = "SELECT price FROM ticks WHERE event_id = 'g1' AND book = 'alpha' AND outcome = 'home' ORDER BY step"


def test_broker_restart_redelivery_retained_messages_and_alerts(make_broker, make_daemon, quote):
    broker = make_broker()
    broker.publish(quote("old", 2.15, 1.72, age=7200), "fairline/ticks/old", retain=True)
    broker.publish(quote("undated", 2.15, 1.72), "fairline/ticks/undated", retain=True)
    daemon = make_daemon(broker.feed + 'alerts_topic = "fairline/ticks/alerts"').start()
    eventually(lambda: daemon.feed("mqtt")["messages"] == 2)
    broker.publish(quote("alpha", 1.85, 1.97)[0])  # one tick, not in an array
    eventually(lambda: daemon.feed("mqtt")["messages"] == 3)

    broker.stop()
    (broker.config.parent / "mosquitto.db").unlink()  # so that it has forgotten the subscription too
    eventually(lambda: daemon.feed("mqtt")["state"] == "connecting")
    broker.start()
    eventually(lambda: daemon.feed("mqtt")["state"] == "waiting")

    # Killed while the broker hears nothing: committed, yet delivered again. These ticks have no time to go by.
    daemon.process.send_signal(signal.SIGSTOP)
    broker.publish(quote("alpha", 1.88, 1.94))
    broker.publish(quote())
    broker.process.send_signal(signal.SIGSTOP)
    daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: daemon.feed("mqtt")["messages"] == 5)
    daemon.stop(signal.SIGKILL)
    broker.process.send_signal(signal.SIGTERM), broker.stop(signal.SIGCONT)
    broker.start(), daemon.start()
    eventually(lambda: daemon.feed("mqtt")["state"] != "connecting")

    heard, listener = queue.Queue(), Client(CallbackAPIVersion.VERSION2)
    listener.on_subscribe = lambda *details: heard.put("subscribed")
    listener.on_message = lambda client, data, message: heard.put(json.loads(message.payload))
    listener.connect("127.0.0.1", broker.port), listener.subscribe("fairline/ticks/alerts", 1), listener.loop_start()
    assert heard.get(timeout=20) == "subscribed"
    broker.publish(quote("slow", 2.15, 1.72))
    alert = heard.get(timeout=20)
    listener.disconnect(), listener.loop_stop()

    assert daemon.sql(HOME_PRICES) == [(1.85,), (1.88,), (1.91,)]
    assert daemon.sql("SELECT alert_id, book, price FROM alerts") == [(alert["alert_id"], "slow", alert["price"])]
    assert daemon.stop() == 0
    assert daemon.sql("SELECT reason FROM rejects") == [("no time",)]


def test_tls_and_credentials_with_failing_feeds_beside_a_good_one(tmp_path, make_broker, make_daemon, quote):
    authority, password = trustme.CA(), "correct horse"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "broker.pem")
    search = {"PATH": f"{Path(MOSQUITTO).parent}:{Path(MOSQUITTO).parent.parent}/bin"}
    subprocess.run(["mosquitto_passwd", "-c", "-b", tmp_path / "users", "punter", password], check=True, env=search)
    broker = make_broker(
        f"password_file {tmp_path}/users\ncertfile {tmp_path}/broker.pem\nkeyfile {tmp_path}/broker.pem"
    )
    feeds = {
        "good": 'password_env = "RIGHT"\nca_file = "ca.pem"\nprotocol = "3.1.1"',
        "wrong_password": 'password_env = "WRONG"\nca_file = "ca.pem"',
        "untrusted": 'password_env = "RIGHT"\ntls = true',
    }
    common = 'kind = "mqtt"\nusername = "punter"\n'
    config = "".join(broker.feed.replace("mqtt", name) + f"{common}{own}\n" for name, own in feeds.items())
    daemon = make_daemon(config, RIGHT=password, WRONG="battery staple").start()
    eventually(lambda: daemon.feed("good")["state"] == "waiting")
    broker.publish(quote(), auth=dict(username="punter", password=password), tls=dict(ca_certs=tmp_path / "ca.pem"))
    eventually(lambda: daemon.feed("good")["ticks"] == 6)
    eventually(lambda: "Not authorized" in daemon.feed("wrong_password")["detail"])
    eventually(lambda: "CERTIFICATE_VERIFY_FAILED" in daemon.feed("untrusted")["detail"])
    assert password not in daemon.log.read_text()


def test_nothing_is_lost_or_doubled_by_kills_restarts_stalls_and_garbage(tmp_path):
    counts = faults.run(tmp_path, rounds=2)
    assert counts["alerts"] > 0

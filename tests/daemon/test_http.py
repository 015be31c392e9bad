import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig import TOKEN, Daemon

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("http"), '[feeds.model]\nkind = "http"').start() as running:
        yield running


def prices(daemon, event_id):
    return daemon.sql(f"SELECT price FROM ticks WHERE event_id = '{event_id}' AND outcome = 'home' ORDER BY step")


def test_an_alert_is_on_disk_when_the_reply_comes(daemon, quote):
    status, reply = daemon.post(quote() + quote("slow", 2.15, 1.72))
    assert (status, reply["accepted"], reply["rejected"]) == (200, 8, 0)
    assert daemon.sql("SELECT book, outcome, price FROM alerts WHERE event_id = 'g1'") == [("slow", "home", 2.15)]
    assert daemon.metrics()["fairline_alerts_total"] == 1
    assert daemon.feed("http")["state"] == "up"


def test_an_older_price_never_replaces_a_newer_one(daemon, quote):
    daemon.post(quote("alpha", 1.8, 2.05, "late", age=5))
    daemon.post(quote("alpha", 2.0, 1.85, "late", age=60))
    assert prices(daemon, "late") == [(1.8,)]
    assert daemon.sql("SELECT DISTINCT reason FROM rejects WHERE detail LIKE 'late %'") == [("out of order",)]


def test_each_sender_hears_of_its_own_rejects(daemon, quote):
    def send(number):
        ticks = quote("alpha", event_id=f"many{number}") * 4
        ticks[number] = ticks[number] | {"price": "junk"}
        return daemon.post(ticks)

    with ThreadPoolExecutor(8) as threads:
        for number, (status, reply) in enumerate(threads.map(send, range(8))):
            assert (status, reply["accepted"]) == (200, 7)
            assert reply["rejects"] == [{"tick": number + 1, "reason": "bad price", "detail": "price 'junk'"}]


def test_a_retry_with_the_same_key_changes_nothing(daemon, quote):
    first = quote("alpha", 1.8, 2.05, "retry")
    daemon.post(first, Idempotency_Key="1")
    daemon.post(quote("alpha", 1.7, 2.2, "retry"), Idempotency_Key="2")
    assert daemon.post(first, Idempotency_Key="1")[1]["repeat"]
    assert prices(daemon, "retry") == [(1.8,), (1.7,)]


def test_ticks_can_name_their_feed(daemon, quote):
    assert daemon.post(quote("mine", event_id="named"), "/ticks?feed=model")[0] == 200
    assert daemon.sql("SELECT DISTINCT feed FROM ticks WHERE event_id = 'named'") == [("model",)]
    assert daemon.post([], "/ticks?feed=other")[0] == 404


def test_useless_bodies_are_refused(daemon):
    assert daemon.post(b"<html>")[0] == 400
    assert daemon.post(b" " * (17 * 2**20))[0] == 413
    assert daemon.post([])[0] == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer wröng"}, 401),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_strangers_store_nothing(daemon, quote, headers, status):
    assert daemon.post(quote(event_id="stranger"), **headers)[0] == status
    assert daemon.request("/metrics", **headers)[0] == (200 if status == 401 else 403)
    assert prices(daemon, "stranger") == []


def test_logs_are_json_lines(daemon):
    assert "ready" in [json.loads(line)["event"] for line in daemon.log.read_text().splitlines()]
    assert TOKEN not in daemon.log.read_text()


def test_behind_a_public_name_all_data_needs_the_kept_token(make_daemon):
    daemon = make_daemon('[http]\nallowed_hosts = ["odds.example"]', FAIRLINE_TOKEN="").start()
    file = daemon.folder / "live.duckdb.token"
    token = file.read_text().strip()
    assert file.stat().st_mode & 0o777 == 0o600
    assert daemon.request("/health") == (200, {"status": "ok"})
    assert daemon.request("/metrics")[0] == 401
    own = dict(Host="odds.example", Origin="https://odds.example", Authorization=f"Bearer {token}")
    assert daemon.request("/health", **own)[1]["feeds"]["http"]["state"] == "waiting"
    assert token not in daemon.log.read_text()

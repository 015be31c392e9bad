import json
import re
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from xopen import xopen

import fairline
from fairline.feeds.odds_api import budget
from rig import ALERTS, TICKS, eventually
from scenes import CROWD, SHARED, needs_recordings

KEY = "0123456789abcdef0123456789abcdef"


class Service(BaseHTTPRequestHandler):
    """Keys, credits and errors as the service has them. A list of replies is served in turn, and its last stays."""

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        path, query = url.path.removeprefix("/v4/sports/"), dict(parse_qsl(url.query))
        replies = server.replies.get(path, [(404, {"error_code": "UNKNOWN_SPORT"})])
        status, body = replies.pop(0) if replies[1:] else replies[0]
        if query.get("apiKey") != KEY:
            status, body = 401, {"error_code": "INVALID_KEY", "message": f"{self.path} has a bad key"}
        if status == 200 and not path.endswith("events"):
            server.charged.append((path, query))
            server.used += 2 if "daysFrom" in query else len(query["markets"].split(","))
        self.send_response(status)
        self.send_header("x-requests-remaining", server.plan - server.used)
        self.send_header("x-requests-used", server.used)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.replies, server.charged, server.used, server.plan = {}, [], 0, 500
        server.url = f'url = "http://127.0.0.1:{server.server_port}/v4"\n'
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def game(*books):
    start = (datetime.now(UTC) + timedelta(hours=2)).strftime("%Y-%m-%dT%H:%M:%SZ")
    event = dict(id="g1", sport_key="basketball_nba", commence_time=start, home_team="Owls", away_team="Foxes")
    return event | dict(bookmakers=list(books))


def book(key, first, second, market="h2h", names=("Owls", "Foxes"), **more):
    outcomes = [dict(name=name, price=price, **more) for name, price in zip(names, (first, second), strict=True)]
    return dict(key=key, markets=[dict(key=market, outcomes=outcomes)])


@pytest.mark.slow
def test_odds_props_and_scores_within_the_budget_and_across_a_restart(service, make_daemon):
    crowd = [book(name, 1.91, 1.91) for name in CROWD]
    odds = game(*crowd, book("slow", 2.15, 1.72), book("matchbook", 2.04, 2.04, "h2h_lay"))
    props = game(book("alpha", 1.87, 1.95, "player_points", ("Over", "Under"), description="Sam Rivera", point=21.5))
    final = game() | dict(completed=True, scores=[dict(name="Foxes", score="90"), dict(name="Owls", score="99")])
    service.replies = {
        "basketball_nba/events": [(200, [game()])],
        "basketball_nba/odds": [(429, {"error_code": "EXCEEDED_FREQ_LIMIT"}), (200, [odds | {"link": KEY}])],
        "basketball_nba/events/g1/odds": [(500, f"no luck with {KEY}".encode()), (200, props)],
        "basketball_nba/scores": [(200, [final])],
    }
    daemon = make_daemon(f'[feeds.odds_api]\n{service.url}props = ["player_points"]', ODDS_API_KEY=KEY)
    for _ in range(2):
        daemon.start("--sport", "basketball_nba")
        eventually(
            lambda: daemon.feed("odds_api").get("credits_left") == 494 and "poll_seconds" in daemon.feed("odds_api")
        )
        assert daemon.stop() == 0
    assert len(service.charged) == 3
    assert daemon.sql("SELECT book, price, result FROM alerts") == [("slow", 2.15, "win")]
    assert daemon.sql("SELECT DISTINCT feed, side, subject FROM ticks ORDER BY ALL") == [
        ("odds_api", "back", None),
        ("odds_api", "lay", None),
        ("odds_api/props", "back", "Sam Rivera"),
    ]
    replayed = daemon.replay_recordings()
    for query in (ALERTS, TICKS, "SELECT result FROM alerts"):
        assert fairline.sql(query, replayed).rows() == daemon.sql(query)
    assert "no luck with [hidden]" in daemon.log.read_text()
    for path in (daemon.log, daemon.db, *daemon.recordings.iterdir()):
        with xopen(path, "rb", threads=0) as file:
            assert KEY.encode() not in file.read()


@pytest.mark.slow
def test_each_refusal_is_told_apart(service, make_daemon):
    service.replies = {f"{sport}/events": [(200, [game()])] for sport in ("spent", "bad_key", "bad_request")}
    service.replies["spent/odds"] = [(401, {"error_code": "OUT_OF_USAGE_CREDITS"})]
    service.replies["bad_request/odds"] = [(422, {"error_code": "INVALID_REGION"})]
    reasons = dict(spent="credits are spent", bad_key="key was refused", bad_request="INVALID_REGION", chess="no sport")
    config = "".join(
        f'[feeds.{name}]\nkind = "odds_api"\nsports = ["{name}"]\n{service.url}'
        + 'key_env = "BAD"\n' * (name == "bad_key")
        for name in reasons
    )
    daemon = make_daemon(config, ODDS_API_KEY=KEY, BAD="mistyped-key").start()
    for name, reason in reasons.items():
        eventually(lambda name=name: daemon.feed(name)["state"] == "down")
        assert reason in daemon.feed(name)["detail"]
    assert "mistyped-key" not in daemon.log.read_text() + str(daemon.request("/health"))


@pytest.mark.slow
@needs_recordings
def test_real_replies_give_the_prices_that_their_files_give(service, make_daemon, tmp_path):
    folder, now = SHARED / "data/odds-api-replies", datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    reply = re.sub(r'(?<="last_update")\s*:\s*"[^"]*"', f':"{now}"', (folder / "soccer_epl.json").read_text())
    (tmp_path / "reply.json").write_text(reply)
    service.replies = {
        "soccer_epl/events": [(200, [game()])],
        "soccer_epl/odds": [(200, reply.encode())],
        "soccer_epl/scores": [(200, (folder / "scores.json").read_bytes())],
    }
    daemon = make_daemon(f"[feeds.odds_api]\n{service.url}", ODDS_API_KEY=KEY).start("--sport", "soccer_epl")
    eventually(lambda: daemon.feed("odds_api")["messages"] == 2)
    fairline.replay([tmp_path / "reply.json", folder / "scores.json"], tmp_path / "files.duckdb")
    for query in (TICKS.replace("ts, ", ""), "FROM results ORDER BY ALL"):
        assert daemon.sql(query) == fairline.sql(query, tmp_path / "files.duckdb").rows() != []


@pytest.mark.slow
@pytest.mark.parametrize(("plan", "days_apart"), [(500, 1), (500, 7), (20_000, 1)])
def test_a_month_of_credits_lasts_the_month_and_is_spent_near_the_starts(plan, days_apart):
    first = datetime(2027, 3, 1, 12, tzinfo=UTC).timestamp()
    starts = first + np.arange(0.5, 45, days_apart) * budget.DAY
    credits, polled = plan, [0.0]
    for now in np.arange(first, first + 30.5 * budget.DAY, 600):
        poll = budget.Poll("", (), 3, tuple(starts[(starts > now) & (starts < now + 8 * budget.DAY)]))
        (interval,) = budget.intervals([poll], credits, now)
        due = 1 if now == first else min(int((now - polled[-1]) / interval), max(int(600 / interval), 1), credits // 3)
        credits, polled = credits - 3 * due, polled + [now] * due
    times = np.array(polled[1:])
    before_start = starts[starts.searchsorted(times, side="right")] - times
    assert 0 <= credits < 0.1 * plan
    assert 0.4 < np.mean(times < first + 15 * budget.DAY) < 0.6
    assert np.mean(before_start < 3 * budget.HOUR) > 3 * 3 / (24 * days_apart)

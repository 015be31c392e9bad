import json
import re
import threading
from datetime import UTC, datetime, timedelta
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest
from xopen import xopen

import fairline
from fairline.feeds.odds_api import budget
from fairline.maths.odds_formats import to_american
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
        markets = set(query.get("markets", "").split(",")) - {""}
        if markets & server.bad_markets or ("_winner" in path and markets - {"outrights"}):
            status, body = 422, {"error_code": "INVALID_MARKET"}
        if callable(body):
            body = body(query)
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
        server.bad_markets = set()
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
    for outcome in odds["bookmakers"][3]["markets"][0]["outcomes"]:
        outcome["link"] = f"https://slow.example/{outcome['name']}"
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
    assert daemon.sql("SELECT url FROM alert_links") == [("https://slow.example/Owls",)]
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
def test_a_request_that_fails_stops_no_other_sport_or_market(service, make_daemon):
    sports = ["chess", "broken", "refused", "golf_winner", "basketball_nba"]
    futures = game(book("alpha", 150, 400, "outrights")) | dict(id="f1", sport_key="golf_winner")
    props = game(book("alpha", -115, -105, "player_points", ("Over", "Under"), description="Sam", point=21.5))
    service.plan, service.bad_markets = 20_000, {"spreads", "player_pionts"}
    service.replies = {f"{sport}/events": [(200, [game()])] for sport in sports[1:]} | {
        "broken/odds": [(500, b"")],
        "refused/odds": [(422, {"error_code": "INVALID_BOOKMAKERS"})],
        "golf_winner/odds": [(200, [futures])],
        "basketball_nba/odds": [(200, [game(book("alpha", -150, 130))])],
        "basketball_nba/events/g1/odds": [(200, props)],
    }
    service.replies["broken/events"] = service.replies["refused/events"] = [(200, [game() | dict(id="b1")])]
    for sport in ("broken", "refused"):
        service.replies[f"{sport}/events/b1/odds"] = service.replies[f"{sport}/odds"]
    config = f'[feeds.odds_api]\n{service.url}sports = {sports}\nprops = ["player_pionts", "player_points"]'
    daemon, spent = make_daemon(config, ODDS_API_KEY=KEY), []
    for _ in range(2):
        daemon.start()
        eventually(lambda: daemon.feed("odds_api").get("failing_requests") == 5)
        assert daemon.feed("odds_api")["state"] == "up" and daemon.stop() == 0
        spent.append(service.used)
    assert spent[0] == spent[1]
    assert daemon.sql("SELECT market, max(price) FROM ticks GROUP BY 1 ORDER BY 1") == [
        ("h2h", 2.3),
        ("outrights", 5),
        ("player_points", 1 + 100 / 105),
    ]
    told = str(daemon.sql("SELECT detail FROM rejects WHERE reason = 'refused request'"))
    assert all(words in told for words in ("no sport chess", "BOOKMAKERS", "spreads is left", "player_pionts is left"))
    assert "golf_winner" not in told
    assert fairline.sql(TICKS, daemon.replay_recordings()).rows() == daemon.sql(TICKS)


@pytest.mark.slow
def test_each_book_keeps_its_own_price(service, make_daemon):
    own = {"fanduel": (1 + 100 / 150, 1 + 100 / 300), "tab": (1.67, 1.91)}
    asked = dict(us='regions = ["us"]', au='regions = ["au"]', both='regions = ["us", "au"]')
    asked["named"] = 'bookmakers = ["fanduel", "tab"]'

    def reply(sport, query):
        show = (lambda p: round(to_american(p))) if query["oddsFormat"] == "american" else lambda p: round(p, 2)
        keys = {"us": ["fanduel"], "au": ["tab"]}.get(sport, own)
        return [game(*(book(key, *map(show, own[key])) for key in keys)) | dict(id=sport, sport_key=sport)]

    for sport in asked:
        service.replies |= {f"{sport}/events": [(200, [game()])], f"{sport}/odds": [(200, partial(reply, sport))]}
    config = "".join(f'[feeds.{s}]\nkind = "odds_api"\nsports = ["{s}"]\n{service.url}{asked[s]}\n' for s in asked)
    daemon = make_daemon(config, ODDS_API_KEY=KEY).start()
    eventually(lambda: sum(daemon.feed(name)["ticks"] for name in asked) == 12)
    assert set(daemon.sql("SELECT book, price FROM ticks")) == {(key, price) for key in own for price in own[key]}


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

"""A page on a real daemon, whose feeds fail in each way that they can."""

import json
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from scenes import CROWD
from tuned import Tuned

pytestmark = pytest.mark.slow

HASTY = {
    "dashboard.hub.LONGEST_REST": 0.5,
    "feeds.odds_api.setbacks._LONGEST_DELAY": 0.3,
    "daemon.supervisor.LONGEST_DELAY": 0.3,
}


class Service(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.replies[self.path.partition("?")[0].rpartition("/")[2]]
        self.send_response(status)
        self.send_header("x-requests-remaining", self.server.credits)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service():
    """It has one game, with one price that is too good, and its scores are out of order."""
    start = (datetime.now(UTC) + timedelta(hours=2)).strftime("%Y-%m-%dT%H:%M:%SZ")
    game = dict(id="g1", sport_key="basketball_nba", commence_time=start, home_team="Owls", away_team="Foxes")
    books = [
        dict(
            key=book,
            link=f"https://{book}.example/g1",
            markets=[dict(key="h2h", outcomes=[dict(name="Owls", price=home), dict(name="Foxes", price=away)])],
        )
        for book, (home, away) in (dict.fromkeys(CROWD, (-110, -110)) | {"slow": (115, -140)}).items()
    ]
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.game, server.credits = game, 10**9
        server.replies = {"events": (200, [game]), "odds": (200, [game | {"bookmakers": books}]), "scores": (500, {})}
        server.feed = (
            f'[feeds.odds_api]\nurl = "http://127.0.0.1:{server.server_port}/v4"\nsports = ["basketball_nba"]\n'
            "min_poll_seconds = 0.5\n"
        )
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_polled_feed_s_score_settles_an_alert_and_each_of_its_failures_shows(visit, tmp_path, service):
    with Tuned(tmp_path, HASTY, service.feed, ODDS_API_KEY="0123456789abcdef").start() as daemon:
        page = visit(daemon)
        expect(page.locator(".open .book a")).to_have_attribute("href", "https://slow.example/g1")
        page.locator(".open .bet a").click()
        page.wait_for_selector("main[data-page=event]")
        warnings, state = page.get_by_role("alert"), page.locator("#state")
        expect(warnings.first).to_contain_text("odds_api is failing: 1 of its requests")
        scores = [dict(name="Foxes", score="90"), dict(name="Owls", score="99")]
        service.replies["scores"] = 200, [service.game | dict(completed=True, scores=scores)]
        expect(page.locator(".slips td.result")).to_have_text("win")
        expect(state).to_have_text("Live")

        service.replies["odds"] = 500, {}
        expect(warnings).to_contain_text(["odds_api is failing", "The last came"])
        expect(state).to_have_text("Stale")
        service.replies["odds"] = 401, {"error_code": "INVALID_KEY"}
        expect(warnings).to_contain_text(["odds_api is down"])
        expect(visit(daemon).locator(".empty")).to_contain_text("Prices are not arriving")


def test_prices_that_expire_between_polls_and_a_pushed_feed_that_fails_show(visit, tmp_path, service, quote):
    service.credits = 500
    config = f"[prices]\nexpiry_seconds = 3\n{service.feed}scores = false"
    with Tuned(tmp_path, HASTY, config, ODDS_API_KEY="0123456789abcdef").start() as daemon:
        page = visit(daemon, "sql")
        warnings = page.get_by_role("alert")
        expect(warnings).to_contain_text(["Every price has expired"])
        expect(warnings).to_contain_text(["The next poll is in about"])

        daemon.post(quote())
        expect(page.locator("#state")).to_have_text("Live")
        expect(warnings).to_contain_text(["http is silent"])
        daemon.post([{"price": "junk"}])
        expect(warnings).to_contain_text(["http is being refused"])
        assert daemon.post([], Authorization="Bearer wrong")[0] == 401
        expect(warnings).to_contain_text(["http is being refused: its last post had a wrong token"])
        assert daemon.metrics()['fairline_feed_refusals_total{feed="http"}'] == 1

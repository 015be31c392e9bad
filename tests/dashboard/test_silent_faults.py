"""Faults that would cost alerts in silence, as a real daemon's health, metrics, log and page show them."""

from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

from rig import eventually
from tuned import Tuned

pytestmark = pytest.mark.slow

TARGET = "FAIRLINE_WEBHOOK target 1"
HASTY = {
    "daemon.notify.sender.FIRST_RETRY": 0.02,
    "daemon.notify.sender.SLOWEST_RETRY": 0.2,
    "daemon.book_watch.PATIENCE_SECONDS": 0.2,
    "daemon.running.UPKEEP_SECONDS": 0.2,
}


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(self.server.status)
        self.end_headers()


@pytest.fixture
def hook():
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.status = 500
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_failing_target_and_an_unseen_book_show_until_they_are_put_right(visit, tmp_path, hook, quote):
    url, config = f"http://127.0.0.1:{hook.server_port}/hook-secret", '[books]\nbet_at = ["slow", "corner"]'
    with Tuned(tmp_path, HASTY, config, FAIRLINE_WEBHOOK=url).start() as daemon:

        def health():
            return daemon.request("/health")[1]

        page = visit(daemon, "feeds")
        assert (health()["status"], health()["unseen_books"]) == ("ok", [])
        daemon.post(quote() + quote("corner_nj") + quote("slow", 2.15, 1.72))
        expect(page.get_by_role("alert")).to_have_text(f"Notifications are not reaching {TARGET}: HTTP 500")
        expect(page.locator(".targets tbody td")).to_contain_text([TARGET, "failing"])
        expect(page.locator(".unseen tbody td")).to_have_text(["corner", "corner_nj"])
        assert (health()["status"], health()["notifications"][TARGET]["state"]) == ("degraded", "failing")
        assert health()["unseen_books"] == [{"book": "corner", "nearest_seen": "corner_nj"}]
        assert daemon.metrics()[f'fairline_notify_failing{{target="{TARGET}"}}'] == 1
        assert "hook-secret" not in f"{health()} {daemon.metrics()} {page.content()} {daemon.log.read_text()}"

        hook.status = 200
        daemon.post(quote("corner"))
        eventually(lambda: (health()["status"], health()["unseen_books"]) == ("ok", []))
        expect(page.get_by_role("alert")).to_have_count(0)
        assert daemon.metrics()[f'fairline_notify_sent_total{{target="{TARGET}"}}'] == 1
        assert daemon.log.read_text().count("has never been seen") == 1

"""A real browser on a real daemon."""

import re
import signal
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from browsing import READY, Demo
from rig import TOKEN, Daemon
from scenes import CROWD
from tuned import Tuned

pytestmark = pytest.mark.slow

OWLS = "<script>alert(1)</script> Owls"


def quote(books, home, away):
    game = dict(event_id="g1", sport="basketball_nba", home=OWLS, away="Foxes", market="h2h")
    prices = {"home": home, "away": away}
    return [game | dict(book=book, outcome=side, price=price) for book in books for side, price in prices.items()]


def test_an_alert_appears_outlives_a_restart_and_dies_with_no_reload(visit, tmp_path):
    with Daemon(tmp_path, '[http]\nallowed_hosts = ["odds.example"]').start() as daemon:
        page = visit(daemon, until="#token")
        for token, outcome in (("wrong", "That token was refused"), (TOKEN, "No prices yet")):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator(".empty")).to_contain_text(outcome)
        page.evaluate("window.isSameLoad = true")

        daemon.post(quote(CROWD, 1.74, 2.15))
        expect(page.locator(".empty")).to_contain_text("No price beats the fair line")
        daemon.post(quote(["slow"], 2.0, 1.84))
        row = page.locator(".open tbody tr")
        expect(row.locator("td")).to_contain_text([f"{OWLS} moneyline", "v Foxes", "Slow", "2.00"])
        expect(page).to_have_title("(1) Alerts · fairline")

        assert daemon.stop() == 0
        expect(page.get_by_role("alert")).to_contain_text("Connection lost")
        expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
        daemon.start()
        expect(page.locator("#state")).to_have_text("Live")
        expect(page.get_by_role("alert")).to_have_count(0)

        daemon.post([*quote(["slow"], 1.72, 2.1), {"price": "junk"}])
        expect(row).to_have_class("dying")
        expect(row.locator("td.price")).to_have_css("text-decoration-line", "line-through")
        expect(page.locator(".gone td.book")).to_have_text("Slow")

        page.get_by_role("link", name="Feeds").click()
        counts = ["http http", "up", re.compile(r"\d+ s"), "–", "1", "2", "1", "0", "–"]  # noqa: RUF001
        expect(page.locator(".feeds tbody td")).to_have_text(counts)

        daemon.process.send_signal(signal.SIGSTOP)  # the socket stays open, and falls silent
        expect(page.get_by_role("alert")).to_contain_text("Connection lost")
        daemon.process.send_signal(signal.SIGCONT)
        page.wait_for_selector(READY)
        assert page.evaluate("window.isSameLoad")
        assert TOKEN not in page.url + str(page.context.cookies()) + daemon.log.read_text()


def test_the_demo_plays_the_fixture_live_and_leaves_nothing(visit, tmp_path):
    with Demo(tmp_path).start() as demo:
        page = visit(demo, "board")
        expect(page.locator(".board .pick a")).to_contain_text(["Dunmere Owls", "Colton Otters"])
        expect(page.locator("#state")).to_have_text("Replaying")
        expect(visit(demo, "bets").locator("main")).to_contain_text("Ivydale Foxes")
        assert demo.stop() == 0
    assert not list(tmp_path.glob("*.duckdb*"))


def test_a_lay_gives_the_stake_to_enter_and_an_event_goes_on_in_play(visit, tmp_path):
    with Tuned(tmp_path, {"dashboard.hub.LONGEST_REST": 0.5}).start() as daemon:
        later = {"start_time": datetime.now(UTC) + timedelta(hours=1)}
        backs = quote(["matchbook"], 1.66, 2.1)
        lay = backs[0] | {"side": "lay", "price": 1.68}
        daemon.post([tick | later for tick in (*quote(CROWD, 1.74, 2.15), *backs, lay)])
        [(liability,)] = daemon.sql("SELECT amount FROM alerts")
        page = visit(daemon)
        expect(page.locator(".open td.stake")).to_contain_text(f"{liability / 0.68:.2f} liability {liability:.2f}")
        expect(page.locator(".open td.confirmed")).to_have_text(re.compile(r"\d+ s"))
        page.locator(".open td.bet a").click()
        expect(page.locator(".offers button")).to_contain_text(["Alpha 1.74", "lay 1.68"])

        started = {"start_time": datetime.now(UTC)}
        daemon.post([tick | started for tick in quote(CROWD, 1.3, 3.6)])
        expect(page.locator("main .banner")).to_contain_text("It has started")
        page.get_by_role("button", name="In play").click()
        expect(page.locator(".offers button").first).to_have_text("Alpha 1.30")
        expect(page.locator(".figures dd").first).to_have_text(re.compile(r"1\.3\d"))

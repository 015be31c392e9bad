"""The ledger through a real browser, daemon and server."""

import json
import signal
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

import fairline
from browsing import Served
from rig import TOKEN, Daemon
from scenes import CROWD, Scene

pytestmark = pytest.mark.slow


def test_a_bet_on_an_alert_outlasts_a_kill_and_an_overwritten_database(visit, tmp_path, quote, monkeypatch):
    monkeypatch.setenv("FAIRLINE_TOKEN", TOKEN)
    start = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    with Daemon(tmp_path).start() as daemon:
        daemon.post(quote(start_time=start))
        daemon.post(quote("soft", 2.2, 1.7, start_time=start))
        page = visit(daemon)
        for name in ("Skip", "Undo", "Placed"):
            page.get_by_role("button", name=name, exact=True).click()
        for amount in ("-40", "40"):
            page.get_by_label("Price", exact=True).last.fill("+115")
            page.get_by_label("Amount").fill(amount)
            page.get_by_role("button", name="Record").click()
            if amount == "-40":
                expect(page.locator("dialog").get_by_role("alert")).to_contain_text("amount must be over 0")
        expect(page.get_by_text("Placed 40.00")).to_be_visible()

        daemon.stop(signal.SIGKILL)
        daemon.start()
        result = dict(id="g1", commence_time=start, home_team="Owls", away_team="Foxes", home_score=99, away_score=90)
        assert daemon.post([result], "/results")[0] == 200
        expect(visit(daemon, "bets").locator(".settled td.profit")).to_have_text("+46.00")
        assert_only_own_pages_write(daemon)

        fairline.add_bet(db=daemon.db, event="Foxes", book="soft", price=1.7, amount=5)  # through the daemon
        expect(page.locator(".settled td.profit")).to_have_count(2)
        daemon.db.write_bytes(b"\0" * 20_000)
        assert daemon.process.wait(60) == 1
    [rescued] = tmp_path.glob("live.rescued-*.duckdb")
    assert sorted(fairline.list_bets(rescued)["amount"]) == [5, 40]


def assert_only_own_pages_write(server):
    [(bet_id,)] = server.sql("SELECT bet_id FROM placed_bets")
    body, own = json.dumps({"action": "remove", "bet_id": bet_id}).encode(), f"127.0.0.1:{server.port}"
    for headers, status in [
        ({}, 401),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://elsewhere.example", "Host": "elsewhere.example"}, 403),
    ]:
        assert server.request("/api/bets", body, **headers)[0] == status
    assert server.request("/api/bets", b"[", Origin=f"http://{own}")[0] == 400
    assert server.request("/ticks", b"[]", Origin=f"http://{own}")[0] == 401
    assert server.sql("SELECT bet_id FROM placed_bets") == [(bet_id,)]


def test_a_stored_database_takes_a_bet_a_correction_and_a_removal(visit, tmp_path):
    scene = Scene(tmp_path).quote(0, CROWD, home=1.91, away=1.91)
    scene.replay()
    with Served(scene.db).start() as server:
        page = visit(server, "bets")
        form = page.locator("dialog")

        def send(button, verb, **fields):
            page.locator("main").get_by_role("button", name=button).click()
            for name, text in fields.items():
                form.locator(f"[name={name}]").fill(text)
            form.get_by_role("button", name=verb).click()
            expect(form).to_be_hidden()

        send("Add a bet", "Record", event="Foxes", market="spread", line="3.5", price="10/11", amount="22", book="<b>")
        expect(page.locator(".unsettled td.bet")).to_contain_text("Foxes +3.5")
        assert_only_own_pages_write(server)
        send("Correct", "Save", amount="33")
        expect(page.locator(".tiles")).to_contain_text("33.00")
        assert server.sql("SELECT book, price FROM bets") == [("<b>", 1 + 10 / 11)]
        send("Remove", "Remove")
        expect(page.locator(".empty")).to_contain_text("No bets recorded yet")

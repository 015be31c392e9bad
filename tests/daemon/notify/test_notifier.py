"""Real targets on loopback, and a real database."""

import asyncio
import json
import logging
import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer
from click.testing import CliRunner

from fairline import FairlineError
from fairline.cli import main
from fairline.config.settings import Notify
from fairline.daemon.notify.choosing import is_quiet
from fairline.daemon.notify.notifier import notifying
from fairline.daemon.notify.outbox import Outbox
from fairline.daemon.notify.targets import configured_targets
from fairline.feeds.odds_api.links import links_in
from fairline.store.links import write_links
from fairline.store.store import Store
from whole_database import new_database

pytestmark = pytest.mark.slow

SECRET = "s3cret-token"


class Inbox:
    """Takes posts at /NAME/SECRET, answering with `status[NAME]`; None hangs."""

    def __init__(self):
        self.status, self.tried, self.got = {}, defaultdict(list), defaultdict(list)
        self.released = asyncio.Event()

    async def take(self, request):
        name, body = request.match_info["name"], await request.json()
        self.tried[name].append(body)
        if self.status.get(name, 200) is None:
            await self.released.wait()
        if (status := self.status.get(name) or 200) == 200:
            self.got[name].append(body)
        return web.Response(status=status)

    def url(self, name, scheme="http"):
        return f"{scheme}://127.0.0.1:{self.port}/{name}/{SECRET}"

    def books(self, name="a"):
        return [body["alert"]["book"] for body in self.got[name]]


@pytest.fixture
async def inbox(monkeypatch):
    inbox, app = Inbox(), web.Application()
    app.router.add_post(f"/{{name}}/{SECRET}", inbox.take)
    server = LoopbackServer(app)
    await server.start_server(access_log=None)
    inbox.port = server.port
    monkeypatch.delenv("FAIRLINE_NOTIFY", raising=False)
    monkeypatch.setenv("FAIRLINE_WEBHOOK", inbox.url("a"))
    monkeypatch.setattr("fairline.daemon.notify.sender.FIRST_RETRY", 0.02)
    yield inbox
    inbox.released.set()
    await server.close()


@pytest.fixture
def store(tmp_path):
    with new_database(tmp_path / "odds.duckdb") as connection:
        yield connection


def fire(
    store,
    book,
    age=0,
    edge=0.05,
    starts_in=3600,
    event=None,
    stake=0.01,
    price=2.1,
    sport="basketball_nba",
    market="h2h",
):
    """Without `event`, the alert is an opportunity of its own."""
    now = datetime.now(UTC)
    [(selection,)] = store.execute("SELECT count(*) + 1 FROM selections").fetchall()
    store.execute("INSERT INTO selections VALUES (?, ?, ?, NULL, NULL, 'home')", [selection, event or book, market])
    store.execute(
        """INSERT INTO alert_log BY NAME SELECT ? AS ts, ? AS book, ? AS edge, ? AS start_time, ? AS selection_id,
           ? AS sport, false AS lay, ? AS price, '@everyone' AS home, 'Foxes' AS away, false AS in_play,
           900 AS nu, 0.9 AS prob_edge, 2.04 AS min_price, ? AS stake, 1000 * stake AS amount,
           0.5 AS fair_prob, ts AS confirmed_ts""",
        [now - timedelta(seconds=age), book, edge, now + timedelta(seconds=starts_in), selection, sport, price, stake],
    )


def close(store, book):
    row = "ts, selection_id, book, lay, price, now() AS closed_ts, false AS lapsed"
    store.execute(f"INSERT INTO alert_end_log BY NAME SELECT {row} FROM alert_log WHERE book = ?", [book])


async def until(condition):
    async with asyncio.timeout(15):
        while not condition():
            await asyncio.sleep(0.01)


async def test_an_alert_is_sent_once_even_across_a_restart(inbox, store):
    for count, book in enumerate(["first", "second"], 1):
        async with notifying(Notify(), store) as notifier:
            await asyncio.sleep(0.05)
            fire(store, book, edge=0.1 / count)
            notifier.wake()
            await until(lambda count=count: len(inbox.got["a"]) >= count)
    assert inbox.books() == ["first", "second"]
    body = inbox.got["a"][0]
    assert [(body["id"],)] == store.execute("SELECT alert_id FROM alerts WHERE book = 'first'").fetchall()
    assert (body["type"], body["alert"]["home"], body["alert"]["min_price"]) == ("alert", "@everyone", 2.04)
    assert "@" not in body["text"]


def drain(store, for_person=True, **settings):
    outbox, notices = Outbox(store, f"person {for_person}", Notify(**settings), for_person=for_person), []
    while notice := outbox.take({}):
        outbox.mark_sent(notice)
        notices.append(notice)
    return notices


def books_told(store, **settings):
    return [notice.details["alert"]["book"] for notice in drain(store, **settings)]


def test_an_opportunity_is_one_message_until_it_has_a_new_stake(store):
    fire(store, "best", edge=0.1, price=2.2, event="g1")
    fire(store, "next", price=2.15, event="g1", stake=0.005)
    fire(store, "worst", edge=0.03, event="g1", stake=0)
    fire(store, "capped", stake=0)
    [notice] = drain(store)
    assert [other["book"] for other in notice.details["others"]] == ["next", "worst"]
    fire(store, "late", event="g1", stake=0)
    fire(store, "top-up", event="g1", price=2.3)
    assert books_told(store) == ["top-up"]
    assert len(drain(store, for_person=False)) == 6


async def test_a_follow_up_says_once_that_the_price_has_gone(inbox, store, monkeypatch):
    monkeypatch.setattr("fairline.daemon.notify.outbox._RECHECK_SECONDS", 0.02)
    fire(store, "best", edge=0.1, event="g1")
    fire(store, "next", event="g1", stake=0)
    async with notifying(Notify(follow_up=True), store):
        await until(inbox.books)
        await asyncio.sleep(0.2)
        close(store, "best")
        await until(lambda: len(inbox.books()) > 1)
        close(store, "next")
        await asyncio.sleep(0.3)
    assert [body["type"] for body in inbox.got["a"]] == ["alert", "gone"]
    assert inbox.got["a"][1]["text"].endswith("Still 2.10 (+110) with Next")


def test_filters_take_the_usual_names(store):
    fire(store, "williamhill_us", market="alternate_spreads")
    fire(store, "betmgm", market="totals")
    fire(store, "fanduel", market="spreads", sport="soccer_epl")
    fire(store, "bovada", market="spreads")
    chosen = dict(sports=("NBA",), markets=("spread",), books=("Caesars", "MGM", "fanduel"))
    assert books_told(store, **chosen) == ["williamhill_us"]


def test_a_muted_event_is_not_sent(tmp_path):
    with new_database(db := tmp_path / "odds.duckdb") as store:
        store.execute("INSERT INTO event_log VALUES (1, now(), 'g1', NULL, 'Owls', 'Foxes', now() + INTERVAL 1 HOUR)")
        fire(store, "loud")
        fire(store, "muted", event="g1")
    for options, listed, told in (((), "Foxes", ["loud"]), (("--undo",), "No event", ["muted"])):
        assert listed in CliRunner().invoke(main, ["mute", "owls", "--db", str(db), *options]).stdout
        with Store(db) as store:
            assert books_told(store.connection) == told


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("https://{state}.slip.example/?id[0]=@a", "https://nj.slip.example/?id%5B0%5D=%40a"),
        ("https://slip.example/{wagerAmount}", "https://slip.example/game"),
        ("javascript:alert(1)", "https://slip.example/game"),
        ("https://slip.example@other.example/", "https://slip.example/game"),
        ("https://slip.example/\nStake 999", "https://slip.example/game"),
    ],
)
def test_the_link_is_the_bets_own_if_that_is_a_web_address(store, given, shown):
    market = dict(
        key="h2h", outcomes=[dict(name="Owls", link=given), dict(name="Foxes", link="https://slip.example/2")]
    )
    book = dict(key="slow", link="https://slip.example/game", markets=[market])
    reply = [dict(id="g1", home_team="Owls", away_team="Foxes", bookmakers=[book])]
    write_links(store, links_in(json.dumps(reply).encode(), "nj"))
    fire(store, "slow", event="g1")
    [notice] = drain(store)
    assert (notice.details["alert"]["link"], notice.body.splitlines()[3]) == (shown, shown)


def test_quiet_hours_are_the_users_own_and_may_span_midnight(store):
    settings = Notify(quiet_hours="23:00-7:00", timezone="America/New_York")
    quiet = [hour for hour in range(24) if is_quiet(settings, datetime(2027, 1, 9, hour, tzinfo=UTC))]
    assert quiet == list(range(4, 12))
    fire(store, "night")
    now, hour = datetime.now(UTC), timedelta(hours=1)
    assert not drain(store, quiet_hours=f"{now - hour:%H:%M}-{now + hour:%H:%M}")
    with pytest.raises(ValueError, match="23:00-07:00"):
        Notify(quiet_hours="11pm to 7am")


async def test_only_fresh_open_alerts_are_sent(inbox, store):
    fire(store, "old", age=301)
    fire(store, "future", age=-86400)
    fire(store, "started", starts_in=-1)
    fire(store, "closed")
    close(store, "closed")
    fire(store, "small", edge=0.025)
    fire(store, "good", edge=0.03)
    async with notifying(Notify(min_edge=0.03), store):
        await until(inbox.books)
        await asyncio.sleep(0.1)
    assert inbox.books() == ["good"]


async def test_retries_survive_a_restart_and_drop_what_has_closed(inbox, store):
    inbox.status["a"] = 503
    fire(store, "closes", edge=0.1)
    fire(store, "stays")
    async with notifying(Notify(), store):
        await until(lambda: len(inbox.tried["a"]) >= 3)
    assert [body["alert"]["book"] for body in inbox.tried["a"][:3]] == ["closes", "stays", "closes"]
    close(store, "closes")
    inbox.status["a"] = 200
    async with notifying(Notify(), store):
        await until(inbox.books)
    assert inbox.books() == ["stays"]


async def test_a_hanging_target_delays_no_other(inbox, store, monkeypatch):
    monkeypatch.setenv("FAIRLINE_WEBHOOK", f"{inbox.url('hangs')} {inbox.url('a')}")
    inbox.status["hangs"] = None
    fire(store, "one", edge=0.1)
    fire(store, "two")
    async with notifying(Notify(), store):
        await until(lambda: inbox.books() == ["one", "two"])
        assert len(inbox.tried["hangs"]) == 1
        inbox.released.set()


async def test_the_rate_limit_lets_the_largest_edges_through(inbox, store):
    for edge in (3, 6, 4, 5):
        fire(store, f"edge {edge}", edge=edge / 100)
    async with notifying(Notify(per_minute=2), store):
        await until(lambda: len(inbox.books()) >= 2)
        await asyncio.sleep(0.2)
    assert inbox.books() == ["edge 6", "edge 5"]


async def test_a_dead_feed_is_told_once_a_run_and_its_recovery_after_a_restart(inbox, store):
    settings = Notify(feed_grace_seconds=0.1)
    async with notifying(settings, store) as notifier:
        for name, is_up in [("steady", True), ("blip", False), ("blip", True), ("mqtt", False), ("mqtt", False)]:
            notifier.feed_changed(name, is_up, "connection refused")
        await until(lambda: inbox.got["a"])
    for count, is_up in [(2, False), (3, True)]:
        async with notifying(settings, store) as notifier:
            notifier.feed_changed("mqtt", is_up, "")
            await until(lambda count=count: len(inbox.got["a"]) >= count)
    assert [(body["type"], body["feed"]["name"]) for body in inbox.got["a"]] == [
        ("feed_down", "mqtt"),
        ("feed_down", "mqtt"),
        ("feed_up", "mqtt"),
    ]
    assert inbox.got["a"][0]["text"].endswith("connection refused")


async def test_apprise_delivers_and_no_url_reaches_a_log_or_the_database(inbox, store, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("FAIRLINE_NOTIFY", inbox.url("apprise", "json"))
    caplog.set_level(logging.DEBUG)
    inbox.status |= {"a": 500, "apprise": 500}
    fire(store, "slow")
    async with notifying(Notify(), store):
        await until(lambda: "FAIRLINE_NOTIFY target 1 was not" in caplog.text and "(HTTP 500)" in caplog.text)
        inbox.status.clear()
        await until(lambda: inbox.got["apprise"])
    [body] = inbox.got["apprise"]
    assert body["title"].endswith("everyone (moneyline) at 2.10 (+110) with Slow")
    assert "Take 2.04 (+104) or higher\nStake 10.00" in body["message"]
    store.close()
    assert SECRET not in "".join(record.getMessage() for record in caplog.records if record.name != "asyncio")
    assert SECRET.encode() not in (tmp_path / "odds.duckdb").read_bytes()


@pytest.mark.parametrize("variable", ["FAIRLINE_NOTIFY", "FAIRLINE_WEBHOOK"])
def test_a_bad_url_is_refused_without_being_shown(variable, monkeypatch):
    monkeypatch.setenv(variable, f"nonsense://{SECRET}")
    with pytest.raises(FairlineError, match=f"{variable} target 1 is not") as refusal:
        configured_targets()
    assert SECRET not in str(refusal.value)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setenv("FAIRLINE_NOTIFY", "json://127.0.0.1")
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(FairlineError, match=r"pip install 'fairline\[notify\]'"):
        configured_targets()


async def test_the_test_command_reports_each_target(inbox, monkeypatch):
    monkeypatch.setenv("FAIRLINE_WEBHOOK", f"{inbox.url('a')} {inbox.url('gone')}")
    inbox.status["gone"] = 404
    result = await asyncio.to_thread(CliRunner().invoke, main, ["notify-test"])
    assert result.stdout == "FAIRLINE_WEBHOOK target 1: sent\nFAIRLINE_WEBHOOK target 2: failed (HTTP 404)\n"
    assert result.exit_code == 1

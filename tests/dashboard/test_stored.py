"""Each page in a real browser, on a small finished game under `fairline serve`."""

import codecs
import csv
import re

import pytest
from playwright.sync_api import expect

import fairline
from browsing import READY, Served
from fairline.store.store import Store
from scenes import CROWD, Scene, at

pytestmark = pytest.mark.slow

OWLS = "<img src=x onerror=alert(1)> & <b>Owls</b>"
FOXES = '=HYPERLINK("x") Foxes'
TITLES = [book.title() for book in CROWD]
WHILE_OPEN = "at=2027-01-09T17:15:00Z"


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    """At minute 10 three books move, and leave `slow` with two prices that are too good until minute 30."""
    scene = Scene(tmp_path_factory.mktemp("stored"))
    scene.event |= dict(home=OWLS, away=FOXES)
    scene.quote(-50, [*CROWD, "slow"], home=2.0, away=1.84).quote(-50, CROWD, "spreads", -1.5, home=1.91, away=1.91)
    scene.quote(0, [*CROWD, "slow"], home=2.0, away=1.84).quote(0, CROWD, "spreads", -1.5, home=1.91, away=1.91)
    for minute in (10, 60, 115):
        scene.quote(minute, CROWD, home=1.74, away=2.15).quote(minute, CROWD[:2], "spreads", -2.5, home=1.87, away=1.95)
        scene.quote(minute, CROWD[2], "spreads", -1.5, home=1.8, away=2.05)
    for minute in (30, 60, 115):
        scene.quote(minute, "slow", home=1.72, away=2.1)
    scene.quote(116, "slow", home="junk")
    results = scene.folder / "results.csv"
    with results.open("w", newline="") as file:
        header = ["id", "commence_time", "home_team", "away_team", "home_score", "away_score"]
        csv.writer(file).writerows([header, ["g1", at(120).isoformat(), OWLS, FOXES, 101, 99]])
    scene.replay(results)
    with Served(scene.db).start() as server:
        server.alert = fairline.alerts(scene.db).filter(market="h2h").row(0, named=True)
        yield server


def cells(page, selector):
    return page.locator(selector).locator("th, td")


def test_a_finished_database_shows_its_history(visit, game):
    page, alert = visit(game, "alerts?market=h2h"), game.alert
    expect(page.locator(".empty")).to_contain_text("No open alert matches")
    expect(cells(page, ".gone tbody tr")).to_have_text(
        [
            f"{OWLS} moneyline",
            re.compile("Sun,? 10 Jan( 2027)?, 04:00"),  # 19:00 UTC in Tokyo
            "Slow",
            "2.00",
            f"{1 / alert['fair_prob']:.2f} {1 / alert['fair_hi']:.2f} to {1 / alert['fair_lo']:.2f}",
            f"{alert['edge']:+.1%}",
            re.compile("02:10"),
            "20 min",
            f"{alert['clv']:+.1%}",
            "win",
            "PlacedSkip",
        ]
    )


def test_a_chosen_moment_shows_what_was_open_in_each_price_format(visit, game):
    page, alert = visit(game, f"alerts?market=h2h&{WHILE_OPEN}"), game.alert
    expect(page.locator(".open td.age")).to_have_text("5 min")
    expect(page.locator(".open td.stake")).to_have_text(
        f"{alert['amount']:.2f} {alert['stake']:.1%} {alert['stake_reason']}"
    )
    limit = float(page.locator(".open td.limit").inner_text())
    assert alert["min_price"] <= limit < alert["min_price"] + 0.01
    page.keyboard.press("p")
    expect(page.locator(".open td.price")).to_have_text("+100")
    assert limit <= 1 - 100 / int(page.locator(".open td.limit").inner_text()) < limit + 0.01
    page.keyboard.press("p")
    page.reload()
    expect(page.locator(".open td.price")).to_have_text("1/1")


def test_prices_round_to_the_usual_forms_and_limits_never_flatter(visit, game):
    written = visit(game).evaluate("""async () => {
        const load = (name) => import(new URL(name, document.querySelector("script").src));
        const [{ price }, { preferences }] = [await load("format.js"), await load("state.js")];
        return ["decimal", "american", "fractional"].map((prices) => {
            Object.assign(preferences, { prices });
            return [price(1.91), price(2.5), price(1.001), price(1.93, Math.ceil), price(1.93, Math.floor),
                    price(2.15), price(1.02)];
        });
    }""")
    assert written == [
        ["1.91", "2.50", "1.001", "1.93", "1.93", "2.15", "1.02"],
        ["-110", "+150", "-100000", "-107", "-108", "+115", "-5000"],
        ["10/11", "6/4", "1/1000", "93/100", "93/100", "23/20", "1/50"],
    ]


def test_filters_and_sorting_live_in_the_address(visit, game):
    page = visit(game)
    page.get_by_text("All books").click()
    page.get_by_label("Slow").check()
    page.get_by_label("Alpha").check()
    page.locator("summary").click()
    page.get_by_role("button", name="Edge").click()
    page.locator("h2").first.click()
    page.keyboard.press("/")
    page.keyboard.type("nobody")
    expect(page).to_have_url(re.compile(r"#/alerts\?book=slow%2Calpha&sort=edge&order=desc&q=nobody$"))
    page.reload()
    page.get_by_role("link", name="Feeds").click()
    page.get_by_role("link", name="Alerts").click()
    expect(page.locator("summary")).to_have_text("Slow, Alpha")
    expect(page.locator(".empty")).to_contain_text("No open alert matches these filters")
    expect(page.locator(".gone")).to_have_count(0)
    expect(visit(game, "alerts?sort=1;DROP").locator(".empty")).to_contain_text("not understood")


def test_the_board_marks_the_best_price_moves_and_alerts(visit, game):
    page = visit(game, f"board?{WHILE_OPEN}")
    expect(page.locator("th.book")).to_have_text([*TITLES, "Slow"])
    home = page.locator(".board .bet").first
    expect(home.locator(".top-price")).to_have_text("2.00 Slow")
    expect(home.locator(".back")).to_have_text(["1.74", "1.74", "1.74", "2.00"])
    expect(home.locator("td.quote")).to_have_class([*["quote down"] * 3, "quote best alerted"])
    expect(home.locator("td.fair")).to_have_text(f"{1 / game.alert['fair_prob']:.2f}")

    page.get_by_role("button", name="Spread").click()
    away = page.locator(".board tbody tr").last
    expect(away.locator(".pick")).to_have_text(f"{FOXES} +2.5")
    expect(away.locator(".back")).to_have_text(["1.95", "1.95", "+1.5 2.05"])
    expect(away.locator("td.quote")).to_have_class(["quote relined best", "quote relined best", "quote up"])


def test_an_alert_leads_by_keyboard_to_the_evidence_for_it(visit, game):
    page = visit(game, "alerts?market=h2h")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    packets = fairline.explain("g1", game.db, at=at(10)).filter(market="h2h", outcome="home")
    expect(page.locator(".shares td:last-child")).to_have_text([f"{share:.1%}" for share in packets["share"]])
    expect(page.locator(".figures dd").nth(1)).to_have_text(f"{game.alert['fair_prob']:.1%}")
    expect(page.locator(".offers button")).to_have_text([*(f"{book} 1.74" for book in TITLES), "Slow 2.00"])
    expect(page.locator(".steam tbody td").nth(3)).to_have_text("Alpha, Bravo, Charlie")
    expect(page.locator("canvas")).to_have_count(2)

    page.locator(".tall .u-over").click(position={"x": 30, "y": 50})
    expect(page.locator(".offers button").first).to_have_text("Alpha 2.00")
    page.get_by_role("button", name="Spread").click()
    expect(page.locator("h2")).to_contain_text(["Line", "Price at -1.5"])
    expect(page.locator("canvas")).to_have_count(3)


def test_books_shows_margins_and_leaders(visit, game):
    page = visit(game, "books?sort=margin")
    slow, margin = cells(page, ".books tbody tr:first-child"), f"{1 / 1.72 + 1 / 2.1 - 1:.2%}"
    expect(slow).to_contain_text(["Slow", "2,000", "×1.00", margin, "1", "1", "0%", "100%", "20 min"])
    expect(cells(page, ".books tbody tr:last-child").nth(6)).to_have_text("33%")


def test_performance_gives_the_report_s_figures(visit, game):
    summary, page = fairline.report(game.db).summary.row(0, named=True), visit(game, "performance")
    expect(page.locator(".tiles dd:not(.quiet)")).to_contain_text([f"{summary[name]:+.2%}" for name in ("edge", "clv")])
    expect(page.get_by_role("img", name="Bankroll").locator("canvas")).to_be_visible()
    expect(page.get_by_role("img", name="Calibration").locator("canvas")).to_be_visible()


def test_the_console_runs_recipes_refuses_writes_and_downloads_inert_csv(visit, game):
    page = visit(game, "sql")
    page.get_by_role("button", name="What was refused, and why").click()
    expect(cells(page, ".result thead")).to_have_text(["why", "rows", "latest"])

    page.get_by_label("Query").fill("DELETE FROM price_log")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("only read-only queries")

    page.get_by_label("Query").fill("SELECT home, away, 9007199254740993 + range AS n FROM events, range(100000)")
    page.keyboard.press("Control+Enter")
    expect(cells(page, ".result tbody tr:first-child")).to_have_text([OWLS, FOXES, "9007199254740993"])
    expect(page.get_by_text("The first 500 rows")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = list(csv.reader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert download.value.path().read_bytes().startswith(codecs.BOM_UTF8)
    assert (len(rows), rows[1][:2]) == (100_001, [OWLS, f"'{FOXES}"])


def test_the_console_shows_what_the_query_gave_and_never_an_old_result(visit, game):
    page, query = visit(game, "sql"), """SELECT 12345678.91 AS "10", 'a":,}' AS "9", {'b': [1, 2]} AS c"""
    page.get_by_label("Query").fill(query)
    page.keyboard.press("Control+Enter")
    expect(cells(page, ".result")).to_have_text(["10", "9", "c", "12345678.91", 'a":,}', '{"b":[1,2]}'])
    page.get_by_role("link", name="Feeds").click()
    page.get_by_role("link", name="SQL").click()
    expect(page.get_by_label("Query")).to_have_value(query)

    page.get_by_label("Query").fill("SELECT sum(hash(range)) FROM range(100000000000000)")
    expect(page.locator("h2").first).to_have_text("Result of an earlier query")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".empty")).to_have_text("Stopped")


def test_the_board_opens_its_own_line_and_any_line_has_the_main_line_s_evidence(visit, game):
    page = visit(game, f"board?market=spreads&{WHILE_OPEN}")
    page.locator(".pick a").first.click()
    expect(page).to_have_url(re.compile("line=-2.5"))
    expect(page.locator(".ladder tbody td:first-child")).to_have_text(["-2.5", "-1.5"])
    remarks = set()
    for line in ("-2.5", "-1.5"):
        page.locator(".ladder").get_by_role("button", name=line).click()
        expect(page.locator("h2")).to_contain_text([f"Price at {line}", f"Belief at {line}"])
        expect(page.locator(".shares tbody tr")).to_have_count(len(CROWD))
        remarks.add(page.locator(".remark").inner_text().partition(". ")[0])
    assert len(remarks) == 1 and "at the main line" in remarks.pop()

    page.locator(".lines .u-over").hover(position={"x": 500, "y": 50})
    expect(page.locator(".lines .reading")).to_contain_text("fair line -1.5")
    for label, text in (("Line", "-6.5"), ("Price", "+200")):
        page.locator(".calculator").get_by_label(label).fill(text)
        page.keyboard.press("Enter")
    priced = fairline.price("g1", game.db, market="spreads", outcome="home", line=-6.5, odds=3, at=at(15))
    figures = [f"{priced['fair_price']:.2f}", f"{priced['edge']:+.1%}", f"{priced['amount']:.2f}"]
    expect(page.locator(".calculator dd")).to_contain_text(figures)


def test_an_arbitrage_gives_each_side_s_stake(visit, game):
    page = visit(game, f"arbitrages?kind=arbitrage&{WHILE_OPEN}")
    sides = [re.compile(r"2.00 at Slow\s+stake 51.81"), re.compile(r"2.15 at \w+\s+stake 48.19")]
    expect(page.locator(".open .sides div")).to_have_text(sides)
    expect(page.locator(".open td")).to_contain_text(["Arbitrage", "+3.6%"])


def test_feeds_lists_what_was_refused(visit, game):
    page = visit(game, "feeds")
    expect(page.locator(".empty").first).to_contain_text("This is a stored database")
    expect(page.locator(".rejects")).to_contain_text("junk")


def test_every_page_fits_a_phone_and_keeps_markup_as_text(visit, game):
    named = ("alerts", "board", "event?event=g1")
    for place in (*named, "arbitrages", "books", "performance", "sql", "feeds"):
        page = visit(game, place)
        page.set_viewport_size({"width": 360, "height": 700})
        if place in named:
            expect(page.locator("main")).to_contain_text(OWLS)
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360, place


def test_the_theme_follows_the_system_until_one_is_chosen(visit, game):
    page = visit(game, "feeds")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    page.keyboard.press("t")
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def test_a_hidden_tab_asks_only_for_its_title(visit, game):
    page = visit(game)
    sent = page.evaluate("""async () => {
        const [sent, { send }] = [[], WebSocket.prototype];
        WebSocket.prototype.send = function (text) { sent.push(JSON.parse(text)); send.call(this, text); };
        for (const value of [true, false]) {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            await document.dispatchEvent(new Event("visibilitychange"));
        }
        return sent;
    }""")
    assert sent == [["alerts"], ["alerts", "filters", "marks", "span"]]
    expect(page.locator(READY)).to_be_visible()


def test_an_open_page_lets_a_writer_in_and_then_shows_what_it_wrote(visit, game):
    page = visit(game, "feeds")
    with Store(game.db) as store:
        store.connection.execute("INSERT INTO reject_log VALUES (now(), 'later.csv', 1, 'a new reason', '')")
    expect(page.locator(".reasons")).to_contain_text("a new reason")

import asyncio
import json
from datetime import timedelta

import pytest
from aiohttp import web

from fairline.ticks import Action
from scenes import SHARED, needs_recordings
from venues import START, Link, Polymarket, until

GAME = Polymarket.GAME
EVENT = f"polymarket:{GAME}"


def is_whole(link):
    return (link.back("Foxes"), link.back("Owls")) == ((45, 45), (57, 57))


async def test_a_games_markets_share_an_event_and_each_order_is_offered_once(polymarket):
    more, earlier = f"{GAME}-more-markets", START - timedelta(minutes=10)
    polymarket.add("spreads", ["Owls", "Foxes"], ".48", ".5", more, line=-3.5, question="Spread: Owls (-3.5)")
    polymarket.add("totals", ["Under", "Over"], "0.6", "0.62", more, line=220.5, eventStartTime=earlier.isoformat())
    polymarket.add("map_handicap", ["Foxes", "Owls"], "0.2", "0.3", line=-1.5)
    polymarket.add("first_half_totals", ["Over", "Under"], "0.4", "0.5", line=110.5)
    polymarket.add("totals", ["Over", "Under"], "0.4", "0.5", line=230.5, closed=True)
    async with polymarket.followed() as link:
        await until(lambda: link.prices)
    assert link.games() == {(EVENT, "basketball_nba", "Owls", "Foxes", earlier)}
    assert {key[:3]: terms for key, terms in link.prices.items() if terms[1]} == {
        ("h2h", None, "Foxes"): (45, 45),
        ("h2h", None, "Owls"): (57, 57),
        ("alternate_spreads", -3.5, "Owls"): (50, 50),
        ("alternate_spreads", 3.5, "Foxes"): (52, 52),
        ("alternate_totals", 220.5, "under"): (62, 62),
        ("alternate_totals", 220.5, "over"): (40, 40),
        ("map_handicap", -1.5, "Foxes"): (30, 30),
        ("map_handicap", 1.5, "Owls"): (80, 80),
    }
    assert link.prices["h2h", None, "Foxes", "lay"] == (43, 0) and link.all.rejects.is_empty()


async def test_soccer_is_three_markets_of_yes_and_no(polymarket):
    for title, bid, ask in [
        ("United", ".2", ".22"),
        ("Draw (Rovers vs. United)", ".27", ".28"),
        ("Rovers", ".5", ".52"),
    ]:
        polymarket.add("moneyline", ["Yes", "No"], bid, ask, "epl-rov-utd", groupItemTitle=title)
    polymarket.events["epl-rov-utd"]["title"] = "Rovers vs. United"
    async with polymarket.followed(sports=["soccer_epl"]) as link:
        await until(lambda: link.prices)
    assert link.games() == {("polymarket:epl-rov-utd", "soccer_epl", "Rovers", "United", START)}
    assert [link.back(outcome) for outcome in ("Rovers", "United", "draw")] == [(52, 52), (22, 22), (28, 28)]
    assert link.prices["h2h", None, "United", "lay"] == (20, 20)


async def test_doubtful_markets_are_refused_and_the_rest_go_on(polymarket):
    polymarket.add("spreads", ["Foxes", "Owls"], ".4", ".5", line=-3.5, question="Spread: Owls (-3.5)")
    polymarket.add("spreads", ["Foxes", "Owls"], ".4", ".5", line=-3)
    polymarket.add("spreads", ["Foxes", "Bears"], ".4", ".5", line=-2.5)
    polymarket.add("totals", ["Over", "Under"], ".4", ".5", line=200.5, clobTokenIds=None)  # not deployed yet
    polymarket.winner |= dict(version="v2", positionIds=polymarket.assets(polymarket.winner), clobTokenIds='["1","2"]')
    async with polymarket.followed() as link:
        await until(lambda: is_whole(link))
    assert len(link.prices) == 4
    assert [detail.partition(": ")[2] for detail in link.all.rejects["detail"]] == [
        "its line -3.5 disagrees with 'Spread: Owls (-3.5)'",
        "the line -3.0 does not end in .5",
        "its outcomes are not the game's",
    ]


@pytest.mark.parametrize(
    ("fields", "rate"),
    [
        (dict(feesEnabled=False), 0),
        (dict(feeSchedule=dict(rate=0.03)), 0.03),
        (dict(feeSchedule=dict(rate=0.25, exponent=2)), 0.25 * 0.45 * 0.55),
    ],
)
async def test_a_price_is_as_shown_and_carries_its_own_fee(polymarket, fields, rate):
    polymarket.winner |= fields
    async with polymarket.followed() as link:
        await until(lambda: is_whole(link))
    assert link.all.ticks.filter(outcome="Foxes", lay=False)["fee_rate"].to_list() == [pytest.approx(rate)]


async def test_changes_are_totals_and_may_come_for_either_book(polymarket):
    foxes, owls = polymarket.assets(polymarket.winner)
    async with polymarket.followed(ping_seconds=0.01) as link:
        await until(lambda: is_whole(link) and "PING" in polymarket.commands)
        await polymarket.push(
            [polymarket.change(foxes, "SELL", ".44", "50"), polymarket.change(owls, "BUY", ".56", "50")]
        )
        await until(lambda: link.back("Foxes") == (44, 22))
        await polymarket.push("INVALID OPERATION")
        await polymarket.push(dict(event_type="last_trade_price", asset_id=foxes, price="0.2", size="5"))
        await polymarket.push(dict(event_type="new_market", id="9"))
        await polymarket.push(polymarket.change(owls, "BUY", "0.560", "0", best_bid="", best_ask=""))
        await until(lambda: is_whole(link))
        await polymarket.push(polymarket.change(foxes, "SELL", "0.47", "10", best_bid="0.43", best_ask="0.47"))
        await until(lambda: link.back("Foxes") == (47, 4))  # the level at 45 went unannounced
        polymarket.books[foxes] = None, None  # wiped, but for 1 and 99 cents
        await polymarket.push(polymarket.book(foxes))
        await until(lambda: not link.prices)
    assert not link.failures and link.all.rejects["reason"].to_list() == ["venue error"]
    assert not any(message.body == b"PONG" or b"new_market" in message.body for message in link.messages)


@pytest.mark.parametrize("mishap", ["disconnect", "garbage"])
async def test_after_a_gap_there_are_no_prices_until_a_book(polymarket, mishap):
    foxes, _ = polymarket.assets(polymarket.winner)
    async with polymarket.followed() as link:
        await until(lambda: is_whole(link))
        polymarket.is_mute = True
        await (
            polymarket.push(polymarket.change(foxes, "BUY", "NaN", "1"))
            if mishap == "garbage"
            else polymarket.disconnect()
        )
        await until(lambda: len(polymarket.commands) == 2 and len(polymarket.sockets) == 1)
        await polymarket.push(polymarket.change(foxes, "SELL", "0.44", "50"))
        await until(lambda: b"price_change" in link.messages[-1].body)
        assert not link.prices
        await polymarket.push(polymarket.book(foxes))
        await until(lambda: is_whole(link))


async def test_a_quiet_socket_is_asked_for_books_and_a_dead_one_dropped_despite_its_pongs(polymarket):
    foxes, _ = polymarket.assets(polymarket.winner)
    async with polymarket.followed(quiet_seconds=0.3, ping_seconds=0.02) as link:
        await until(lambda: is_whole(link))
        polymarket.books[foxes] = "0.46", "0.48"
        await until(lambda: link.back("Foxes") == (48, 48))
        polymarket.is_mute = True
        await until(lambda: link.failures and not link.prices)
    assert str(link.failures[0]) == "the websocket has sent no prices for 0.3 s"


@pytest.mark.parametrize("sign", ["proposed", "ended", "none"])
async def test_a_socket_of_finished_games_is_quiet_and_not_dead(polymarket, sign):
    polymarket.winner["gameStartTime"] = (START - timedelta(hours=10)).isoformat()
    async with polymarket.followed(quiet_seconds=0.1, discovery_seconds=0.05) as link:
        await until(lambda: is_whole(link))
        polymarket.is_mute = True
        polymarket.winner["umaResolutionStatus"], polymarket.events[GAME]["ended"] = sign, sign == "ended"
        await until(lambda: not link.prices)
        await asyncio.sleep(0.3)
    assert not link.failures


@pytest.mark.parametrize("fields", [dict(best_ask="0"), dict(best_ask="1"), dict(price="n/a"), dict(size=None), {}])
async def test_a_refused_price_does_not_leave_the_old_one(polymarket, fields):
    change = polymarket.change(polymarket.assets(polymarket.winner)[0], "BUY", "0.1", "5")
    change["price_changes"][0] |= fields
    async with polymarket.followed() as link:
        await until(lambda: is_whole(link))
        polymarket.is_mute = True
        await polymarket.push(change if fields else dict(price_changes=change["price_changes"]))
        await until(lambda: not link.back("Foxes"))


async def test_many_markets_are_spread_over_sockets(polymarket):
    for points in range(510):
        polymarket.add("totals", ["Over", "Under"], ".4", ".5", line=points + 0.5)
    async with polymarket.followed() as link:
        await until(lambda: len(link.prices) == 4 * 511)
    assert sorted(len(command["assets_ids"]) for command in polymarket.commands) == [111, 200, 200]


async def test_a_game_that_is_live_before_its_start_is_dropped(polymarket):
    async with polymarket.followed(discovery_seconds=0.02) as link:
        await until(lambda: is_whole(link))
        polymarket.events[GAME]["live"] = True
        await until(lambda: not link.prices and polymarket.commands[-1].get("operation") == "unsubscribe")


async def test_results_come_from_the_socket_and_from_closed_events(polymarket):
    resolved = dict(closed=True, acceptingOrders=False, umaResolutionStatus="resolved")
    polymarket.add("moneyline", ["Elks", "Bats"], "", "", "nba-old", outcomePrices='["1", "0"]', **resolved)
    polymarket.add("totals", ["Over", "Under"], "", "", "nba-old", line=9.5, outcomePrices='["0.5", "0.5"]', **resolved)
    polymarket.events["nba-old"]["closed"] = True
    assets = polymarket.assets(polymarket.winner)
    async with polymarket.followed() as link:
        await until(lambda: is_whole(link))
        await polymarket.push(dict(event_type="market_resolved", assets_ids=assets, winning_asset_id=assets[1]))
        await until(lambda: not link.prices)
    assert link.all.settlements.select("event_id", "outcome", "result").rows() == [
        ("polymarket:nba-old", "Elks", "winner"),
        ("polymarket:nba-old", "Bats", "loser"),
        (EVENT, "Foxes", "loser"),
        (EVENT, "Owls", "winner"),
    ]


async def test_pages_that_never_end_are_a_failure(polymarket):
    polymarket.mishaps = [web.json_response(polymarket.reply("/sports", {}))]
    polymarket.mishaps += [web.json_response(dict(events=[], next_cursor="same")) for _ in range(2)]
    async with polymarket.followed() as link:
        await until(lambda: is_whole(link))
    assert list(map(str, link.failures)) == ["the pages of events/keyset never end"]


async def test_prices_are_renewed_rarely_and_only_by_news_of_a_book(polymarket):
    async with polymarket.followed() as link:
        await until(lambda: is_whole(link))
    deep = polymarket.change(polymarket.assets(polymarket.winner)[0], "BUY", "0.1", "5")
    assert link.put(deep).ticks.is_empty()
    link.now += timedelta(minutes=16)
    assert link.put(dict(event_type="tick_size_change")).ticks.is_empty()
    assert link.put(deep).ticks.select("action", "event_id").rows() == [(Action.RENEW, EVENT)]
    assert link.put(deep).ticks.is_empty()


@pytest.mark.slow
@needs_recordings
def test_real_messages():
    real = {path.stem: json.loads(path.read_text()) for path in (SHARED / "data/polymarket").iterdir()}
    markets = [real[f"gamma_market_sports_market_{kind}"] for kind in ("money_line", "map_handicap")]
    link = Link("polymarket")

    def listing(**changes):
        link.put(
            dict(events=[markets[0]["events"][0] | dict(markets=[m | changes for m in markets])]), "events/cs2/home"
        )
        return link.put(
            dict(since="2026-04-04T00:00:00Z", now="2026-04-05T16:00:00Z", until="2026-04-06T00:00:00Z"), "listed"
        )

    assert listing().settlements.select("market", "line", "outcome", "result").rows() == [
        ("h2h", None, "FaZe", "winner"),
        ("h2h", None, "illwill", "loser"),
        ("map_handicap", -1.5, "FaZe", "winner"),
        ("map_handicap", 1.5, "illwill", "loser"),
    ]
    listing(closed=False, acceptingOrders=True)
    link.put(real["book"] | dict(asset_id=Polymarket.assets(markets[0])[0]))
    for name in ("last_trade_price", "price_change_v2", "tick_size_change"):
        link.put(real[name])
    best_ask = min(float(level["price"]) for level in real["book"]["asks"])
    assert (link.back("FaZe")[0], link.back("illwill")) == (pytest.approx(100 * best_ask), (48.9, 630))
    assert link.all.rejects.is_empty()

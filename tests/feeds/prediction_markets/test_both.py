import asyncio
import json
import random

import pytest
from msgspec.structs import replace

import fairline
from fairline.config.settings import load_settings
from fairline.feeds.live.registry import configured_feeds
from rig import ALERTS, TICKS, Daemon
from scenes import ROOT
from venues import START, Link, until

ODDITIES = [
    None,
    True,
    0,
    -1,
    1e308,
    10**30,
    "",
    "NaN",
    "-0.5",
    "1e999",
    "[]",
    "0001-01-01T00:00:00+23:00",
    "\0",
    [],
    {},
]


def damaged(value, chance):
    """The JSON value with one part replaced or removed."""
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.1:
        return chance.choice(ODDITIES)
    copy, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = damaged(value[key], chance)
    if chance.random() < 0.05:
        del copy[key]
    return copy


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["poll", "stream", "polymarket"])
async def test_damaged_messages_give_ticks_or_named_rejects(kalshi, polymarket, transport):
    kalshi.add("KXNBASPREAD-27JAN10FOXOW-OW4", "Owls by over 3.5", "0.48", "0.50", 3.5)
    polymarket.add("spreads", ["Owls", "Foxes"], ".48", ".5", line=-3.5, question="Spread: Owls (-3.5)")
    venue, settings = (polymarket, {}) if transport == "polymarket" else (kalshi, dict(stream=transport == "stream"))
    async with venue.followed(**settings) as link:
        await until(lambda: len(link.prices) == 8)
    if transport == "polymarket":
        link.put(polymarket.change(polymarket.assets(polymarket.winner)[1], "BUY", ".56", "9", best_bid=".56"))
    if transport == "stream":
        delta = dict(market_ticker=kalshi.OWLS, side="no", price_dollars="0.56", delta_fp="9.00")
        link.put(dict(type="orderbook_delta", sid=7, seq=kalshi.seq + 1, msg=delta))

    chance, messages = random.Random(1), []
    for _ in range(250):
        messages += link.messages
        at = -chance.randrange(1, len(link.messages))
        body = messages[at].body
        body = json.dumps(damaged(json.loads(body), chance)).encode() if chance.random() < 0.9 else body[:20] + b"\xff"
        messages[at] = replace(messages[at], body=body)
    batch = Link(venue.kind).decoder.decode(messages)
    reasons = set(batch.rejects["reason"])
    assert {"bad listing", "bad market", "gap in prices"} <= reasons
    assert reasons <= {"bad listing", "bad market", "gap in prices", "bad price", "venue error"}
    prices = batch.ticks.drop_nulls("price")
    assert len(prices) > 1000 and prices["price"].is_between(1.001, 1000).all() and prices["limit"].min() >= 0


def test_the_keyless_config_needs_no_secret():
    assert set(configured_feeds(load_settings(ROOT / "config/keyless.toml").feeds)) == {"http", "kalshi", "polymarket"}


@pytest.mark.slow
async def test_a_daemon_alerts_once_after_fees_and_its_recording_replays_alike(kalshi, polymarket, tmp_path):
    def table(venue):
        return f"[feeds.{venue.kind}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in venue.settings().items())

    async def eventually(query, rows):
        async with asyncio.timeout(20):
            while await asyncio.to_thread(daemon.sql, query) != rows:
                await asyncio.sleep(0.05)

    foxes, _ = polymarket.assets(polymarket.winner)
    polymarket.winner["feeSchedule"]["rate"] = 0.03
    with Daemon(tmp_path, table(kalshi) + "stream = true\n" + table(polymarket)) as daemon:
        await asyncio.to_thread(daemon.start)
        await eventually("SELECT DISTINCT book FROM ticks ORDER BY 1", [("kalshi",), ("polymarket",)])
        ((event_id,),) = daemon.sql("SELECT DISTINCT event_id FROM ticks WHERE book = 'polymarket'")
        game = dict(
            event_id=event_id, sport="basketball_nba", home="Owls", away="Foxes", start_time=START, market="h2h"
        )
        prices = {"home": 1.75, "away": 2.22}
        crowd = [game | dict(book=book, outcome=side, price=prices[side]) for book in "abcd" for side in prices]
        await asyncio.to_thread(daemon.post, crowd)
        polymarket.books[foxes] = "0.37", "0.38"
        await polymarket.push(polymarket.book(foxes))
        await eventually("SELECT book, outcome, side, price FROM alerts", [("polymarket", "away", "back", 1 / 0.38)])
        await polymarket.disconnect()
        await eventually("SELECT closed_ts IS NOT NULL FROM alerts", [(True,)])
        assert await asyncio.to_thread(daemon.stop) == 0

    ((fair, edge, least),) = daemon.sql("SELECT fair_prob, edge, 1 / min_price FROM alerts")
    assert edge == pytest.approx(fair / (0.38 + 0.03 * 0.38 * 0.62) - 1)
    assert fair / (least + 0.03 * least * (1 - least)) == pytest.approx(1.02, abs=1e-4)
    replayed = await asyncio.to_thread(daemon.replay_recordings)
    for query in (TICKS, ALERTS):
        assert fairline.sql(query, replayed).rows() == daemon.sql(query)

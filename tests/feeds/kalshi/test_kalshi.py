import sys
import time
from datetime import timedelta

import pytest
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ed25519, rsa

from fairline.errors import FairlineError
from fairline.feeds.live.registry import configured_feeds
from fairline.ticks import Action
from venues import START, Kalshi, until

OWLS, FOXES = Kalshi.OWLS, Kalshi.FOXES
EVENT = "kalshi:KXNBAGAME-27JAN10FOXOW"
either_transport = pytest.mark.parametrize("stream", [False, True])


def is_whole(link):
    """Both teams' books are in: the Foxes are cheapest as the Owls' No, and the Owls as their own Yes."""
    return (link.back("Owls"), link.back("Foxes")) == ((57, 57), (45, 45))


@either_transport
async def test_a_games_three_events_become_one(kalshi, stream):
    kalshi.books[FOXES] = "0.44", "0.46"
    kalshi.add("KXNBASPREAD-27JAN10FOXOW-OW4", "Owls by over 3.5", "0.48", "0.50", 3.5)
    kalshi.add("KXNBATOTAL-27JAN10FOXOW-221", "Over 220.5", "0.305", "0.32", 220.5)
    async with kalshi.followed(stream=stream) as link:
        await until(lambda: len(link.prices) == 12)
    assert link.games() == {(EVENT, "basketball_nba", "Owls", "Foxes", START)}
    assert link.prices == {
        ("h2h", None, "Owls", "back"): (56, 56),  # No on the Foxes is cheaper than Yes on the Owls
        ("h2h", None, "Owls", "lay"): (55, 0),
        ("h2h", None, "Foxes", "back"): (45, 45),
        ("h2h", None, "Foxes", "lay"): (44, 0),
        ("alternate_spreads", -3.5, "Owls", "back"): (50, 50),
        ("alternate_spreads", -3.5, "Owls", "lay"): (48, 0),
        ("alternate_spreads", 3.5, "Foxes", "back"): (52, 52),
        ("alternate_spreads", 3.5, "Foxes", "lay"): (50, 0),
        ("alternate_totals", 220.5, "over", "back"): (32, 32),
        ("alternate_totals", 220.5, "over", "lay"): (30.5, 0),
        ("alternate_totals", 220.5, "under", "back"): (69.5, 69),
        ("alternate_totals", 220.5, "under", "lay"): (68, 0),
    }
    assert not link.failures and link.all.rejects.is_empty()


async def test_with_a_draw_a_lay_is_an_offer_and_pages_are_followed(kalshi):
    for game in ("27JAN10ROVUTD", "27JAN17UTDROV"):
        for code, name, bid, ask in [("ROV", "Rovers", ".5", ".52"), ("UTD", "United", ".2", ".22")]:
            kalshi.add(f"KXEPLGAME-{game}-{code}", name, bid, ask)
        kalshi.add(f"KXEPLGAME-{game}-TIE", "Tie", ".27", ".28")
    async with kalshi.followed(sports=["soccer_epl"]) as link:
        await until(lambda: link.prices)
    assert {game[2:4] for game in link.games()} == {("Rovers", "United"), ("United", "Rovers")}
    assert (link.back("draw"), link.prices["h2h", None, "draw", "lay"]) == ((28, 28), (27, 27))


@pytest.mark.parametrize("book", [(None, None), ("0.01", None), (None, "0.99"), ("0.01", "0.99"), ("0.60", "0.50")])
async def test_an_empty_placeholder_or_crossed_book_is_no_price(kalshi, book):
    async with kalshi.followed() as link:
        await until(lambda: is_whole(link))
        kalshi.books[OWLS] = kalshi.books[FOXES] = book
        await until(lambda: not link.prices)
    assert not link.failures


async def test_a_paused_missing_or_unreadable_market_loses_its_prices(kalshi):
    async with kalshi.followed() as link:
        await until(lambda: is_whole(link))
        kalshi.markets[OWLS]["status"] = "inactive"
        await until(lambda: link.back("Owls") == (58, 58))
        kalshi.markets[OWLS]["status"], kalshi.books[OWLS] = "active", (55, 57)  # the cents that were removed
        del kalshi.books[FOXES]
        await until(lambda: not link.prices)
    assert set(link.all.rejects["reason"]) == {"bad price"}


async def test_a_rate_limit_is_waited_out_and_an_error_withdraws_everything(kalshi):
    kalshi.mishaps.append(web.json_response({"error": "too many requests"}, status=429))
    async with kalshi.followed() as link:
        await until(lambda: is_whole(link))
        assert not link.failures
        kalshi.mishaps += [web.Response(text="<html>", status=200) for _ in range(3)]
        await until(lambda: link.failures and not link.prices)
        await until(lambda: not kalshi.mishaps and is_whole(link))


async def test_discovery_follows_starts_new_lines_pauses_and_results(kalshi):
    async with kalshi.followed(stream=True, discovery_seconds=0.03) as link:
        await until(lambda: is_whole(link))
        kalshi.start = START - timedelta(hours=1)
        kalshi.add("KXNBASPREAD-27JAN10FOXOW-FOX2", "Foxes by over 1.5", "0.38", "0.40", 1.5)
        await until(lambda: link.back("Owls", "alternate_spreads", 1.5) == (62, 62))
        await until(lambda: Action.DETAILS in link.all.ticks["action"])
        assert link.all.ticks.filter(action=Action.DETAILS)["start_time"].to_list() == [kalshi.start]
        kalshi.is_trading = False
        await until(lambda: not link.prices)
        kalshi.is_trading = True
        await until(lambda: is_whole(link))
        kalshi.markets[OWLS] |= dict(status="finalized", result="yes")
        kalshi.markets[FOXES] |= dict(status="finalized", result="no")
        await until(lambda: link.notes.clear() or len(link.all.settlements))
    assert set(link.all.settlements.rows()) == {
        (EVENT, "h2h", None, None, "Owls", "winner"),
        (EVENT, "h2h", None, None, "Foxes", "loser"),
    }
    assert not link.back("Owls") and not link.failures


@either_transport
@pytest.mark.parametrize("named_by", ["market", "event", "series"])
async def test_a_market_follows_the_status_of_its_own_shard(kalshi, stream, named_by):
    for part in dict(market=kalshi.markets.values(), event=kalshi.events.values(), series=[kalshi.fee])[named_by]:
        part["exchange_index"] = 3
    kalshi.is_trading, kalshi.shards[3] = False, True
    async with kalshi.followed(stream=stream) as link:
        await until(lambda: is_whole(link))
        kalshi.is_trading, kalshi.shards[3] = True, False
        await until(lambda: not link.prices)  # long before the next discovery is due
        kalshi.shards[3] = True
        await until(lambda: is_whole(link))
    assert not link.failures


async def test_a_team_code_may_hold_a_hyphen(kalshi):
    winner, spread = "KXNCAAFGAME-27JAN10ELKB-OH", "KXNCAAFSPREAD-27JAN10ELKB-OH"
    kalshi.add(f"{winner}-ELK", "Elks", "0.38", "0.40", event=winner)
    kalshi.add(f"{winner}-B-OH", "Bats (OH)", "0.59", "0.61", event=winner)
    kalshi.add(f"{spread}-B-OH4", "Bats by over 3.5", "0.48", "0.50", 3.5, event=spread)
    async with kalshi.followed(sports=["americanfootball_ncaaf"]) as link:
        await until(lambda: link.prices)
    assert {game[2:4] for game in link.games()} == {("Bats (OH)", "Elks")}
    assert (link.back("Bats (OH)"), link.back("Bats (OH)", "alternate_spreads", -3.5)) == ((61, 61), (50, 50))


async def test_discovery_and_polls_share_one_pace(kalshi):
    began = time.monotonic()
    async with kalshi.followed(requests_per_second=25, poll_seconds=0.001):
        await until(lambda: len(kalshi.requests) > 15)
    assert time.monotonic() - began >= 15 / 25


@either_transport
@pytest.mark.parametrize("ask", ["0", "1.0000", "n/a", 0.57])
async def test_a_refused_price_does_not_leave_the_old_one(kalshi, stream, ask):
    async with kalshi.followed(stream=stream) as link:
        await until(lambda: is_whole(link))
        kalshi.books[OWLS] = "0.55", ask
        if stream:
            await kalshi.snapshot(OWLS)
        await until(lambda: link.back("Owls") != (57, 57))


async def test_a_game_with_no_start_is_refused_once(kalshi):
    kalshi.start = None
    async with kalshi.followed(discovery_seconds=0.01) as link:
        await until(lambda: sum(message.topic == "listed" for message in link.messages) > 2)
    assert link.all.rejects["detail"].to_list() == ["KXNBAGAME-27JAN10FOXOW: no milestone gives its start"]
    assert not link.prices


async def test_a_price_carries_its_own_fee_and_an_unknown_one_makes_no_offer(kalshi):
    kalshi.fee["fee_multiplier"] = 0.5
    async with kalshi.followed(discovery_seconds=0.02) as link:
        await until(lambda: is_whole(link))
        assert set(link.all.ticks["fee_rate"].drop_nulls()) == {0.035}
        kalshi.events["KXNBAGAME-27JAN10FOXOW"]["fee_multiplier_override"] = 2
        await until(lambda: link.all.ticks["fee_rate"][-1] == 0.14)
        assert is_whole(link)
        kalshi.fee["fee_type"] = "flat"
        await until(lambda: link.back("Owls") == (57, 0))


async def test_changes_add_up_exactly_across_markets(kalshi):
    async with kalshi.followed(stream=True) as link:
        await until(lambda: is_whole(link))
        for change in ("10.10", "20.20", "-30.30"):
            await kalshi.delta(OWLS, "no", "0.5600", change)
        await kalshi.push(dict(type="ok", sid=7, seq=kalshi.seq + 1, msg=[]))  # it leaves that number unused
        await kalshi.delta(FOXES, "no", "0.4400", "50.00")
        await until(lambda: link.back("Foxes") == (44, 22))
        assert link.back("Owls") == (57, 57) and not link.failures


@pytest.mark.parametrize("mishap", ["skip", "overflow", "overdraw", "garbage", "disconnect"])
async def test_after_a_gap_there_are_no_prices_until_a_snapshot(kalshi, mishap):
    async with kalshi.followed(stream=True) as link:
        await until(lambda: is_whole(link))
        kalshi.is_mute = True
        kalshi.seq += mishap == "skip"
        await {
            "skip": lambda: kalshi.delta(OWLS, "no", "0.5600", "10.00"),
            "overflow": lambda: kalshi.push(dict(type="error", msg=dict(code=25, msg="buffer overflow"))),
            "overdraw": lambda: kalshi.delta(OWLS, "no", "0.5700", "-101.00"),
            "garbage": lambda: kalshi.push('{"type": "orderbook_del'),
            "disconnect": kalshi.disconnect,
        }[mishap]()
        await until(lambda: len(kalshi.commands) == 4 and len(kalshi.sockets) == 1)
        await kalshi.delta(OWLS, "no", "0.5600", "10.00")
        await until(lambda: b"delta_fp" in link.messages[-1].body)
        assert not link.prices and len(link.failures) == 1
        await kalshi.snapshot(OWLS)
        await until(lambda: is_whole(link))
    assert 1 / 0.56 not in link.all.ticks["price"]


async def test_a_deactivated_market_has_no_price_until_its_new_book(kalshi):
    def lifecycle(ticker, event_type):
        return kalshi.push(
            dict(type="market_lifecycle_v2", sid=8, msg=dict(market_ticker=ticker, event_type=event_type))
        )

    async with kalshi.followed(stream=True) as link:
        await until(lambda: is_whole(link))
        await lifecycle("ELSEWHERE", "created")
        for ticker in (OWLS, FOXES):
            await lifecycle(ticker, "deactivated")
            await kalshi.snapshot(ticker)
        await until(lambda: not link.prices)
        kalshi.books[OWLS] = "0.60", "0.63"
        await lifecycle(OWLS, "activated")
        await until(lambda: link.back("Owls") == (63, 63))
    assert not any(b"ELSEWHERE" in message.body for message in link.messages)


async def test_an_rsa_key_signs_and_is_never_recorded(kalshi, use_key):
    kalshi.public_key = use_key(rsa.generate_private_key(65537, 2048))
    async with kalshi.followed(stream=True) as link:
        await until(lambda: is_whole(link))
        await kalshi.push(dict(type="error", msg=dict(code=27, msg="too many from key-id-for-the-tests")))
        await until(lambda: len(link.all.rejects))
    assert link.all.rejects["detail"].to_list() == ["code 27 'too many from [hidden]'"]
    assert not any(b"key-id-for" in message.body for message in link.messages)


async def test_a_wrong_key_is_refused_by_name(kalshi, use_key):
    use_key(ed25519.Ed25519PrivateKey.generate())
    async with kalshi.followed(stream=True) as link:
        await until(lambda: link.failures)
    assert str(link.failures[0]) == "the websocket was refused with HTTP 401. Check the key and this machine's clock"
    assert all(message.mark for message in link.messages)


def test_mistakes_in_settings_are_named(monkeypatch):
    def refuses(words, **settings):
        with pytest.raises(FairlineError, match=words):
            configured_feeds({"kalshi": dict(sports=["basketball_nba"]) | settings})

    monkeypatch.setenv("KALSHI_KEY_ID", "key-id-for-the-tests")
    monkeypatch.setenv("KALSHI_PRIVATE_KEY", "not a private key")
    refuses("KALSHI_PRIVATE_KEY must hold the text", stream=True)
    refuses("league for curling in leagues", sports=["curling"])
    refuses("socket_url", socket_url="ws://example.invalid/ws")
    monkeypatch.delitem(sys.modules, "fairline.feeds.kalshi.signing")
    monkeypatch.setitem(sys.modules, "cryptography.exceptions", None)
    refuses(r"pip install 'fairline\[kalshi\]'", stream=True)
    assert configured_feeds({"kalshi": dict(sports=["basketball_nba"])})

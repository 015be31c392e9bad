import bz2

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exchange import HORSES, MARKET, RACE, TEAMS, archive, change, definition, lines, message, offers, write
from fairline.errors import FairlineError
from fairline.feeds.betfair.parser import StreamParser
from fairline.feeds.betfair.rows import Rows
from fairline.feeds.inputs import open_files
from fairline.feeds.live.decoder import combined
from fairline.ticks import TICKS, Action
from scenes import at

OPENING = message(0, change(offers(1, 1.9, 1.92), offers(2, 2.08, 2.12), defined=definition()))
LINES = dict(bettingType="ASIAN_HANDICAP_DOUBLE_LINE", numberOfWinners=0)


def parse(*messages):
    rows = Rows("betfair")
    StreamParser(rows, 3600).add(lines(*messages).splitlines())
    batch = rows.take()
    assert batch.ticks.schema == TICKS
    return batch


def read(*paths):
    with open_files(paths) as files:
        return combined(list(files.batches()))


def prices(batch, *columns, since=0):
    chosen = batch.ticks.filter(pl.col("action") == Action.PRICE, pl.col("ts") >= at(since))
    return chosen.select(columns or ("outcome", "lay", "price", "limit")).rows()


def starts(batch):
    return batch.ticks.drop_nulls("start_time").select("ts", "start_time").rows()


def test_the_best_of_an_unordered_ladder_follows_each_change():
    def depth(minute, **sides):
        return message(minute, change({"id": 1, **sides}))

    batch = parse(
        message(0, change(defined=definition())),
        depth(1, atb=[[1.8, 5], [1.9, 100], [1.85, 7]], atl=[[2.2, 9], [2, 30]]),
        depth(2, atb=[[1.85, 70], [1.9, 95]]),  # below the best, and a small change of size
        depth(3, atb=[[1.9, 85]]),
        depth(4, atb=[[1.95, 3], [1.9, 0], [1.95, 0]], atl=[[2, 0], [2.2, 0]]),
    )
    assert prices(batch, "lay", "price", "limit") == [
        (False, 1.9, 100), (True, 2, 30), (False, 1.9, 85), (False, 1.85, 70), (True, None, None)
    ]  # fmt: skip


OFFER = st.tuples(st.sampled_from([1.5, 1.9, 2, 3]), st.sampled_from([0, 8, 10, 10.5, 14, 16]))


@pytest.mark.slow
@given(st.sampled_from([("atb", max), ("atl", min)]), st.lists(st.lists(OFFER, max_size=3), min_size=1, max_size=8))
def test_the_standing_tick_is_the_best_offer_with_about_its_size(side, updates):
    name, best = side
    changes = [message(minute, change({"id": 1, name: update})) for minute, update in enumerate(updates)]
    sent = prices(parse(message(0, change(defined=definition())), *changes), "price", "limit")
    price, limit = sent[-1] if sent else (None, None)
    ladder = {price: size for price, size in dict(offer for update in updates for offer in update).items() if size}
    assert price == best(ladder, default=None)
    assert price is None or 0.9 * limit <= ladder[price] <= 1.5 * limit


def test_level_ladders_prefer_virtual_prices_and_an_empty_list_changes_nothing():
    batch = parse(
        OPENING,
        message(1, change({"id": 1, "bdatb": [[1, 1.9, 4], [0, 1.91, 60]]})),
        message(2, change({"id": 1, "bdatb": [], "batb": [[0, 1.89, 9]]})),
        message(3, change({"id": 1, "bdatb": [[0, 0, 0]]})),
    )
    assert prices(batch, "ts", "price", since=1) == [(at(1), 1.91), (at(3), None)]


@pytest.mark.parametrize(
    ("back", "lay", "kept"),
    [(1.01, 1000, []), (1.01, 0, []), (1.01, 3, [3]), (1.01, 1.02, [1.01, 1.02]), (500, 1000, [500, 1000])],
)
def test_money_at_the_end_of_a_ladder_is_a_price_only_near_the_other_side(back, lay, kept):
    assert prices(parse(message(0, change(offers(1, back, lay), defined=definition()))), "price") == [*zip(kept)]


def test_a_last_trade_is_evidence_until_there_are_offers():
    batch = parse(
        message(0, change({"id": 1, "ltp": 1.9}, {"id": 2, "ltp": 2.1}, defined=definition())),
        message(1, change(offers(1, 1.88))),
        message(2, change({"id": 2, "ltp": 2.2})),
    )
    assert prices(batch, "outcome", "price", "limit") == [
        ("Owls", 1.9, 0), ("Foxes", 2.1, 0), ("Owls", 1.88, 500), ("Foxes", None, None)
    ]  # fmt: skip


def test_suspension_withdraws_ladders_that_come_back_on_reopening():
    suspended, opened = definition(status="SUSPENDED"), definition()
    batch = parse(OPENING, message(1, change(offers(1, 1.8), defined=suspended)), message(2, change(defined=opened)))
    assert prices(batch, "price", since=1) == [*zip([None] * 4 + [1.8, 1.92, 2.08, 2.12])]


@pytest.mark.parametrize(
    ("runners", "fields", "bets"),
    [
        (TEAMS | {3: "The Draw"}, dict(eventTypeId="1"), [("h2h", None, o) for o in ("Owls", "Foxes", "draw")]),
        (dict.fromkeys([1, 2, 3]), dict(eventTypeId="4"), [("h2h_3_way", None, o) for o in ("1", "2", "draw")]),
        (
            {1: "Under 2.5 Goals", 2: "Over 2.5 Goals"},
            dict(marketType="OVER_UNDER_25"),
            [("alternate_totals", 2.5, "under"), ("alternate_totals", 2.5, "over")],
        ),
        (
            {(1, 2.5): "Under", (2, 2.5): "Over", (1, 2.75): "Under", (2, 2.75): "Over"},
            LINES | dict(marketType="ALT_TOTAL_GOALS"),
            [("alternate_totals", 2.75, "under"), ("alternate_totals", 2.75, "over")],
        ),
        (
            {(1, 0): "Owls", (2, 0): "Foxes", (1, -1.5): "Owls", (2, 1.5): "Foxes"},
            LINES | dict(marketType="ASIAN_HANDICAP"),
            [("alternate_spreads", *bet) for bet in ((0, "Owls"), (0, "Foxes"), (-1.5, "Owls"), (1.5, "Foxes"))],
        ),
        ({1: "1. Jet", 2: "2. Tie"}, RACE, [("outrights", None, "Jet"), ("outrights", None, "Tie")]),
        (HORSES, RACE | dict(marketType="PLACE", numberOfWinners=2), [("top_2", None, h) for h in HORSES.values()]),
    ],
)
def test_markets_take_the_keys_of_other_feeds(runners, fields, bets):
    quoted = [offers(key[0], 2, hc=key[1]) if isinstance(key, tuple) else offers(key, 2) for key in runners]
    batch = parse(message(0, change(*quoted, defined=definition(runners, **fields))))
    assert prices(batch, "market", "line", "outcome") == bets
    assert set(prices(batch, "book", "subject")) == {("betfair_ex_uk", None)}


@pytest.mark.parametrize(
    ("fields", "event"),
    [
        ({}, ("900", "basketball", "Owls", "Foxes", None)),
        (dict(eventName="Owls @ Foxes"), ("900", "basketball", "Foxes", "Owls", None)),
        (dict(eventName="Foxes v Owls FC"), ("900", "basketball", "Foxes", "Owls", None)),
        (RACE, ("900-20270109T1900", "horse_racing", None, None, None)),
        (RACE | dict(venue="Elm Park"), ("900-20270109T1900", "horse_racing", "Elm Park", None, None)),
        (RACE | dict(venue="OWLS"), ("900-20270109T1900", "horse_racing", None, None, None)),
        (RACE | dict(marketType="MATCH_BET"), ("900-20270109T1900", "horse_racing", None, None, MARKET)),
    ],
)
def test_events(fields, event):
    batch = parse(message(0, change(offers(1, 2), defined=definition(**fields))))
    assert prices(batch, "event_id", "sport", "home", "away", "subject") == [event]


def test_a_late_start_is_kept_ahead_until_the_market_turns_in_play():
    batch = parse(OPENING, message(122, change(offers(1, 1.5), defined=definition(inPlay=True))))
    put_off = [(at(minute - 0.25), at(minute + 1)) for minute in (120, 121, 122)]
    assert starts(batch) == [(at(0), at(120)), *put_off, (at(122), at(122))]
    assert batch.ticks.filter(action=Action.RENEW)["ts"].to_list() == [at(30), at(60), at(90), at(120)]


def test_a_race_that_never_turns_in_play_starts_when_it_is_suspended():
    opened, off = definition(HORSES, **RACE), definition(HORSES, **RACE, status="SUSPENDED")
    batch = parse(message(119, change(defined=opened)), message(120.5, change(defined=off)), message(130))
    assert starts(batch)[-1] == (at(120.5), at(120.5))


def test_a_side_market_never_puts_the_start_off():
    side = definition(marketType="NEXT_GOAL", marketTime=at(150).isoformat(), openDate=at(120).isoformat())
    assert starts(parse(message(140, change(defined=side)), message(160))) == [(at(140), at(120))]


def test_a_silence_that_ends_in_an_image_was_a_gap():
    batch = parse(OPENING, message(100, OPENING["mc"][0] | {"img": True}))
    assert Action.RENEW not in batch.ticks["action"]
    assert len(prices(batch, since=100)) == 4


def test_an_image_counts_when_whole_and_withdraws_what_it_lacks():
    other = change(offers(1, 3), defined=definition(eventId="901"), id="1.2")
    versions = [(1.7, "902", 5), (1.6, "900", 4)]  # a market that moved is in the image twice
    moved = [change(offers(1, p), defined=definition(eventId=e, version=v), img=True) for p, e, v in versions]
    batch = parse(
        message(0, change(offers(1, 1.9), defined=definition()), other),
        message(1, moved[0], ct="SUB_IMAGE", segmentType="SEG_START"),
        message(2, moved[1], ct="SUB_IMAGE", segmentType="SEG_END"),
    )
    assert set(prices(batch, "ts", "event_id", "price", since=1)) == {
        (at(2), "900", None), (at(2), "901", None), (at(2), "902", 1.7)
    }  # fmt: skip


def test_prices_wait_for_the_definition_of_their_market_or_runner():
    batch = parse(
        message(0, change(offers(1, 2), offers(3, 9), img=True)),
        message(1, change(defined=definition({1: "Amber", 2: "Birch"}, **RACE))),
        message(2, change(defined=definition(HORSES, **RACE))),
    )
    assert prices(batch, "ts", "outcome") == [(at(1), "Amber"), (at(2), "Cedar")]


@pytest.mark.parametrize(
    ("runners", "fields", "statuses", "results"),
    [
        (HORSES, RACE, ["WINNER", "LOSER", "REMOVED"], ["winner", "loser", "removed"]),
        (HORSES, RACE, ["WINNER", "WINNER", "LOSER"], ["loser"]),
        ({(1, -0.25): "A", (2, 0.25): "B", (1, -0.5): "A"}, LINES, ["LOSER", "WINNER", "LOSER"], ["loser"]),
    ],
)
def test_results_leave_out_dead_heats_and_quarter_lines(runners, fields, statuses, results):
    closed = definition(runners, dict(zip(runners, statuses, strict=True)), **fields, status="CLOSED")
    assert parse(message(0, change(defined=closed))).settlements["result"].to_list() == results


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"<html>", "bad JSON"),
        (b'{"op":"mcm","pt":1799000000000,"mc":[{"id":1.25}]}', "bad JSON"),
        (b'{"op":"mcm","pt":17,"mc":[]}', "bad JSON"),
        (b'{"op":"mcm","mc":[]}', "missing field"),
        (b'{"op":"mcm","pt":1799000', "truncated file"),
    ],
)
def test_after_an_unreadable_line_prices_are_only_evidence(tmp_path, bad, reason):
    image = message(2, change(offers(1, 1.7), defined=definition(), img=True))
    batch = read(write(tmp_path, OPENING, bad, message(1, change(offers(1, 1.8))), image))
    assert batch.rejects.select("line", "reason").rows() == [(2, reason)]
    assert [limit for (limit,) in prices(batch, "limit", since=1) if limit is not None] == [0, 0, 0, 0, 500]


@pytest.mark.parametrize(
    ("market", "reason"),
    [
        (change(offers(1, 2), defined=definition(bettingType="LINE")), "unsupported market"),
        (change(offers(1, 2), defined=definition(marketType="EACH_WAY")), "unsupported market"),
        (change(offers(1, 2), defined=definition({1: "x" * 501})), "bad name"),
        (change(offers(1, 2), defined=definition(marketTime="0001-01-01T00:00:00Z")), "bad time"),
        (change(offers(1, 0.5), defined=definition()), "bad price"),
        (change(offers(1, 2)), "missing field"),
    ],
)
def test_an_unusable_market_is_named(tmp_path, market, reason):
    batch = read(write(tmp_path, message(0, market)))
    assert (batch.rejects["reason"].to_list(), prices(batch)) == ([reason], [])


ODD = st.sampled_from([None, 0, -1, 2.5, 1e300, 2**70, "", " ", "\0", "CLOSED", True, [], [[0, 0]], [[-1, 1e300]], {}])


@given(st.dictionaries(st.sampled_from([*definition(), "openDate"]), ODD, max_size=1), st.data())
def test_odd_values_give_ticks_or_rejects(fields, data):
    runner = offers(1, 2) | data.draw(st.dictionaries(st.sampled_from(["id", "hc", "atb", "atl", "ltp"]), ODD))
    ticks = parse(OPENING, message(1, change(runner, defined=definition() | fields)), message(130)).ticks
    assert ticks["price"].is_between(1.01, 1000).all()
    assert not ticks["event_id"].has_nulls()


def test_an_archive_gives_each_market_once_and_names_what_it_cannot_read(tmp_path):
    market = lines(OPENING, message(1, change(offers(1, 1.8))))
    members = {f"PRO/2027/Jan/9/900/{name}.bz2": bz2.compress(market) for name in (MARKET, "900")}
    batch = read(archive(tmp_path / "data", members | {"../notes.txt": b"hello", "cut.bz2": b"BZh9 not bzip2"}))
    assert batch.ticks.equals(read(write(tmp_path, market.rstrip())).ticks)
    assert batch.rejects["reason"].to_list() == ["bad archive member"] * 2


def test_a_cut_archive_keeps_its_whole_members(tmp_path):
    path = archive(tmp_path / "data.tar", {"a": lines(OPENING), "b": lines(OPENING) * 50})
    path.write_bytes(path.read_bytes()[:4000])
    batch = read(path)
    assert (len(prices(batch)), batch.rejects["reason"].to_list()) == (4, ["truncated file"])


def test_an_archive_of_other_files_is_refused(tmp_path):
    with pytest.raises(FairlineError, match="no Betfair market"):
        read(archive(tmp_path / "data.tar", {"ticks.csv": b"ts,price\n"}))

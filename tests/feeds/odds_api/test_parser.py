import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairline.feeds.odds_api import files as odds_api_files
from fairline.feeds.odds_api.parser import OddsApiParser
from fairline.feeds.odds_api.reply import Reply
from fairline.ticks import Action
from file_reading import NOON, at, event, market, read, recorded, rows, write

H2H = market(Owls=1.8, Foxes=2.1)
SNAPSHOT, RENEW = ("SNAPSHOT", "e1"), ("RENEW", "e1")
PRICES = [("h2h", "Owls", None, 1.8), ("h2h", "Foxes", None, 2.1)]
WITHDRAWN = [("h2h", "Owls", None, None), ("h2h", "Foxes", None, None)]


def send(parser, ts, *replies):
    parser.add(ts, *(Reply(json.dumps(reply).encode()) for reply in replies))
    return parser.take()


def brief(batch):
    return [
        (Action(action).name, event_id) if action else tuple(price)
        for action, event_id, *price in rows(batch.ticks, "action", "event_id", "market", "outcome", "line", "price")
    ]


def total(point, **over):
    return {"key": "totals", "outcomes": [{"name": "Over", "price": 1.9, "point": point} | over]}


@pytest.fixture
def parser():
    parser = OddsApiParser()
    assert brief(send(parser, at(12), [event(H2H, total(40.5))])) == [SNAPSHOT, *PRICES, ("totals", "over", 40.5, 1.9)]
    return parser


def test_only_changed_markets_are_sent(parser):
    batch = send(parser, at(12, 1), [event(H2H, total(41.5))])
    assert brief(batch) == [RENEW, ("totals", "over", 41.5, 1.9), ("totals", "over", 40.5, None)]
    assert batch.repeats == 2
    details = ("odds_api", "basketball_nba", "Owls", "Foxes", at(19))
    assert rows(batch.ticks, "feed", "sport", "home", "away", "start_time")[0] == details


def test_an_event_unseen_for_too_long_is_sent_whole(parser):
    assert brief(send(parser, at(13), [event(H2H, total(40.5))])) == [RENEW]
    assert brief(send(parser, at(14, 0, 1), [event(H2H)])) == [SNAPSHOT, *PRICES]


@pytest.mark.parametrize(
    "gone",
    [
        event(total(40.5)),
        event(H2H | {"last_update": NOON}, total(40.5)),
        event(H2H, total(40.5) | {"last_update": "2027-01-19T12:00:01Z"}, updated=NOON),
    ],
)
def test_a_market_that_left_or_froze_is_withdrawn_until_it_is_back(parser, gone):
    assert brief(send(parser, at(12, 5), [gone])) == [RENEW, *WITHDRAWN]
    assert brief(send(parser, at(12, 6), [event(H2H, total(40.5))])) == [RENEW, *PRICES]


def test_only_its_own_sport_withdraws_an_event(parser):
    assert brief(send(parser, at(12, 1), [event(id="e2", sport="soccer_epl")], [])) == [("SNAPSHOT", "e2")]
    expected = [("SNAPSHOT", "e3"), *WITHDRAWN, ("totals", "over", 40.5, None)]
    assert brief(send(parser, at(12, 2), [event(id="e3")])) == expected
    assert brief(send(parser, at(12, 3), [event(H2H)])) == [SNAPSHOT, *PRICES]
    parser.add(at(12, 4), Reply(b"[]", sport="basketball_nba"))
    assert brief(parser.take()) == WITHDRAWN


def test_single_event_replies_are_a_feed_of_their_own(parser):
    prop = total(21.5, description="Sam", bet_limit=250) | {"key": "player_points"}
    ticks = send(parser, at(12, 1), event(prop, market("h2h_lay", Draw=3.5))).ticks
    assert rows(ticks, "feed", "market", "subject", "outcome", "lay", "limit") == [
        ("odds_api_event", None, None, None, False, None),
        ("odds_api_event", "player_points", "Sam", "over", False, 250),
        ("odds_api_event", "h2h", None, "draw", True, None),
    ]
    assert brief(send(parser, at(12, 2), [event(H2H, total(40.5))])) == [RENEW]


def test_replies_of_one_moment_count_as_one(parser):
    batch = send(parser, at(12, 1), [event(H2H)], [event(total(40.5))])
    assert (brief(batch), batch.repeats) == ([RENEW], 3)


@pytest.mark.parametrize(
    ("prices", "expected"),
    [
        ([101, 1.01], [101, 1.01]),
        ([101, -200], [2.01, 1.5]),
        ([150, 400], [2.5, 5]),
        ([150.0, 401.0], [150, 401]),
        ([50, -200, -400, 150], [1.5, 1.25, 2.5]),
    ],
)
def test_each_reply_shows_its_price_format(prices, expected):
    runners = market("outrights", **{f"Runner {n}": price for n, price in enumerate(prices)})
    assert rows(send(OddsApiParser(), at(12), [event(runners)]).ticks, "price")[1:] == expected


def test_a_bad_price_does_not_leave_the_old_one_standing(parser):
    batch = send(parser, at(12, 1), [event(market(Owls=0, Foxes=2.1), total(40.5)), {"id": 5}])
    assert brief(batch) == [RENEW, PRICES[1], WITHDRAWN[0]]
    assert rows(batch.rejects, "ts", "reason") == [(at(12, 1), "bad event"), (at(12, 1), "bad price")]


def test_outrights_stand_between_refreshes_and_go_once_frozen():
    parser, futures = OddsApiParser(), [event(market("outrights", NOON, Owls=3.5, Foxes=1.4))]
    assert len(send(parser, at(12, 1), futures).ticks) == 3
    assert brief(send(parser, at(12, 6), futures)) == [RENEW]
    assert [row[-1] for row in brief(send(parser, at(12, 10), futures))[1:]] == [None, None]


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize(
    ("damaged", "left"),
    [
        *((event(market(Owls=price, Foxes=2.1), total(40.5)), {"Foxes", "over"}) for price in (0, 1.0, "x", True, [])),
        (event(H2H | {"outcomes": None}, total(40.5)), {"over"}),
        (event({"key": "h2h"}, total(40.5)), {"over"}),
        (event(H2H | {"last_update": "soon"}, total(40.5)), {"over"}),
        (event(H2H, total(40.5), updated="soon"), set()),
        (event(H2H, total(40.5)) | {"commence_time": "soon"}, set()),
        (event() | {"bookmakers": None}, set()),
    ],
)
def test_what_is_refused_ends_its_own_prices_and_no_others(single, damaged, left):
    parser, standing = OddsApiParser(), {}
    for minute, reply in enumerate([event(H2H, total(40.5)), damaged]):
        batch = send(parser, at(12, minute), reply if single else [reply])
        standing |= dict(rows(batch.ticks.filter(action=0), "outcome", "price"))
    assert {outcome for outcome, price in standing.items() if price} == left
    assert len(batch.rejects) == 1


@pytest.mark.parametrize("body", [b'[{"id": "e', b'{"message": "sorry"}'])
@pytest.mark.parametrize("asked", [{"sport": "basketball_nba"}, {"event_id": "e1"}])
def test_an_unreadable_reply_ends_the_prices_that_were_asked_for(body, asked):
    parser = OddsApiParser()
    send(parser, at(12), [event(H2H)] if "sport" in asked else event(H2H))
    parser.add(at(12, 1), Reply(body, **asked))
    assert brief(parser.take()) == WITHDRAWN


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("stamp", [NOON, 1800360000])
@pytest.mark.parametrize("shape", ["array", "event", "envelope"])
def test_single_replies(tmp_path, shape, stamp, indent):
    one = event(H2H | {"last_update": stamp}, updated="2027-01-19T11:59:00Z")
    reply = {"array": [one], "event": one, "envelope": {"data": [one], "timestamp": stamp}}[shape]
    batch = read(write(tmp_path, json.dumps(reply, indent=indent)))
    assert brief(batch) == [SNAPSHOT, *PRICES]
    assert set(rows(batch.ticks, "ts")) == {at(12)}


@pytest.mark.parametrize("streamed_bytes", [0, 10**6])
def test_files_and_unsorted_lines_play_as_one_recording(tmp_path, monkeypatch, streamed_bytes):
    monkeypatch.setattr(odds_api_files, "_STREAMED_BYTES", streamed_bytes)
    write(tmp_path, *(recorded(at(12, minute), [event(H2H)]) for minute in (3, 0)), name="a")
    write(tmp_path, *(recorded(at(12, minute), [event(H2H)]) for minute in (1, 2)), name="b")
    write(tmp_path, "[]", name="c")
    batch = read(tmp_path)
    assert (brief(batch), batch.repeats) == ([SNAPSHOT, *PRICES, RENEW, RENEW, RENEW], 6)
    assert [ts.minute for ts in rows(batch.ticks, "ts")] == [0, 0, 0, 1, 2, 3]


def test_a_damaged_recording_gives_what_is_whole(tmp_path):
    lines = [recorded(at(12, minute), [event(H2H)]) for minute in range(3)]
    batch = read(write(tmp_path, lines[0], "oops", '{"timestamp": "soon", "data": []}', lines[1], lines[2][:90]))
    assert brief(batch) == [SNAPSHOT, *PRICES, RENEW]
    assert rows(batch.rejects, "line", "reason") == [(2, "bad JSON"), (3, "bad time"), (5, "truncated file")]


def some_of(keys, values):
    return st.dictionaries(st.sampled_from(keys), values)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(some_of("ef", some_of("mn", some_of("AB", st.sampled_from([1.5, 2.5])))), max_size=6))
def test_the_rows_rebuild_each_reply(pictures):
    parser, standing = OddsApiParser(), {}
    for minute, picture in enumerate(pictures):
        events = [event(*(market(key, **picture[id][key]) for key in picture[id]), id=id) for id in picture]
        parser.add(at(12, minute), Reply(json.dumps(events).encode(), sport="basketball_nba"))
        batch = parser.take()
        for *bet, price in rows(batch.ticks.filter(action=0), "event_id", "market", "outcome", "price"):
            standing[tuple(bet)] = price
        expected = {
            (id, key, name): price for id in picture for key in picture[id] for name, price in picture[id][key].items()
        }
        assert {bet: price for bet, price in standing.items() if price} == expected
        assert batch.repeats + batch.ticks["price"].count() == len(expected)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.integers(0, 330), st.integers(0, 9), st.binary(max_size=3) | st.sampled_from([b"null", b"[]", b"1e999", b'"'])
)
def test_a_damaged_reply_gives_sound_rows_or_rejects(place, cut, junk):
    body = json.dumps([event(H2H, total(40.5))]).encode()
    parser = OddsApiParser()
    parser.add(at(12), Reply(body[:place] + junk + body[place + cut :]))
    batch = parser.take()
    assert batch.ticks.height + batch.rejects.height > 0
    assert (batch.ticks["price"] > 1).all()

from datetime import UTC, datetime, timedelta

import pytest
from polars.testing import assert_frame_equal

from fairline.feeds.live.decoder import Decoder, FeedFormat
from fairline.feeds.live.messages import Message
from fairline.feeds.live.tick_messages import TickParser
from fairline.feeds.options import ReadOptions
from file_reading import without_refused
from rig import as_body

NOW = datetime(2027, 1, 9, 17, tzinfo=UTC)


def tick(price=1.9, **fields):
    return dict(event_id="g1", book="a", market="h2h", outcome="home", price=price) | fields


def messages(*bodies, **fields):
    return [Message(NOW + timedelta(seconds=n), "in", as_body(body), **fields) for n, body in enumerate(bodies)]


def decode(sent, **reading):
    return Decoder({"in": FeedFormat("http", **reading)}, ReadOptions()).decode(sent)


def priced(*prices):
    return [tick(price) for price in prices]


CASES = [
    (tick(), [1.9], []),
    (priced(150), [150], []),
    (priced(150, -200), [2.5, 1.5], []),
    (priced("+150", 1.9), [2.5, 1.9], []),
    (priced(150, -200, 1.9), [], ["ambiguous"]),
    (priced(None, "EVEN", 0, "+50", "4/5", float("nan")), [None, 2, 1.8], ["bad price"] * 3),
    (priced("1,85"), [1.85], []),
    (priced(True, [2], 10**400), [], ["bad price"] * 3),
    ([{"game_id": 7, "bookmaker": "a", "market": "h2h", "name": "home", "odds": 2.1, "url": "x"}], [2.1], []),
    ([tick(ts=NOW.timestamp()), tick(ts=int(NOW.timestamp()) * 10**9), tick(ts=str(NOW))], [1.9] * 3, []),
    (tick(ts="2027-01-09T18:00:00.25+01:00"), [1.9], []),
    (tick(ts="2027-01-09T17:00:00"), [], ["ambiguous"]),
    ([tick(ts="2027-01-09T17:04:00Z"), tick(ts="2027-01-09T17:06:00Z")], [1.9], ["dated in the future"]),
    (
        [tick(ts="soon"), tick(market="totals"), {"book": "a"}, 7],
        [],
        ["bad JSON", "bad time", "missing field", "missing line"],
    ),
    (b"\xff\xfe", [], ["bad JSON"]),
    (b"[" * 100_000, [], ["bad JSON"]),
    (b"[" + b"{}," * 100_000 + b"{}]", [], ["too large"]),
    ([], [], []),
]


@pytest.mark.parametrize(("body", "prices", "reasons"), CASES, ids=range(len(CASES)))
def test_one_message(body, prices, reasons):
    batch = decode(messages(body))
    assert without_refused(batch.ticks)["price"].to_list() == prices
    assert sorted(batch.rejects["reason"]) == reasons


@pytest.mark.parametrize(
    "body",
    [
        *(tick(price) for price in (0, 1.0, "closed", True, [2], {"decimal": 2})),
        {field: value for field, value in tick().items() if field != "price"},
        priced(150, -200, 1.9),
        tick(ts="2027-01-09T17:00:00"),
    ],
)
def test_a_refused_tick_withdraws_the_price_that_it_would_have_replaced(body):
    batch = decode(messages(body))
    assert set(batch.ticks["book", "outcome", "price"].rows()) == {("a", "home", None)} and len(batch.rejects) == 1


def test_coalescing_changes_nothing():
    sent = messages(*(body for body, _, _ in CASES))
    together = decode(sent)
    for message in sent:
        alone = decode([message])
        assert_frame_equal(together.ticks.filter(received=message.received), alone.ticks)
        assert sorted(together.rejects.filter(ts=message.received)["line", "reason"].rows()) == sorted(
            alone.rejects["line", "reason"].rows()
        )
    assert together.ticks["step"].is_sorted()


def test_a_tick_without_a_time_has_that_of_its_message():
    assert decode(messages(tick(), tick())).ticks["ts"].to_list() == [NOW, NOW + timedelta(seconds=1)]
    assert decode(messages(tick(), retained=True)).rejects["reason"].to_list() == ["no time"]


def test_a_feed_can_settle_its_formats():
    batch = decode(messages(tick(150, ts="2027-01-09 12:00")), price_format="american", timezone="America/New_York")
    assert batch.ticks["price", "ts"].rows() == [(2.5, NOW)]


def test_a_parser_that_fails_loses_only_that_message(monkeypatch):
    def parse(self, sent, real=TickParser.parse):
        assert all(message.body != b"poison" for message in sent)
        return real(self, sent)

    monkeypatch.setattr(TickParser, "parse", parse)
    batch = decode(messages(tick(1.8), b"poison", tick(1.7)))
    assert (batch.ticks["price"].to_list(), batch.rejects["reason"].to_list()) == ([1.8, 1.7], ["parser failed"])

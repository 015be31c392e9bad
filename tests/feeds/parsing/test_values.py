import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairline.errors import FairlineError
from fairline.feeds.normalise import normalise
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.columns import TICK_FIELDS
from fairline.feeds.parsing.dialect import Dialect
from fairline.maths.odds_formats import read_price
from fairline.ticks import REJECTS, TICKS
from file_reading import NOON, at, rows, without_refused

TICK = {"ts": NOON, "event_id": "g1", "book": "pinnacle", "market": "h2h", "outcome": "home", "price": "1.9"}


def run(options=None, received=None, **columns):
    height = max(map(len, columns.values()))
    raw = pl.DataFrame({field: [value] * height for field, value in TICK.items()} | columns)
    batch = normalise(raw, "test", Dialect(ReadOptions(**options or {})), received)
    assert (batch.ticks.schema, batch.rejects.schema) == (TICKS, REJECTS)
    return replace(batch, ticks=without_refused(batch.ticks))


def test_odd_prices():
    batch = run(price=[None, "-110", "EVEN", "0", "+50", "-100", "+100", "4/5", "NaN", "", "inf", "1", "3/0"])
    assert rows(batch.ticks, "price") == pytest.approx([None, 1 + 100 / 110, 2, 2, 2, 1.8, None])
    assert rows(batch.rejects, "line") == [4, 5, 9, 11, 12, 13]
    assert batch.rejects.row(1) == (at(12), "test", 5, "bad price", "price '+50'")


@pytest.mark.parametrize(
    ("prices", "options", "expected"),
    [
        (["150", "1.5"], {}, [150, 1.5]),
        (["150", "-200"], {}, [2.5, 1.5]),
        ([150, -200], {}, [2.5, 1.5]),
        (["150.0", "−200"], {}, [2.5, 1.5]),
        (["+150", "1.5"], {}, [2.5, 1.5]),
        (["150"], {"price_format": "american"}, [2.5]),
        (["150", "-200", "1.5"], {"price_format": "decimal"}, [150, 1.5, 1.5]),
        (["1,909", "2,05"], {}, [1.909, 2.05]),
        (["1,001", "2.05"], {}, [1001, 2.05]),
        (["1.001", "2,05"], {}, [1001, 2.05]),
        (["1,909"], {"decimal_mark": "comma"}, [1.909]),
    ],
)
def test_a_price_is_read_by_the_company_it_keeps(prices, options, expected):
    assert rows(run(options, price=prices).ticks, "price") == expected


@pytest.mark.parametrize(
    ("columns", "option"),
    [
        ({"price": ["150", "-200", "1.5"]}, "--price-format"),
        ({"price": ["1,909"]}, "--decimal-mark"),
        ({"ts": ["2027-01-19 12:00:00"]}, "--timezone"),
        ({"ts": ["19 Jan 2027 12:00 EST"]}, "--timezone"),
        ({"ts": [datetime(2027, 1, 19)]}, "--timezone"),  # noqa: DTZ001
        ({"ts": ["01/02/2027 12:00 UTC"]}, "--date-order"),
        ({"ts": ["13/02/2027 12:00 UTC", "02/13/2027 12:00 UTC"]}, "--date-order"),
    ],
)
def test_what_is_ambiguous_names_the_option(columns, option):
    with pytest.raises(FairlineError, match=option):
        run(**columns)


@pytest.mark.parametrize(
    "ts",
    [
        NOON,
        "2027-01-19T12:00:00.000Z",
        "2027-01-19T13:00:00+01:00",
        "2027-01-19 13:00:00+01",
        "2027-01-19 07:00:00",
        " 2027/01/19 07:00 ",
        "19/01/2027 07:00",
        "1/19/27 7:00 AM",
        "19.01.2027 07:00:00",
        "Jan 19, 2027 7:00 am EST",
        "Tue, 19 Jan 2027 12:00:00 GMT",
        "19 Jan 2027 13:00 GMT+1",
        "20270119_070000",
        "20270119070000",
        "1800360000",
        "1800360000.0",
        "1800360000000",
        "1800360000000000",
        "1800360000000000000",
    ],
)
def test_time_spellings_alone_and_mixed(ts):
    options = {"timezone": "America/New_York"}
    assert rows(run(options, ts=[ts]).ticks, "ts") == [at(12)]
    assert rows(run(options, ts=[NOON, ts]).ticks, "ts") == [at(12)] * 2
    assert rows(run(options, ts=[ts, NOON]).ticks, "step") == [1800360000 * 10**6] * 2


@pytest.mark.parametrize("ts", [1800360000, 1800360000.0, 1800360000 * 10**9, at(12)])
def test_typed_times(ts):
    assert rows(run(ts=[ts]).ticks, "ts") == [at(12)]


@pytest.mark.parametrize(
    "ts",
    ["soon", "12:00", "Jan 2027", "46406.5", "1.80036E+12", "2027-02-30T12:00:00Z", "9999-01-01T00:00:00Z",
     "2027-11-07 01:30:00", "2027-03-14 02:30", "19 Jan 2027 12:00 CET", "9" * 30],
)  # fmt: skip
def test_bad_times(ts):
    batch = run({"timezone": "America/New_York"}, ts=[ts, NOON])
    assert rows(batch.rejects, "ts", "line", "reason", "detail") == [(None, 1, "bad time", f"ts '{ts}'")]


def test_one_date_settles_the_order_of_the_rest():
    batch = run({"timezone": "UTC"}, ts=["01/02/2027 12:00", "01/19/2027 12:00"])
    assert rows(batch.ticks, "ts") == [at(12, day=2), at(12)]


def test_a_live_tick_without_a_time_gets_its_time_of_receipt():
    batch = run(received=at(13), ts=[None, NOON, "soon"])
    assert rows(batch.ticks, "ts", "received") == [(at(13), at(13)), (at(12), at(13))]
    assert rows(batch.rejects, "ts", "reason") == [(None, "bad time")]


def test_names():
    batch = run(
        book=[" Pinnacle "] * 4,
        market=["H2H", "h2h_lay", "h2h", "Outrights_Lay"],
        outcome=["The Draw", "OVER", " Owls ", "X"],
        side=[None, "back", "LAY", ""],
        subject=["", " ", None, "Sam"],
    )
    assert rows(batch.ticks, "book", "market", "outcome", "lay", "subject") == [
        ("pinnacle", "h2h", "draw", False, None),
        ("pinnacle", "h2h", "over", True, None),
        ("pinnacle", "h2h", "Owls", True, None),
        ("pinnacle", "outrights", "draw", True, "Sam"),
    ]


def test_lines():
    batch = run(
        market=["h2h", "h2h", "spreads", "spreads", "spreads", "btts"], line=["0", "NaN", "-0", "−3,5", "PK", ""]
    )
    assert str(rows(batch.ticks, "line")) == "[None, None, 0.0, -3.5, 0.0, None]"


@pytest.mark.parametrize(
    ("columns", "reason", "detail"),
    [
        ({"side": ["buy"]}, "bad side", "side 'buy'"),
        ({"limit": ["-5"]}, "bad limit", "limit '-5'"),
        ({"limit": ["lots"]}, "bad limit", "limit 'lots'"),
        ({"book": [None]}, "missing field", "no book"),
        ({"market": ["totals"]}, "missing line", "no line"),
        ({"market": ["totals"], "line": ["NaN"]}, "bad line", "line 'NaN'"),
        ({"market": ["totals"], "line": ["100001"]}, "bad line", "line '100001'"),
        ({"market": ["totals"], "line": ["high"]}, "bad line", "line 'high'"),
        ({"start_time": ["later"]}, "bad time", "start_time 'later'"),
        ({"home": ["x" * 501]}, "bad name", f"home '{'x' * 120}'"),
    ],
)
def test_rejects(columns, reason, detail):
    batch = run(**columns)
    assert batch.ticks.is_empty()
    assert rows(batch.rejects, "ts", "reason", "detail") == [(at(12), reason, detail)]


cells = st.none() | st.text(max_size=8) | st.text("0123456789+-.,/:e TZ", max_size=22)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.dictionaries(st.sampled_from(list(TICK_FIELDS)), cells, max_size=3), min_size=1, max_size=5))
def test_every_row_becomes_a_sound_tick_or_a_reject(changes):
    raw = pl.DataFrame([TICK | change for change in changes], dict.fromkeys(TICK_FIELDS, pl.String))
    options = ReadOptions(timezone="UTC", date_order="dmy", price_format="decimal", decimal_mark="point")
    batch = normalise(raw, "test", Dialect(options))
    batch = replace(batch, ticks=without_refused(batch.ticks))
    assert batch.ticks.height + batch.rejects.height == len(changes)
    assert (batch.ticks["price"].is_finite() & (batch.ticks["price"] > 1)).all()
    assert batch.ticks.drop_nulls(["ts", "event_id", "book", "market", "outcome"]).height == batch.ticks.height


@settings(derandomize=True)
@given(st.integers(100, 100_000))
def test_american_and_fractional_spellings_agree(odds):
    assert read_price(f"+{odds}")[0] == pytest.approx(read_price(f"{odds}/100")[0])
    assert read_price(f"-{odds}")[0] == pytest.approx(read_price(f"100/{odds}")[0])


@pytest.mark.slow
def test_prices_and_options_import_nothing_heavy():
    modules = "fairline.maths.odds_formats, fairline.feeds.options"
    code = f"import sys, {modules}; print({{'polars', 'numpy'}} & {{*sys.modules}})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

"""Generated input, damaged at random: each parser gives sound rows, a named reject or a refusal."""

import json
import math
import random
import re
from contextlib import suppress
from datetime import timedelta

import polars as pl
import pytest

from fairline import FairlineError, ReadOptions
from fairline.beliefs import read_bets
from fairline.config.settings import load_settings
from fairline.feeds.live.decoder import Decoder, FeedFormat
from fairline.feeds.live.messages import Message
from fairline.feeds.parsing.dialect import Dialect
from fairline.feeds.parsing.numbers import parse_prices
from fairline.feeds.parsing.times import parse_times
from fairline.ticks import Action
from file_reading import NOON, at, read, write

ROUNDS = 25
JUNK = [*"\"',;\t|\n\r{}[]\\:=.-+/%() \0\ufeff\u2028²٣é", "\\ud800", "\\u0000", "9" * 5000, "[" * 200]
VALUES = ["", "0", "-1", "1e999", "1e308", "-0.0", "1e-320", "NaN", "null", "true", "[]", "{}", "[1]", '{"a":1}', '""']
VALUES += ["1,250", "150", "-110", "1/0", "9" * 19, "9" * 400, "01/02/2027", "24:00", "0001-01-01T00:00:00+23:59", "1"]
VALUES += ["9999-12-31T23:59:59-23:59", "2027-03-28 01:30", "2027-01-19T12:00:60Z", "12:00+99:99", "price", "ts", "row"]

TICK = dict(ts=NOON, event_id="g1", start_time="19/01/2027 19:00", book="b", market="spreads", line=-1.5)
TICKS = [TICK | dict(outcome="home", side="lay", price=1.9, limit=50), TICK | dict(outcome="Köln", price="10/11")]
PACKET = dict(ts=NOON, event_id="g1", kind="forecast", market="totals", line=2.5)
PACKETS = [PACKET | dict(outcome="over", probability=0.6, sigma=0.05), PACKET | dict(counts={"over": 5, "under": 4})]
SCORES = [dict(name="Owls", score="2"), dict(name="Foxes", score="1")]


def json_lines(*objects):
    return "".join(json.dumps(each) + "\n" for each in objects)


def table(objects):
    return pl.DataFrame([{key: str(value) for key, value in each.items()} for each in objects]).write_csv()


FILES = {
    "tick table": table(TICKS),
    "split times": "Title\ndate;time;event;book;market;outcome;odds\n19.01.2027;12:00;g1;b;h2h;home;1,9\n",
    "tick lines": json_lines(*TICKS),
    "tick array": json.dumps(TICKS, indent=1),
    "wide": "ts,match,start,book,home_ml,away_ml,spread,home_spread_odds,home_score,away_score\n"
    + f"{NOON},Owls v Foxes,2027-01-19T19:00:00Z,b,-150,130,-3,-110,2,1\n{NOON},A @ B,2027-01-19T19:00:00Z,b,,,,,,\n",
    "team rows": "Date,VH,Team,Final,Open,Close,ML\n2027-01-19,V,Foxes,3,44,45,130\n2027-01-19,H,Owls,7,pk,2,-150\n",
    "season": "Div,Date,Time,HomeTeam,AwayTeam,FTHG,FTAG,B365H,AHh,PAHH\nE0,19/01/27,15:00,Owls,Foxes,2,1,1.9,-1,2\n",
    "result table": "id,home_score,away_score\ng1,2,1\ng2,0,0\n",
    "result reply": json.dumps([dict(id="g1", home_team="Owls", away_team="Foxes", completed=True, scores=SCORES)]),
    "packet table": table(PACKETS[:1]),
    "packet lines": json_lines(*PACKETS),
    "recording": json_lines(
        dict(fairline_recording=1, run=NOON, feeds={"f": dict(kind="http", timezone="UTC")}),
        dict(received="2027-01-19T12:00:01Z", feed="f", text=json.dumps(TICKS)),
        dict(received="2027-01-19T12:00:02Z", feed="f", mark="lost"),
        dict(received="2027-01-19T12:00:03Z", mark="clock"),
    ),
}
BETS = "Event,Odds,Stake,Result,Profit,Side\ng1,1.9,10,win,9,back\ng2,10/11,£5.50,half loss,,lay\n"
CONFIG = """db = "a.duckdb"\nmodel = "m.toml"\n[alerts]\nmin_edge = 0.03\n[books.commission]\nb = 0.02
[recording]\nfolder = "~/r"\n[matching.aliases.soccer]\nOwls = ["The Owls"]\n[feeds.mqtt]\nfolder = "x"\n"""


def damaged(text, chance):
    for _ in range(chance.choice([1, 1, 2, 3])):
        if chance.random() < 0.6 and (words := list(re.finditer(r'"[^"]*"|[\w.:/+-]+', text))):
            start, end = chance.choice(words).span()
            value = chance.choice([*VALUES, chance.choice(words)[0]])
            text = text[:start] + (json.dumps(value) if chance.random() < 0.4 else value) + text[end:]
        else:
            start = chance.randint(0, len(text))
            text = text[:start] + chance.choice(["", *JUNK]) + text[start + chance.choice([0, 0, 1, 5, 40, 999]) :]
    return text


def damaged_files(path, text, rounds, seed):
    chance = random.Random(seed)
    for _ in range(rounds):
        content = damaged(text, chance).encode(chance.choice(["utf-8"] * 7 + ["cp1252", "utf-16"]), errors="replace")
        path.write_bytes(content[: -1 if chance.random() < 0.05 else None])
        yield path


def assert_sound(batch):
    prices = batch.ticks.filter(action=Action.PRICE.value)
    assert not any(prices[field].has_nulls() for field in ("ts", "event_id", "book", "market", "outcome"))
    assert (prices["price"] > 1).all() and prices["ts"].dt.year().is_between(1980, 2099).all()
    assert all(batch.ticks[field].is_finite().all() for field in ("price", "line", "limit"))
    assert not batch.rejects["reason"].has_nulls() and "parser failed" not in batch.rejects["reason"]
    assert not any(column.has_nulls() for column in batch.results)


def check_file(path):
    with suppress(FairlineError):
        assert_sound(read(path, timezone="Europe/London"))


def check_bets(path):
    with suppress(FairlineError):
        for bet in read_bets(path):
            assert bet.price > 1 and bet.stake > 0 and math.isfinite(bet.price * bet.stake + bet.profit)


def check_config(path):
    with suppress(FairlineError):
        settings = load_settings(path)
        assert 0 <= settings.alerts.min_edge <= 1 and "\0" not in settings.db


def check_message(path, topic="ticks"):
    decoder = Decoder({"f": FeedFormat("http", timezone="UTC")}, ReadOptions())
    bodies = path.read_bytes(), json.dumps(TICKS).encode()
    assert_sound(decoder.decode([Message(at(12) + timedelta(0, n), "f", body, topic) for n, body in enumerate(bodies)]))


def check_values(path):
    texts = pl.Series(path.read_text("latin-1").split("|"))
    with suppress(FairlineError):
        prices = parse_prices(texts, Dialect()).values
        assert (prices > 1).all() and prices.is_finite().all()
    with suppress(FairlineError):
        times = parse_times(texts, Dialect(ReadOptions(timezone="Europe/London"))).values
        assert times.dt.year().is_between(1980, 2099).all()


CASES = {name: (text, check_file) for name, text in FILES.items()} | {
    "bets": (BETS, check_bets),
    "config": (CONFIG, check_config),
    "tick message": (json.dumps(TICKS), check_message),
    "packet message": (json.dumps(PACKETS), lambda path: check_message(path, "packets")),
    "prices": ("1.91|+150|10/11|EVEN|1 000,5", check_values),
    "times": (f"{NOON}|19 Jan 2027 3:00 pm GMT+1|1800360000.5|19/01/2027 12:00|20270119", check_values),
}


@pytest.mark.parametrize("name", FILES)
def test_the_undamaged_files_are_good(tmp_path, name):
    (tmp_path / "file").write_text(FILES[name], "utf-8")
    batch = read(tmp_path / "file", timezone="UTC")
    assert batch.rejects.is_empty() and batch.ticks.height + batch.results.height


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_damaged_input(tmp_path, name):
    text, check = CASES[name]
    for path in damaged_files(tmp_path / "file", text, ROUNDS, name):
        check(path)


@pytest.mark.parametrize(
    ("read_it", "text", "cause"),
    [
        (read, FILES["recording"].replace('"UTC"', '"Nowhere"'), "header's time zone"),
        (load_settings, r'db = "C:\temp\bets.duckdb"', "single quotes"),
        (load_settings, r'db = "C:\Users\odds.duckdb"', "single quotes"),
    ],
)
def test_damage_that_is_seldom_drawn(tmp_path, read_it, text, cause):
    with pytest.raises(FairlineError, match=cause):
        read_it(write(tmp_path, text))


def test_a_negative_sigma_is_a_reject(tmp_path):
    path = write(tmp_path, table([PACKETS[0] | dict(sigma=-1)]))
    assert read(path).rejects["reason"].to_list() == ["bad packet"]

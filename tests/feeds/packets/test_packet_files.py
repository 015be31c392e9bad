"""The packet format, read from files."""

import json

import polars as pl
import pytest

from fairline import FairlineError
from fairline.feeds.inputs import open_files

HEAD = {"ts": "2027-01-09T17:00:00Z", "event_id": "g1"}


def read(tmp_path, content):
    (path := tmp_path / "input").write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    with open_files([path]) as files:
        batches = list(files.batches())
    ticks, rejects = (pl.concat(getattr(batch, part) for batch in batches) for part in ("ticks", "rejects"))
    return ticks.select("feed", "outcome", "line", pl.col("price").round(6)).rows(), rejects["detail"].to_list()


@pytest.mark.parametrize(
    "fields",
    [
        dict(line=-3.5, probabilities=dict(away=0.4, home=0.6), nu=599),
        dict(line=3.5, outcome="away", mean=0.4, sigma=0.02),
        dict(line=-3.5, counts=dict(home=359.4, away=239.6)),
    ],
)
def test_three_ways_to_say_one_packet(tmp_path, fields):
    rows, _ = read(tmp_path, HEAD | fields | {"market": "spreads"})
    name = "me/forecast/spreads/-3.5"
    assert sorted(rows) == [(name, "away", 3.5, 239.6), (name, "home", -3.5, 359.4)]


def test_a_spreadsheets_rows_make_one_packet(tmp_path):
    cells = ("Home;50%;200", "X;0,3;", "Away;0,2;")
    text = "My model\n\nTimestamp UTC;Event;Outcome;Prob;Nu\n" + "".join(f"2027-01-09 17:00;g1;{c}\n" for c in cells)
    assert [row[1::2] for row in read(tmp_path, text)[0]] == [("home", 100), ("draw", 60), ("away", 40)]


def test_different_news_adds_up_and_the_same_does_not(tmp_path):
    news = [HEAD | dict(kind="subtract", counts=dict(home=home, away=1)) for home in (5, 7, 5)]
    rows, _ = read(tmp_path, "\n".join(map(json.dumps, news)))
    assert ([row[3] for row in rows], len({row[0] for row in rows})) == ([-5, -1, -7, -1], 2)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (dict(outcome="home", mean=55, nu=9), "55% is written 0.55"),
        (dict(outcome="home", mean=0.5), "either nu or sigma"),
        (dict(outcome="home", mean=0.5, sigma=0.5), "under 0.5"),
        (dict(outcome="home", mean=0.5, nu=float("nan")), "nu must be over 0"),
        (dict(outcome="home", mean=0.5, nu=9, markt="totals"), "Did you mean market"),
        (dict(outcome="over", mean=0.5, nu=9, market="totals"), "needs a line"),
        (dict(outcome="home", mean=0.5, nu=9, ts=None), "no ts"),
        (dict(probabilities=dict(home=0.5, away=0.4), nu=9), "sum to 1"),
        (dict(probabilities=[0.5, 0.5], nu=9), "wrong shape"),
        (dict(counts=dict(home=5, away=-4)), "kind subtract"),
        (dict(counts=dict(home=5, away=4), kind="hunch"), "no kind 'hunch'"),
    ],
)
def test_an_impossible_packet_is_rejected_whole(tmp_path, fields, message):
    rows, [detail] = read(tmp_path, HEAD | fields)
    assert not rows and message in detail


def test_a_file_with_no_times_is_refused(tmp_path):
    with pytest.raises(FairlineError, match="no ts"):
        read(tmp_path, "event_id,outcome,probability,nu\ng1,home,0.6,100\n")

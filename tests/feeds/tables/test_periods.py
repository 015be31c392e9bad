"""Part of a game is a market of its own, however its prices arrive."""

from datetime import datetime

import polars as pl
import pytest

from fairline.feeds.live.decoder import Decoder, FeedFormat
from fairline.feeds.live.messages import Message
from fairline.feeds.options import ReadOptions
from file_reading import NOON, read, rows, write

MARKETS = ["h2h", "h2h_h1", "h2h_period_1"]


def ticks(header):
    bet = dict(ts=NOON, event_id="g", book="a", market="h2h", outcome="home", price=1.9)
    return pl.DataFrame([bet | {header: period} for period in ("0", "1st Half", "1")])


@pytest.mark.parametrize("kind", ["csv", "json", "ndjson", "parquet"])
@pytest.mark.parametrize(("header", "columns"), [("period", {}), ("part", {"period": "part"})])
def test_in_a_file_of_ticks(tmp_path, caplog, kind, header, columns):
    getattr(ticks(header), f"write_{kind}")(path := tmp_path / f"ticks.{kind}")
    assert rows(read(path, columns=columns).ticks, "market") == MARKETS
    assert "unused" not in caplog.text


@pytest.mark.parametrize("header", ["period", "Period Name"])
def test_in_a_live_message(header):
    message = Message(datetime.fromisoformat(NOON), "in", ticks(header).write_json().encode())
    assert rows(Decoder({"in": FeedFormat("http")}, ReadOptions()).decode([message]).ticks, "market") == MARKETS


def test_in_a_wide_table(tmp_path):
    lines = (f"{NOON},Owls,Foxes,{cells}" for cells in ("Game,1.5,220,1.9", "1st Half,1.6,110,1.8"))
    batch = read(write(tmp_path, "ts,home,away,period,home_odds,total,over_odds", *lines))
    assert rows(batch.ticks, "market", "line") == [("h2h", None), ("totals", 220), ("h2h_h1", None), ("totals_h1", 110)]


def test_a_half_with_its_own_score_is_not_a_second_game(tmp_path):
    lines = (f"2027-01-19,A,B,{cells}" for cells in ("1H,1.6,0,1", "FT,1.5,2,1"))
    batch = read(write(tmp_path, "date,home,away,period,home_odds,home_score,away_score", *lines))
    assert rows(batch.ticks, "event_id", "market") == [("2027-01-19-a-v-b", "h2h_h1"), ("2027-01-19-a-v-b", "h2h")]
    assert batch.results.rows() == [("2027-01-19-a-v-b", 2, 1)]

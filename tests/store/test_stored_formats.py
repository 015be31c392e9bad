"""What a released fairline stored must open whole, for ever. The files in stored/ are generated, and never remade."""

import shutil
from pathlib import Path

import pytest
from xopen import xopen

import fairline

STORED = Path(__file__).parent / "stored" / "format-1"
ALERT = "SELECT event_id, book, outcome, price, closed_ts IS NOT NULL FROM alerts"
ALERTS = [("g1", "soft", "home", 2.15, True)]


@pytest.fixture
def db(tmp_path):
    with xopen(STORED / "live.duckdb.zst", "rb") as packed, (tmp_path / "live.duckdb").open("wb") as file:
        shutil.copyfileobj(packed, file)
    return tmp_path / "live.duckdb"


def counts(db):
    views = ("events", "ticks", "fair_prices", "packets", "rejects")
    return {view: fairline.sql(f"SELECT count(*) FROM {view}", db).item() for view in views}


def test_a_stored_database_opens_whole_and_its_events_go_on(db, tmp_path):
    assert counts(db) == {"events": 1, "ticks": 10, "fair_prices": 6, "packets": 2, "rejects": 1}
    assert fairline.sql(ALERT, db).rows() == ALERTS
    assert set(fairline.explain("g1", db)["book"]) == {"alpha", "bravo", "charlie", "soft", "me"}

    last = fairline.sql("SELECT max(ts) + INTERVAL 1 MINUTE FROM ticks", db).item().isoformat()
    rows = [f"{last},g1,alpha,h2h,{outcome},1.9" for outcome in ("home", "away")]
    (tmp_path / "more.csv").write_text("\n".join(["ts,event_id,book,market,outcome,price", *rows]))
    fairline.replay(tmp_path / "more.csv", db)
    assert fairline.sql("SELECT arg_max(sources, step) FROM fair_prices", db).item() == 4


def test_a_stored_recording_replays_whole(db, tmp_path):
    fairline.replay(STORED / "recordings", tmp_path / "again.duckdb", model="starting")
    assert counts(tmp_path / "again.duckdb") == counts(db)
    assert fairline.sql(ALERT, tmp_path / "again.duckdb").rows() == ALERTS

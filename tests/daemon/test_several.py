"""The set-up and the query in docs/scale-up.md."""

import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import duckdb
import pytest

import fairline
from rig import Daemon, eventually, needs_mosquitto
from scenes import ROOT

pytestmark = pytest.mark.slow

PAGE = (ROOT / "docs" / "scale-up.md").read_text(encoding="utf-8")
[CONFIG], [QUERY] = (re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL) for language in ("toml", "sql"))


@needs_mosquitto
def test_one_query_spans_two_daemons(make_broker, quote, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    broker, [topic] = make_broker(), tomllib.loads(CONFIG)["feeds"]["mqtt"]["topics"]
    with ExitStack() as stack, ThreadPoolExecutor() as threads:
        daemons = {}
        for league in ("nba", "nhl"):
            (tmp_path / league).mkdir()
            config = f'{broker.feed}topics = ["{topic.replace("nhl", league)}"]'
            daemons[league] = stack.enter_context(Daemon(tmp_path / league, config))
        list(threads.map(Daemon.start, daemons.values()))
        eventually(lambda: all(daemon.feed("mqtt")["state"] == "waiting" for daemon in daemons.values()))
        for league, sport, price in (("nba", "basketball_nba", 2.1), ("nhl", "icehockey_nhl", 2.15)):
            game = dict(event_id=f"{league}-1", sport=sport)
            broker.publish(quote(**game) + quote("soft", price, 1.74, **game), f"fairline/ticks/{league}/{league}-1")
        for league, daemon in daemons.items():
            eventually(lambda daemon=daemon: daemon.sql("FROM alerts"))
            fairline.snapshot(f"{league}-copy.duckdb", daemon.db)

    with duckdb.connect() as client:
        found = [(sport, book, price) for sport, book, price, _ in client.execute(QUERY).fetchall()]
    assert found == [("icehockey_nhl", "soft", 2.15), ("basketball_nba", "soft", 2.1)]

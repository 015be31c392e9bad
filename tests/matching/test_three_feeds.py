"""A real daemon with Kalshi, Polymarket and pushed ticks, each with its own id and spelling for one game."""

import asyncio
import json
from datetime import timedelta

import pytest
from click.testing import CliRunner

import fairline
from fairline.cli import main
from rig import ALERTS, TICKS, Daemon
from venues import START, Kalshi, Polymarket

pytestmark = pytest.mark.slow

GAME = dict(event_id="slow-1", sport="nba", home="Kelby Foxes", away="Owls", market="h2h", book="slow")
MATCHES = "SELECT status, count(*) FROM matches GROUP BY ALL ORDER BY 1"


async def test_a_move_on_the_exchanges_raises_one_alert_on_a_slow_book(tmp_path):
    def table(venue):
        return f"[feeds.{venue.kind}]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in venue.settings().items())

    async def eventually(query, rows):
        async with asyncio.timeout(20):
            while await asyncio.to_thread(daemon.sql, query) != rows:
                await asyncio.sleep(0.05)

    async with Kalshi().serving() as kalshi, Polymarket().serving() as polymarket:
        with Daemon(tmp_path, table(kalshi) + table(polymarket)) as daemon:
            await asyncio.to_thread(daemon.start)
            await eventually("SELECT count(DISTINCT book), count(DISTINCT event_id) FROM ticks", [(2, 1)])
            slow = GAME | dict(start_time=START + timedelta(minutes=10))
            await asyncio.to_thread(
                daemon.post, [slow | dict(outcome="home", price=2.17), slow | dict(outcome="away", price=1.72)]
            )
            assert (daemon.sql(MATCHES), daemon.sql(ALERTS)) == ([("merged", 2)], [])

            foxes, _ = polymarket.assets(polymarket.winner)
            for owls in (54, 52, 50, 48):  # in steps, so that neither exchange is far behind
                kalshi.books[kalshi.OWLS] = f"0.{owls - 1}", f"0.{owls + 1}"
                kalshi.books[kalshi.FOXES] = polymarket.books[foxes] = f"0.{99 - owls}", f"0.{101 - owls}"
                await polymarket.push(polymarket.book(foxes))
                moved = f"SELECT count(DISTINCT book) FROM ticks WHERE outcome = 'away' AND price = 1 / 0.{101 - owls}"
                await eventually(moved + " AND side = 'back'", [(2,)])
            assert daemon.sql("SELECT book, away, outcome, price FROM alerts") == [("slow", "Foxes", "away", 2.17)]

            split = ["matches", "split", "slow-1", "--db", str(daemon.db)]
            assert (await asyncio.to_thread(CliRunner().invoke, main, split)).exit_code == 0
            assert daemon.sql(MATCHES) == [("merged", 1), ("split", 1)]
            assert daemon.sql("SELECT closed_ts IS NOT NULL FROM alerts") == [(True,)]
            assert await asyncio.to_thread(daemon.stop) == 0

    replayed = await asyncio.to_thread(daemon.replay_recordings)
    for query in (TICKS, ALERTS, "FROM matches ORDER BY ALL"):
        assert fairline.sql(query, replayed).rows() == daemon.sql(query)

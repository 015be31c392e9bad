"""Replay's promises: no look-ahead, no dependence on batches, no duplicates, and nothing lost."""

import asyncio
import json
import random
from itertools import pairwise

import duckdb
import polars as pl
import pytest

import fairline
from fairline.feeds.inputs import open_files
from fairline.feeds.playback import play
from fairline.store.store import Store
from fairline.synthetic import generate, write_fixtures
from fairline.ticks import Batch
from scenes import CROWD, ROOT, SHARED, at, needs_recordings
from whole_database import contents, run_batches

pytestmark = pytest.mark.slow

LATER = "closed_ts, clv, result, profit, no_clv_reason"


@pytest.fixture(scope="module", params=["americanfootball_nfl", "soccer_epl"])
def season(request, tmp_path_factory):
    """Generated ticks, with gaps long enough to expire prices, and what one whole replay makes of them."""
    folder = tmp_path_factory.mktemp("season")
    ticks = generate(4, seed=1, sport=request.param, polls=40, poll_minutes=25).ticks
    ticks = ticks.filter(pl.struct("ts", "book").hash(1) % 3 > 0)
    ticks.write_parquet(folder / "ticks.parquet")
    assert fairline.replay(folder / "ticks.parquet", folder / "whole.duckdb").alerts > 3
    return ticks, folder / "ticks.parquet", folder / "whole.duckdb"


def test_the_result_does_not_depend_on_the_batches(season, tmp_path):
    _, file, whole = season
    with open_files([file]) as files:
        steps = pl.concat(batch.ticks for batch in files.batches()).partition_by("step", maintain_order=True)
    cuts = [0, *sorted(random.Random(0).sample(range(1, len(steps)), 25)), len(steps)]
    batches = [Batch(pl.concat(steps[start:end])) for start, end in pairwise(cuts)]
    asyncio.run(run_batches(tmp_path / "cut.duckdb", batches))
    assert contents(tmp_path / "cut.duckdb") == contents(whole)


def test_the_result_does_not_depend_on_the_order_of_rows(season, tmp_path):
    ticks, _, whole = season
    ticks.sample(fraction=1, shuffle=True, seed=0).write_csv(tmp_path / "shuffled.csv")
    fairline.replay(tmp_path / "shuffled.csv", tmp_path / "shuffled.duckdb")
    assert contents(tmp_path / "shuffled.duckdb") == contents(whole)


def test_a_cut_file_gives_the_same_early_alerts_and_growing_it_gives_the_rest(season, tmp_path):
    ticks, _, whole = season
    db, early = (
        tmp_path / "grown.duckdb",
        f"SELECT * EXCLUDE ({LATER}) FROM alerts WHERE ts <= '{{}}' ORDER BY alert_id",
    )
    for share in (0.3, 0.55, 0.8, 1):
        cut = ticks["ts"].quantile(share, "lower")
        ticks.filter(pl.col("ts") <= cut).write_parquet(tmp_path / "ticks.parquet")
        fairline.replay(tmp_path / "ticks.parquet", db)
        unnumbered = [fairline.sql(early.format(cut), each).drop("step", "selection_id") for each in (db, whole)]
        assert unnumbered[0].equals(unnumbered[1])
    assert contents(db) == contents(whole)


def test_replaying_again_adds_nothing(scene):
    scene.quote(0, CROWD, home=1.91, away=1.91).quote(0, "soft", home=2.15, away=1.72).quote(1, "alpha", home="x")
    scene.quote(2, "alpha", "spreads", -1.5, home=1.5, away=2.6).quote(2, "alpha", "spreads", -1.5, home=1.9, away=1.9)
    scene.quote(90, "alpha", "spreads", -2.5, home=1.9, away=1.9).replay()
    before, summary = contents(scene.db), scene.replay()
    assert (summary.changes, summary.events, summary.alerts, summary.rejected) == (0, 0, 0, {})
    assert contents(scene.db) == before


def test_the_same_input_under_other_settings_is_refused(scene):
    scene.quote(0, CROWD, home=1.91, away=1.91).quote(0, "soft", home=2.15, away=1.72).replay()
    with pytest.raises(fairline.FairlineError, match=r"--replace.*--db"):
        scene.quote(1, "alpha", home=1.9, away=1.92).replay(min_edge=0.1)
    assert len(scene.alerts()) == 1
    scene.replay(min_edge=0.1, replace=True)
    assert scene.alerts() == []


@pytest.mark.parametrize(
    ("change", "message"),
    [("UPDATE meta SET format_version = 3", "newer fairline"), ("DROP TABLE meta", "not a fairline")],
)
def test_a_database_that_is_not_ours_is_refused_untouched(scene, change, message):
    scene.quote(0, CROWD, home=1.91, away=1.91).replay()
    with duckdb.connect(scene.db) as connection:
        connection.execute(change)
    before = scene.db.read_bytes()
    for use in (scene.replay, lambda: scene.replay(replace=True), scene.alerts):
        with pytest.raises(fairline.FairlineError, match=message):
            use()
    assert scene.db.read_bytes() == before


@pytest.mark.parametrize("fate", ["fresh", "frozen", "gone"])
def test_an_odds_api_price_that_froze_or_left_raises_no_alert(scene, fate):
    def reply(minute, books):
        def bookmaker(key, home, away, updated):
            outcomes = [{"name": "Owls", "price": home}, {"name": "Foxes", "price": away}]
            return {
                "key": key,
                "markets": [{"key": "h2h", "last_update": at(updated).isoformat(), "outcomes": outcomes}],
            }

        event = {"id": "g1", "sport_key": "basketball_nba", "home_team": "Owls", "away_team": "Foxes"}
        event |= {"commence_time": at(120).isoformat(), "bookmakers": [bookmaker(*book) for book in books]}
        return json.dumps({"timestamp": at(minute).isoformat(), "data": [event]}) + "\n"

    slow = {"fresh": [("slow", 1.91, 1.91, 10)], "frozen": [("slow", 1.91, 1.91, 0)], "gone": []}[fate]
    first = reply(0, [(book, 1.91, 1.91, 0) for book in (*CROWD, "slow")])
    (scene.folder / "polls.jsonl").write_text(first + reply(10, [(book, 1.7, 2.2, 10) for book in CROWD] + slow))
    assert fairline.replay(scene.folder / "polls.jsonl", scene.db).alerts == (fate == "fresh")


async def test_pacing_delivers_the_same_ticks_in_more_batches(scene):
    scene.quote(0, "alpha", home=1.9).quote(1, "alpha", home=2.0).quote(2, "alpha", home=2.1)
    with open_files([scene.write()]) as files:
        paced = [batch.ticks async for batch in play(files.batches(), speed=600) if len(batch.ticks)]
    assert len(paced) > 1
    assert pl.concat(paced)["price"].to_list() == [1.9, 2.0, 2.1]


async def test_the_api_works_inside_a_running_loop(scene):
    assert scene.quote(0, "alpha", home=1.9).replay().changes == 1


def test_the_fixtures_are_what_the_generator_makes(tmp_path):
    write_fixtures(tmp_path)
    for made in tmp_path.iterdir():
        assert pl.read_csv(made).equals(pl.read_csv(ROOT / "fixtures" / made.name))


@needs_recordings
def test_a_real_recording_cut_short_and_then_grown(tmp_path):
    from xopen import xopen

    with xopen(SHARED / "data/odds-api/mlb.jsonl.zst", "rb") as file:
        lines = file.readlines()[:400]
    for name, count in (("whole", 400), ("grown", 210), ("grown", 400)):
        (tmp_path / "polls.jsonl").write_bytes(b"".join(lines[:count]))
        assert fairline.replay(tmp_path / "polls.jsonl", tmp_path / f"{name}.duckdb").alerts > 5
    assert contents(tmp_path / "grown.duckdb") == contents(tmp_path / "whole.duckdb")


def test_a_relayed_price_does_not_replace_the_venues_fresher_one(scene):
    def reply(minute, price):
        book = {"key": "kalshi", "markets": [{"key": "h2h", "outcomes": [{"name": "Owls", "price": price}]}]}
        event = {"id": "g1", "sport_key": "basketball_nba", "home_team": "Owls", "away_team": "Foxes"}
        event |= {"commence_time": at(120).isoformat(), "bookmakers": [book]}
        return json.dumps({"timestamp": at(minute).isoformat(), "data": [event]}) + "\n"

    (scene.folder / "polls.jsonl").write_text(reply(1, 2.5) + reply(10, 2.1))
    scene.quote(0, "kalshi", home=2.0).replay(scene.folder / "polls.jsonl")
    assert scene.sql("SELECT price FROM ticks ORDER BY ts") == [(2.0,), (2.1,)]


def untidy_day(scene, seed):
    """Every kind of market, with gaps, missing sides, withdrawals, lays, wild prices and moved starts."""
    chance = random.Random(seed)
    for game, sport in enumerate(["soccer_epl", "icehockey_nhl", "americanfootball_nfl"] * 4):
        scene.event = dict(event_id=f"g{game}", sport=sport, home=f"H{game * 77}", away=f"A{game * 91}")
        scene.event["start_time"], minute = at(chance.choice([120, 400, 900])), 0
        markets = [
            ("h2h", [None], dict(home=0.4, away=0.35, draw=0.25) if game % 3 == 0 else dict(home=0.5, away=0.5)),
            ("spreads", [-0.25, -0.5, -1], dict(home=0.5, away=0.5)),
            ("alternate_spreads", [-0.25, -0.5, -1], dict(home=0.5, away=0.5)),
            ("totals", [2.5, 3, 3.5], dict(over=0.5, under=0.5)),
            ("outrights", [None], dict(A=0.45, B=0.3, C=0.17, D=0.08)),
        ]
        for _ in range(60):
            minute += chance.choice([1, 1, 2, 3, 6] if chance.random() < 0.95 else [60, 70, 200])
            if chance.random() < 0.03:
                scene.event["start_time"] = at(minute + chance.choice([-30, 10, 200]))
            market, lines, fair = chance.choice(markets)
            for book in chance.sample(["a", "b", "c", "pinnacle", "lowvig", "betonlineag"], chance.randint(1, 5)):
                lean, is_lay = chance.choice([0, 0, 0.03, -0.03]), chance.random() < 0.1
                prices = {
                    outcome: None if chance.random() < 0.15 else round(1 / (p + shift) / (0.98 if is_lay else 1.03), 2)
                    for (outcome, p), shift in zip(fair.items(), (lean, -lean, 0, 0), strict=False)
                    if chance.random() < 0.9
                }
                scene.quote(minute, book, market, chance.choice(lines), {"side": "lay" if is_lay else "back"}, **prices)


def test_an_untidy_day_replayed_in_parts_is_as_if_whole(scene, tmp_path):
    untidy_day(scene, seed=0)
    assert scene.replay().rejected["suspect price"]
    for first, last in pairwise([0, 40, 90, 250, 9999]):
        part = scene.write("ticks.csv", [row for row in scene.rows if at(first) < row["ts"] <= at(last)])
        fairline.replay(part, tmp_path / "parts.duckdb", model="starting")
    assert contents(tmp_path / "parts.duckdb") == contents(scene.db)


def test_the_writer_works_on_disk_when_its_memory_is_full(tmp_path):
    with Store(tmp_path / "full.duckdb") as store:
        store.connection.execute(
            "SET memory_limit = '40MB'; CREATE TEMP TABLE big AS SELECT hash(range) FROM range(1e7::INT)"
        )
        assert list((tmp_path / "full.duckdb.tmp").iterdir())

"""The digest and its cache, on generated games."""

import asyncio
import json
import shutil
from contextlib import asynccontextmanager

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairline
from fairline import synthetic
from fairline.analysis.explain import Explainer, explain
from fairline.dashboard.digest import cache, event_rows
from fairline.dashboard.digest.__main__ import drafts
from fairline.dashboard.digest.keeper import Digests
from fairline.dashboard.sources import stored_source
from fairline.store.database import fetch, open_for_reading, open_for_writing


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    """A database that stops while some games are under way, its cache, and the files that finish it."""
    folder, season = tmp_path_factory.mktemp("season"), synthetic.generate(8, seed=3, hours_between_starts=12)
    season.ticks.filter(pl.col("ts") < season.ticks["ts"].median()).write_parquet(folder / "early.parquet")
    season.ticks.write_parquet(folder / "all.parquet")
    season.results.write_csv(folder / "results.csv")
    fairline.replay([folder / "early.parquet", folder / "results.csv"], folder / "odds.duckdb")
    whole(folder / "odds.duckdb")
    return folder


@pytest.fixture
def db(season, tmp_path):
    return shutil.copytree(season, tmp_path / "copy") / "odds.duckdb"


def whole(db):
    *_, digest = drafts(db)
    return {name: json.loads(page) for name, page in digest.pages.items()}


def assert_same(rows, expected):
    assert len(expected)
    assert_frame_equal(pl.DataFrame(rows), expected, check_dtypes=False)


@asynccontextmanager
async def started(db):
    """A server's digests, as soon as they have something to show."""
    has_changed = asyncio.Event()
    digests = Digests(stored_source(db), has_changed.set)
    task = asyncio.create_task(digests.run())
    digests.want()
    await has_changed.wait()
    try:
        yield digests
    finally:
        task.cancel()
        await asyncio.wait([task])


def test_only_changed_events_are_read_again_and_the_figures_are_the_report_s(db, monkeypatch):
    monkeypatch.setattr(event_rows, "BATCH_EVENTS", 3)
    fairline.replay([db.parent / "all.parquet", db.parent / "results.csv"], db)
    with open_for_reading(db) as connection:
        read_again = event_rows.EventRows(connection, cache.read_frames(db)).changed
    assert 0 < len(read_again) < 8

    pages = whole(db)
    assert_same(pages["books"]["leads"], fairline.sql("FROM book_leads ORDER BY book", db))
    assert_same(pages["performance"]["calibration"], fairline.report(db).calibration.filter(source="posterior"))
    cache.cache_path(db).unlink()
    assert_same(pages["books"]["books"], pl.DataFrame(whole(db)["books"]["books"]))


async def test_a_kept_digest_is_current_only_until_the_database_changes(db):
    alerts = fairline.alerts(db).drop_nulls("result").select("alert_id")
    whole(db)
    async with started(db) as digests:
        assert (digests.page("books")["is_whole"], digests.page("books")["is_outdated"]) == (True, False)
        assert digests.with_verdicts(alerts)["result"].count() == len(alerts) > 0

    with await asyncio.to_thread(open_for_writing, db) as connection:
        connection.execute("UPDATE results SET home_score = away_score, away_score = home_score")
    async with started(db) as digests:
        assert digests.page("books")["is_outdated"]
        assert digests.with_verdicts(alerts)["result"].count() == 0


async def test_another_database_s_digest_is_not_shown_and_the_quick_part_comes_first(db):
    synthetic.generate(1, seed=4).ticks.write_parquet(other := db.parent / "other.parquet")
    await asyncio.to_thread(fairline.replay, other, db, replace=True)
    async with started(db) as digests:
        assert (digests.page("performance")["is_whole"], digests.page("books")) == (False, {})


def test_the_cache_is_private_and_can_be_damaged_or_unwritable(db, monkeypatch):
    path, leads = cache.cache_path(db), pl.DataFrame(whole(db)["books"]["leads"])
    assert path.stat().st_mode & 0o777 == 0o600

    content = path.read_bytes()
    for damaged in (b"", content[:-40], content[:500] + b"damage" + content[506:]):
        path.write_bytes(damaged)
        assert cache.read_digest(db) is None

    path.write_bytes(content)
    assert cache.read_digest(db)
    monkeypatch.setattr(cache, "_code_mark", lambda: b"another release")
    assert (cache.read_digest(db), cache.read_frames(db)) == (None, {})

    path.unlink()
    path.mkdir()  # which, unlike a read-only folder, also stops root
    assert_same(whole(db)["books"]["leads"], leads)
    assert sorted(db.parent.glob("odds.duckdb*")) == [db, path]


def test_an_engine_that_is_kept_explains_as_a_new_one_does(db):
    explainer = Explainer()
    with open_for_reading(db) as connection:
        first, second = fetch(connection, "SELECT event_id FROM events ORDER BY start_time LIMIT 2")["event_id"]
        for event in (first, second, first):
            kept, new = explainer.explain(connection, event), explain(connection, event)
            assert_frame_equal(kept.drop("pooling"), new.drop("pooling"), check_exact=True)

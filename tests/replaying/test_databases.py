"""A database as a replay's input gives what its files would, or says why it cannot."""

import gzip
import shutil
from functools import partial

import polars as pl
import pytest
from click.testing import CliRunner

import fairline
from fairline.cli import main
from fairline.errors import FairlineError
from fairline.feeds.files import merge
from fairline.feeds.files.zstd import ZstdFile
from fairline.synthetic import generate
from file_reading import at as at_hour
from file_reading import event, market, recorded, write
from mixed_archive import write_archive
from scenes import CROWD, ROOT, at
from whole_database import contents, differences

pytestmark = pytest.mark.slow

KEPT_ROWS = "SELECT count(*) FROM input_log WHERE part = 'ticks'"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Files of every format, and their database."""
    folder = tmp_path_factory.mktemp("archive")
    fairline.replay(write_archive(folder / "files"), folder / "first.duckdb")
    return folder / "files", folder / "first.duckdb"


@pytest.fixture(scope="module")
def polled(tmp_path_factory):
    """Ticks that mostly repeat, with gaps that outlast some expiries and not others, and their database."""
    folder = tmp_path_factory.mktemp("polled")
    season = generate(3, seed=2, polls=30, poll_minutes=25)
    ticks = season.ticks.with_columns(pl.col("price").round(1)).filter(pl.struct("ts", "book").hash(1) % 3 > 0)
    ticks.write_parquet(folder / "ticks.parquet")
    season.results.write_csv(folder / "results.csv")
    summary = fairline.replay(folder / "ticks.parquet", folder / "first.duckdb")
    assert summary.changes < 0.8 * summary.ticks and summary.alerts
    return ticks, folder


def test_every_format_gives_what_its_files_would_under_other_settings(archive, tmp_path):
    files, first = archive
    other = dict(model="starting", min_edge=0.005, matching={"automatic": False}, prices={"devig": "shin"})
    expected = fairline.replay(files, tmp_path / "files.duckdb", **other)
    assert fairline.replay(first, tmp_path / "again.duckdb", **other) == expected
    assert not differences(tmp_path / "files.duckdb", tmp_path / "again.duckdb")
    assert contents(tmp_path / "again.duckdb")["alerts"] != contents(first)["alerts"]

    fairline.replay(tmp_path / "again.duckdb", tmp_path / "back.duckdb")
    assert contents(tmp_path / "back.duckdb") == contents(first)
    with pytest.raises(FairlineError, match="under other settings"):
        fairline.replay(files, tmp_path / "again.duckdb")


def test_a_sweep_of_the_expiry_sees_every_repeat(polled, tmp_path):
    _, folder = polled
    sweep = {"prices.expiry_seconds": [1600, 20_000]}
    ours = fairline.replay_sweep(folder / "first.duckdb", sweep, folder / "first.duckdb")
    theirs = fairline.replay_sweep(folder / "ticks.parquet", sweep, tmp_path / "files.duckdb")
    short, long = map(contents, ours["db"])
    assert short != long and [short, long] == list(map(contents, theirs["db"]))


@pytest.mark.parametrize("name", ["expiry_seconds", "frozen_seconds"])
def test_a_setting_that_steered_a_parser_is_refused_by_name(archive, tmp_path, name):
    with pytest.raises(FairlineError, match=f"first.duckdb: its .* prices.{name} = .* with 700"):
        fairline.replay(archive[1], tmp_path / "new.duckdb", prices={name: 700})
    assert not (tmp_path / "new.duckdb").exists()


def test_a_file_that_grows_is_kept_once_and_an_older_one_is_played_in_its_turn(polled, tmp_path, monkeypatch):
    monkeypatch.setattr(merge, "BATCH_ROWS", 1000)
    ticks, _ = polled
    older, db = ticks.filter(event_id=ticks["event_id"][0]), tmp_path / "grown.duckdb"
    newer = ticks.remove(event_id=ticks["event_id"][0]).sort("ts", maintain_order=True)
    kept = []
    for name, rows in [("a", newer.head(len(newer) // 2 + 1)), ("a", newer), ("a", newer), ("b", older)]:
        rows.write_csv(tmp_path / f"{name}.csv")
        fairline.replay(tmp_path / f"{name}.csv", db)
        kept.append(fairline.sql(KEPT_ROWS, db).item())
    assert kept[0] < kept[1] == kept[2] < kept[3]
    fairline.replay(db, tmp_path / "again.duckdb")
    assert contents(tmp_path / "again.duckdb") == contents(db)
    ticks.head(1).with_columns(event_id=pl.lit("other")).write_csv(tmp_path / "c.csv")
    fairline.replay([db, tmp_path / "c.csv"], tmp_path / "mixed.duckdb")
    fairline.replay([tmp_path / f"{name}.csv" for name in "abc"], tmp_path / "files.duckdb")
    assert contents(tmp_path / "mixed.duckdb")["alerts"] == contents(tmp_path / "files.duckdb")["alerts"] != []


def test_a_database_merges_with_files_and_other_databases(polled, tmp_path):
    ticks, folder = polled
    books = sorted(ticks["book"].unique())
    for name, rows in dict(a=ticks.filter(book=books[0]), b=ticks.filter(book=books[1])).items():
        rows.write_csv(tmp_path / f"{name}.csv")
        fairline.replay(tmp_path / f"{name}.csv", tmp_path / f"{name}.duckdb")
    ticks.remove(pl.col("book").is_in(books[:2])).write_csv(tmp_path / "c.csv")
    results = folder / "results.csv"
    fairline.replay([*(tmp_path / name for name in ("a.csv", "c.csv", "b.csv")), results], tmp_path / "files.db")
    fairline.replay([*(tmp_path / name for name in ("a.duckdb", "c.csv", "b.duckdb")), results], tmp_path / "mixed.db")
    assert contents(tmp_path / "mixed.db") == contents(tmp_path / "files.db")
    assert fairline.replay([results, folder / "first.duckdb"], tmp_path / "graded.db").results == 3


def test_replies_are_not_merged_with_stored_ones(archive, tmp_path):
    with pytest.raises(FairlineError, match="both have Odds API replies"):
        fairline.replay([archive[1], archive[0] / "c-nhl.jsonl"], tmp_path / "new.duckdb")


@pytest.mark.parametrize(("sport", "hour"), [("icehockey_nhl", 12), ("basketball_nba", 13)])
def test_replies_of_another_sport_or_time_are_merged(tmp_path, sport, hour):
    game = partial(event, market(Owls=1.9, Foxes=2.0))
    first = write(tmp_path, recorded(at_hour(12), [game(id="e1", sport="basketball_nba")]), name="first.jsonl")
    second = write(tmp_path, recorded(at_hour(hour), [game(id="e2", sport=sport)]), name="second.jsonl")
    fairline.replay(first, db := tmp_path / "first.duckdb")
    assert fairline.replay([db, second], tmp_path / "both.duckdb").ticks == 4


def test_a_database_in_a_folder_of_odds_is_not_an_input(scene):
    scene.quote(0, CROWD, home=1.91, away=1.91).write()
    assert [fairline.replay(scene.folder, scene.folder / "own.duckdb").ticks for _ in range(2)] == [6, 6]


def test_what_the_user_added_later_is_input_too_but_not_the_ledger(scene, tmp_path):
    for event_id, home in (("g1", "Owls"), ("g2", "Herons")):
        scene.event |= dict(event_id=event_id, home=home)
        scene.quote(0, CROWD, home=1.91, away=1.91).quote(0, "soft", home=2.15, away=1.72)
    scene.event |= dict(event_id="g3", home="Owls")
    fairline.replay(scene.quote(1, "delta", home=1.9, away=1.92).write(), scene.db)
    alert_id = fairline.sql("SELECT min(alert_id) FROM alerts", scene.db).item()
    (results := tmp_path / "results.csv").write_text("id,home_score,away_score\ng2,99,98\n")
    for command in (
        ["packet", "add", "g2", "away=0.7", "--nu", "5000"],
        ["matches", "confirm", "g3", "g1"],
        ["replay", str(results)],
        ["bets", "add", alert_id, "--amount", "5"],
    ):
        done = CliRunner().invoke(main, [*command, "--db", str(scene.db)])
        assert done.exit_code == 0, done.output
    fairline.replay(scene.db, again := tmp_path / "again.duckdb")
    assert contents(again) == contents(scene.db) and contents(again)["alerts"][0][1] == at(0)
    for query in ("SELECT source_id, status FROM matches ORDER BY ALL", "SELECT name, count FROM packets ORDER BY ALL"):
        assert fairline.sql(query, again).rows() == fairline.sql(query, scene.db).rows() != []
    assert fairline.sql("FROM bets", again).is_empty()


@pytest.mark.parametrize("replace", [False, True])
def test_the_input_is_never_written_over(polled, tmp_path, replace):
    db = shutil.copy(polled[1] / "first.duckdb", tmp_path / "own.duckdb")
    (link := tmp_path / "link.duckdb").symlink_to(db)
    before = db.read_bytes()
    with pytest.raises(FairlineError, match="both an input and the --db"):
        fairline.replay(link, db, replace=replace, min_edge=0.05)
    assert db.read_bytes() == before


def test_a_compressed_database_is_read_and_a_cut_one_refused(polled, tmp_path):
    whole = (polled[1] / "first.duckdb").read_bytes()
    (tmp_path / "packed.gz").write_bytes(gzip.compress(whole, 1))
    fairline.replay(tmp_path / "packed.gz", tmp_path / "again.duckdb")
    assert contents(tmp_path / "again.duckdb") == contents(polled[1] / "first.duckdb")
    (tmp_path / "cut.duckdb").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(FairlineError, match=r"Cannot read .*cut\.duckdb"):
        fairline.replay(tmp_path / "cut.duckdb", tmp_path / "new.duckdb")


def test_a_database_of_format_1_is_refused_even_once_it_has_newer_runs(polled, tmp_path):
    with ZstdFile(ROOT / "tests/store/stored/format-1/replayed.duckdb.zst") as packed:
        (old := tmp_path / "old.duckdb").write_bytes(packed.read())
    for more in (None, "results.csv", "ticks.parquet"):
        if more:
            fairline.replay(polled[1] / more, old)
        with pytest.raises(FairlineError, match=r"older fairline.*Replay its files"):
            fairline.replay(old, tmp_path / "new.duckdb")

"""Each layout gives what its long form gives."""

import pytest
import xlsxwriter

import fairline
from fairline.feeds.files import input_file
from file_reading import read
from layouts import LAYOUTS, spread_and_total_in_one_column, tables
from whole_database import contents

OPTIONS = {"timezone": "UTC", "year": 2026}


def written(folder, layout, writer="write_csv"):
    wide, long, results = tables(layout)
    getattr(wide, writer)(folder / "wide")
    long.write_csv(folder / "long")
    results.write_csv(folder / "results")
    return [folder / "wide"], [folder / "long", folder / "results"]


def assert_same(wide, long):
    ours, theirs = read(*wide, **OPTIONS), read(*long)
    order = ["ts", "event_id", "book", "market", "outcome"]
    assert ours.ticks.sort(order).rows() == theirs.ticks.sort(order).rows()
    assert sorted(ours.results.rows()) == sorted(theirs.results.rows())
    assert ours.results.height == 12 and ours.rejects.is_empty()


@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_parquet"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_ticks_and_results(tmp_path, layout, writer):
    assert_same(*written(tmp_path, layout, writer))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_in_many_chunks(tmp_path, layout, monkeypatch):
    files = written(tmp_path, layout)
    monkeypatch.setattr(input_file, "BLOCK_BYTES", 1)
    monkeypatch.setattr(input_file, "_READ_BYTES", files[0][0].stat().st_size // 3)
    assert_same(*files)


@pytest.mark.slow
def test_the_same_database(tmp_path):
    wide, long = [], []
    for layout in LAYOUTS:
        (folder := tmp_path / layout.__name__).mkdir()
        its_wide, its_long = written(folder, layout)
        wide, long = wide + its_wide, long + its_long
    fairline.replay(wide, tmp_path / "wide.duckdb", reading=fairline.ReadOptions(**OPTIONS))
    fairline.replay(long, tmp_path / "long.duckdb")
    ours = contents(tmp_path / "wide.duckdb")
    assert ours == contents(tmp_path / "long.duckdb")
    assert len(ours["events"]) == 12 * len(LAYOUTS) and ours["closes"] and ours["alerts"]


@pytest.mark.slow
def test_a_workbook_named_for_its_season(tmp_path):
    wide, long, _ = tables(spread_and_total_in_one_column)
    with xlsxwriter.Workbook(path := tmp_path / "nfl odds 2026-27.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([wide.columns, *wide.rows()]):
            sheet.write_row(number, 0, row)
    ticks = read(path).ticks
    assert set(ticks["ts"]) == set(long["ts"]) and ticks.height == long.height
    assert set(ticks["sport"]) == {"americanfootball_nfl"}

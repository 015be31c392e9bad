"""Generated workbooks, with cells typed as a spreadsheet types them."""

import gzip
from datetime import date, datetime, time
from zipfile import ZipFile

import pytest
import xlsxwriter

from fairline import FairlineError, ReadOptions
from fairline.beliefs import read_bets
from file_reading import HEADER, NOON, at, read, rows

pytestmark = pytest.mark.slow

FIELDS = HEADER.split(",")
TICK = [NOON, 7, "pinnacle", "h2h", None, "home"]


def workbook(folder, finish=lambda book: None, **sheets):
    with xlsxwriter.Workbook(folder / "book.xlsx", {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for title, table in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(table):
                sheet.write_row(number, 1, row)
        finish(book)
    return folder / "book.xlsx"


def test_typed_cells(tmp_path):
    seen = datetime.fromisoformat("2027-01-19 13:00:05")
    tick = [seen, 123456789012345, "pinnacle", "spreads", -1.5, "Köln"]
    path = workbook(tmp_path, odds=[[], ["My\nodds"], FIELDS, [*tick, 1.925], [], [*tick, "1,95"], [*tick, 0]])
    batch = read(path, timezone="Europe/Paris", decimal_mark="comma")
    expected = [(at(12, 0, 5), "123456789012345", -1.5, "Köln", price) for price in (1.925, 1.95)]
    assert rows(batch.ticks, "ts", "event_id", "line", "outcome", "price") == expected
    assert rows(batch.rejects, "source", "line") == [(f"{path}[odds]", 7)]
    with pytest.raises(FairlineError, match=r"book\.xlsx: sheet 'odds'.*--timezone"):
        read(path)


def test_what_a_spreadsheet_has_spoilt_is_rejected(tmp_path):
    def add_error(book):
        book.worksheets()[0].write_formula(3, 7, "=NA()", value="#N/A")

    ten_to_eleven, long_id = date(2027, 11, 10), [NOON, 1234567890123456789, *TICK[2:], 1.9]
    batch = read(workbook(tmp_path, add_error, odds=[FIELDS, [*TICK, ten_to_eleven], long_id, TICK]))
    assert batch.ticks.is_empty()
    assert rows(batch.rejects, "reason") == ["bad price", "bad name", "bad price"]


@pytest.mark.parametrize("shown", [12, "?/??", "0/0"])
def test_a_number_shown_as_a_fraction_is_not_taken_for_a_decimal_price(tmp_path, shown):
    def add_price(book):
        book.worksheets()[0].write(1, 7, 5 / 2, book.add_format({"num_format": shown}))

    with pytest.raises(FairlineError, match="fractions"):
        read(workbook(tmp_path, add_price, odds=[FIELDS, TICK]))


def test_a_cell_merged_down_counts_for_each_row(tmp_path):
    def merge(book):
        book.worksheets()[0].merge_range(1, 8, 2, 8, "lay")

    path = workbook(tmp_path, merge, odds=[[*FIELDS, "side"], [*TICK, 1.9], [*TICK, 2]])
    assert rows(read(path).ticks, "lay") == [True, True]


def test_several_sheets(tmp_path):
    path = workbook(
        tmp_path,
        lambda book: book.get_worksheet_by_name("old").hide(),
        notes=[["Kept by hand"]],
        odds=[["Date", "Time", *FIELDS[1:]], [date(2027, 1, 19), time(12), *TICK[1:], 1.9]],
        old=[FIELDS, [*TICK, 3]],
        empty=[],
        scores=[["id", "home_score", "away_score"], [7, 2, 1]],
    )
    (tmp_path / "packed").write_bytes(gzip.compress(path.read_bytes()))
    batch = read(tmp_path / "packed", timezone="UTC")
    assert (rows(batch.ticks, "ts", "price"), batch.results.rows()) == ([(at(12), 1.9)], [("7", 2, 1)])
    assert rows(batch.rejects, "reason") == ["unread sheet"] * 2
    assert rows(read(path, sheet="old").ticks, "price") == [3]
    with pytest.raises(FairlineError, match=r"no sheet 'new'.*notes, odds"):
        read(path, sheet="new")


def test_a_record_of_bets_is_one_sheet(tmp_path):
    header = ["Odds", "Stake", "Result"]
    sheets = dict(notes=[["Kept by hand"]], may=[header, [2.125, 1000, True], ["10/11", 5.5, "lost"]])
    assert [bet.profit for bet in read_bets(workbook(tmp_path, **sheets))] == [1125, -5.5]
    path = workbook(tmp_path, **sheets, june=[header, [3, 10, "won"]])
    with pytest.raises(FairlineError, match="--sheet"):
        read_bets(path)
    assert [bet.profit for bet in read_bets(path, ReadOptions(sheet="june"))] == [20]


def test_other_archives_are_refused(tmp_path):
    with ZipFile(tmp_path / "plain.zip", "w") as archive:
        archive.writestr("ticks.csv", HEADER)
    (tmp_path / "cut.xlsx").write_bytes(workbook(tmp_path, odds=[FIELDS]).read_bytes()[:2000])
    (tmp_path / "old.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(1000))
    for name, cause in {"plain.zip": "Unpack it", "cut.xlsx": "damaged", "old.xls": "workbook"}.items():
        with pytest.raises(FairlineError, match=cause):
            read(tmp_path / name)


def test_a_folder_is_read_while_excel_has_its_workbook_open(tmp_path):
    workbook(tmp_path, odds=[FIELDS, [*TICK, 1.9]])
    (tmp_path / "~$book.xlsx").write_bytes(b"\x03ann".ljust(165))
    assert rows(read(tmp_path).ticks, "price") == [1.9]

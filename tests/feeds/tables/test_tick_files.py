import gzip
import json

import polars as pl
import pytest
from xopen import xopen

from fairline.errors import FairlineError
from fairline.feeds.files import input_file
from file_reading import HEADER, NOON, at, read, rows, write

CLEAN = f"{HEADER}\n{NOON},g1,pinnacle,spreads,-1.5,Málaga,1.93\n{NOON},g1,pinnacle,spreads,1.5,Köln,\n"
EXPECTED = [(at(12), "g1", "pinnacle", -1.5, "Málaga", 1.93), (at(12), "g1", "pinnacle", 1.5, "Köln", None)]
GOOD = f"{NOON},g1,pinnacle,h2h,,home,1.9"
TICK = {"ts": NOON, "event_id": "g1", "book": "pinnacle", "market": "h2h", "outcome": "home", "price": 1.9}


@pytest.fixture(params=["one block", "many blocks"])
def blocks(request, monkeypatch):
    if request.param == "many blocks":
        monkeypatch.setattr(input_file, "BLOCK_BYTES", 1)
        monkeypatch.setattr(input_file, "_READ_BYTES", 7)


def assert_clean(path, **options):
    batch = read(path, **options)
    assert rows(batch.ticks, "ts", "event_id", "book", "line", "outcome", "price") == EXPECTED
    assert batch.rejects.is_empty()


@pytest.mark.parametrize("packing", ["", ".gz", ".bz2", ".zst"])
@pytest.mark.parametrize("writer", ["write_csv", "write_ndjson", "write_json", "write_parquet"])
def test_each_format_is_known_by_content(tmp_path, writer, packing):
    getattr(pl.read_csv(CLEAN.encode()), writer)(tmp_path / "plain")
    with xopen(tmp_path / f"packed{packing}", "wb", threads=0) as file:
        file.write((tmp_path / "plain").read_bytes())
    assert_clean((tmp_path / f"packed{packing}").rename(tmp_path / "ticks[1].dat"))


SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "big-endian with no mark": CLEAN.encode("utf-16-be"),
    "padding": CLEAN.replace(",", " , ").encode(),
    "quotes": ('"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1]).encode(),
    "titles": f"My odds, week 3\n\n{CLEAN}".encode(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,\n").encode(),
    "trailing commas": CLEAN.replace("\n", ",\n").encode(),
    "minus": CLEAN.replace("-1.5", "−1.5").encode(),
    "other names": CLEAN.replace(HEADER, "Timestamp,Event ID,Bookmaker,MARKET,point,outcome_name,Odds").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(tmp_path, way, blocks):
    (tmp_path / "ticks.csv").write_bytes(SAVED[way])
    assert_clean(tmp_path / "ticks.csv")


def test_chosen_columns_and_a_header_that_says_utc(tmp_path):
    text = CLEAN.replace(HEADER, "seen_utc,a,b,c,d,e,f").replace(NOON, "2027-01-19 12:00")
    columns = dict(zip(HEADER.split(","), ["seen_utc", *"abcdef"], strict=True))
    assert_clean(write(tmp_path, "A title", text), columns=columns, timezone="Asia/Tokyo")


@pytest.mark.parametrize(
    ("headers", "cells", "columns"),
    [
        ("Date,Time", "19/01/2027,12:00", {}),
        ("Snapshot Time,Snapshot Date", "12:00 PM,19 Jan 2027", {}),
        ("date,time", "2027-01-19 00:00:00,13:00:00+01:00", {}),
        ("date,time", f"2020-02-02,{NOON}", {}),
        ("Tag,Zeit", "19.01.2027,12:00", {"date": "Tag", "ts": "Zeit"}),
    ],
)
def test_a_date_and_a_time_in_two_columns(tmp_path, headers, cells, columns):
    assert_clean(
        write(tmp_path, CLEAN.replace("ts,", f"{headers},", 1).replace(NOON, cells)), timezone="UTC", columns=columns
    )


def test_a_date_completes_only_the_time_that_it_is_named_for(tmp_path):
    path = write(tmp_path, f"{HEADER},date,kickoff", f"{GOOD},2027-01-20,15:00")
    assert rows(read(path, timezone="UTC").rejects, "reason") == ["bad time"]
    assert rows(read(path, timezone="UTC", columns={"start_date": "date"}).ticks, "start_time") == [at(15, day=20)]


def test_bad_rows_keep_their_line_numbers(tmp_path, blocks):
    path = write(
        tmp_path,
        "A title",
        HEADER,
        GOOD,
        "",
        f"{NOON},g1,pinnacle,h2h,,home",
        f"{GOOD},extra",
        f'{NOON},g1,pinnacle,h2h,,"Two\nlines",2.5',
        f'{NOON},g1,"stray,h2h,,home,3',
        f"{NOON},g1,pinnacle,h2h,,home,cheap",
        GOOD,
    )
    batch = read(path)
    assert rows(batch.ticks, "price") == [1.9, 2.5, 1.9]
    assert sorted(rows(batch.rejects, "line", "reason")) == [
        (5, "ragged row"),
        (6, "ragged row"),
        (9, "ragged row"),
        (10, "bad price"),
    ]
    assert set(rows(batch.rejects, "source")) == {str(path)}


def test_a_short_row_is_no_withdrawal(tmp_path):
    batch = read(write(tmp_path, HEADER, GOOD, f'{NOON},g1,pinnacle,h2h,,"Smith, J"'))
    assert rows(batch.ticks, "price") == [1.9]
    assert rows(batch.rejects, "line", "reason") == [(3, "ragged row")]


def test_the_last_row_can_settle_the_first(tmp_path, blocks):
    path = write(tmp_path, HEADER, "01/02/2027 12:00,g1,b,h2h,,home,150", "19/02/2027 12:00,g1,b,h2h,,away,-200")
    expected = [(at(12, day=1, month=2), 2.5), (at(12, month=2), 1.5)]
    assert rows(read(path, timezone="UTC").ticks, "ts", "price") == expected


def test_mixed_price_formats_are_refused_however_far_apart(tmp_path, blocks):
    path = write(tmp_path, HEADER, *(f"{NOON},g1,b,h2h,,home,{price}" for price in (1.5, 150, -110)))
    with pytest.raises(FairlineError, match=r"ticks\.csv.*'150'.*--price-format"):
        read(path)


def test_bad_json_lines(tmp_path, blocks):
    unpriced = {field: value for field, value in TICK.items() if field != "price"}
    lines = [TICK, unpriced, TICK | {"price": float("nan")}, 7, TICK | {"price": None, "player": "Sam"}]
    deep = '{"a":' * 5000 + "1" + "}" * 5000
    batch = read(write(tmp_path, *map(json.dumps, lines), "", '{"ts": ', deep, name="ticks.jsonl"))
    assert rows(batch.ticks, "price", "subject") == [(1.9, None), (None, "Sam")]
    reasons = [(2, "missing field"), (3, "bad price"), (4, "bad JSON"), (7, "bad JSON"), (8, "bad JSON")]
    assert sorted(rows(batch.rejects, "line", "reason")) == reasons


def test_a_json_array_survives_a_bad_element_and_a_cut(tmp_path, blocks):
    good, bad = json.dumps(TICK), json.dumps(TICK | {"price": 0})
    batch = read(write(tmp_path, "[", f"{good},", '{"ts": oops},', f"{bad},", f"{good},", good[:30]))
    assert rows(batch.ticks, "price") == [1.9, 1.9]
    assert rows(batch.rejects, "line", "reason") == [(3, "bad JSON"), (4, "bad price"), (6, "truncated file")]


def test_a_cut_archive_gives_its_whole_rows(tmp_path):
    packed = gzip.compress(f"{HEADER}\n{GOOD}\n{GOOD}5\n".encode(), compresslevel=0)
    (tmp_path / "ticks.gz").write_bytes(packed[:-10])
    batch = read(tmp_path / "ticks.gz")
    assert rows(batch.ticks, "price") == [1.9]
    assert rows(batch.rejects, "line", "reason") == [(3, "truncated file")]


def test_typed_parquet(tmp_path):
    frame = pl.DataFrame([TICK | {"event_id": 7, "ts": at(12)}]).with_columns(
        pl.col("ts").dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ns"),
        pl.col("price").cast(pl.Float32),
        pl.col("book").cast(pl.Enum(["pinnacle"])),
    )
    frame.write_parquet(tmp_path / "ticks")
    ticks = read(tmp_path / "ticks").ticks
    assert rows(ticks, "ts", "event_id", "book", "price", "feed") == [(at(12), "7", "pinnacle", 1.9, "ticks")]


@pytest.mark.parametrize("name", ["東京燕子" * 10, "Спартак", "Ñ", "72 µm ℃"])
def test_utf_8_is_never_taken_for_a_code_page(tmp_path, name):
    ticks = json.dumps([TICK | {"home": name}] * 4, indent=1, ensure_ascii=False)
    assert rows(read(write(tmp_path, ticks)).ticks, "home") == [name] * 4


@pytest.mark.parametrize("text", ["[{}]", "{}"])
def test_json_may_have_the_date_under_a_key_of_its_own(tmp_path, text):
    tick = {name: value for name, value in TICK.items() if name != "ts"} | {"date": NOON[:10], "time": NOON[11:]}
    assert read(write(tmp_path, text.format(json.dumps(tick)), name="ticks.json")).ticks["ts"].to_list() == [at(12)]

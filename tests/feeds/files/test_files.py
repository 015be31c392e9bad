import gzip
import random
import resource

import pytest

from fairline.errors import FairlineError
from fairline.feeds.files import input_file, merge
from fairline.feeds.inputs import open_files
from file_reading import HEADER, NOON, at, event, market, read, recorded, rows, write

GOOD = f"{NOON},g1,pinnacle,h2h,,home,1.9"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (b"<!DOCTYPE html><html><body>Not found</body></html>", "HTML page"),
        (b"ts,event_id,book,market,outcome,cost\n", "no column for price.*--column price="),
        (b"ts,event_id,book,market,outcome,price,Price\n", "both 'price' and 'Price'"),
        (b'{"message": "Key is wrong", "error_code": "INVALID_KEY"}', "Odds API error.*INVALID_KEY"),
        (b'[{"key": "a", "group": "b", "has_outrights": false}]', "list of sports"),
        (b'[{"id": "a", "sport_key": "b", "sport_title": "B"}]', "list of events"),
        (b'[\n{"id": "a", "bookmakers": [', "no readable Odds API reply"),
        (b'# saved today\n[{"ts": 1}]', "above its JSON"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1 and no more", "Parquet"),
        (b"\x1f\x8b" + b"nonsense" * 9, "cannot be unpacked"),
        (bytes(range(256)), "not text"),
        (b"[" * 100_000, "nested deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "odd.csv").write_bytes(content)
    with pytest.raises(FairlineError, match=rf"odd\.csv: .*{cause}"):
        open_files([write(tmp_path, HEADER, GOOD), tmp_path / "odd.csv"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timezone": "Mars/Base"}, "--timezone 'Mars/Base'"),
        ({"columns": {"prise": "x"}}, "Did you mean price"),
        ({"columns": {"limit": "stake"}}, "no column 'stake'"),
    ],
)
def test_mistaken_options(tmp_path, options, message):
    with pytest.raises(FairlineError, match=message):
        read(write(tmp_path, HEADER, GOOD), **options)


def test_missing_file_and_empty_folder(tmp_path):
    with pytest.raises(FairlineError, match=r"gone\.csv: no such file"):
        read(tmp_path / "gone.csv")
    with pytest.raises(FairlineError, match="has no files"):
        read(tmp_path)


def test_a_line_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_LINE_BYTES", 2**20)
    with pytest.raises(FairlineError, match="longer than the limit of 1 MB"):
        read(write(tmp_path, HEADER, "x" * 2**22))


def test_ties_keep_file_order_across_folders_and_formats(tmp_path):
    (tmp_path / "b").mkdir()
    write(tmp_path, HEADER, GOOD.replace("g1", "last"), name="c.csv")
    write(tmp_path / "b", recorded(at(12), [event(market(Owls=1.9), id="middle")]))
    first = write(tmp_path, HEADER, GOOD.replace("g1", "first"), name="a.csv")
    write(tmp_path, "not odds", name=".hidden")
    assert rows(read(tmp_path, first).ticks, "event_id") == ["first", "middle", "middle", "last"]


def test_spilled_runs_merge_into_a_stable_sort_of_whole_steps(tmp_path, monkeypatch):
    for name, size in {"RUN_ROWS": 200, "PIECE_ROWS": 30, "BATCH_ROWS": 100}.items():
        monkeypatch.setattr(merge, name, size)
    chance = random.Random(1)
    ticks = [(chance.choice([20, chance.randrange(60)]), f"g{n}", chance.choice([None, 2.5])) for n in range(1500)]
    for file in range(10):
        part = ticks[file * 150 : file * 150 + 150]
        lines = (f"{at(12, minute)},{name},b,h2h,,home,{price or ''}" for minute, name, price in part)
        write(tmp_path, HEADER, *lines, name=f"{file}.csv")
    opening = []
    with open_files([tmp_path], on_progress=opening.append) as replay:
        assert replay.progress == 0
        batches = [batch.ticks for batch in replay.batches()]
        assert replay.progress == 1
    assert opening == sorted(opening) and opening[-1] == 1
    merged = [row for batch in batches for row in rows(batch, "ts", "event_id", "price", "book")]
    assert merged == [(at(12, minute), *rest, "b") for minute, *rest in sorted(ticks, key=lambda tick: tick[0])]
    assert len(batches) > 4
    assert sum(batch["step"].n_unique() for batch in batches) == len({minute for minute, *_ in ticks})


@pytest.mark.slow
def test_more_files_than_handles(tmp_path):
    for n in range(100):
        write(tmp_path, HEADER, GOOD.replace("g1", f"g{n}"), name=f"{n}.csv")
        write(tmp_path, *(recorded(at(hour), [event(id=f"e{n}")]) for hour in (11, 13)), name=f"{n}.jsonl")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (90, limits[1]))
    try:
        ticks = read(tmp_path).ticks
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert rows(ticks, "ts") == [at(11)] * 100 + [at(12)] * 100 + [at(13)] * 100


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, GOOD, GOOD.replace("T12", "T11")],
        ["", *(recorded(at(hour), [event(market(Owls=1.9))]) for hour in (12, 13))],
    ],
)
def test_a_fingerprint_survives_growth_and_compression(tmp_path, lines):
    short = write(tmp_path, *lines[:2], name="short")
    grown = write(tmp_path, *lines, name="grown")
    grown.write_bytes(gzip.compress(grown.read_bytes()))
    other = write(tmp_path, *(line.replace("1.9", "2.1") for line in lines), name="other")
    with open_files([tmp_path]) as replay:
        assert replay.fingerprints[str(short)] == replay.fingerprints[str(grown)] != replay.fingerprints[str(other)]

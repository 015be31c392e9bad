"""Small generated files that stand for huge input, each read in a process with a cap on memory and processor time."""

import gzip
import json
import subprocess
import sys
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
import xlsxwriter

from fairline import FairlineError
from fairline.feeds.files import input_file, workbook
from file_reading import HEADER, NOON, read, write

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")]

ROW = f"{NOON},g1,b,h2h,,home,1.9\n"
TICK = json.dumps(dict(ts=NOON, event_id="g1", book="b", market="h2h", outcome="home", price=1.9))
CAPPED = """
import resource, sys
from datetime import UTC, datetime
from pathlib import Path
from fairline import FairlineError, ReadOptions
from fairline.feeds.inputs import open_files
from fairline.feeds.live.decoder import Decoder, FeedFormat
from fairline.feeds.live.messages import Message

def batches(path):
    if path.suffix == ".body":
        message = Message(datetime.now(UTC), "f", path.read_bytes())
        return [Decoder({"f": FeedFormat("http")}, ReadOptions()).decode([message])]
    with open_files([path]) as files:
        return list(files.batches())

resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for name in sys.argv[1:]:
    try:
        found = batches(Path(name))
        print(sum(len(batch.ticks) for batch in found), "ticks", [batch.rejects.rows()[:1] for batch in found])
    except FairlineError as error:
        print(error)
"""


def swollen(start, filling, megabytes, end=""):
    megabyte = gzip.compress(filling.encode() * (2**20 // len(filling)))
    return gzip.compress(start.encode()) + megabyte * megabytes + gzip.compress(end.encode())


def test_each_limit_holds_under_a_cap(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "sparse") as book:
        book.add_worksheet().write_row(0, 0, HEADER.split(","))
        book.worksheets()[0].write(9_000, 9_000, "far off")
    cases = {
        "line": (swollen(f"{HEADER}\n{ROW}", "a", 4000), "limit of 64 MB"),
        "reply": (swollen('[\n{"bookmakers": [', " ", 4000), "limit of 64 MB"),
        "nested file": (swollen("", "[", 4000), "limit of 100"),
        "nested line": (swollen(f"{TICK}\n", "[", 2, "\n"), "limit of 100"),
        "wide": (f"{HEADER}{',' * 16_000}\n{ROW * 20_000}".encode(), "20000 ticks"),
        "sparse": ((tmp_path / "sparse").read_bytes(), "of memory"),
        "large.body": (b" " * 17 * 2**20, "limit of 16 MB"),
        "many.body": (b"[" + b"{}," * 5_000_000 + b"{}]", "limit of 100,000 ticks"),
        "nested.body": (b"[" * 2**20, "limit of 100"),
    }
    for name, (content, _) in cases.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.setenv("POLARS_MAX_THREADS", "2")  # each thread's stack counts towards the cap
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    answers = subprocess.check_output([sys.executable, "-c", CAPPED, *(tmp_path / name for name in cases)], text=True)
    for answer, (_, expected) in zip(answers.splitlines(), cases.values(), strict=True):
        assert expected in answer


def test_a_workbook_is_measured_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 2**20)
    with ZipFile(tmp_path / "book.xlsx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 2**21)
    (tmp_path / "book.xlsx.gz").write_bytes(swollen("PK\x03\x04", " ", 4000))
    for name in ("book.xlsx", "book.xlsx.gz"):
        with pytest.raises(FairlineError, match="unpacks to over the limit of 1 MB"):
            read(tmp_path / name)


def test_unreadable_records_do_not_pile_up(tmp_path, monkeypatch):
    monkeypatch.setattr(input_file, "MAX_UNREADABLE", 3)
    assert read(write(tmp_path, HEADER, *"abc")).rejects.height == 3
    with pytest.raises(FairlineError, match="limit of 3 unreadable records"):
        read(write(tmp_path, HEADER, *"abcd"))

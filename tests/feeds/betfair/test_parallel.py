"""Files parsed by child processes give what one process gives."""

import bz2
import os
from contextlib import closing

import pytest

from exchange import archive, change, definition, lines, message, offers
from fairline.feeds.betfair import parallel
from fairline.feeds.files.processes import ProcessPool
from fairline.feeds.inputs import open_files
from fairline.feeds.live.decoder import combined

pytestmark = pytest.mark.slow


def markets(*numbers):
    def each(minute, **fields):
        price = 1.5 + minute / 10
        return [
            message(minute, change(offers(1, price + n), defined=definition(eventId=str(n), **fields), id=f"1.{n}"))
            for n in numbers
        ]

    return lines(*each(0), *each(1), *each(2, statuses={1: "WINNER", 2: "LOSER"}, status="CLOSED"))


FILES = {
    "a market": markets(1),
    "b packed": bz2.compress(markets(2)),
    "c their event": markets(1, 2),
    "d one seen and one not": markets(2, 3),
    "e bad line": markets(4) + b"{oops\n",
    "f seen, with a bad line": markets(1) + b"{oops\n",
    "g cut": bz2.compress(markets(5)) + bz2.compress(markets(6))[:50],
    "h last": markets(7),
}


@pytest.fixture
def compare(monkeypatch):
    def read(path):
        with open_files([path]) as files:
            batch = combined(list(files.batches()))
        return batch.ticks.rows(), batch.settlements.rows(), sorted(batch.rejects.rows(), key=str), files.origins

    def noting(parsed):
        used.append(parsed.markets)
        return batches(parsed)

    def alone_and_ahead(path):
        """Returns the markets of each file whose batches came from a child."""
        alone = read(path)
        for name, value in dict(PROCESSES=2, MIN_INPUT_BYTES=0, MIN_FILE_BYTES=0, _FILES_AHEAD=3).items():
            monkeypatch.setattr(parallel, name, value)
        monkeypatch.setattr(parallel.ParsedFile, "batches", noting)
        assert read(path) == alone
        return used

    used, batches = [], parallel.ParsedFile.batches
    return alone_and_ahead


def test_an_archive(compare, tmp_path):
    assert compare(archive(tmp_path / "data.tar", FILES | {"notes": b"hello"})) == [{"1.1"}, {"1.2"}, {"1.4"}, {"1.7"}]


def test_a_folder(compare, tmp_path):
    ticks = b"ts,event_id,book,market,outcome,price\n2027-01-09T17:00:00Z,g,pinnacle,h2h,home,1.8\n"
    for name, body in (FILES | {"c ticks": ticks}).items():
        (tmp_path / name).write_bytes(body)
    assert len(compare(tmp_path)) == len(FILES) - 1  # all but the cut one


def test_a_child_that_stops_gives_no_result():
    with closing(ProcessPool(1)) as processes:
        child = processes.submit(os.getpid).result()
        assert child not in (None, os.getpid())
        assert processes.submit(os._exit, 1).result() is None
        assert processes.submit(os.getpid).result() is None

import os

import polars as pl
import pytest

from fairline.errors import FairlineError
from fairline.feeds.files import parquet
from file_reading import NOON, read

pytestmark = pytest.mark.slow


def abort(*arguments):
    os.abort()


@pytest.fixture
def path(tmp_path):
    tick = {"ts": NOON, "event_id": "g", "book": "b", "market": "h2h", "outcome": "home"}
    pl.DataFrame([tick | {"price": 2.0 + number} for number in range(5)]).write_parquet(tmp_path / "a.parquet")
    return tmp_path / "a.parquet"


def test_an_abort_is_a_refusal_and_the_next_file_is_read(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(parquet, "_rows", abort)
        with pytest.raises(FairlineError, match=r"a\.parquet: it is a damaged Parquet file"):
            read(path)
    assert read(path).ticks["price"].to_list() == [2, 3, 4, 5, 6]


def test_damaged_pages_are_refused(path):
    path.write_bytes(b"PAR1" + bytes(200) + path.read_bytes()[204:])
    with pytest.raises(FairlineError, match="damaged Parquet"):
        read(path)

from pathlib import Path

import pytest

from fairline.errors import FairlineError
from file_reading import read

DATA = Path(__file__).parents[3] / "shared" / "data"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not DATA.is_dir(), reason="the real data in ../shared is absent")]


def test_every_odd_season_gives_all_its_matches():
    for path in (DATA / "football-data" / "other").iterdir():
        lines = path.read_text("latin-1").splitlines()
        if lines[0].startswith("<"):
            with pytest.raises(FairlineError, match="HTML"):
                read(path)
            continue
        batch = read(path)
        assert batch.results.height == sum(bool(line.strip(",")) for line in lines[1:])
        assert batch.ticks["event_id"].n_unique() >= batch.results.height - 2  # a few have no odds
        assert set(batch.rejects["reason"]) <= {"missing line"}


def test_a_bettors_own_layout():
    batch = read(DATA / "other-layouts")
    assert (batch.ticks.height, batch.ticks["ts"].n_unique(), batch.rejects.height) == (780, 3, 0)


def test_single_replies():
    batch = read(*(path for path in (DATA / "odds-api-replies").iterdir() if path.name != "sports.json"))
    assert (batch.results.height, batch.rejects.height) == (388, 0)
    assert batch.ticks["lay"].any() and batch.ticks["subject"].count()
    assert 1.5 < batch.ticks["price"].median() < 4

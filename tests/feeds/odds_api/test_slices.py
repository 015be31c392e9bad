"""Parsing in slices gives what one parser would, wherever the cuts fall."""

import random
from concurrent.futures import Future
from datetime import timedelta

import psutil
import pytest

from fairline.feeds import inputs
from fairline.feeds.odds_api import files, slices
from file_reading import at, event, market, read, recorded, write

SPORTS = ("basketball_nba", "icehockey_nhl", "soccer_epl")


class NoProcesses:
    """Does a child's work at once. Every seventh time, the child has died."""

    def __init__(self, size):
        self.answers = []
        NoProcesses.latest = self

    def submit(self, function, *arguments):
        self.answers.append(function(*arguments) if len(self.answers) % 7 < 6 else None)
        (future := Future()).set_result(self.answers[-1])
        return future

    def close(self):
        pass


def write_recordings(folder, seed):
    """Two files that share some times, with gaps, several sports to a reply, single events and every kind of damage."""
    chance, lines = random.Random(seed), {"a": [], "b": []}

    def game(sport, number, ts):
        odd = [(-120, 105), (101, 110)] if seed % 2 and ts > at(20) else []  # which can turn a reply's price format
        prices = chance.choice([(1.8, 2.1)] * 6 + [(1.7, 2.2), (0, 2.1), *odd])
        updated = (ts - timedelta(minutes=chance.choice([0] * 9 + [6]))).isoformat()
        markets = [market(key, updated, Owls=prices[0], Foxes=prices[1]) for key in ("h2h", "h2h_h1")]
        damage = {"commence_time": "soon"} if chance.random() < 0.005 else {}
        return event(*markets[: chance.choice([1, 2, 2, 2])], id=f"{sport}-{number}", sport=sport) | damage

    ts = at(12)
    for _ in range(150):
        ts += timedelta(minutes=chance.choice([0, 1, 1, 2, 5, 40]))
        sports = chance.sample(SPORTS, chance.choice([0, 1, 1, 1, 1, 2]))
        games = [game(sport, number, ts) for sport in sports for number in range(3) if chance.random() < 0.9]
        line = recorded(ts, games[0] if games and chance.random() < 0.2 else games)
        lines[chance.choice("ab")].append(line[:70] if chance.random() < 0.03 else line)
    for name, its_lines in lines.items():
        write(folder, *its_lines, name=name)


def assert_same_in_slices(folder, monkeypatch, slice_bytes):
    expected = read(folder)
    monkeypatch.setattr(inputs, "PROCESSES", 3)
    monkeypatch.setattr(files, "MIN_SLICED_BYTES", 0)
    monkeypatch.setattr(slices, "SLICE_BYTES", slice_bytes)
    found = read(folder)
    assert found.ticks.equals(expected.ticks) and found.repeats == expected.repeats > 0
    assert found.rejects.equals(expected.rejects) and {"bad price", "truncated file"} <= set(found.rejects["reason"])


@pytest.mark.parametrize("seed", range(6))
def test_the_cuts_change_nothing(tmp_path, monkeypatch, seed):
    write_recordings(tmp_path, seed)
    monkeypatch.setattr(files, "ProcessPool", NoProcesses)
    assert_same_in_slices(tmp_path, monkeypatch, 2500 * (seed + 2))
    assert any(answer and slices._is_usable(answer, set()) for answer in NoProcesses.latest.answers)


@pytest.mark.slow
def test_children_do_the_work_and_leave_nothing_behind(tmp_path, monkeypatch):
    for name in ("odds", "scratch"):
        (tmp_path / name).mkdir()
    write_recordings(tmp_path / "odds", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "scratch"))
    before, answers, complete = set(psutil.Process().children()), [], slices._complete
    monkeypatch.setattr(slices, "_complete", lambda *given: answers.append(given[1].result()) or complete(*given))
    assert_same_in_slices(tmp_path / "odds", monkeypatch, 15_000)
    assert any(answers) and set(psutil.Process().children()) <= before
    assert not list((tmp_path / "scratch").iterdir())

"""Small generated markets, written as tick files and replayed through the real pipeline."""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import fairline

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
START = datetime(2027, 1, 9, 19, tzinfo=UTC)
CROWD = ("alpha", "bravo", "charlie")
FIELDS = [
    "ts",
    "event_id",
    "sport",
    "home",
    "away",
    "start_time",
    "book",
    "market",
    "subject",
    "line",
    "outcome",
    "side",
    "price",
    "limit",
]

needs_recordings = pytest.mark.skipif(not SHARED.is_dir(), reason="the real recordings in ../shared are absent")


def at(minute):
    """Minutes after 17:00 on the day of the game, which starts at minute 120."""
    return START + timedelta(minutes=minute - 120)


class Scene:
    def __init__(self, folder):
        self.folder, self.db, self.rows = folder, folder / "scene.duckdb", []
        self.event = dict(event_id="g1", sport="basketball_nba", home="Owls", away="Foxes", start_time=START)

    def quote(self, minute, books, market="h2h", line=None, extra=None, **prices):
        """One quote from each book. In a handicap, `line` is the home side's."""
        for book in [books] if isinstance(books, str) else books:
            for outcome, price in prices.items():
                slip = -line if outcome == "away" and line else line
                tick = dict(ts=at(minute), book=book, market=market, line=slip, outcome=outcome, price=price)
                self.rows.append(self.event | tick | (extra or {}))
        return self

    def write(self, name="ticks.csv", rows=None):
        with (self.folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, FIELDS)
            writer.writeheader()
            writer.writerows(self.rows if rows is None else rows)
        return self.folder / name

    def replay(self, *others, model="starting", **options):
        return fairline.replay([self.write(), *others], self.db, model=model, **options)

    def results(self, home_score, away_score):
        path = self.folder / "results.csv"
        header = "id,commence_time,home_team,away_team,home_score,away_score"
        path.write_text(
            f"{header}\n{self.event['event_id']},{START.isoformat()},Owls,Foxes,{home_score},{away_score}\n"
        )
        return path

    def sql(self, query):
        return fairline.sql(query, self.db).rows()

    def alerts(self, columns="book, outcome, price"):
        return self.sql(f"SELECT {columns} FROM alerts ORDER BY ts, book, outcome")

    def fair(self, outcome="home", market="h2h", column="fair_prob", where="true"):
        """The latest posterior."""
        wanted = f"outcome = '{outcome}' AND market = '{market}' AND {where}"
        return self.sql(f"SELECT arg_max({column}, step) FROM fair_prices WHERE {wanted}")[0][0]

"""Out-of-sample closing-line value on real recordings, scored by an independent script.

    python benchmarks/accuracy.py [walk] [left-out] [football]

Needs the recordings and the scorer in ../shared, and `pip install zstandard`.
"""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import polars as pl

import fairline
from fairline.analysis.report.intervals import ratio
from fairline.config.model import load_model
from fairline.config.settings import Settings
from fairline.feeds.inputs import open_files
from fairline.feeds.playback import play
from fairline.pipeline import Pipeline
from fairline.store.store import Store
from fairline.ticks import Batch

SHARED = Path(__file__).resolve().parents[2] / "shared"
SPORTS = {"nfl": "americanfootball_nfl", "ncaaf": "americanfootball_ncaaf", "mlb": "baseball_mlb"}
RECORDINGS = [SHARED / f"data/odds-api/{name}.jsonl.zst" for name in SPORTS]
RESULTS = [SHARED / f"data/odds-api/{name}.results.csv" for name in SPORTS]
HOURS = (1, 6, 24)

# The moneyline as it stood some hours before the start, against its own close.
COVERAGE = """
    WITH moments AS (SELECT *, start_time - INTERVAL ({hours}) HOUR AS moment FROM started_events WHERE has_close)
    SELECT c.event_id, (c.fair_prob BETWEEN f.fair_lo AND f.fair_hi)::DOUBLE AS inside
    FROM closes c JOIN moments m USING (event_id)
    ASOF JOIN fair_prices f ON f.selection_id = c.selection_id AND f.ts <= m.moment
    WHERE c.market = 'h2h' AND c.outcome = 'home'"""


def replay(db, batch, model):
    with Store(db) as store:
        asyncio.run(Pipeline(store, Settings(), model).run(play(iter([batch]))))
    return db


def fitted(folder, inputs, until=None):
    return fairline.calibrate(inputs, folder / "model.toml", model="starting", until=until)


def read_recordings():
    with open_files(RECORDINGS + RESULTS) as files:
        batches = list(files.batches())
    return pl.concat(batch.ticks for batch in batches), pl.concat(batch.results for batch in batches)


def walk_forward(folder):
    """Each week's games get a model fitted on the games before its Monday."""
    ticks, results = read_recordings()
    everything = replay(folder / "all.duckdb", Batch(ticks, results=results), load_model("starting"))
    weeks = fairline.sql("SELECT event_id, date_trunc('week', start_time) AS monday FROM events", everything)
    databases = []
    for (monday,), week in weeks.sort("monday").group_by("monday", maintain_order=True):
        model = fitted(folder, [everything], monday) if databases else load_model("starting")
        games = ticks.filter(pl.col("event_id").cast(pl.String).is_in(week["event_id"].implode()))
        databases.append(replay(folder / f"{monday:%F}.duckdb", Batch(games, results=results), model))
    return databases, RECORDINGS


def left_out(folder):
    """Each sport gets a model fitted on the other two."""
    ticks, results = read_recordings()
    databases = []
    for name, sport in SPORTS.items():
        others = Batch(ticks.filter(pl.col("sport") != sport), results=results)
        model = fitted(folder, [replay(folder / f"not-{name}.duckdb", others, load_model("starting"))])
        databases.append(replay(folder / f"{name}.duckdb", Batch(ticks.filter(sport=sport), results=results), model))
    return databases, RECORDINGS


def football(folder):
    """Fitted on 2016-22, scored on three divisions' 2022-25."""
    seasons = sorted((SHARED / "data/football-data/test").iterdir())
    fitted(folder, [SHARED / "data/football-data/fit"])
    fairline.replay(seasons, folder / "test.duckdb", model=folder / "model.toml")
    return [folder / "test.duckdb"], seasons


def with_interval(frame, column):
    """A mean, and its 90% interval from resampling events."""
    mean, low, high = ratio(frame, pl.col(column), pl.lit(1), level=0.9)
    interval = "no interval" if low is None else f"{low:.1%} to {high:.1%}"
    return f"{mean:.1%} ({interval}, n={frame[column].count()})"


def score(folder, databases, files):
    def gathered(query):
        return pl.concat(fairline.sql(query, db) for db in databases)

    alerts = gathered("FROM alerts")
    alerts.write_parquet(folder / "alerts.parquet")
    with duckdb.connect(folder / "scored.duckdb") as connection:
        connection.read_parquet(str(folder / "alerts.parquet")).create("alerts")
    command = [sys.executable, "-B", SHARED / "tools/score_alerts.py", folder / "scored.duckdb", *files]
    subprocess.run(command, check=True)
    for (sport,), rows in alerts.sort("sport").group_by("sport", maintain_order=True):
        print(f"  {sport}: CLV by fairline's own close {with_interval(rows, 'clv')}")
    print("  profit at level stakes:", with_interval(alerts, "profit"))
    for hours in HOURS if files == RECORDINGS else ():
        covered = with_interval(gathered(COVERAGE.format(hours=hours)), "inside")
        print(f"  close inside the interval of {hours} h before: {covered}")


if __name__ == "__main__":
    if not SHARED.is_dir():
        sys.exit("skipped: the real recordings in ../shared are absent")
    studies = {"walk": walk_forward, "left-out": left_out, "football": football}
    for name in sys.argv[1:] or studies:
        print(f"\n{name}: {studies[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            score(Path(folder), *studies[name](Path(folder)))

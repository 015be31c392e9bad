"""Closing-line value on real recordings, scored by an independent script.

    python benchmarks/accuracy.py [held-out] [others] [walk] [transfer] [props] [alternates]

Needs the recordings and the scorer in ../shared, and `pip install zstandard`.
"""

import asyncio
import json
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import numpy as np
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
US = {
    "NFL": ["nfl", "nfl-2"],
    "College football": ["ncaaf", "ncaaf-2"],
    "MLB": ["mlb"],
    "WNBA": ["wnba"],
    "NBA": ["nba"],
}
HOURS = (1, 6, 24)
PROPS_FITTED_UNTIL = datetime(2025, 3, 3, 12, tzinfo=UTC)  # as in default_model.sh

# Each market's most even line as it stood some hours before the start, against its own close.
COVERAGE = """
    WITH moments AS (
        SELECT event_id, start_time - INTERVAL ({hours}) HOUR AS moment FROM started_events
        WHERE last_prematch > start_time - INTERVAL 50 MINUTE
    ), lines AS (
        SELECT c.event_id, c.market, c.fair_prob BETWEEN f.fair_lo AND f.fair_hi AS inside, f.fair_prob
        FROM closes c JOIN moments m USING (event_id)
        ASOF JOIN fair_prices f ON f.selection_id = c.selection_id AND f.ts <= m.moment
        WHERE c.outcome IN ('home', 'over') AND f.ts > m.moment - INTERVAL 12 HOUR
        QUALIFY f.step = max(f.step) OVER (PARTITION BY c.event_id, c.market)
    )
    SELECT event_id, arg_min(inside, abs(fair_prob - 0.5))::DOUBLE AS inside FROM lines GROUP BY event_id, market"""


def recordings(*names):
    return [SHARED / f"data/odds-api/{name}.jsonl.zst" for name in names]


def replayed(folder, files, model):
    fairline.replay(files, db := folder / "replayed.duckdb", model=model, replace=True)
    return fairline.alerts(db), {hours: fairline.sql(COVERAGE.format(hours=hours), db) for hours in HOURS}


def score(folder, title, alerts, files):
    alerts.write_parquet(folder / "alerts.parquet")
    with duckdb.connect(folder / "scored.duckdb") as connection:
        connection.execute("CREATE OR REPLACE TABLE alerts AS FROM read_parquet(?)", [str(folder / "alerts.parquet")])
    command = [sys.executable, "-B", SHARED / "tools/score_alerts.py", folder / "scored.duckdb", *files, "--json"]
    if (run := subprocess.run(command, capture_output=True, text=True)).returncode:
        return print(f"{title}: {run.stderr.strip().splitlines()[-1]}", flush=True)
    found = json.loads(run.stdout)
    ours, (low, high) = found["fairline"], found["honesty_interval"]
    print(
        f"{title}: {ours['bets']} bets, promised {ours['promised']:.1%}, total CLV {ours['total_clv']:.1f}, "
        f"{found['value_ratio']} times the best scanner, honesty {found['honesty']} ({low} to {high}), "
        f"{found['not_on_offer']} not on offer",
        flush=True,
    )


def mean_with_interval(rows, value):
    mean, low, high = ratio(rows, value, pl.lit(1), level=0.9)
    return "none" if mean is None else f"{mean:.0%}" if low is None else f"{mean:.0%} ({low:.0%} to {high:.0%})"


def print_coverage(covered):
    shares = (f"{hours} h {mean_with_interval(rows, pl.col('inside'))}" for hours, rows in covered.items() if len(rows))
    print("  closes inside the interval:", ", ".join(shares))


def print_chances(alerts):
    closed = alerts.drop_nulls("clv").with_columns(band=(pl.col("prob_edge") * 10).floor().clip(6, 9))
    for _, rows in closed.sort("band").group_by("band", maintain_order=True):
        beat = mean_with_interval(rows, pl.col("clv") > 0)
        print(f"  {len(rows)} alerts given {rows['prob_edge'].mean():.0%} on average: {beat} beat fairline's close")


def held_out(folder):
    """The default model, on recordings that had no part in choosing or fitting it."""
    seasons, us = sorted((SHARED / "data/football-data/test").iterdir()), []
    sets = {"College football": recordings("ncaaf-2"), "WNBA": recordings("wnba"), "Soccer": seasons}
    for title, files in sets.items():
        alerts, covered = replayed(folder, files, "default")
        score(folder, title, alerts, files)
        if files != seasons:
            print_coverage(covered)
            us.append(alerts)
        score(folder, "  with the starting values", replayed(folder, files, "starting")[0], files)
    score(folder, "Both US sports", pl.concat(us), recordings("ncaaf-2", "wnba"))
    print_chances(pl.concat(us))


def others(folder):
    """The default model, on the recordings that its features were chosen on."""
    for title, names in {
        "NFL": US["NFL"],
        "College football": ["ncaaf"],
        "MLB": ["mlb"],
        "NBA": ["nba"],
        "World Cup": ["worldcup"],
    }.items():
        alerts, covered = replayed(folder, recordings(*names), "default")
        score(folder, title, alerts, recordings(*names))
        print_coverage(covered)


def walk(folder):
    """Each month's games get a model calibrated on the games of earlier months, beginning from the starting values."""
    files = recordings(*(name for names in US.values() for name in names))
    fairline.replay([*files, *recordings("worldcup")], everything := folder / "all.duckdb", model="starting")
    months = fairline.sql("SELECT event_id, date_trunc('month', start_time) AS month FROM events", everything)
    models = {}
    for month in months["month"].unique().sort():
        fit = fairline.calibrate(
            everything, models.setdefault(month, folder / f"{month:%F}.toml"), model="starting", until=month
        )
        print(f"{month:%B %Y}: fits kept for {kept_games(fit) or 'no sport'}", flush=True)
    walked = {}
    for title, names in (US | {"World Cup": ["worldcup"]}).items():
        parts, covered = [], {hours: [] for hours in HOURS}
        replayed(folder, recordings(*names), "starting")
        own = fairline.sql("SELECT event_id FROM events", folder / "replayed.duckdb")
        for (month,), games in months.join(own, "event_id", how="semi").group_by("month"):
            alerts, inside = replayed(folder, recordings(*names), models[month])
            parts.append(alerts.join(games.select("event_id"), "event_id", how="semi"))
            for hours in HOURS:
                covered[hours].append(inside[hours].join(games, "event_id", how="semi"))
        walked[title] = pl.concat(parts)
        score(folder, title, walked[title], recordings(*names))
        print_coverage({hours: pl.concat(rows) for hours, rows in covered.items()})
    alerts = pl.concat(walked[title] for title in US)
    score(folder, "All US", alerts, files)
    for (market,), rows in alerts.sort("market").group_by("market", maintain_order=True):
        score(folder, f"  {market}", rows, files)
    print_chances(alerts)


def transfer(folder):
    """A fit on one sport or one month alone. Only a fit that is kept can change an alert elsewhere."""
    files = recordings(*(name for names in US.values() for name in names))
    with open_files(files) as opened:
        ticks = pl.concat(batch.ticks for batch in opened.batches())
    month = pl.col("start_time").max().over("event_id").dt.strftime("%Y-%m")
    for key in (pl.col("sport").cast(pl.String).max().over("event_id"), month):
        for (name,), part in ticks.group_by(key):
            (db := folder / "part.duckdb").unlink(missing_ok=True)
            with Store(db) as store:
                asyncio.run(Pipeline(store, Settings(), load_model("starting")).run(play(iter([Batch(part)]))))
            kept = kept_games(fairline.calibrate(db, folder / "part.toml", model="starting"))
            print(f"{name}: fits kept for {kept or 'no sport'}", flush=True)
            for model in ("starting", folder / "part.toml") if kept else ():
                alerts = replayed(folder, files, model)[0].remove(
                    pl.col("event_id").is_in(part["event_id"].cast(pl.String).implode())
                )
                score(folder, f"  the rest, under {Path(model).stem}", alerts, files)


def props(folder):
    """NHL props under the default model: the weeks that it was not fitted on, then every week."""
    ticks, statistics = pl.read_parquet(SHARED / "data/props/nhl.parquet"), SHARED / "data/props/nhl.stats.csv"
    is_later = pl.col("start_time").max().over("event_id") >= PROPS_FITTED_UNTIL
    for title, rows in (("Held out", ticks.filter(is_later)), ("All", ticks)):
        rows.write_parquet(file := folder / "props.parquet")
        fairline.replay([file, statistics], db := folder / "props.duckdb", replace=True)
        print(title, flush=True)
        subprocess.run([sys.executable, "-B", SHARED / "tools/score_props.py", db, file, statistics], check=True)
        print("return", mean_with_interval(fairline.alerts(db).drop_nulls("profit"), pl.col("profit")), flush=True)


def alternates(folder):
    """NFL lines 3, 7 and 10 points from the close, which is taken as even, against the real scores."""
    games = pl.read_csv(SHARED / "data/scores/nfl-1999-2024.csv")
    home, away, spread = pl.col("home_score"), pl.col("away_score"), pl.col("spread_line")
    markets = {
        "spreads": dict(cut=spread.abs(), score=pl.when(spread < 0).then(away - home).otherwise(home - away)),
        "totals": dict(cut="total_line", score=home + away),
    }
    for is_fitted, seasons in ((False, "1999-2011, not fitted on"), (True, "2012-24")):
        for market, columns in markets.items():
            rows = games.filter((pl.col("season") >= 2012) == is_fitted).select(**columns).drop_nulls()
            cuts, scores = rows.cast(pl.Float64).to_numpy().T
            curve, found = load_model().scores("americanfootball_nfl", market).tabulated(), []
            for points in (-10, -7, -3, 0, 3, 7, 10):
                is_decided = scores != cuts + points
                fair = curve.carry(cuts, np.full(len(cuts), 0.5), cuts + points)[0][is_decided]
                miss = (scores > cuts + points)[is_decided] - fair
                found.append(f"{points:+}: {100 * miss.mean():+.1f} ({miss.sum() / (fair @ (1 - fair)) ** 0.5:+.1f})")
            print(f"{market}, {seasons}, real less fair in points (standard errors):", ", ".join(found))


def kept_games(model):
    return ", ".join(game for game, verdict in model.fit.get("games", {}).items() if verdict["kept"])


if __name__ == "__main__":
    if not SHARED.is_dir():
        sys.exit("skipped: the real recordings in ../shared are absent")
    studies = {
        "held-out": held_out,
        "others": others,
        "walk": walk,
        "transfer": transfer,
        "props": props,
        "alternates": alternates,
    }
    for name in sys.argv[1:] or studies:
        print(f"\n{name}: {studies[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            studies[name](Path(folder))

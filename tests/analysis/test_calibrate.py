"""Calibration on generated markets, where the truth is known."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from scipy.stats import spearmanr

import fairline
from fairline.analysis.calibration import distributions, stored_events
from fairline.cli import main
from fairline.config.model import load_model
from fairline.synthetic import BOOKS, FIRST_START, Bookmaker, generate
from scenes import CROWD

SPORT = "americanfootball_nfl"


def replayed(folder, season, model="starting"):
    season.ticks.write_parquet(folder / "ticks.parquet")
    season.results.write_csv(folder / "results.csv")
    fairline.replay(
        [folder / "ticks.parquet", folder / "results.csv"], folder / "season.duckdb", model=model, replace=True
    )
    return folder / "season.duckdb"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    fairline.calibrate(replayed(folder, generate(200, seed=3, polls=48)), folder / "model.toml", model="starting")
    return folder / "model.toml"


@pytest.mark.slow
def test_the_planted_copy_and_leader_are_found(fitted):
    model = load_model(fitted)
    assert set(model.copies) - set(load_model("starting").copies) == {("echo", "steady")}
    assert next(iter(model.fit["followed"])) == "sharp"
    assert model.fit["games"]["americanfootball"]["kept"]
    assert model.scopes["*/*"] == load_model("starting").scopes["*/*"]  # so other sports are untouched


@pytest.mark.slow
def test_the_planted_nu_is_recovered(tmp_path):
    books = tuple(Bookmaker(f"nu{nu}", nu) for nu in (400, 800, 1600, 3200, 6400))
    database = replayed(tmp_path, generate(200, seed=6, books=books, polls=48, poll_minutes=55))
    model = fairline.calibrate(database, tmp_path / "model.toml", model="starting")
    found = np.array([model.book(SPORT, "totals", book.name).nu for book in books])
    assert spearmanr(found, range(len(books))).statistic == pytest.approx(1)
    assert np.abs(np.log(found / [book.nu for book in books])).max() < np.log(2)
    assert model.book(SPORT, "totals", "stranger").nu <= np.median(found)


@pytest.mark.slow
def test_a_fitted_model_is_nearer_the_truth_on_new_games_and_its_interval_holds(fitted, tmp_path):
    season, errors = generate(120, seed=5, polls=48), {}
    for model in ("starting", fitted):
        db = replayed(tmp_path, season, model)
        fair = fairline.sql("FROM fair_prices WHERE market = 'h2h' AND outcome = 'home'", db)
        errors[model] = (
            fair.join(season.truth, on=["ts", "event_id"])
            .select((pl.col("fair_prob") - pl.col("home_wins")).pow(2).mean())
            .item()
        )
    assert errors[fitted] < 0.8 * errors["starting"]
    inside = """SELECT avg((c.fair_prob BETWEEN fair_lo AND fair_hi)::INT) FROM closes c ASOF JOIN fair_prices f
                ON f.selection_id = c.selection_id AND f.ts <= c.ts - INTERVAL 6 HOUR WHERE c.market = 'h2h'"""
    assert 0.82 < fairline.sql(inside, db).item() < 0.97


@pytest.mark.slow
def test_efficient_books_yield_almost_no_alerts(tmp_path):
    books = tuple(replace(book, nu=10_000, margin=0.045, lag=0, attention=1.0) for book in BOOKS)
    db = replayed(tmp_path, generate(40, seed=6, books=books, polls=48), model=None)
    assert fairline.sql("SELECT count(*) > 15000 FROM ticks", db).item()
    assert len(fairline.alerts(db)) <= 2


@pytest.mark.slow
def test_until_uses_nothing_later_from_files_or_from_a_database(tmp_path):
    season, until = generate(60, seed=7, polls=20), FIRST_START + timedelta(hours=297)
    season.ticks.filter(pl.col("ts") < until).write_parquet(tmp_path / "early.parquet")
    database = replayed(tmp_path, season)
    models = [
        fairline.calibrate(source, tmp_path / "model.toml", until=until, model="starting")
        for source in (tmp_path / "early.parquet", tmp_path / "ticks.parquet", database)
    ]
    assert models[0].fit["events"] == 50
    assert models[0] == models[1] == models[2]


@pytest.mark.slow
def test_the_model_does_not_depend_on_how_the_events_are_cut_into_chunks(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr(stored_events, "PRICES_PER_QUERY", 60_000)
    monkeypatch.setattr(stored_events, "PRICES_PER_CHUNK", 20_000)
    fairline.calibrate(fitted.parent / "season.duckdb", tmp_path / "model.toml", model="starting")
    assert load_model(tmp_path / "model.toml") == load_model(fitted)


@pytest.mark.slow
def test_a_model_that_has_seen_later_data_is_not_the_base(fitted, tmp_path):
    early = FIRST_START + timedelta(hours=100)
    model = fairline.calibrate(fitted.parent / "season.duckdb", tmp_path / "model.toml", until=early, model=fitted)
    assert "seen later data" in model.fit["notes"][-1]
    assert ("echo", "steady") not in model.copies  # too few games yet to tell


@pytest.mark.slow
def test_too_little_data_stays_at_the_defaults_and_says_so(scene):
    scene.quote(0, CROWD, home=1.9, away=1.9).quote(119, CROWD, home=1.8, away=2.0)
    out = scene.folder / "model.toml"
    result = CliRunner().invoke(main, ["calibrate", str(scene.write()), "--out", str(out)])
    assert "Too little data" in result.stdout
    assert load_model(out).scopes == load_model().scopes


def test_a_file_that_is_no_model_is_never_overwritten(scene):
    ticks = scene.quote(0, CROWD, home=1.9, away=1.9).write()
    with pytest.raises(fairline.FairlineError, match="is not a model"):
        fairline.calibrate(ticks, ticks)


def test_a_score_distribution_follows_the_results():
    random, games = np.random.default_rng(0), 5000
    scores = np.round(random.normal(2.5, 16, games)).astype(int)
    scores[np.abs(scores) == 0] = 1
    closes = pl.DataFrame(
        {
            "sport": "basketball_nba",
            "kind": "spreads",
            "event": range(games),
            "fair_prob": 0.5,
            "cut": 2.5,
            "score": scores,
        }
    )
    model = distributions.with_distributions(load_model("starting"), [closes])
    assert model.scores("basketball_nba", "spreads").deviation == pytest.approx(
        15.3, abs=0.4
    )  # shrunk from 16 toward 12
    assert model.scores("basketball_wnba", "spreads").deviation == 12


@pytest.mark.slow
def test_a_fit_that_does_not_clearly_win_is_not_kept(tmp_path):
    alike = tuple(Bookmaker(name, 2000) for name in ("alpha", "bravo", "charlie", "delta", "echo"))
    database, out = replayed(tmp_path, generate(60, seed=8, books=alike, polls=24)), tmp_path / "model.toml"
    result = CliRunner().invoke(main, ["calibrate", str(database), "--model", "starting", "--out", str(out)])
    assert "No fit was clearly better" in result.output
    season = generate(40, seed=9, books=alike, polls=24)
    alerts = [fairline.alerts(replayed(tmp_path, season, model))["alert_id", "edge"] for model in ("starting", out)]
    assert len(alerts[0]) and alerts[0].equals(alerts[1])

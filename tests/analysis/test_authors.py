"""Forecasters of known skill, graded on generated markets."""

import json
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import fairline
from fairline import synthetic
from fairline.cli import main
from fairline.config.model import load_model

pytestmark = pytest.mark.slow

EVENTS, POLLS = 100, 24


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("authors"), np.random.default_rng(1)
    season = synthetic.generate(EVENTS, polls=POLLS)
    games = season.truth.group_by("event_id", maintain_order=True).agg(
        ts=pl.col("ts").get(2), end=pl.last("ts"), mean=pl.last("home_wins")
    )
    forecasts = [
        games.select("event_id", ts=when, author=pl.lit(author), outcome=pl.lit("home"), nu=300).with_columns(
            mean=(games["mean"] + random.normal(0, sigma, EVENTS)).clip(0.02, 0.98)
        )
        for author, when, sigma in (("me", "ts", 0.02), ("noisy", "ts", 0.25), ("hindsight", "end", 0.0))
    ]
    files = {"ticks": season.ticks.filter(market="h2h"), "results": season.results, "packets": pl.concat(forecasts)}
    for name, frame in files.items():
        frame.write_csv(folder / f"{name}.csv")
    fairline.replay(sorted(folder.glob("*.csv")), folder / "a.duckdb", model="starting")
    return folder / "a.duckdb"


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_an_informed_forecaster_earns_nu_and_a_noisy_one_does_not(db):
    informed, noisy = fairline.report(db).authors.to_dicts()
    assert (informed["author"], informed["events"], noisy["author"]) == ("me", EVENTS, "noisy")
    assert informed["earned_nu_hi"] > informed["earned_nu"] > informed["earned_nu_lo"] > 200
    assert noisy["earned_nu"] < 25
    assert noisy["log"] > noisy["books_log"] == informed["books_log"]
    before = "SELECT median(nu) FROM (SELECT arg_max(nu, step) nu FROM fair_prices WHERE fair_prob = books_prob {})"
    assert informed["books_nu"] == pytest.approx(fairline.sql(before.format("GROUP BY event_id"), db).item(), rel=0.1)
    assert "ν earned" in run("report", "--db", db)


def test_calibrate_keeps_authors_apart_from_books_for_the_simulator(db, tmp_path):
    until, out = synthetic.FIRST_START + timedelta(hours=6 * 30 - 1), tmp_path / "model.toml"
    assert "by me earned ν" in run("calibrate", db, "--out", out, "--model", "starting", "--until", until.isoformat())
    model = load_model(out)
    earned = model.authors["me"]["h2h"]
    assert earned.events == 30 and "me" not in model.books()
    verdict = json.loads(run("simulate", "--model", out, "--against", "pinnacle", "--seasons", 50, "--json"))
    assert verdict["parameters"]["punter_sigma"] == pytest.approx((0.579 * 0.421 / (earned.earned_nu + 1)) ** 0.5)

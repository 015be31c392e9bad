import json
import math
import runpy
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy import stats

from fairline import FairlineError
from fairline.beliefs import Beta
from fairline.cli import main
from fairline.study import Parameters, published_advice, simulate, truth, verdict
from fairline.study.advice import advise
from fairline.study.seasons import implied_home, scores, staking_totals
from scenes import ROOT

MODEL = """
version = 1
[scopes."*/*"]
shared_nu = [4000, 2500, 700, 400, 130]
books = { "*" = { nu = 2000 }, soft = { nu = 66.71 }, me = { nu = 608.4 } }
"""


def run(*arguments):
    return CliRunner().invoke(main, ["simulate", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.slow
@pytest.mark.parametrize("book", ["lpso", "risk-equalising"])
def test_the_published_findings_at_the_size_of_their_recomputation(book):
    found = json.loads(run("--book", book, "--scenarios", 500, "--seasons", 200, "--json").stdout)
    assert found["kelly_beats_level"] == approx(0.88, abs=0.03)
    assert found["log_tracks_better"] == approx({"lpso": 0.96, "risk-equalising": 0.98}[book], abs=0.04)
    assert found["kelly_pays_loose_book"] == approx(0.91, abs=0.06)  # of about 90 scenarios
    assert found["kelly_pays_sharp_book"] < 0.15  # recomputed as none; the next test shows that some do


@pytest.mark.slow
def test_a_very_precise_punter_beats_even_a_sharp_book():
    assert verdict(Parameters(book_sigma=0.024, punter_sigma=0.01), 2000).advice == "kelly"


def test_three_games_worked_by_hand():
    book, punter, home_won = np.array([0.475, 0.775, 0.5]), np.array([0.6, 0.625, 0.51]), np.array([1.0, 1.0, 0.0])
    # Home at 2.0 for 20% wins; away at 4.0 for a sixth loses; the third has no value.
    assert staking_totals(book, punter, home_won, 0.025, 0.05) == approx((0.2 - 1 / 6, 0.2 + 1 / 6, 0, 2))
    assert scores(punter, home_won) == approx((-math.log(0.6 * 0.625 * 0.49) / 3, (0.16 + 0.375**2 + 0.51**2) / 3))
    assert scores(np.full(200, 0.01), np.ones(200))[0] == approx(math.log(100))


def test_no_price_is_under_the_shortest():
    assert 1 / implied_home(0.99, 0.025, 0.05) == approx(1.01)
    assert 1 / (1.05 - implied_home(0.01, 0.010281, 0.05)) == approx(1.01)


@pytest.mark.slow
@pytest.mark.parametrize("strips", [2, 512])
def test_true_chances_follow_the_beta_however_it_is_cut(strips, monkeypatch):
    monkeypatch.setattr(truth, "_STRIPS", strips)
    found = verdict(Parameters(book_sigma=0, punter_sigma=0), 10_000).outcome
    chances = stats.beta(0.579 * 4.3, 0.421 * 4.3)
    assert found.book_brier == approx(chances.expect(lambda p: p * (1 - p)), abs=5e-4)
    assert (found.share_backed, advise(found)) == (approx(0, abs=1e-3), "do not bet")


@pytest.mark.slow
def test_a_known_edge_on_recorded_chances():
    parameters = Parameters(book="risk-equalising", book_sigma=0, book_bias=-0.125, punter_sigma=0)
    found = verdict(parameters, 5000, truth=[0.6]).outcome  # always 2.0 about a 60% chance
    assert (found.kelly_return, found.level_return, found.share_backed) == approx((0.2, 0.2, 1), abs=0.004)
    assert found.kelly_error == approx(math.sqrt(0.96 / 1e6), rel=0.05)
    assert advise(replace(found, kelly_return=0.1)) == "level"
    assert advise(replace(found, kelly_return=0.001, level_return=-0.1)) == "do not bet"


@pytest.mark.slow
def test_it_agrees_with_the_benchmarks_plain_version():
    plain = runpy.run_path(str(ROOT / "benchmarks" / "simulate.py"))["plain_scenario"]
    book_sigma, punter_sigma, bias = np.random.default_rng(3).uniform((0.01, 0.01, -0.1), (0.1, 0.15, 0.1))
    found = verdict(Parameters(book_sigma=book_sigma, punter_sigma=punter_sigma, punter_bias=bias), 5000).outcome
    _, correlations = plain(np.random.default_rng(3), 5000)
    assert (found.log_correlation, found.brier_correlation) == approx(-correlations[0, 1:], abs=0.05)


@pytest.mark.slow
def test_the_seed_alone_decides_the_result():
    assert simulate("lpso", 6, 10, threads=1) == simulate("lpso", 6, 10, threads=3) != simulate("lpso", 6, 10, seed=1)


@pytest.mark.parametrize(
    ("book", "pays", "loses"),
    [
        ("lpso", [(0.045, 0.15), (0.026, 0.081)], [(0.043, 0.083), (0.024, 0.01)]),
        ("risk-equalising", [(0.051, 0.15), (0.03, 0.07), (0.02, 0.024)], [(0.028, 0.026), (0.049, 0.072)]),
    ],
)
def test_the_published_rules(book, pays, loses):
    for advice, pairs in (("kelly", pays), ("do not bet", loses)):
        assert {published_advice(Parameters(book=book, book_sigma=b, punter_sigma=p)) for b, p in pairs} == {advice}


@pytest.mark.slow
def test_a_calibrated_book_against_the_users_model(tmp_path):
    (model := tmp_path / "model.toml").write_text(MODEL)
    found = json.loads(run("--model", model, "--against", "soft", "--seasons", 500, "--json").stdout)
    assert [found["parameters"][name] for name in ("book_sigma", "punter_sigma")] == approx([0.06, 0.02], abs=1e-5)
    assert found["verdict"] == "kelly"
    assert "no ν for 'sfot'" in run("--model", model, "--against", "sfot").stderr
    assert "no ν for 'me'" in run("--model", "starting", "--against", "pinnacle").stderr


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: simulate("fair"), "unknown bookmaker"),
        (lambda: simulate(scenarios=0), "number of scenarios"),
        (lambda: simulate(seasons=10**7), "number of seasons"),
        (lambda: simulate(seed=-1), "the seed"),
        (lambda: simulate(truth=[0.5, 1.2]), "true chances"),
        (lambda: simulate(truth=Beta(0.5, 3)), "true chances"),
        (lambda: Parameters(book_sigma=5, punter_sigma=0.05), "5% is 0.05"),
    ],
)
def test_impossible_input_is_named(mistake, message):
    with pytest.raises(FairlineError, match=message):
        mistake()

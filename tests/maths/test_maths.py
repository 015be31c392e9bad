import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, poisson, skellam

import fairline
from fairline.maths import betting, scores
from fairline.maths.devig import METHODS
from fairline.maths.margins import devig_uncompiled
from whole_database import new_database

CLOSE, UNEVEN = [2.7, 2.3, 4.4], [1.15, 5, 10, 25]


@pytest.mark.parametrize(
    ("method", "prices", "expected"),
    [
        ("multiplicative", CLOSE, [0.3587380, 0.4211273, 0.2201347]),
        ("additive", CLOSE, [0.3595618, 0.4239740, 0.2164642]),
        ("power", CLOSE, [0.3591711, 0.4237308, 0.2170981]),
        ("shin", CLOSE, [0.3593439, 0.4232438, 0.2174122]),
        ("logit", CLOSE, [0.3588104, 0.4225614, 0.2186282]),
        ("multiplicative", UNEVEN, [0.7189073, 0.1653487, 0.0826743, 0.0330697]),
        ("power", UNEVEN, [0.8281696, 0.1140505, 0.0447725, 0.0130075]),
        ("shin", UNEVEN, [0.7809526, 0.1477904, 0.0581687, 0.0130883]),
        ("logit", UNEVEN, [0.7920622, 0.1249887, 0.0596957, 0.0232535]),
        ("lpso", [2.0, 1.8], [0.489719, 0.510281]),
    ],
)
def test_published_no_vig_values(method, prices, expected):
    assert fairline.devig(prices, method) == pytest.approx(expected, abs=1e-7)
    assert devig_uncompiled(prices, method) == pytest.approx(expected, abs=1e-7)
    assert fairline.devig(np.array([prices, prices]), method) == pytest.approx(np.array([expected] * 2), abs=1e-7)


def test_stdev_takes_off_in_proportion_to_the_fair_deviation():
    fair = np.array(fairline.devig(UNEVEN, "stdev"))
    assert np.ptp((1 / np.array(UNEVEN) - fair) / np.sqrt(fair * (1 - fair))) < 1e-12


@pytest.mark.parametrize(("method", "prices"), [("additive", UNEVEN), ("lpso", CLOSE), ("power", [1.0, 2.0])])
def test_a_method_with_no_answer_refuses_by_name(method, prices):
    with pytest.raises(fairline.FairlineError, match=method):
        fairline.devig(prices, method)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@given(
    st.lists(st.floats(1.001, 1000), min_size=2, max_size=12)
    | st.sampled_from([[3.2, 3.4, 3.3], [1.01] * 3, [2.0, 2.0]])
)
def test_any_prices_give_a_distribution_or_a_refusal(method, prices):
    try:
        fair = fairline.devig(prices, method)
    except fairline.FairlineError as error:
        assert method in ("additive", "lpso", "shin") or sum(1 / price for price in prices) > 1.9  # it underflows
        assert method in str(error)
    else:
        assert sum(fair) == pytest.approx(1, abs=1e-9)
        assert 0 < min(fair) <= max(fair) < 1


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
@given(st.lists(st.floats(1, 5), min_size=2, max_size=8), st.floats(0, 0.15))
def test_each_method_runs_in_reverse(method, weights, margin):
    fair = np.array(weights[:2] if method == "lpso" else weights)
    fair /= fair.sum()
    prices = fairline.add_margin(fair, margin, method)
    assert (1 / prices).sum() == pytest.approx(1 + margin)
    assert fairline.devig(prices, method) == pytest.approx(fair, abs=1e-9)


def test_prices_may_be_spelled_any_way():
    assert fairline.devig([-110, "10/11"]) == pytest.approx([0.5, 0.5])
    assert fairline.devig([-200, 200]) == pytest.approx([2 / 3, 1 / 3])


def test_edges_with_commission_pushes_and_quarter_lines():
    assert betting.edge(0.5, 2.04, 1) == pytest.approx(0.02)
    assert betting.edge(0.5, betting.after_commission(2.04, 0.05), 1) == pytest.approx(-0.006)
    assert betting.edge(0.46 / 0.91, 2.05, 0.91) == pytest.approx(0.033)
    assert betting.kelly(0.55, 2.0) == pytest.approx(0.1)

    curve = scores.Curve()
    vars(curve).update(
        offset=0, lowest_score=1, scores=2, lowest_location=0, location_step=1, locations=2, dispersion=0
    )
    chance, at_risk = scores.price_line(np.array([0.74, 0.74, 0.48, 0.48]), curve, 2.25, 0)
    assert betting.edge(chance, 2.0, at_risk) == pytest.approx(0.09)


def test_goal_distributions_agree_with_scipy():
    goals = np.arange(-20.0, 21)
    assert scores.masses("poisson", 1.6, [], np.array([2.7]), goals[20:])[0] == pytest.approx(
        poisson.pmf(goals[20:], 2.7)
    )
    assert scores.masses("skellam", 2, [], np.array([1.0]), goals)[0] == pytest.approx(
        skellam.pmf(goals, 2.5, 1.5), abs=1e-10
    )


@pytest.mark.slow
@pytest.mark.parametrize("nu", [30, 130, 3000])
def test_the_views_interval_is_the_betas(tmp_path, nu):
    with new_database(tmp_path / "empty.duckdb") as connection:
        for p in (1e-5, 0.001, 0.01, 0.1, 0.5, 0.97):
            found = connection.execute("SELECT beta_low($1, $2), beta_high($1, $2)", [p, float(nu)]).fetchone()
            assert found == pytest.approx(
                beta.interval(0.9, p * nu, (1 - p) * nu), abs=(0.1 if p * nu > 0.25 else 1.2) / nu
            )

import pytest
from scipy.stats import beta

from scenes import CROWD, at

EVEN = dict(home=1.91, away=1.91)
GENEROUS = dict(home=2.15, away=1.72)


def test_an_alert_states_its_terms(scene):
    scene.quote(0, CROWD, **EVEN).quote(0, "soft", **GENEROUS).replay()
    [(p, nu, low, high, edge, prob_edge, min_price, stake, amount)] = scene.alerts(
        "fair_prob, nu, fair_lo, fair_hi, edge, prob_edge, min_price, stake, amount"
    )
    belief = beta(p * nu, (1 - p) * nu)
    assert 0.48 < p < 0.5  # the judged book stays in the posterior
    assert (low, high) == pytest.approx(belief.interval(0.9), abs=1e-5)
    assert (edge, min_price) == pytest.approx((2.15 * p - 1, 1.02 / p))
    assert prob_edge == pytest.approx(belief.sf(1 / 2.15))
    assert (stake, amount) == pytest.approx((edge / 1.15 / 4, round(1000 * edge / 1.15 / 4)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("others", "alerts"),
    [(["alpha"], 0), (["alpha", "bravo"], 1), (["lowvig", "betonlineag"], 0), (["lowvig", "betonlineag", "alpha"], 1)],
)
def test_an_alert_needs_two_other_independent_sources(scene, others, alerts):
    assert scene.quote(0, others, **EVEN).quote(0, "soft", home=2.25, away=1.67).replay().alerts == alerts


def test_standing_prices_are_judged_again_and_close_with_the_edge(scene):
    scene.quote(0, [*CROWD, "slow"], **EVEN).quote(10, CROWD, home=1.70, away=2.20).quote(20, CROWD, **EVEN).replay()
    assert scene.alerts("ts, book, outcome, closed_ts") == [(at(10), "slow", "home", at(20))]


def test_only_a_clearly_better_price_fires_again(scene):
    scene.quote(0, [*CROWD, "delta"], **EVEN).quote(0, "soft", **GENEROUS)
    scene.quote(1, "soft", home=2.17, away=1.71).quote(2, "soft", home=2.30, away=1.64).quote(3, "soft", home=None)
    scene.replay()
    assert scene.alerts("price, closed_ts") == [(2.15, at(2)), (2.30, at(3))]


def test_an_expired_price_closes_its_alert_and_a_repeat_puts_that_off(scene):
    scene.event["start_time"] = at(1000)
    scene.quote(0, CROWD, **EVEN).quote(0, "soft", **GENEROUS).quote(50, CROWD, **EVEN).quote(50, "soft", **GENEROUS)
    scene.replay()
    scene.rows = []
    scene.quote(100, CROWD, **EVEN).quote(150, CROWD, **EVEN).replay()
    assert scene.alerts("closed_ts") == [(at(110),)]


def test_an_alert_closes_when_its_support_expires(scene):
    scene.quote(0, CROWD, **EVEN).quote(0, "soft", **GENEROUS)
    scene.quote(50, "soft", **GENEROUS).quote(100, "soft", **GENEROUS).replay()
    assert scene.alerts("closed_ts") == [(at(60),)]


@pytest.mark.slow
def test_an_alert_closes_at_the_start_unless_later_input_shows_that_it_closed_sooner(scene):
    scene.quote(100, CROWD, **EVEN).quote(100, "soft", **GENEROUS)
    scene.quote(500, "alpha", extra=dict(event_id="later", start_time=at(600)), **EVEN).replay()
    assert scene.alerts("closed_ts") == [(at(120),)]
    scene.rows = []
    assert not scene.quote(110, "soft", **EVEN).replay().rejected
    assert scene.alerts("closed_ts") == [(at(110),)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        dict(min_edge=0.1),
        dict(alerts={"max_price": 2.1}),
        dict(alerts={"min_price": 2.2}),
        dict(alerts={"max_days": 0.05}),
        dict(books={"inform_only": ["Soft"]}),
        dict(books={"bet_at": ["alpha"]}),
        dict(books={"commission": {"soft": 0.1}}),
    ],
)
def test_settings_rule_a_price_out(scene, settings):
    scene.quote(0, CROWD, **EVEN).quote(0, "soft", **GENEROUS)
    assert scene.replay(**settings).alerts == 0
    assert scene.replay(replace=True).alerts == 1


def test_an_edge_too_large_to_be_real_is_rejected_once(scene):
    scene.quote(0, CROWD, **EVEN).quote(0, "soft", **GENEROUS).quote(1, "alpha", home=1.90, away=1.92)
    summary = scene.replay(alerts={"max_edge": 0.04})
    assert (summary.alerts, summary.rejected) == (0, {"suspect price": 1})


@pytest.mark.slow
def test_in_play_alerts_are_on_request_and_ignore_prices_from_before_the_start(scene):
    scene.quote(119, "left_over", **EVEN).quote(130, CROWD, home=1.7, away=2.2).quote(130, "soft", home=1.88, away=1.94)
    assert scene.replay().alerts == 0
    scene.replay(replace=True, alerts={"in_play": True})
    assert scene.alerts("book, no_clv_reason") == [("soft", "fired in play")]


def test_a_lay_is_judged_on_its_liability_after_commission(scene):
    scene.quote(0, CROWD, **EVEN).quote(0, "smarkets", home=1.80, away=2.18)
    scene.quote(0, "smarkets", extra=dict(side="lay"), home=1.82, away=2.22).replay(scene.results(90, 99))
    [(p, edge, highest, profit)] = scene.sql("SELECT fair_prob, edge, min_price, profit FROM alerts WHERE side = 'lay'")
    assert edge == pytest.approx((1 - p) * 0.98 / 0.82 - p)
    assert (1 - p) * 0.98 / (highest - 1) - p == pytest.approx(0.02)
    assert profit == pytest.approx(0.98 / 0.82)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "goals", "result", "profit"),
    [
        (2.5, 3, "win", 1.15),
        (2.5, 2, "loss", -1),
        (3, 3, "push", 0),
        (2.75, 3, "half_win", 0.575),
        (2.25, 2, "half_loss", -0.5),
    ],
)
def test_results_from_a_later_run_grade_alerts(scene, line, goals, result, profit):
    scene.event["sport"] = "soccer_epl"
    scene.quote(0, CROWD, "totals", line, over=1.91, under=1.91).quote(0, "soft", "totals", line, over=2.15, under=1.72)
    scene.replay()
    assert scene.alerts("result, no_clv_reason") == [(None, "not started")]
    scene.replay(scene.results(goals, 0))
    assert scene.alerts("result, profit") == [(result, pytest.approx(profit))]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sport", "draw", "result"), [("soccer_epl", {"draw": 3.4}, "loss"), ("americanfootball", {}, "push")]
)
def test_a_tie_loses_only_where_the_draw_is_an_outcome(scene, sport, draw, result):
    scene.event["sport"], price = sport, 2.7 if draw else 1.91
    scene.quote(0, CROWD, home=price, away=price, **draw).quote(0, "soft", home=price * 1.14, away=price * 0.88, **draw)
    scene.replay(scene.results(1, 1))
    assert scene.alerts("outcome, result") == [("home", result)]


@pytest.mark.slow
def test_a_line_that_the_close_cannot_price_has_a_reason_for_no_clv(scene):
    scene.event["sport"] = "darts"
    scene.quote(0, CROWD, "spreads", -1.5, **EVEN).quote(0, "soft", "spreads", -1.5, **GENEROUS)
    scene.quote(119, [*CROWD, "soft"], "spreads", -2.5, **EVEN).replay(scene.results(6, 1))
    assert scene.alerts("clv, no_clv_reason") == [(None, "line not priced at the close")]


@pytest.mark.slow
def test_a_prediction_markets_fee_comes_off_the_edge(scene):
    scene.quote(0, [*CROWD, "delta"], **EVEN).quote(0, "kalshi", home=1 / 0.45, away=1 / 0.56).replay()
    [(p, edge, least)] = scene.alerts("fair_prob, edge, min_price")
    assert edge == pytest.approx(p / (0.45 + 0.07 * 0.45 * 0.55) - 1)
    assert p / (1 / least + 0.07 / least * (1 - 1 / least)) - 1 == pytest.approx(0.02)


def test_a_price_with_no_money_behind_it_is_evidence_but_no_offer(scene):
    scene.quote(0, CROWD, **EVEN).quote(0, "traded", extra=dict(limit=0), **GENEROUS)
    assert scene.replay().alerts == 0
    assert scene.fair() < 0.5

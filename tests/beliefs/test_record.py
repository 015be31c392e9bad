import numpy as np
import pytest
from pytest import approx
from scipy import stats

import fairline
from fairline import FairlineError, ReadOptions
from fairline.beliefs import Bet, Record, bets_from_alerts, read_bets
from scenes import ROOT


def test_level_stakes_at_one_price_give_the_exact_beta():
    record = Record.from_bets([Bet(2.0, 10, 10)] * 250 + [Bet(2.0, 10, -10)] * 223)
    exact = stats.beta(251, 224)
    assert (record.edge, record.prob_edge) == approx((2 * 251 / 475 - 1, exact.sf(0.5)))
    assert record.interval() == approx(2 * np.array(exact.interval(0.9)) - 1)


def test_a_sceptical_prior_shrinks_the_edge():
    bets = [Bet(2.0, 1, 1)] * 60 + [Bet(2.0, 1, -1)] * 40
    assert Record.from_bets(bets, prior_sigma=0.05).edge == approx(20 / (100 + 399))


def test_repeating_a_bet_on_one_event_adds_no_evidence():
    once = [Bet(2.5, 1, 1.5 if n % 2 else -1, n) for n in range(40)]
    assert Record.from_bets(once * 5).prob_edge == approx(Record.from_bets(once).prob_edge)


@pytest.mark.slow
@pytest.mark.parametrize(("edge", "repeats"), [(0.0, 1), (0.05, 1), (0.0, 3)])
def test_the_interval_covers_a_known_edge_nine_times_in_ten(edge, repeats):
    random, records = np.random.default_rng(1), []
    for _ in range(400):
        prices, stakes = 1.3 + random.exponential(1.5, 473), random.uniform(1, 5, 473)
        profits = stakes * ((random.random(473) < (1 + edge) / prices) * prices - 1)
        bets = list(map(Bet, prices.tolist(), stakes.tolist(), profits.tolist(), range(473)))
        records.append(Record.from_bets(bets * repeats))
    assert np.mean([low < edge < high for low, high in map(Record.interval, records)]) == approx(0.9, abs=0.04)
    assert np.mean([record.edge for record in records]) == approx(edge, abs=0.012)
    if not edge:
        assert np.mean([record.prob_edge > 0.9 for record in records]) == approx(0.1, abs=0.04)


def read(tmp_path, text, **options):
    (tmp_path / "bets.csv").write_text(text, encoding="utf-8-sig")
    return [approx(bet[:3]) for bet in read_bets(tmp_path / "bets.csv", ReadOptions(**options))]


def test_a_spreadsheet_with_a_title_and_a_total(tmp_path):
    text = "My bets\n\nOdds;Stake;Result\n2,50;10,00 €;Won\n1,80;20;half-loss\n3;5;void\n2;5;\n2;5;Push\n;45;\n"
    assert read(tmp_path, text) == [(2.5, 10, 15), (1.8, 20, -10), (2, 5, 0)]


def test_american_prices_recorded_profits_and_lays(tmp_path):
    text = "Line,Risk,P/L\n-110,110,100\n150,10,-$10\n"
    assert read(tmp_path, text, columns={"price": "Line"}) == [(21 / 11, 110, 100), (2.5, 10, -10)]
    assert read(tmp_path, "side,price,stake,result\nLay,5,10,win\nOwls,5,10,win\n") == [(1.25, 40, 10), (5, 10, 40)]


def test_an_open_bet_is_no_push_and_spacing_splits_no_event(tmp_path):
    text = "event,price,stake,result,profit\nA v B,2,1,win,1\nA\N{NO-BREAK SPACE}v  B,2,1,cashed out,0.4\nC,2,1,,0\n"
    assert read(tmp_path, text) == [(2, 1, 1), (2, 1, 0.4)]
    assert {bet.event for bet in read_bets(tmp_path / "bets.csv")} == {"A v B"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("price,result\n2,win\n", "no column for stake"),
        ("price,stake,result\n2,1,maybe\n", "line 2: 'maybe' is not a result"),
        ("price,stake,result\n2,1,win\n0.5,1,win\n", "line 3: '0.5' is not a price"),
        ("price,stake,result\n2,-1,win\n", "stake must be over 0"),
        ("price,stake,profit\n2,1,7\n", "cannot make a profit of 7"),
        ("price,stake,result,profit\n2,1,loss,1\n", "contradicts"),
        ("price,stake,result\n2,1\n", "line 2: expected 3 cells"),
        ("price,stake,result\n", "no rows"),
        ("", "it is empty"),
    ],
)
def test_a_faulty_record_is_refused(tmp_path, text, message):
    with pytest.raises(FairlineError, match=message):
        read(tmp_path, text)


@pytest.mark.slow
def test_stored_alerts_count_by_event(tmp_path):
    db = tmp_path / "demo.duckdb"
    fairline.replay([ROOT / "fixtures" / name for name in ("demo-ticks.csv.gz", "demo-results.csv")], db)
    graded = fairline.alerts(db).drop_nulls("profit").sql("SELECT * FROM self WHERE stake > 0")
    record = Record.from_bets(bets_from_alerts(db))
    assert (record.bets, record.events) == (len(graded), graded["event_id"].n_unique())
    assert record.profit == approx((graded["stake"] * graded["profit"]).sum())
    assert record.effective_bets <= record.events


def test_totals_are_no_bets_but_bets_on_totals_are(tmp_path):
    lines = ["Market,Odds,Stake,Profit", "Totals,2,10,(10.00)", "Totals,2,10,($10.00)", "Subtotal,2,20,(20.00)"]
    lines += ["Totals,3,5,10", "TOTAL,2.33,25,-10"]
    (tmp_path / "bets.csv").write_text("\n".join(lines))
    assert [bet.profit for bet in read_bets(tmp_path / "bets.csv")] == [-10, -10, 10]


def test_a_bookmakers_statuses_and_a_column_left_out(tmp_path):
    text = (
        "status,odds,amount,net\nSETTLED_WIN,2.1,50,9\nSettled - lost,1.9,50,9\nSETTLED_VOID,2,50,0\nSETTLED_VOID,,50,0"
    )
    assert read(tmp_path, text, columns={"profit": ""}) == [(2.1, 50, 55), (1.9, 50, -50)]

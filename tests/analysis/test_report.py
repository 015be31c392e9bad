"""The report, against figures worked by hand."""

import json
import math
import sys
from datetime import timedelta

import polars as pl
import pytest
from click.testing import CliRunner
from pytest import approx
from scipy.optimize import brentq

import fairline
from fairline import synthetic
from fairline.analysis.report import performance, staking
from fairline.analysis.report.intervals import ratios
from fairline.cli import main
from scenes import CROWD, at
from whole_database import new_database

EVEN = dict(home=1.95, away=1.95)
FAIR_BOOKS = (*CROWD, "pinnacle")


def run(db, *options):
    return CliRunner().invoke(main, ["report", "--db", str(db), *map(str, options)])


def power_devig(first, second):
    return first ** -brentq(lambda k: first**-k + second**-k - 1, 0.5, 2)


def one_alert(scene, book="soft"):
    """Home at 2.12, when the fair price is about 2. Every book closes at evens, so its CLV is 6%."""
    scene.quote(70, FAIR_BOOKS, **EVEN).quote(70, book, home=2.12, away=1.75)
    return scene.quote(119, (*FAIR_BOOKS, book), **EVEN)


def bets(*rows):
    """Each is the minute placed, the minute of the start, the stake and the profit."""
    rows = [(at(placed), at(start), stake, float(profit)) for placed, start, stake, profit in rows]
    return pl.DataFrame(rows, ["placed_ts", "final_start_time", "stake", "profit"], orient="row")


@pytest.fixture(scope="module")
def season(tmp_path_factory):
    folder, generated = tmp_path_factory.mktemp("season"), synthetic.generate(30, polls=40)
    generated.ticks.write_parquet(folder / "ticks.parquet")
    generated.results.write_csv(folder / "results.csv", datetime_format="%Y-%m-%dT%H:%M:%SZ")
    fairline.replay([folder / "ticks.parquet", folder / "results.csv"], folder / "db", model="starting")
    return folder / "db"


def test_one_winning_alert(scene):
    one_alert(scene).replay(scene.results(100, 90))
    report, [(stake,)] = fairline.report(scene.db), scene.alerts("stake")
    assert report.summary.select("alerts", "clv", "profit", "clv_lo").row(0) == (
        1,
        approx(0.06, abs=1e-4),
        approx(1.12),
        None,
    )
    assert report.breakdown["group"].to_list() == ["soft", "basketball_nba", "h2h", "2 to 3", "under 1 h"]
    assert report.staking["final"].to_list() == approx([1000 + 1120 * stake] * 2)
    assert not report.notes


@pytest.mark.slow
def test_groups_add_up_and_every_missing_clv_has_a_reason(season):
    report = fairline.report(season)
    alerts, missing, clv = fairline.sql("SELECT count(*), count(*) - count(clv), sum(clv) FROM alerts", season).row(0)
    totals = report.breakdown.group_by("by").agg(pl.sum("alerts", "total_clv")).drop("by")
    assert totals.rows() == [(alerts, approx(clv))] * 5
    assert report.no_clv["alerts"].sum() == missing
    assert report.running_totals["clv"][-1] == approx(clv)
    assert fairline.report(season).summary["clv_lo"].item() == approx(report.summary["clv_lo"].item(), abs=1e-12)


def test_a_lay_is_banded_by_the_odds_that_it_backs():
    alert = dict(event_id="a", book="b", sport=None, market="h2h", side="lay", price=1.2, in_play=False, edge=0.03)
    alerts = pl.DataFrame(
        [alert | dict(ts=at(0), start_time=at(360), clv=0.01, profit=-1.0)], schema_overrides={"sport": pl.String}
    )
    assert performance.breakdown(alerts)["group"].to_list() == ["b", "unknown", "h2h", "5 and over", "6 to 24 h"]


@pytest.mark.parametrize("bets_per_event", [1, 25])
def test_an_interval_counts_events_and_not_bets(bets_per_event):
    rows = pl.DataFrame({"event_id": list(range(400)) * bets_per_event, "all": 0})
    result = ratios(rows, ["all"], "mean", pl.col("event_id") % 2 * 2 - 1, pl.lit(1))
    assert result.drop("all").row(0) == approx((0, -1.96 / 20, 1.96 / 20), abs=0.012)


def test_kelly_compounds_only_what_has_settled():
    # The second bet is placed while the first game is on, and the third once both have settled.
    paths = staking.bankrolls(bets((0, 60, 0.1, 1), (90, 120, 0.2, -1), (400, 500, 0.3, 0.5)), 1000.0)
    assert paths.filter(plan="kelly")["bankroll"].to_list() == approx([1000, 1100, 900, 1035])
    assert paths.filter(plan="level")["bankroll"].to_list() == approx([1000, 1200, 1000, 1100])
    assert staking.compare(paths).select("staked", "final", "max_drawdown").rows() == [
        approx((570, 1035, 2 / 11)),
        approx((600, 1100, 1 / 6)),
    ]


def test_no_more_is_staked_than_the_bankroll_holds():
    paths = staking.bankrolls(bets((0, 60, 0.6, -1), (1, 60, 0.6, -1)), 1000.0)
    assert staking.compare(paths).select("staked", "final", "max_drawdown").rows() == [(1000, 0, 1)] * 2


@pytest.mark.slow
def test_scores_of_each_book_and_of_the_inside_line(scene):
    scene.quote(119, "pinnacle", home=1.8, away=2.1).quote(119, "betfair_ex_uk", home=1.84, away=2.06)
    scene.quote(119, "soft", home=1.7, away=2.15).replay(scene.results(90, 100))
    report = fairline.report(scene.db)
    home = {
        "posterior": scene.fair(),
        "inside line": power_devig(1.84, 2.1),
        "pinnacle": power_devig(1.8, 2.1),
        "betfair_ex_uk": power_devig(1.84, 2.06),
        "soft": power_devig(1.7, 2.15),
    }
    scores = {source: rest for source, *rest in report.scores["source", "log", "brier", "calibration_error"].rows()}
    assert scores == {source: approx([-math.log(1 - p), p**2, p]) for source, p in home.items()}
    assert report.sharp_books["book"].to_list() == ["pinnacle", "betfair_ex_uk"]
    assert report.calibration.filter(source="soft")["bin", "observed"].rows() == [(0.4, 1), (0.5, 0)]


@pytest.mark.slow
def test_a_book_is_compared_with_the_posterior_on_its_own_games(scene):
    scene.quote(119, CROWD, home=1.25, away=4.0)
    first = scene.results(100, 90).rename(scene.folder / "first.csv")
    scene.event["event_id"] = "g2"
    scene.quote(119, (*CROWD, "delta"), **EVEN).replay(first, scene.results(100, 90))
    scores = fairline.report(scene.db).scores
    assert scores.filter(source="delta")["games", "posterior_log"].row(0) == (1, approx(math.log(2)))
    assert scores.filter(source="alpha")["games", "log"].row(0) == (2, approx(-math.log(power_devig(1.25, 4) / 2) / 2))


@pytest.mark.slow
def test_each_book_is_scored_on_its_own_line_and_a_push_is_not_scored(scene):
    scene.quote(119, CROWD, "spreads", -3, **EVEN).quote(119, "delta", "spreads", -3.5, home=2.05, away=1.85)
    scene.replay(scene.results(103, 100))
    assert fairline.report(scene.db).scores["source", "log"].rows() == [
        ("delta", approx(-math.log(power_devig(1.85, 2.05))))
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("delay", "status"), [("30s", "confirmed"), ("2m", "unconfirmed"), (timedelta(minutes=10), "gone"), ("1h", "gone")]
)
def test_a_delay_counts_only_prices_that_were_still_there(scene, delay, status):
    one_alert(scene).quote(71, "alpha", home=1.94, away=1.95).quote(80, "soft", **EVEN).replay(scene.results(100, 90))
    report = fairline.report(scene.db, delay=delay)
    assert report.after_delay["status", "alerts"].rows() == [(status, 1)]
    assert report.summary["alerts"].sum() == (status != "gone")
    assert ("too coarse" in run(scene.db, "--delay", delay if isinstance(delay, str) else "10m").stdout) == (
        status == "unconfirmed"
    )


@pytest.mark.slow
@pytest.mark.parametrize("delay", ["30", "soon", "-1m", "", "9999y", 30])
def test_a_bad_delay_is_refused(season, delay):
    with pytest.raises(fairline.FairlineError, match="such as 30s"):
        fairline.report(season, delay=delay)


@pytest.mark.slow
def test_empty_and_unsettled_databases_say_what_they_need(scene):
    page = scene.folder / "page.html"
    new_database(scene.db).close()
    assert "no alerts yet" in run(scene.db, "--html", page, "--delay", "30s").stdout
    scene.quote(70, FAIR_BOOKS, **EVEN).quote(70, "soft", home=2.12, away=1.75).replay()
    text = run(scene.db, "--html", page).stdout
    assert "not started" in text
    assert "Replay a results file" in text
    assert "Replay a results file" in page.read_text(encoding="utf-8")


@pytest.mark.slow
def test_json_and_the_page_show_the_same_figures(season, tmp_path):
    figures = json.loads(run(season, "--json", "--html", tmp_path / "page.html").stdout)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert f"<strong>{figures['summary'][0]['clv']:+.2%}</strong>" in page
    assert page.count("<svg") == 2 * 2 + 2 + len(synthetic.BOOKS)
    assert page.count("href=") == page.count('href="#')
    assert "src=" not in page
    assert all(f"<td>{name}</td>" in page for name in ("Slow", "Moneyline"))
    assert not any(key in page for key in ("h2h", "americanfootball"))


@pytest.mark.slow
def test_names_from_feeds_stay_text(scene):
    one_alert(scene, "<script>$x^$</script>").replay(scene.results(100, 90))
    assert run(scene.db, "--html", scene.folder / "page.html").exit_code == 0
    page = (scene.folder / "page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page


@pytest.mark.slow
def test_mistakes_with_the_page_are_named(season, tmp_path, monkeypatch):
    assert "is the database" in run(season, "--html", season).stderr
    assert "cannot write" in run(season, "--html", tmp_path / "absent" / "page.html").stderr
    monkeypatch.delitem(sys.modules, "fairline.analysis.report.page")
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert "pip install 'fairline[plots]'" in run(season, "--html", tmp_path / "page.html").stderr

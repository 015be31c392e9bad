import pytest

import fairline
from scenes import CROWD, at

pytestmark = pytest.mark.slow

EVEN = dict(home=1.91, away=1.91)
APART = dict(home=1.80, away=2.03)


def shares(scene, **where):
    packets = fairline.explain("g1", scene.db).filter(outcome="home", **where)
    return dict(packets.select("book", "share").iter_rows())


def test_a_sharp_book_counts_for_more(scene):
    scene.quote(0, ["pinnacle", "alpha"], **EVEN).replay()
    assert shares(scene) == pytest.approx({"pinnacle": 5 / 6, "alpha": 1 / 6})


def test_copies_share_one_vote(scene):
    scene.quote(0, ["lowvig", "betonlineag", "alpha"], **EVEN).replay()
    assert shares(scene) == pytest.approx({"lowvig": 0.25, "betonlineag": 0.25, "alpha": 0.5})


def test_a_book_that_moved_away_outweighs_one_that_always_stood_apart(scene):
    scene.quote(0, [*CROWD, "mover"], **EVEN).quote(0, "stubborn", **APART).quote(30, "mover", **APART).replay()
    share = shares(scene)
    assert share["mover"] > 1.4 * share["stubborn"]


def test_wide_margins_and_low_limits_count_for_less(scene):
    scene.quote(0, "alpha", **EVEN).quote(0, "wide", home=1.75, away=1.75).quote(
        0, "small", extra=dict(limit=5), **EVEN
    )
    scene.replay()
    share = shares(scene)
    assert share["alpha"] > 1.5 * max(share["wide"], share["small"])


def test_the_interval_narrows_toward_the_start_however_many_books_agree(scene):
    books = [f"book{number}" for number in range(100)]
    scene.quote(-7200, books, **EVEN).quote(60, books, home=1.90, away=1.90).replay()
    early, late = scene.sql("SELECT nu FROM fair_prices WHERE outcome = 'home' ORDER BY ts")
    assert (*early, *late) == pytest.approx((130, 2500), rel=0.05)


def test_a_key_number_is_worth_more_than_another(scene):
    scene.event["sport"] = "americanfootball_nfl"
    for line in (-2.5, -3.5, -4.5, -5.5):
        scene.quote(0, "ladder", "alternate_spreads", line, home=1.5)
    scene.quote(0, CROWD, "spreads", -3.5, **EVEN).replay()
    chance = {line: scene.fair(market="alternate_spreads", where=f"line = {line}") for line in (-2.5, -3.5, -4.5, -5.5)}
    assert chance[-3.5] == pytest.approx(0.5)
    assert chance[-2.5] - chance[-3.5] > 2.5 * (chance[-4.5] - chance[-5.5]) > 0


@pytest.mark.parametrize(
    ("sport", "market", "line", "soft_line"),
    [
        ("americanfootball_nfl", "spreads", -3.5, -2.5),
        ("basketball_nba", "totals", 224.5, 219.5),
        ("baseball_mlb", "totals", 9.5, 8.5),
        ("icehockey_nhl", "totals", 6.0, 5.5),
        ("soccer_epl", "spreads", -0.75, -0.5),
    ],
)
def test_a_lone_line_is_priced_from_the_others(scene, sport, market, line, soft_line):
    scene.event["sport"] = sport
    prices = dict(over=1.95, under=1.95) if market == "totals" else dict(home=1.95, away=1.95)
    scene.quote(0, CROWD, market, line, **prices).quote(0, "soft", market, soft_line, **prices).replay()
    assert scene.alerts("book, outcome, line") == [("soft", next(iter(prices)), soft_line)]


def test_a_sport_with_no_distribution_compares_equal_lines_only(scene):
    scene.event["sport"] = "darts"
    scene.quote(0, CROWD, "spreads", -3.5, **EVEN).quote(0, "soft", "spreads", -2.5, **EVEN).replay()
    assert scene.sql("SELECT DISTINCT fair_prob FROM fair_prices") == [(0.5,)]


def test_a_new_main_line_replaces_the_old_but_a_ladder_stands(scene):
    for market in ("spreads", "alternate_spreads"):
        scene.quote(0, "alpha", market, -2.5, **EVEN).quote(1, "alpha", market, -3.5, **EVEN)
    scene.replay()
    assert scene.sql("SELECT DISTINCT ts, market, abs(line) FROM ticks WHERE price IS NULL") == [
        (at(1), "spreads", 2.5)
    ]


def test_a_soccer_handicap_and_total_inform_the_match_odds(scene):
    scene.event["sport"] = "soccer_epl"
    scene.quote(0, CROWD, home=2.6, away=2.6, draw=3.6).quote(0, "pinnacle", "totals", 2.5, over=1.9, under=2.0)
    scene.quote(10, "pinnacle", "spreads", -0.25, home=2.1, away=1.82).replay()
    (before,), (after,) = scene.sql(
        "SELECT fair_prob FROM fair_prices WHERE market = 'h2h' AND outcome = 'home' ORDER BY ts"
    )
    assert after > before + 0.005


def test_each_player_has_a_posterior_and_one_side_of_a_prop_can_be_judged(scene):
    for player, over, under in (("Ames", 1.91, 1.91), ("Boyd", 1.5, 2.6)):
        scene.quote(0, CROWD, "player_points", 20.5, dict(subject=player), over=over, under=under)
        scene.quote(0, "soft", "player_points", 20.5, dict(subject=player), over=2.1 if player == "Ames" else 1.5)
    scene.replay()
    assert scene.alerts("subject, outcome, round(edge, 6)") == [("Ames", "over", 0.05)]


def test_a_large_field_invents_no_edges_and_allows_for_omitted_long_shots(scene):
    weights = [0.97**rank for rank in range(150)]
    prices = fairline.add_margin([weight / sum(weights) for weight in weights], 0.3)
    field = {f"runner {rank}": price for rank, price in enumerate(prices)}
    scene.quote(0, "alpha", "outrights", **field).quote(
        0, ["bravo", "charlie"], "outrights", **dict(list(field.items())[:120])
    )
    scene.replay(alerts={"max_price": 10_000})
    assert scene.alerts() == []
    assert scene.sql("SELECT count(*), round(sum(fair_prob), 9), min(sources) FROM fair_prices") == [(150, 1, 3)]
    assert scene.fair("runner 0", "outrights") == pytest.approx(weights[0] / sum(weights), rel=0.001)


def test_a_market_past_its_limit_rejects_the_excess(scene):
    summary = scene.quote(0, "alpha", "outrights", **{f"runner {rank}": 400.0 for rank in range(510)}).replay()
    assert (summary.changes, summary.rejected) == (500, {"market too large": 1})


def test_explain_shows_the_posterior_as_it_was(scene):
    scene.quote(0, CROWD, **EVEN).quote(10, "alpha", **APART).quote(130, CROWD, home=1.2, away=4.5).replay()
    for moment, minute in ((at(5), 0), (None, 10), (at(500), 130)):
        packets = fairline.explain("owls", scene.db, at=moment).filter(outcome="home")
        assert packets["fair_prob"][0] == pytest.approx(scene.fair(where=f"ts = '{at(minute)}'"))
        assert (packets["share"] * packets["prob"]).sum() == pytest.approx(packets["fair_prob"][0], abs=1e-4)
    with pytest.raises(fairline.FairlineError, match="no complete market by"):
        fairline.explain("g1", scene.db, at=at(-1))


def test_a_place_markets_chances_sum_to_its_winners(scene):
    scene.quote(0, CROWD, "top_2", Ash=1.25, Birch=1.6, Cedar=2.4, Damson=4.0)
    scene.quote(0, "soft", "top_2", Ash=1.2, Birch=1.55, Cedar=2.75, Damson=4.0).replay()
    assert scene.sql("SELECT round(sum(fair_prob), 9) FROM fair_prices") == [(2,)]
    assert scene.alerts("outcome, round(edge - (fair_prob * price - 1), 9)") == [("Cedar", 0)]


def test_past_the_limit_of_open_markets_only_new_ones_are_rejected(scene, monkeypatch):
    monkeypatch.setattr("fairline.engine.engine.MAX_OPEN_MARKETS", 2)
    for minute, market in enumerate(["h2h", "first_half", "second_half"]):
        scene.quote(minute, "alpha", market, **EVEN)
    summary = scene.quote(5, "alpha", **APART).replay()
    assert (summary.changes, summary.rejected) == (6, {"too many markets": 1})


def test_thousands_of_props_on_one_event_stay_apart(scene):
    for minute, book in enumerate(["alpha", "bravo"]):
        for player in range(3000):
            scene.quote(minute, book, "player_points", 20.5, {"subject": f"p{player}"}, over=1.9, under=1.9)
    scene.replay()
    assert scene.sql("SELECT count(DISTINCT subject), count(*) FROM fair_prices WHERE sources = 2") == [(3000, 6000)]

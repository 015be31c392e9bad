"""Ice hockey totals and handicaps that leave out overtime, found from each book's moneylines."""

import pytest

import fairline
from scenes import CROWD, at

pytestmark = pytest.mark.slow

TWO_WAY, THREE_WAY = dict(home=1.7, away=2.25), dict(home=2.15, away=2.85, draw=4.2)
LONG_OVER = dict(over=2.1, under=1.75)
STANDING = """
    SELECT DISTINCT market FROM (
        SELECT market, arg_max_null(price, step) AS last FROM price_history WHERE book = '{}' AND market NOT LIKE 'h2h%'
        GROUP BY market, line, outcome
    ) WHERE last IS NOT NULL ORDER BY 1"""


@pytest.fixture
def hockey(scene):
    scene.event["sport"] = "icehockey_nhl"
    return scene.quote(0, CROWD, "totals", 5.5, over=1.8, under=2.06).quote(0, CROWD, **TWO_WAY)


def markets(scene, book):
    return [market for (market,) in scene.sql(STANDING.format(book))]


def test_a_book_whose_only_moneyline_has_a_draw_is_kept_apart(hockey):
    hockey.quote(1, ("euro", "nordic"), "totals", 5.5, **LONG_OVER).quote(
        1, "euro", "spreads", -0.5, home=2.1, away=1.75
    )
    hockey.quote(1, "euro", **THREE_WAY).quote(1, "nordic", "h2h_3_way", **THREE_WAY).replay()
    assert markets(hockey, "nordic") == ["totals_regulation"]
    assert (hockey.alerts(), markets(hockey, "euro")) == ([], ["spreads_regulation", "totals_regulation"])


def test_a_three_way_line_beside_a_moneyline_or_at_a_known_book_changes_nothing(hockey):
    hockey.quote(1, ("local", "betmgm"), "h2h_3_way", **THREE_WAY).quote(1, "local", **TWO_WAY)
    hockey.quote(1, "plain", "h2h_p1", **THREE_WAY)
    hockey.quote(1, ("local", "betmgm", "plain"), "totals", 5.5, over=1.87, under=1.98)
    hockey.quote(2, "local", "totals", 5.5, **LONG_OVER).replay()
    assert hockey.sql("SELECT DISTINCT market FROM ticks WHERE market LIKE 'totals%'") == [("totals",)]
    assert hockey.alerts() == [("local", "over", 2.1)]


def test_other_sports_are_left_alone(scene):
    scene.quote(0, "euro", **THREE_WAY).quote(0, "euro", "totals", 210.5, **LONG_OVER).replay()
    assert markets(scene, "euro") == ["totals"]


@pytest.mark.parametrize("runs", [1, 3])
def test_prices_that_were_misread_are_withdrawn_in_every_run(hockey, runs):
    hockey.quote(1, "euro", "totals", 5.5, over=1.82, under=2.0).quote(2, "euro", **THREE_WAY)
    hockey.quote(1, "local", "h2h_3_way", **THREE_WAY).quote(1, "local", "totals", 5.5, over=1.8, under=2.06)
    hockey.quote(2, "local", **TWO_WAY).quote(3, "local", "totals", 5.5, over=1.8, under=2.06)
    hockey.quote(3, "euro", "totals", 5.5, **LONG_OVER)
    for last in (1, 2, 3)[-runs:]:  # the file grows
        rows = [row for row in hockey.rows if row["ts"] <= at(last)]
        assert not fairline.replay(hockey.write(rows=rows), hockey.db).rejected
    assert (markets(hockey, "euro"), markets(hockey, "local")) == (["totals_regulation"], ["totals"])
    assert (hockey.alerts(), hockey.sql("SELECT count(*) FROM ticks")) == ([], [(32,)])

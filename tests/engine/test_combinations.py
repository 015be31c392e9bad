"""Arbitrages and middles."""

import pytest

from scenes import CROWD, at

pytestmark = pytest.mark.slow

EVENS, OVER_UNDER = dict(home=1.91, away=1.91), dict(over=1.91, under=1.91)


def sides(scene, columns="book, outcome, price"):
    return scene.sql(f"SELECT {columns} FROM arbitrages ORDER BY ts, book, outcome")


def test_an_arbitrage_has_stakes_that_pay_alike_and_ends_with_a_price(scene):
    scene.quote(0, CROWD, **EVENS).quote(1, "east", home=2.04, away=1.8).quote(1, "west", home=1.8, away=2.02).replay()
    scene.quote(2, "alpha", home=1.9, away=1.92).quote(3, "west", **EVENS).replay()
    assert sides(scene, "kind, book, ts, closed_ts") == [("arbitrage", book, at(1), at(3)) for book in ("east", "west")]
    for payout, sure, expected in sides(scene, "stake * price, one_side_return, expected_return"):
        assert (
            payout - 1 == pytest.approx(sure) == pytest.approx(expected) == pytest.approx(1 / (1 / 2.04 + 1 / 2.02) - 1)
        )


def test_three_outcomes_and_a_lay(scene):
    scene.event["sport"] = "soccer_epl"
    scene.quote(0, CROWD, home=2.9, away=2.9, draw=2.9)
    for book, outcome in zip(("east", "north", "west"), ("home", "draw", "away"), strict=True):
        scene.quote(0, book, **dict(home=2.8, away=2.8, draw=2.8) | {outcome: 3.1})
    scene.quote(1, "matchbook", home=2.9, away=2.9, draw=2.9).quote(
        1, "matchbook", extra={"side": "lay"}, home=2.96
    ).replay()
    assert [row[0] for row in sides(scene, "book || ' ' || side")] == [
        *("east back", "north back", "west back"),
        *("east back", "matchbook lay"),
    ]


def test_a_middle_has_its_chance_and_expected_return(scene):
    scene.quote(0, CROWD, "totals", 222.5, **OVER_UNDER).quote(0, "low", "totals", 220.5, **OVER_UNDER)
    scene.quote(0, "high", "totals", 224.5, **OVER_UNDER).replay()
    [(kind, chance, loss, expected), _] = sides(scene, "kind, middle_prob, one_side_return, expected_return")
    assert sides(scene, "book, outcome") == [("high", "under"), ("low", "over")]
    assert (kind, chance, loss) == ("middle", pytest.approx(0.086, abs=0.006), pytest.approx(-0.045))
    assert expected == pytest.approx(chance * 0.91 + (1 - chance) * loss)


@pytest.mark.parametrize("fault", ["swapped", "not my book", "in play", "unsupported"])
def test_they_obey_an_alert_s_guards(scene, fault):
    minute = 130 if fault == "in play" else 1
    scene.quote(minute - 1, CROWD[: 1 if fault == "unsupported" else 3], home=1.8, away=2.1)
    if fault == "swapped":
        scene.quote(0, "soft", home=1.8, away=2.1).quote(1, "soft", home=2.1, away=1.8)
    else:
        scene.quote(minute, "soft", home=1.96, away=1.86)
    scene.replay(books={"inform_only": ["soft"] if fault == "not my book" else []})
    assert sides(scene) == []

"""Two sources' listings of the same teams, five minutes apart."""

from datetime import timedelta

import pytest

import fairline
from fairline.matching.assigner import PRICES_DIFFER
from scenes import CROWD, at

pytestmark = pytest.mark.slow

FIRST = dict(event_id="a", sport="baseball_mlb", home="Chicago Cubs", away="New York Mets")
SECOND = dict(event_id="b", sport="baseball", home="Mets", away="Cubs", start_time=at(125))
GAME_1, GAME_2 = dict(home=1.8, away=2.1), dict(Cubs=2.1, Mets=1.8)
VERDICT = "SELECT status, source_id, reason FROM matches"


def replay_in_two_runs(scene):
    fairline.replay(scene.write("early.csv", [row for row in scene.rows if row["ts"] < at(2)]), scene.db)
    fairline.replay(scene.write("late.csv", [row for row in scene.rows if row["ts"] >= at(2)]), scene.db)


ORDERS = {
    "priced at once": lambda s: s.quote(0, CROWD, extra=FIRST, **GAME_1).quote(2, "soft", extra=SECOND, **GAME_2),
    "a total first": lambda s: (
        s.quote(0, CROWD, extra=FIRST, **GAME_1)
        .quote(1, "soft", "totals", 8.5, SECOND, over=1.9, under=1.9)
        .quote(2, "soft", extra=SECOND, **GAME_2)
    ),
    "the older priced last": lambda s: (
        s.quote(0, "alpha", "totals", 8.5, FIRST, over=1.9, under=1.9)
        .quote(1, "soft", extra=SECOND, **GAME_2)
        .quote(2, CROWD, extra=FIRST, **GAME_1)
    ),
    "a side at a time": lambda s: (
        s.quote(0, CROWD, extra=FIRST, **GAME_1)
        .quote(1, "soft", extra=SECOND, Mets=1.8)
        .quote(2, "soft", extra=SECOND, Cubs=2.1)
    ),
    "in one step": lambda s: (
        s.quote(0, "alpha", "totals", 8.5, FIRST, over=1.9, under=1.9)
        .quote(2, "soft", extra=SECOND, **GAME_2)
        .quote(2, CROWD, extra=FIRST, **GAME_1)
    ),
}


@pytest.mark.parametrize("restart", [False, True])
def test_different_prices_keep_them_apart(scene, restart):
    for day, (order, quote) in enumerate(ORDERS.items()):
        first = len(scene.rows)
        quote(scene).quote(3, "soft", extra=SECOND | dict(start_time=at(120)), **GAME_2)
        for row in scene.rows[first:]:
            row.update(event_id=f"{order} {row['event_id']}", start_time=row["start_time"] + timedelta(day))
    replay_in_two_runs(scene) if restart else scene.replay()
    assert sorted(scene.sql(VERDICT)) == [("doubtful", f"{order} b", PRICES_DIFFER) for order in sorted(ORDERS)]
    assert scene.alerts() == []


@pytest.mark.parametrize("restart", [False, True])
def test_like_prices_make_one_game_and_a_later_gap_is_an_edge(scene, restart):
    scene.quote(0, CROWD, extra=FIRST, **GAME_1).quote(2, "soft", extra=SECOND, Cubs=1.77, Mets=2.12)
    scene.quote(3, "soft", extra=SECOND, Cubs=2.02, Mets=1.85)
    replay_in_two_runs(scene) if restart else scene.replay()
    assert (scene.sql(VERDICT), scene.alerts()) == ([("merged", "b", None)], [("soft", "home", 2.02)])

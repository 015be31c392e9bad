"""Whose handicap a spread is, and which prices are its own."""

import pytest

from fairline.errors import FairlineError
from file_reading import read, rows, write

DAY = "2027-01-19"
SPREAD = "spread,spread_home_price,spread_away_price"


def home_lines(batch):
    return rows(batch.ticks.filter(outcome="home"), "line")


@pytest.mark.parametrize("spreads", [(-7, -3, 0), (7, 3, "PK"), (7, -3, 0), (-7, 3, 0)])
@pytest.mark.parametrize(
    ("header", "games"),
    [
        ("home,away,favorite", ("Owls,Red Foxes,foxes", "Bears,Lions,Bears", "Cats,Dogs,")),
        ("game,Fav", ("Foxes @ Owls,Foxes", "Lions @ Bears,home", "Dogs @ Cats,PICK")),
    ],
)
def test_the_named_favourite_gives_the_points(tmp_path, header, games, spreads):
    lines = (f"{DAY},{game},{spread},-110,-110" for game, spread in zip(games, spreads, strict=True))
    batch = read(write(tmp_path, f"date,{header},{SPREAD}", *lines))
    assert rows(batch.ticks, "line") == [7, -7, -3, 3, 0, 0] and batch.rejects.is_empty()


def test_a_favourite_that_is_neither_team_loses_only_its_spread(tmp_path):
    lines = f"{DAY},Owls,Foxes,Foxes,-7,1.9,1.9,3", f"{DAY},Bears,Lions,CHI,-3,1.9,1.9,1.6"
    batch = read(write(tmp_path, f"date,home,away,favourite,{SPREAD},home_ml", *lines))
    assert home_lines(batch) == [7, None, None]
    assert rows(batch.rejects, "line", "detail") == [(3, "the favourite 'CHI' is neither team")]


@pytest.mark.parametrize("spreads", [[7, 3.5], [-3] * 10])
def test_spreads_of_one_sign_may_be_the_favourites(tmp_path, spreads):
    lines = (f"{DAY},A{n},B{n},B{n},{spread},1.9,1.9" for n, spread in enumerate(spreads))
    path = write(tmp_path, f"date,home,away,giving,{SPREAD}", *lines)
    with pytest.raises(FairlineError, match=r"--column home_spread=.*--column favourite="):
        read(path)
    assert home_lines(read(path, columns={"home_spread": "spread"})) == spreads
    assert home_lines(read(path, columns={"favourite": "giving"})) == [abs(spread) for spread in spreads]


def test_a_spread_taken_as_the_home_teams_is_noted(tmp_path, caplog):
    batch = read(write(tmp_path, f"date,home,away,{SPREAD}", f"{DAY},A,B,-3,1.9,1.9", f"{DAY},C,D,2,1.9,1.9"))
    assert home_lines(batch) == [-3, 2] and "'spread' is, so it is taken as the home team's" in caplog.text


@pytest.mark.parametrize(
    ("header", "cells", "bet"),
    [
        ("handicap", "-1,1.95,1.95", ("spreads", -1)),
        ("handicap", '"-0.5,-1",1.95,1.95', ("spreads", -0.75)),
        ("line", "-0/0.5,1.7,2.2", ("spreads", -0.25)),
        ("AH", "-1.5,2.6,1.5", ("spreads", -1.5)),
        ("handicap", "-7.5,1.3,3.6", ("h2h", None)),
        ("line,over_odds", "2.25,1.9,1.9,1.9", ("totals", 2.25)),
    ],
)
def test_bare_prices_beside_a_handicap(tmp_path, header, cells, bet):
    batch = read(write(tmp_path, f"date,home,away,{header},home_odds,away_odds", f"{DAY},A,B,{cells}"))
    assert rows(batch.ticks, "market", "line")[0] == bet


@pytest.mark.parametrize(("header", "cells"), [("spread", "-7,1.9,1.9"), ("handicap", "-1.5,2.6,1.5")])
def test_bare_prices_that_could_be_either_are_refused(tmp_path, header, cells):
    with pytest.raises(FairlineError, match="--column home_spread_odds="):
        read(write(tmp_path, f"date,home,away,{header},home_odds,away_odds", f"{DAY},A,B,{cells}"))

"""A score in one cell."""

import pytest

from file_reading import read, rows, write


def table(folder, header, *games):
    return write(folder, f"date,{header}", *(f"2027-01-{10 + day},{game}" for day, game in enumerate(games)))


def scores(path, **columns):
    return rows(read(path, columns=columns).results, "home_score", "away_score")


def test_it_is_read_where_the_home_team_is_first(tmp_path):
    games = "A,B,2,3.4,4,0-1,2-1,", "A,B,2,3.4,4,,,", "A,B,2,3.4,4,,0-0,Postponed", "A,B,2,3.4,4,,2-1 aet,"
    batch = read(table(tmp_path, "Home,Away,1,X,2,HT Score,Score,status", *games))
    assert batch.results.rows() == [("2027-01-10-a-v-b", 2, 1)]
    assert rows(batch.rejects, "line", "reason") == [(5, "bad result")]
    assert scores(table(tmp_path, "game,home_ml,result", "A v B,2,27:10", "A v B,2,14 - 21")) == [(27, 10), (14, 21)]


@pytest.mark.parametrize(
    ("header", "teams", "second"), [("game", "B @ A", 14), ("away,home", "B,A", 14), ("home,away", "A,B", 24)]
)
def test_an_order_in_doubt_is_asked_for(tmp_path, caplog, header, teams, second):
    path = table(tmp_path, f"{header},home_ml,score", f"{teams},2,27-10", f"{teams},2,{second}-21")
    assert scores(path) == [] and "--column away_home_score='score'" in caplog.text
    assert scores(path, away_home_score="score") == [(10, 27), (21, second)]


def test_in_a_table_of_results(tmp_path, caplog):
    path = write(tmp_path, "id,status,score", "g,Final,2-1")
    assert scores(path) == [] and "--column home_away_score='score'" in caplog.text
    assert scores(path, home_away_score="score") == [(2, 1)]

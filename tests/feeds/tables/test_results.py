import pytest

from file_reading import read, rows, write


def test_a_table_of_results(tmp_path):
    lines = ["Week 3", "ID;Home Team;Away Team;Home Score;Away Score", "g1;A;B;3;1", "g2;A;C;;", "g3;B;C;2;x"]
    batch = read(write(tmp_path, *lines, "g4;C;A;0,0;7", encoding="utf-16"))
    assert batch.results.rows() == [("g1", 3, 1), ("g4", 0, 7)]
    assert rows(batch.rejects, "line", "reason", "detail") == [(5, "bad result", "'2' to 'x' for 'g3'")]


@pytest.mark.parametrize(
    ("header", "cell", "status", "counts"),
    [
        ("status", "Postponed (rain)", "postponed", None),
        ("Game Status", "STATUS_CANCELED", "cancelled", None),
        ("status", "W/O", "cancelled", None),
        ("status", "In Progress", "in_play", None),
        ("status", "Match Abandoned", "abandoned", None),
        ("status", "Final/OT", "finished", "overtime"),
        ("status", "FT", "finished", "regulation"),
        ("status", "", "finished", None),
        ("completed", "FALSE", "scheduled", None),
        ("completed", "1.0", "finished", None),
        ("Comment", "Ret.", "retired", None),
        ("notes", "postponed from May", "finished", None),
        ("extra_time", "yes", "finished", "overtime"),
        ("round", "Group B", "finished", "group"),
    ],
)
def test_a_result_says_where_its_game_stands_and_only_a_final_score_is_kept(tmp_path, header, cell, status, counts):
    batch = read(write(tmp_path, f"id,home_score,away_score,{header}", f"g1,2,1,{cell}"))
    assert rows(batch.settlements, "result", "outcome") == [(status, counts)]
    assert batch.results.rows() == ([("g1", 2, 1)] if status == "finished" else [])


def test_an_unknown_status_is_refused_and_a_total_row_is_left_out(tmp_path):
    batch = read(write(tmp_path, "id,home_score,away_score,status", "g1,2,1,Hmm", "g2,1,0,", "TOTAL:,3,1,"))
    assert batch.results.rows() == [("g2", 1, 0)]
    assert rows(batch.rejects, "line", "detail") == [(2, "'Hmm' is not understood as `status` for 'g1'")]


def test_a_table_of_statistics(tmp_path):
    lines = ["g1;Ann Ash;Player_Points;2,5", "g1;Bea Birch;player_points;x", "g1;;player_points;1"]
    batch = read(write(tmp_path, "Game ID;Player;Market;Value", *lines, "Total;;;3,5"))
    assert rows(batch.settlements, "subject", "market", "line") == [
        ("Ann Ash", "player_points", 2.5),
        ("Bea Birch", "player_points", None),
    ]
    assert rows(batch.rejects, "line", "reason") == [(3, "bad statistic"), (4, "bad statistic")]

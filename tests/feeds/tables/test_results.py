from file_reading import read, rows, write


def test_a_table_of_results(tmp_path):
    lines = ["Week 3", "ID;Home Team;Away Team;Home Score;Away Score", "g1;A;B;3;1", "g2;A;C;;", "g3;B;C;2;x"]
    batch = read(write(tmp_path, *lines, "g4;C;A;0,0;7", encoding="utf-16"))
    assert batch.results.rows() == [("g1", 3, 1), ("g4", 0, 7)]
    assert rows(batch.rejects, "line", "reason", "detail") == [(5, "bad result", "'2' to 'x' for 'g3'")]

import json

from file_reading import read, rows, write


def test_a_scores_reply_gives_completed_games_by_team_name(tmp_path):
    scores = [{"name": "Foxes", "score": "99"}, {"name": "Owls", "score": "101"}]
    game = {"id": "g1", "home_team": "Owls", "away_team": "Foxes", "completed": True, "scores": scores}
    games = [game, game | {"id": "g2", "completed": False}, game | {"id": "g3", "scores": None}, {"id": 4}]
    batch = read(write(tmp_path, json.dumps(games, indent=2)))
    assert batch.results.rows() == [("g1", 101, 99)]
    assert rows(batch.rejects, "reason") == ["bad event"]

"""Results from the replies of /scores."""

from collections.abc import Iterator

import msgspec
import polars as pl

from fairline.feeds.files.input_file import InputFile
from fairline.feeds.odds_api.files import documents
from fairline.feeds.odds_api.reply import raw_events
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.json_text import JSON_ERRORS, json_fault, json_keys
from fairline.feeds.parsing.scores import results_of
from fairline.feeds.parsing.statistics import OnReject
from fairline.feeds.rejects import excerpt
from fairline.ticks import RESULTS, Batch, Status


class _Score(msgspec.Struct):
    name: str
    score: str | int


class _Game(msgspec.Struct):
    id: str
    home_team: str | None = None
    away_team: str | None = None
    completed: bool = False
    scores: list[_Score] | None = None


def is_scores(file: InputFile, options: ReadOptions) -> bool:
    return {"completed", "scores"} <= json_keys(file.head)


def read_scores_replies(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    for line, reply in documents(file):
        yield results_in_reply(reply, line, file.reject)


def results_in_reply(reply: bytes, line: int, reject: OnReject) -> Batch:
    try:
        games = raw_events(reply)
    except JSON_ERRORS as error:
        reject(line, *json_fault(error, reply))
        games = []
    rows = []
    for raw in games:
        try:
            game = msgspec.json.decode(raw, type=_Game)
        except JSON_ERRORS as error:
            reject(line, "bad event", f"{error}: {excerpt(bytes(raw))}")
            continue
        if game.scores:  # a game that has yet to start has none
            scores: dict[str | None, str] = {entry.name: str(entry.score) for entry in game.scores}
            status = Status.FINISHED if game.completed else Status.IN_PLAY
            rows.append((game.id, scores.get(game.home_team, "?"), scores.get(game.away_team, "?"), status, line))
    schema = dict.fromkeys((*RESULTS, "status"), pl.String) | {"row": pl.Int64}
    return results_of(pl.DataFrame(rows, schema, orient="row"), reject)

"""Final scores, from a table or from an Odds API scores reply."""

from collections.abc import Callable, Iterator

import msgspec
import polars as pl

from fairline.feeds.files.input_file import InputFile
from fairline.feeds.files.table import find_table, read_table
from fairline.feeds.odds_api.files import documents
from fairline.feeds.odds_api.reply import JSON_ERRORS, json_fault, raw_events
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing import names
from fairline.feeds.parsing.cells import is_blank, translate
from fairline.feeds.parsing.columns import RESULT_FIELDS, TICK_FIELDS, find_fields
from fairline.feeds.parsing.json_text import json_keys
from fairline.feeds.rejects import quote
from fairline.ticks import RESULTS, Batch

OnReject = Callable[[int, str, str], None]  # the line, the reason and the detail

_MAX_SCORE = 100_000


class _Score(msgspec.Struct):
    name: str
    score: str | int


class _Game(msgspec.Struct):
    id: str
    home_team: str | None = None
    away_team: str | None = None
    completed: bool = False
    scores: list[_Score] | None = None


def is_table(file: InputFile, options: ReadOptions) -> bool:
    headers = find_table(file, options.columns.values()).headers
    has_scores = len(find_fields(headers, RESULT_FIELDS, options.columns)) == len(RESULT_FIELDS)
    return has_scores and "price" not in find_fields(headers, TICK_FIELDS, options.columns)


def is_reply(file: InputFile, options: ReadOptions) -> bool:
    return {"completed", "scores"} <= json_keys(file.head)


def read_scores_table(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    table = find_table(file, options.columns.values())
    for raw in read_table(file, table, find_fields(table.headers, RESULT_FIELDS, options.columns)):
        yield Batch(results=final_scores(raw, file.reject))


def read_scores_replies(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    for line, reply in documents(file):
        yield Batch(results=scores_in_reply(reply, line, file.reject))


def scores_in_reply(reply: bytes, line: int, reject: OnReject) -> pl.DataFrame:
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
            reject(line, "bad event", f"{error}: {quote(bytes(raw))}")
            continue
        if game.completed and game.scores:
            scores: dict[str | None, str] = {entry.name: str(entry.score) for entry in game.scores}
            rows.append((game.id, scores.get(game.home_team, "?"), scores.get(game.away_team, "?"), line))
    schema = dict.fromkeys(RESULTS, pl.String) | {"row": pl.Int64}
    return final_scores(pl.DataFrame(rows, schema, orient="row"), reject)


def final_scores(raw: pl.DataFrame, reject: OnReject) -> pl.DataFrame:
    """RESULTS from text cells. A game with both scores blank has not been played, and is no fault."""
    rules = {"event_id": names.name, "home_score": _score, "away_score": _score}
    parsed = [translate(raw[field], rule, RESULTS[field]) for field, rule in rules.items()]
    results = pl.DataFrame([values for values, _ in parsed])
    whole = results.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    for event_id, home, away, line in raw.filter(~whole).select(*rules, "row").iter_rows():
        if not (is_blank(home or "") and is_blank(away or "")):
            detail = f"{quote(home or '')} to {quote(away or '')} for {quote(event_id or '')}"
            reject(line, "bad result", detail)
    return results.filter(whole)


def _score(text: str) -> int:
    score = float(text.replace(",", "."))  # a spreadsheet may write 3.0
    if not (score.is_integer() and 0 <= score <= _MAX_SCORE):
        raise ValueError(text)
    return int(score)

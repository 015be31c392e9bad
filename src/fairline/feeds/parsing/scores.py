"""Results from cells of text: final scores, and each game's status."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import polars as pl

from fairline.feeds.parsing import game_state, names
from fairline.feeds.parsing.cells import is_blank
from fairline.feeds.parsing.columns import TICK_FIELDS
from fairline.feeds.parsing.game_state import GameState
from fairline.feeds.parsing.statistics import STATISTIC_FIELDS, SUMMARY_ROW, OnReject
from fairline.feeds.rejects import excerpt
from fairline.ticks import RESULTS, SCORE, SETTLEMENTS, Batch, Counts, Status

_SIDES = ("home", "away")
_SCORES = {  # each score that a row may have, with the other names of its columns
    "score": "{}_goals {}_points score_{} {}_team_score {}_pts",
    Counts.REGULATION: "{}_score_90 {}_90 {}_goals_90 {}_score_regulation {}_regulation_score regulation_{}_score",
    Counts.SETS: "sets_{} {}_sets_won",
    Counts.GAMES: "games_{} {}_games_won",
}
_STATE_FIELDS: dict[str, tuple[str, Callable[[str], GameState]]] = {
    "status": ("game_status match_status event_status status_short status_name", game_state.status),
    "completed": (
        "complete is_completed finished is_finished final is_final played",
        partial(game_state.flag, GameState(Status.FINISHED), GameState(Status.SCHEDULED)),
    ),
    "postponed": ("is_postponed", partial(game_state.flag, GameState(Status.POSTPONED), GameState())),
    "cancelled": ("canceled is_cancelled walkover", partial(game_state.flag, GameState(Status.CANCELLED), GameState())),
    "retired": ("retirement", partial(game_state.flag, GameState(Status.RETIRED), GameState())),
    "overtime": (
        "ot extra_time aet",
        partial(game_state.flag, GameState(counts=Counts.OVERTIME), GameState(counts=Counts.REGULATION)),
    ),
    "period": (TICK_FIELDS["period"], game_state.unit),
    "unit": ("score_unit score_type duration", game_state.unit),
    "stage": ("round phase", game_state.stage),
    "remark": ("state comment comments note notes remarks result", game_state.remark),
}
SCORE_FIELDS = {f"{side}_{kind}": others.replace("{}", side) for kind, others in _SCORES.items() for side in _SIDES}
ONE_CELL_SCORES = {"home_away_score": 1, "away_home_score": -1}  # each with its order
SCORE_FIELDS |= dict.fromkeys(ONE_CELL_SCORES, "")
BOTH_SCORES = r"^\s*(\d+)\s*[-:\u2013]\s*(\d+)\s*$"
RESULT_FIELDS = {
    "event_id": "id game_id match_id fixture_id",
    **SCORE_FIELDS,
    **{field: others for field, (others, _) in _STATE_FIELDS.items()},
    "value": STATISTIC_FIELDS["value"],
}

_MAX_SCORE = 100_000


def results_of(raw: pl.DataFrame, reject: OnReject) -> Batch:
    """`raw` has `event_id` and any other RESULT_FIELDS as text, and each row's line in `row`.

    Only a finished game's score is kept. A row with no score and no status is an unplayed game, and is skipped.
    """
    results: list[tuple[object, ...]] = []
    settlements: list[tuple[object, ...]] = []
    for row in raw.select(name for name in (*RESULT_FIELDS, "row") if name in raw.columns).iter_rows(named=True):
        if re.match(SUMMARY_ROW, row["event_id"] or ""):
            continue
        try:
            if re.fullmatch(r"[hqps]\d", names.period(row.get("period") or "") or ""):
                continue  # the score of a half or another part
            status, counts, innings = _game_state(row)
            scores = _scores(row) if status in (None, Status.FINISHED) else {}
            if not (scores or status):
                continue
            event_id = _event_id(row)
        except ValueError as error:
            reject(row["row"], "bad result", f"{error} for {excerpt(row['event_id'] or '')}")
            continue
        if scores:
            kind = next(iter(scores))
            results.append((event_id, *scores.pop(kind)))
            counts = counts if kind == "score" else Counts(kind)
        settlements.append((event_id, None, None, innings, counts, status or Status.FINISHED))
        for kind, score in scores.items():
            settlements += [
                (event_id, kind, None, points, side, SCORE) for side, points in zip(_SIDES, score, strict=True)
            ]
    return Batch(
        results=pl.DataFrame(results, RESULTS, orient="row"),
        settlements=pl.DataFrame(settlements, SETTLEMENTS, orient="row"),
    )


def _event_id(row: Mapping[str, str | None]) -> str:
    try:
        if event_id := names.name(row["event_id"] or ""):
            return event_id
    except ValueError:
        pass
    raise ValueError("no usable id")


def _game_state(row: Mapping[str, str | None]) -> GameState:
    states = []
    for field, (_, rule) in _STATE_FIELDS.items():
        if text := row.get(field):
            try:
                states.append(rule(text))
            except ValueError:
                raise ValueError(f"{excerpt(text)} is not understood as `{field}`") from None
    return game_state.combined(states)


def _scores(row: Mapping[str, str | None]) -> dict[str, tuple[int, int]]:
    scores = {}
    for field, order in ONE_CELL_SCORES.items():
        if not is_blank(text := row.get(field) or ""):
            if not (both := re.match(BOTH_SCORES, text)):
                raise ValueError(f"{excerpt(text)} is not a score such as 2-1")
            home, away = both.groups()[::order]
            scores["score"] = _score(home), _score(away)
    for kind in _SCORES:
        home, away = (row.get(f"{side}_{kind}") or "" for side in _SIDES)
        if not (is_blank(home) and is_blank(away)):
            try:
                scores[kind] = _score(home), _score(away)
            except ValueError:
                raise ValueError(f"{excerpt(home)} to {excerpt(away)}") from None
    return scores


def _score(text: str) -> int:
    score = float(text.replace(",", "."))  # a spreadsheet may write 3.0
    if not (score.is_integer() and 0 <= score <= _MAX_SCORE):
        raise ValueError(text)
    return int(score)

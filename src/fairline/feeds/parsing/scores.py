"""Final scores from cells of text."""

from collections.abc import Callable

import polars as pl

from fairline.feeds.parsing import names
from fairline.feeds.parsing.cells import is_blank, translate
from fairline.feeds.rejects import excerpt
from fairline.ticks import RESULTS

RESULT_FIELDS = {
    "event_id": "id game_id match_id fixture_id",
    "home_score": "home_goals home_points score_home",
    "away_score": "away_goals away_points score_away",
}

OnReject = Callable[[int, str, str], None]  # the line, the reason and the detail

_MAX_SCORE = 100_000


def final_scores(raw: pl.DataFrame, reject: OnReject) -> pl.DataFrame:
    """RESULTS from text cells. A game with both scores blank has not been played, and is no fault."""
    rules = {"event_id": names.name, "home_score": _score, "away_score": _score}
    parsed = [translate(raw[field], rule, RESULTS[field]) for field, rule in rules.items()]
    results = pl.DataFrame([values for values, _ in parsed])
    whole = results.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    for event_id, home, away, line in raw.filter(~whole).select(*rules, "row").iter_rows():
        if not (is_blank(home or "") and is_blank(away or "")):
            detail = f"{excerpt(home or '')} to {excerpt(away or '')} for {excerpt(event_id or '')}"
            reject(line, "bad result", detail)
    return results.filter(whole)


def _score(text: str) -> int:
    score = float(text.replace(",", "."))  # a spreadsheet may write 3.0
    if not (score.is_integer() and 0 <= score <= _MAX_SCORE):
        raise ValueError(text)
    return int(score)

"""Results from the scores on a table's rows."""

from datetime import timedelta

import polars as pl

from fairline.feeds.files.input_file import InputFile
from fairline.feeds.parsing.scores import SCORE_FIELDS, results_of
from fairline.feeds.reshaping.fields import SCORED_FIELDS
from fairline.feeds.reshaping.layout import Layout
from fairline.ticks import Batch

_LONGEST_GAME = timedelta(hours=6)


def in_neutral_order(cells: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Where a table lists the winner first, home is the first in the alphabet, so that it does not leak the result."""
    if "winner" not in layout.fields:
        return cells
    pairs = [(field, field.replace("home", "away")) for field in layout.fields if field.startswith("home")]
    position = {column.bet: str(column.position) for column in layout.prices}
    pairs += [(position[bet], position[bet._replace(side="away")]) for bet in position if bet.side == "home"]
    home, away = (pl.col(side).str.strip_chars().str.to_lowercase() for side in ("home", "away"))
    swapped = {
        name: pl.when(home > away).then(other).otherwise(name)
        for pair in pairs
        if set(pair) <= set(cells.columns)
        for name, other in (pair, pair[::-1])
    }
    return cells.with_columns(**swapped)


class Scores:
    def __init__(self, layout: Layout, file: InputFile) -> None:
        self._layout, self._file = layout, file
        self._fields = [field for field in SCORED_FIELDS if field in layout.fields]
        self._rows: list[pl.DataFrame] = []

    def add(self, games: pl.DataFrame) -> None:
        if self._layout.has_scores:
            since = pl.col("seen") - pl.col("start_time")
            rows = games.select(
                pl.col("event_id").cast(pl.String),
                *self._fields,
                "row",
                is_before=since < timedelta(0),
                is_after=(since > _LONGEST_GAME).fill_null(True),
            )
            self._rows.append(rows.unique(pl.exclude("row"), keep="last", maintain_order=True))

    def results(self) -> Batch:
        if not self._rows:
            return Batch()
        rows = pl.concat(self._rows)
        if self._layout.is_timed and not {"status", "completed"} & set(self._fields):
            rows = self._without_running_scores(rows)
        rows = rows.unique(["event_id", *self._fields], keep="last", maintain_order=True)
        return self._by_distinct_scores(rows) or results_of(rows, self._file.reject)

    def _by_distinct_scores(self, rows: pl.DataFrame) -> Batch | None:
        """A fast path that parses each distinct score once. None if any row may have to be rejected."""
        if "event_id" in self._layout.fields:
            return None
        rows, faults = rows.with_columns(score=pl.struct(self._fields).hash().cast(pl.String)), []
        found = results_of(rows.unique("score").with_columns(event_id="score"), lambda *fault: faults.append(fault))
        results, settlements = (
            rows.select("event_id", "score").join(
                frame.rename({"event_id": "score"}), "score", maintain_order="left_right"
            )
            for frame in (found.results, found.settlements)
        )
        return None if faults else Batch(results=results.drop("score"), settlements=settlements.drop("score"))

    def _without_running_scores(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keeps the scores only if they are final: the same on all of a game's rows, including some outside play."""
        scores = [field for field in self._fields if field in SCORE_FIELDS]
        rows = rows.filter(pl.any_horizontal(pl.col(scores).is_not_null()))
        has_points = pl.any_horizontal(pl.col(scores).str.contains("[1-9]"))
        is_steady = pl.struct(scores).n_unique().over("event_id") == 1
        is_outside_play = pl.col("is_before").fill_null(False) | pl.col("is_after")
        if rows.is_empty() or rows.select((has_points & is_outside_play).any() & is_steady.all()).item():
            return rows
        self._file.note("Its scores may be those of games under way, so they are not taken as results")
        return rows.clear()

"""A table of results, or of players' statistics."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import polars as pl

from fairline.feeds.files.grid import Grid
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.files.table import find_table, read_table
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.columns import TICK_FIELDS, find_fields
from fairline.feeds.parsing.scores import ONE_CELL_SCORES, RESULT_FIELDS, SCORE_FIELDS, results_of
from fairline.feeds.parsing.statistics import STATISTIC_FIELDS, OnReject, statistics_of
from fairline.feeds.reshaping.score_cells import score_column, unread_score
from fairline.ticks import Batch

Parser = Callable[[pl.DataFrame, OnReject], Batch]


def find_layout(headers: Sequence[str], overrides: Mapping[str, str]) -> tuple[dict[str, int], Parser] | None:
    """Each field's position, and the parser for those fields' cells. None unless these are results or statistics."""
    ticks = find_fields(headers, TICK_FIELDS, overrides)
    if "price" in ticks:
        return None
    if len(fields := find_fields(headers, STATISTIC_FIELDS, overrides)) == len(STATISTIC_FIELDS):
        return None if "book" in ticks else (fields, statistics_of)
    fields = find_fields(headers, RESULT_FIELDS, overrides)
    has_scores = len(fields.keys() & SCORE_FIELDS) > 1 or fields.keys() & ONE_CELL_SCORES
    is_status_list = "status" in fields and not ticks.keys() & {"book", "market", "outcome"}
    return (fields, results_of) if "event_id" in fields and (has_scores or is_status_list) else None


def is_table(file: InputFile, options: ReadOptions) -> bool:
    return find_layout(find_table(file, options.columns.values()).headers, options.columns) is not None


def read_scores_table(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    table = find_table(file, options.columns.values())
    if layout := find_layout(table.headers, options.columns):
        fields, parse = layout
        grid = Grid(file, table.headers, lambda file, positions: read_table(file, table, positions))
        if parse is results_of and (position := score_column(grid, fields)) is not None:
            file.note(unread_score(table.headers, position))
        yield from (parse(raw, file.reject) for raw in read_table(file, table, fields))

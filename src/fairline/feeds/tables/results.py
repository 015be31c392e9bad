"""A table of final scores."""

from collections.abc import Iterator

from fairline.feeds.files.input_file import InputFile
from fairline.feeds.files.table import find_table, read_table
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.columns import TICK_FIELDS, find_fields
from fairline.feeds.parsing.scores import RESULT_FIELDS, final_scores
from fairline.ticks import Batch


def is_table(file: InputFile, options: ReadOptions) -> bool:
    headers = find_table(file, options.columns.values()).headers
    has_scores = len(find_fields(headers, RESULT_FIELDS, options.columns)) == len(RESULT_FIELDS)
    return has_scores and "price" not in find_fields(headers, TICK_FIELDS, options.columns)


def read_scores_table(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    table = find_table(file, options.columns.values())
    for raw in read_table(file, table, find_fields(table.headers, RESULT_FIELDS, options.columns)):
        yield Batch(results=final_scores(raw, file.reject))

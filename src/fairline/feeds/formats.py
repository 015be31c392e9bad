"""Recognise a file by its content. A new format is one line in FORMATS."""

import atexit
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from fairline.errors import FairlineError
from fairline.feeds.betfair.archives import is_archive, read_archive
from fairline.feeds.betfair.streams import is_stream, read_stream
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.files.parquet import PARQUET_MAGIC
from fairline.feeds.files.processes import ProcessPool
from fairline.feeds.files.table import has_known_header
from fairline.feeds.files.workbook import is_workbook, open_sheets
from fairline.feeds.odds_api.files import is_replies
from fairline.feeds.odds_api.scores import is_scores, read_scores_replies
from fairline.feeds.options import ReadOptions
from fairline.feeds.packets.files import is_packets, read_packets
from fairline.feeds.parsing.json_text import TOO_DEEP, is_json, json_keys, too_deep
from fairline.feeds.rejects import excerpt
from fairline.feeds.tables import forecasts, results, tick_files
from fairline.ticks import Batch

Recogniser = Callable[[InputFile, ReadOptions], bool]
Reader = Callable[[InputFile, ReadOptions], Iterator[Batch]]  # its ticks may come in any order

# The first match wins. Odds API replies have no reader, as all such files go through one parser together.
FORMATS: list[tuple[Recogniser, Reader | None]] = [
    (is_scores, read_scores_replies),
    (is_replies, None),
    (is_packets, read_packets),
    (lambda file, options: is_json(file.head), tick_files.read_json),
    (
        lambda file, options: results.is_table(file, options) and not tick_files.is_priced(file, options),
        results.read_scores_table,
    ),
]


def is_database(file: InputFile) -> bool:
    return file.magic[8:12] == b"DUCK" and b"\0" in file.magic[12:20]


def recognise(file: InputFile, options: ReadOptions) -> Reader | None:
    """The reader for a file. What matches nothing is taken for CSV ticks, whose reader says what it lacks."""
    if is_database(file):
        raise FairlineError(
            "it is a database. Only `fairline replay` reads one as odds, without --workers or --cluster, "
            "and into another --db that no daemon holds"
        )
    if file.magic.startswith(PARQUET_MAGIC):
        return partial(tick_files.read_parquet, in_child=_in_child)
    if is_workbook(file):
        return _read_workbook
    if is_archive(file):
        return read_archive
    if is_stream(file):
        return read_stream
    if cause := _diagnose(file):
        raise FairlineError(cause)
    if forecasts.is_forecast_sheet(file, options):
        raise FairlineError("it has forecasts by team. Give it to `fairline replay` as a local .csv or .xlsx file")
    return next((reader for matches, reader in FORMATS if matches(file, options)), tick_files.read_csv)


@cache
def _child() -> ProcessPool:
    """One child process decodes all Parquet files, since starting it takes far longer than decoding a small one."""
    atexit.register((pool := ProcessPool(1)).close)
    return pool


def _in_child(function: Callable[..., Any], *arguments: object) -> Any:
    if (answer := _child().submit(function, *arguments).result()) is None:
        _child().close()
        _child.cache_clear()
    return answer


def _read_workbook(file: InputFile, options: ReadOptions) -> Iterator[Batch]:
    """Each visible sheet that has a header, as a file of its own. With no such sheet, the first says what it lacks."""
    with open_sheets(file, options) as sheets:
        names = options.columns.values()
        tables = [sheet for sheet in sheets if sheet.is_visible and has_known_header(sheet, names)] or sheets[:1]
        for sheet in sheets:
            if sheet not in tables:
                sheet.reject(0, "unread sheet", "it has no known header" if sheet.is_visible else "it is hidden")
                continue
            with sheet.named():
                yield from (recognise(sheet, options) or tick_files.read_csv)(sheet, options)


def _diagnose(file: InputFile) -> str | None:
    if not file.magic or not file.head.strip():
        return "its compressed data ends before any text" if file.is_truncated else "it is empty"
    if file.head.count("\0", 0, 200) > 10 or file.head[0] < "\t":
        return "it is not text, Parquet or a workbook"
    if re.match(r"\s*<(!|\?xml|html|head|body|title|h1|div|meta)", file.head, re.IGNORECASE):
        return "it is an HTML page, not data. The download probably saved an error page"
    if is_json(file.head) and too_deep(file.head.lstrip().partition("\n")[0][:10_000]):
        return f"its JSON is {TOO_DEEP}"
    if not is_json(file.head) and (start := re.match(r'\s*(?:[`#/].*\n)+(?=\s*[\[{]\s*["{])', file.head)):
        return f"it has {excerpt(start[0])} above its JSON. Remove that"
    keys = json_keys(file.head)
    if keys & {"bookmakers", "scores"}:
        return None
    if {"op", "mc"} <= keys:
        return "it has Betfair messages, but not one to a line. Save them as the stream sends them"
    if "message" in keys and keys <= {"message", "error_code", "details_url"}:
        return f"it is an Odds API error, not odds: {excerpt(' '.join(file.head.split()), 300)}"
    if {"group", "has_outrights"} <= keys:
        return "it is the Odds API's list of sports, which has no odds. Save a reply of /sports/SPORT/odds"
    if {"id", "sport_key", "sport_title"} <= keys and not keys & {"price", "odds"}:
        return "it is an Odds API list of events, which has no odds. Save a reply of /sports/SPORT/odds"
    return None

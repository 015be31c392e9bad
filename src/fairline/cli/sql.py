import sys
from itertools import chain, islice
from pathlib import Path

import click

from fairline.cli.display import echo_table
from fairline.cli.options import format_option, with_settings
from fairline.config.defaults import QUERY_SECONDS
from fairline.config.settings import Settings
from fairline.errors import FairlineError


@click.command()
@click.argument("query")
@format_option
@click.option("--timeout", type=float, default=QUERY_SECONDS, show_default=True, help="The time limit, in seconds.")
@with_settings
def sql(query: str, settings: Settings, form: str, timeout: float) -> None:
    """Run one read-only query, whether or not the daemon is running. With - as QUERY, read it from standard input."""
    from fairline.access.export import as_csv, as_json, as_text
    from fairline.access.limits import TABLE_ROWS, confine_this_process
    from fairline.access.query import query_rows

    if query == "-":
        query = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
    if _is_own_process():
        confine_this_process(Path(settings.db))
    with query_rows(Path(settings.db), query, timeout) as (names, chunks):
        if form != "table":
            for text in (as_csv if form == "csv" else as_json)(names, chunks):
                click.echo(text, nl=False)
            return
        rows = list(islice(chain.from_iterable(chunks), TABLE_ROWS + 1))
    if len(rows) > TABLE_ROWS:
        raise FairlineError(f"a table shows at most {TABLE_ROWS:,} rows; add a LIMIT, or use --format csv or json")
    echo_table(names, [[as_text(_rounded(cell)) for cell in row] for row in rows])


def _is_own_process() -> bool:
    """False when a program, such as a test, calls the command and has to carry on afterwards."""
    return sys.stdout is sys.__stdout__


def _rounded(cell: object) -> object:
    if not isinstance(cell, float):
        return cell
    return round(cell, 6) if abs(cell) >= 1e-3 else float(f"{cell:.4g}")

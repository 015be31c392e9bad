from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fairline import api
from fairline.cli.display import echo_table, plain
from fairline.cli.options import FILE, json_option, with_settings
from fairline.config.settings import Settings
from fairline.errors import FairlineError, missing_extra

if TYPE_CHECKING:
    from fairline.analysis.report.build import Report


@click.command()
@click.option("--delay", metavar="DURATION", help="Count only prices that lasted this long, such as 30s, 2m or 1h.")
@click.option("--html", type=FILE, help="Also write one self-contained page with plots.")
@json_option
@with_settings
def report(settings: Settings, delay: str | None, html: Path | None, as_json: bool) -> None:
    """Report closing-line value, profit, staking, scores and calibration."""
    write_page = _page_writer(html, Path(settings.db)) if html else None
    figures = api.report(settings.db, delay=delay)
    if write_page:
        write_page(figures)
    if as_json:
        click.echo(figures.to_json())
    else:
        _echo_report(figures)


def _page_writer(html: Path, db: Path) -> Callable[[Report], None]:
    """Checks the destination and the `plots` extra now, before the report is computed."""
    if html.exists() and db.exists() and html.samefile(db):
        raise FairlineError(f"{html} is the database; give --html another file")
    try:
        from fairline.analysis.report.page import render_page
    except ModuleNotFoundError:
        raise missing_extra("--html", "plots") from None

    def write(figures: Report) -> None:
        try:
            html.write_text(render_page(figures, db.name), encoding="utf-8")
        except OSError as error:
            raise FairlineError(f"cannot write {html}: {error.strerror}") from None
        click.echo(f"Wrote {html}", err=True)

    return write


def _echo_report(figures: Report) -> None:
    from fairline.analysis.report.tables import all_tables

    for note in figures.notes:
        click.echo(note)
    for table in all_tables(figures):
        click.secho(f"\n{plain(table.title)}", bold=True)
        if table.caption:
            click.secho(table.caption, dim=True)
        echo_table(table.header, table.rows, "  ")

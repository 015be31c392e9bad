"""Options that several commands share."""

from collections.abc import Callable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

from fairline.config.settings import load_settings
from fairline.feeds.options import ReadOptions

Command = Callable[..., None]
FILE = click.Path(dir_okay=False, path_type=Path)


def with_settings(command: Command) -> Command:
    """Gives the command `settings`: the config file's, under --db, --model and --min-edge."""

    @click.option("--db", type=FILE, help="The database.  [default: fairline.duckdb]")
    @click.option("--config", type=FILE, help="A TOML file of settings.")
    @wraps(command)
    def run(db: Path | None, config: Path | None, **options: Any) -> None:
        alerts = {"min_edge": options.pop("min_edge", None)}
        command(settings=load_settings(config, db=db, model=options.pop("model", None), alerts=alerts), **options)

    return run


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
min_edge_option = click.option("--min-edge", type=float, help="The least edge worth an alert.  [default: 0.02]")
model_option = click.option("--model", metavar="FILE", help="A model from `fairline calibrate`, or `starting`.")


def with_reading(command: Command) -> Command:
    """Gives the command `reading`: the ReadOptions for ambiguous files."""
    zone = click.option("--timezone", metavar="ZONE", help="Of times with no offset, such as Europe/London.")
    order = click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Of dates such as 01/02/2027.")
    year = click.option("--year", type=click.IntRange(1980, 2099), help="Of the first of dates that have none.")
    book = click.option("--book", metavar="NAME", help="Of a table that names no book.")
    sport = click.option("--sport", metavar="KEY", help="Of a table of games that names no sport.")
    return zone(order(year(book(sport(with_table_options(command))))))


def with_table_options(command: Command) -> Command:
    """As `with_reading`, for files whose times do not matter."""

    @click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=HEADER",
        help="Where a field is, or with no HEADER, what to leave out. Repeatable.",
    )
    @click.option("--sheet", metavar="NAME", help="The one sheet to read of a workbook.")
    @click.option("--price-format", type=click.Choice(["decimal", "american"]), help="Of an unsigned 150.")
    @click.option("--decimal-mark", type=click.Choice(["point", "comma"]), help="Of a number such as 1,250.")
    @wraps(command)
    def run(columns: tuple[str, ...], **options: Any) -> None:
        if wrong := [column for column in columns if "=" not in column]:
            raise click.BadParameter(f"{wrong[0]!r} is not FIELD=HEADER, such as price=Odds", param_hint="--column")
        names = ("sheet", "timezone", "date_order", "price_format", "decimal_mark", "year", "book", "sport")
        answers = {name: options.pop(name, None) for name in names}
        command(reading=ReadOptions(dict(column.split("=", 1) for column in columns), **answers), **options)

    return run


def moment(text: str) -> datetime:
    from fairline.feeds.parsing.times import read_moment

    return read_moment(text)

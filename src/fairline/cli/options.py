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
    """Gives the command `settings`: the config file's, overridden by --db, --model and --min-edge."""

    @click.option("--db", type=FILE, help="The database.  [default: fairline.duckdb]")
    @click.option("--config", type=FILE, help="A TOML file of settings.")
    @wraps(command)
    def run(db: Path | None, config: Path | None, **options: Any) -> None:
        alerts = {"min_edge": options.pop("min_edge", None)}
        command(settings=load_settings(config, db=db, model=options.pop("model", None), alerts=alerts), **options)

    return run


format_option = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
min_edge_option = click.option(
    "--min-edge", type=float, help="The smallest edge that raises an alert.  [default: 0.02]"
)
model_option = click.option("--model", metavar="FILE", help="A model from `fairline calibrate`, or `starting`.")


def with_reading(command: Command) -> Command:
    """Gives the command `reading`: the ReadOptions for ambiguous files."""
    zone = click.option(
        "--timezone", metavar="ZONE", help="The zone of times that have no UTC offset, such as Europe/London."
    )
    order = click.option(
        "--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2027."
    )
    year = click.option(
        "--year", type=click.IntRange(1980, 2099), help="The year of the first date, if dates have none."
    )
    book = click.option("--book", metavar="NAME", help="The book, for a table that names none.")
    sport = click.option("--sport", metavar="KEY", help="The sport, for a table of games that names none.")
    return zone(order(year(book(sport(with_table_options(command))))))


def with_table_options(command: Command) -> Command:
    """As `with_reading`, without the options for times, the book and the sport."""

    @click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="FIELD=HEADER",
        help="Read FIELD from the column HEADER. With no HEADER, leave it out. Repeatable.",
    )
    @click.option("--sheet", metavar="NAME", help="Read only this sheet of a workbook.")
    @click.option(
        "--price-format", type=click.Choice(["decimal", "american"]), help="How to read an unsigned price such as 150."
    )
    @click.option(
        "--decimal-mark",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark, which settles a number such as 1,250.",
    )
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


at_option = click.option(
    "--at",
    type=moment,
    metavar="TIME",
    help="Use the belief at this time: ISO 8601 (UTC unless it has an offset) or epoch.  "
    "[default: just before the start]",
)


def with_workers(command: Command) -> Command:
    """Gives the command `workers` and `address`, which put its work on a Dask cluster."""
    local = click.option("--workers", type=click.IntRange(1), metavar="N", help="Share the work among N processes.")
    existing = click.option("--cluster", "address", metavar="ADDRESS", help="Use the Dask scheduler at this address.")
    return local(existing(command))

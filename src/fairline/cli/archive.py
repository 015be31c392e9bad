from datetime import datetime
from pathlib import Path

import click

from fairline import api
from fairline.cli.options import moment, with_settings
from fairline.config.settings import Settings


@click.command()
@click.option("--before", type=moment, metavar="TIME", help="Only events that ended before this (UTC by default).")
@click.option("--check", is_flag=True, help="First read the whole archive for damage.")
@click.option("--forget-lost", is_flag=True, help="First give up the rows of files that are missing or damaged.")
@with_settings
def archive(settings: Settings, before: datetime | None, check: bool, forget_lost: bool) -> None:
    """Move finished events to Parquet files beside the database, whether or not the daemon is running.

    Every command still sees them. Keep the folder DB.archive with the database.
    """
    from fairline.store.archive.files import folder_of

    db = Path(settings.db)
    done = api.archive(db, before=before, check=check, forget_lost=forget_lost)
    for name in done.forgotten:
        click.echo(f"gave up {name}")
    moved = (
        f"archived {done.events:,} events with {done.prices:,} prices in {folder_of(db)} ({done.bytes / 1e6:,.1f} MB)"
    )
    click.echo(f"{moved if done.bytes else 'no finished events to archive'}; {db} is {db.stat().st_size / 1e6:,.1f} MB")

from pathlib import Path

import click

from fairline import api
from fairline.cli.options import FILE, with_settings
from fairline.config.settings import Settings


@click.command()
@click.argument("out", type=FILE)
@click.option("--replace", is_flag=True, help="Overwrite OUT, if it is an earlier snapshot.")
@with_settings
def snapshot(out: Path, settings: Settings, replace: bool) -> None:
    """Write a consistent copy of the database to OUT, whether or not the daemon is running."""
    api.snapshot(out, settings.db, replace=replace)
    click.echo(f"wrote {out} ({out.stat().st_size / 1e6:,.1f} MB)")

"""The options that put a command's work on a Dask cluster."""

import click

from fairline.cli.options import Command


def with_workers(command: Command) -> Command:
    local = click.option("--workers", type=click.IntRange(1), metavar="N", help="Share the work among N processes.")
    existing = click.option("--cluster", "address", metavar="ADDRESS", help="Use the Dask scheduler at this address.")
    return local(existing(command))

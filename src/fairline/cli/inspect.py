import click

from fairline.cli.display import echo_table, plain
from fairline.cli.options import with_reading
from fairline.feeds.options import ReadOptions

_TICK_COLUMNS = ("ts", "event_id", "book", "market", "subject", "line", "outcome", "price")
_EVENT_COLUMNS = ("event_id", "sport", "home", "away", "start_time")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--rows", type=click.IntRange(0, 1000), default=10, show_default=True, help="How many ticks to show.")
@with_reading
def inspect(file: str, rows: int, reading: ReadOptions) -> None:
    """Show how `replay` would read a file, with its first ticks. Nothing is stored."""
    from fairline.feeds.inspection import inspect_file

    found = inspect_file(file, reading, rows)
    if found.uses:
        echo_table(("column", "read as"), found.uses)
        click.echo()
    for note in found.notes:
        click.echo(f"{plain(note)}.\n")
    for frame in (
        found.first_ticks.select(_EVENT_COLUMNS).unique(maintain_order=True),
        found.first_ticks,
        found.rejects,
    ):
        if frame.height:
            frame = frame.select(_TICK_COLUMNS) if "price" in frame.columns else frame
            echo_table(frame.columns, [[_shown(cell) for cell in row] for row in frame.iter_rows()])
            click.echo()
    for name, count in found.counts.items():
        click.echo(f"{name:<10}{count:,}")
    if found.counts["rejected"] and not (found.counts["ticks"] or found.counts["results"]):
        raise click.ClickException("no tick could be read")


def _shown(cell: object) -> object:
    return f"{cell:.5g}" if isinstance(cell, float) else cell

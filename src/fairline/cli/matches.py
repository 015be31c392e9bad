import click

from fairline.cli.display import echo_table, plain
from fairline.cli.options import with_settings
from fairline.config.settings import Settings

_LIST = """
    SELECT status, source_id, home || ' v ' || away AS listed_as, strftime(start_time, '%Y-%m-%d %H:%M') AS start,
           event_id, event_home || ' v ' || event_away AS event,
           coalesce(reason, if(is_reversed, 'reversed', '')) AS note
    FROM matches ORDER BY status <> 'doubtful', start_time DESC, source_id"""


@click.command()
@click.argument("action", type=click.Choice(["list", "confirm", "split"]), default="list")
@click.argument("source_id", required=False)
@click.argument("event_id", required=False)
@click.option(
    "--reversed/--same-way",
    "is_reversed",
    default=None,
    help="Whether the two list home and away the other way round, if their names do not show it.",
)
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="The most rows to list.")
@with_settings
def matches(
    action: str, source_id: str | None, event_id: str | None, is_reversed: bool | None, limit: int, settings: Settings
) -> None:
    """List doubtful pairs and merges across feeds, and confirm or split them.

    `confirm SOURCE_ID` merges a doubtful pair, and with EVENT_ID any two events. `split SOURCE_ID` undoes a merge,
    or dismisses a doubt. Both work while the daemon runs.
    """
    if action == "list":
        if source_id:
            raise click.UsageError("list takes no ids")
        _list(settings, limit)
        return
    if not source_id or (action == "split" and event_id):
        raise click.UsageError(f"{action} needs one SOURCE_ID, from the list that `fairline matches` prints")
    from fairline.cli import match_review as review

    if action == "confirm":
        click.echo(plain(f"merged as {review.confirm(settings, source_id, event_id, is_reversed)}"))
    else:
        review.split(settings, source_id)
        click.echo(plain(f"{source_id} stays an event of its own"))


def _list(settings: Settings, limit: int) -> None:
    from fairline.access import reading

    with reading(settings.db) as connection:
        found = connection.sql(_LIST)
        header, rows = found.columns, found.fetchall()
    if rows:
        echo_table(header, rows[:limit])
    if not 0 < len(rows) <= limit:
        click.echo(f"{len(rows) - limit:,} more; raise --limit" if rows else "no merges or doubtful pairs", err=True)

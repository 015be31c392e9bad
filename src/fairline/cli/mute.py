from pathlib import Path

import click

from fairline.cli.display import echo_table
from fairline.cli.options import with_settings
from fairline.config.settings import Settings


@click.command()
@click.argument("event", required=False)
@click.option("--undo", is_flag=True, help="Send its alerts again.")
@with_settings
def mute(event: str | None, undo: bool, settings: Settings) -> None:
    """Stop the notifications for EVENT: an id, or a team for its next game. Then list the muted events."""
    from fairline.access import reading
    from fairline.analysis.finding import find_next_event
    from fairline.daemon.notify.choosing import muted_events, set_muted

    if undo and not event:
        raise click.UsageError("--undo needs the event")
    db = Path(settings.db)
    with reading(db) as connection:
        if event:
            set_muted(db, event if event in muted_events(db) else find_next_event(connection, event, None), not undo)
        query = "SELECT event_id, home, away, start_time::VARCHAR FROM events WHERE event_id IN ? ORDER BY start_time"
        rows = connection.execute(query, [muted_events(db)]).fetchall()
    if rows:
        echo_table(("muted", "home", "away", "start"), rows)
    else:
        click.echo("No event is muted.")

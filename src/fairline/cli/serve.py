import click

from fairline.cli.options import with_settings
from fairline.cli.run import host_option, listening_on, port_option
from fairline.config.settings import Settings


@click.command()
@port_option
@host_option
@with_settings
def serve(settings: Settings, port: int | None, host: str | None) -> None:
    """Show a stored database in the dashboard. A running daemon serves its own."""
    import asyncio

    from fairline.daemon.logs import configure_logs
    from fairline.daemon.stored import serve_stored

    configure_logs()
    asyncio.run(serve_stored(listening_on(settings, host, port)))

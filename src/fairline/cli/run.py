from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from fairline.cli.options import min_edge_option, model_option, with_settings
from fairline.config.settings import Settings

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), help="The HTTP port; 0 takes any free one.  [default: 8473]"
)
host_option = click.option(
    "--host", metavar="ADDRESS", help="The address to listen on. If it is not loopback, reading data needs the token."
)


@click.command()
@port_option
@host_option
@click.option(
    "--sport",
    "sports",
    multiple=True,
    metavar="KEY",
    help="Poll this sport from The Odds API, with $ODDS_API_KEY. Repeatable.",
)
@click.option("--replay", "files", multiple=True, type=click.Path(), help="Play a file or folder as a live feed.")
@click.option(
    "--speed",
    type=click.FloatRange(0, min_open=True),
    help="Play --replay this many times faster than real time.  [default: 1]",
)
@click.option("--check", "only_check", is_flag=True, help="Check the settings and secrets, and exit.")
@min_edge_option
@model_option
@with_settings
def run(
    settings: Settings,
    port: int | None,
    host: str | None,
    sports: tuple[str, ...],
    files: tuple[str, ...],
    speed: float | None,
    only_check: bool,
) -> None:
    """Track live feeds until stopped. With no feed configured, it takes ticks by POST /ticks."""
    import asyncio

    from fairline.daemon.logs import configure_logs
    from fairline.daemon.running import check, run_daemon
    from fairline.feeds.files.urls import is_url

    feeds = dict(settings.feeds)
    if speed and not files and "replay" not in feeds:
        raise click.UsageError("--speed is the pace of --replay, so name a file to replay")
    paths = [file if is_url(file) else str(Path(file).absolute()) for file in files]
    for name, options in {"odds_api": _given(sports=sports), "replay": _given(paths=paths, speed=speed)}.items():
        if options:
            feeds[name] = feeds.get(name, {}) | options
    settings = listening_on(replace(settings, feeds=feeds), host, port)
    if only_check:
        for name, feed in check(settings)[1].items():
            click.echo(f"feed {name} ({feed.kind}): ok")
        click.echo("The settings are good. No connection was tried.")
    else:
        configure_logs()
        asyncio.run(run_daemon(settings))


def listening_on(settings: Settings, host: str | None, port: int | None) -> Settings:
    return replace(settings, http=replace(settings.http, **_given(host=host or None, port=port)))


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, (), [])}

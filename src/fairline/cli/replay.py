from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

import click

from fairline.cli.display import echo_table, plain, progress_bar
from fairline.cli.options import min_edge_option, model_option, with_reading, with_settings, with_workers
from fairline.config.settings import Settings
from fairline.feeds.options import ReadOptions

if TYPE_CHECKING:
    from fairline.beliefs.user_packets.sheets import MatchedSheets
    from fairline.pipeline import Summary

_LISTED_IDS = 5


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path())
@min_edge_option
@model_option
@click.option(
    "--speed",
    type=click.FloatRange(0, min_open=True),
    help="Play this many times faster than real time.  [default: no limit]",
)
@click.option("--replace", is_flag=True, help="Start the database afresh, keeping only your recorded bets.")
@click.option(
    "--sweep",
    "sweeps",
    multiple=True,
    metavar="SETTING=VALUES",
    help="Compare values, such as alerts.min_edge=0.01,0.02 or model=a.toml,b.toml. Repeatable.",
)
@with_workers
@with_reading
@with_settings
def replay(
    files: tuple[str, ...],
    settings: Settings,
    reading: ReadOptions,
    speed: float | None,
    replace: bool,
    sweeps: tuple[str, ...],
    workers: int | None,
    address: str | None,
) -> None:
    """Run files or folders through the pipeline, merged in time order.

    A FILE may be another fairline database, whose stored input is run again under these settings.

    Results, statistics and forecasts are handed to the daemon, if one holds the database.
    """
    from fairline.replaying.runners import open_runner

    if speed and (sweeps or workers or address):
        raise click.UsageError("--speed paces one process, so it cannot go with --sweep, --workers or --cluster")
    if sweeps:
        _sweep(files, settings, reading, replace, sweeps, workers, address)
        return
    with progress_bar() as on_progress, open_runner(workers, address, speed) as runner:
        # These are slow to import, so do it while the workers start.
        from fairline.beliefs.user_packets.sheets import matching_sheets
        from fairline.daemon.client.replays import replay_files

        with matching_sheets(files, settings, reading, replace) as sheets:
            paths = sheets.paths
            summary = replay_files(runner, paths, settings, reading, on_progress, replace=replace) if paths else None
    if summary:
        echo_summary(summary)
    _echo_sheets(sheets)
    if summary:
        _fail_if_all_rejected(summary, "")
    elif not sheets.matched:
        raise click.ClickException("no forecast matched an event")


def _echo_sheets(sheets: MatchedSheets) -> None:
    if sheets.matched or sheets.unmatched:
        click.echo(f"forecasts   {sheets.matched:,} rows matched, {len(sheets.unmatched):,} left out")
    for row in sheets.unmatched:
        click.echo(plain(f"  {row}"))
    if sheets.backdated:
        click.echo(
            f"no time     {sheets.backdated:,} of them are on past games, and count only from the last pre-match "
            "prices. To test them on earlier prices, add a ts column that says when each was made"
        )


def _sweep(
    files: tuple[str, ...],
    settings: Settings,
    reading: ReadOptions,
    replace: bool,
    sweeps: tuple[str, ...],
    workers: int | None,
    address: str | None,
) -> None:
    from fairline.analysis.sweep.comparing import compare, replay_variants
    from fairline.analysis.sweep.variants import read_sweeps, variants
    from fairline.beliefs.user_packets.sheets import matching_sheets
    from fairline.replaying.runners import open_runner
    from fairline.store.privacy import owner_only

    chosen = variants(settings, read_sweeps(sweeps))
    with (
        owner_only(),
        progress_bar() as on_progress,
        open_runner(workers, address) as runner,
        matching_sheets(files, chosen[0].settings, reading, replace=True) as sheets,
    ):
        first, *_ = replay_variants(runner, sheets.paths, chosen, reading, on_progress, replace=replace)
    _echo_sheets(sheets)
    _fail_if_all_rejected(first, f" --db {shlex.quote(chosen[0].settings.db)}")
    rows = [
        (
            *(row[key] for key in chosen[0].labels),
            f"{row['alerts']:,}",
            f"{row['with_clv']:,}",
            *(None if row[name] is None else f"{row[name]:+.2%}" for name in ("edge", "clv")),
            None if row["clv_lo"] is None else f"{row['clv_lo']:+.2%} to {row['clv_hi']:+.2%}",
            f"{row['total_clv']:+.2f}",
            row["db"],
        )
        for row in compare(chosen).to_dicts()
    ]
    echo_table((*chosen[0].labels, "alerts", "with CLV", "promised", "CLV", "95% range", "total CLV", "database"), rows)
    if first.rejected:
        click.echo(f"\nThe first replay rejected {first.rejected.total():,}; each database has its `rejects`.")


def _fail_if_all_rejected(summary: Summary, db_option: str) -> None:
    if summary.rejected and not (summary.ticks or summary.results or summary.statistics or summary.packets):
        raise click.ClickException(f'no tick could be read; see why with: fairline sql "FROM rejects"{db_option}')


def echo_summary(summary: Summary) -> None:
    if summary.daemon_pid:
        click.echo(f"handed to   the running daemon (PID {summary.daemon_pid})")
    click.echo(f"ticks read  {summary.ticks:,} ({summary.changes:,} changes stored)")
    click.echo(f"rejected    {summary.rejected.total():,}")
    for reason, count in sorted(summary.rejected.items(), key=lambda each: (-each[1], each[0])):
        click.echo(f"  {reason}: {count:,}")
    click.echo(f"new events  {summary.events:,}")
    for name in ("results", "statistics", "packets"):
        if count := getattr(summary, name):
            click.echo(f"{name:<12}{count:,}")
    click.echo(f"new alerts  {summary.alerts:,}")
    if count := summary.events_without_start:
        click.echo(f"no start    {count:,} of the events: with no start time, in-play prices are taken for pre-match")
    for name, nearest in summary.unseen_books.items():
        click.echo(plain(f"never seen  the book {name} in the settings; the nearest key seen is {nearest}"))
    if waiting := summary.waiting_events:
        more = f" and {len(waiting) - _LISTED_IDS:,} more" if len(waiting) > _LISTED_IDS else ""
        ids = ", ".join(waiting[:_LISTED_IDS]) + more
        click.echo(plain(f"waiting     forecasts for {ids}: they take effect when an event with that id is priced"))

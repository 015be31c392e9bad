from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairline.cli.display import echo_table, plain, progress_bar
from fairline.cli.options import FILE, model_option, moment, with_reading, with_settings, with_workers
from fairline.feeds.options import ReadOptions

if TYPE_CHECKING:
    from fairline.config.model import Model
    from fairline.config.settings import Settings


@click.command()
@click.argument("files", nargs=-1, type=click.Path())
@click.option("--out", type=FILE, required=True, help="The model file to write.")
@click.option("--until", type=moment, metavar="TIME", help="Use no data from this time on (UTC by default).")
@model_option
@with_workers
@with_reading
@with_settings
def calibrate(
    files: tuple[str, ...],
    out: Path,
    until: datetime | None,
    settings: Settings,
    reading: ReadOptions,
    workers: int | None,
    address: str | None,
) -> None:
    """Fit a model to files of odds or to databases. With no FILES, it reads --db."""
    from fairline.analysis.calibration.inputs import calibrate_inputs
    from fairline.replaying.runners import open_runner

    with progress_bar() as on_progress, open_runner(workers, address) as runner:
        model = calibrate_inputs(runner, files, out, settings, reading, until, on_progress)
    click.echo(f"Wrote {out}, from {model.fit['events']:,} events.")
    for note in model.fit["notes"]:
        click.echo(note)
    if "games" in model.fit:
        _echo_fit(model)
    for author, markets in model.authors.items():
        for market, worth in markets.items():
            interval = "{:,.0f} to {:,.0f}".format(*worth.earned_range or (0, 0))
            earned = f"earned ν {worth.earned_nu:,.0f} (95% range {interval}) on {worth.events:,} events"
            click.echo(plain(f"Forecasts of {market} by {author} {earned}."))


def _echo_fit(model: Model) -> None:
    for sport, verdict in model.fit["games"].items():
        click.echo()
        click.echo(plain(f"{'With no sport' if sport == '*' else sport}: {_verdict(verdict)}"))
        if verdict["kept"]:
            _echo_books(model, sport)
    if any(verdict["kept"] for verdict in model.fit["games"].values()):
        click.echo("\nCopies: " + plain("; ".join(" = ".join(group) for group in model.copies) or "none"))
    else:
        click.echo("\nNo fit was clearly better, so the file has the current model's weights.")
    if resized := model.fit["resized"]:
        click.echo(plain(f"The 90% interval was resized for {', '.join(resized)}."))
    if coverage := model.fit["coverage"]:
        shares = ", ".join(f"{share:.0%} at {hours}" for hours, share in coverage.items())
        click.echo(f"The latest closes fell inside the 90% interval: {shares}.")


def _verdict(verdict: dict[str, Any]) -> str:
    interval = " (90% range {:.1%} to {:.1%})".format(*ends) if (ends := verdict["error_cut_range"]) else ""
    return (
        f"the fit is {'kept' if verdict['kept'] else 'not kept'}. On the latest {verdict['events']:,} events, which it "
        f"had not seen, its gain in accuracy was {verdict['error_cut']:.1%}{interval}. Its alerts earned a total "
        f"CLV of {verdict['fitted_clv']:.2f}, against the current model's {verdict['current_clv']:.2f}."
    )


def _echo_books(model: Model, sport: str) -> None:
    scope = model.scopes.get(f"{sport}/*") or model.scopes[f"{sport}/props"]
    books = sorted(scope.books.items(), key=lambda book: -book[1].nu)
    followed = model.fit["followed"]
    rows = [
        (name, f"{book.nu:,.0f}", "{:,.0f} to {:,.0f}".format(*book.nu_range), f"{book.sigma:.2%}", followed.get(name))
        for name, book in books
        if book.nu_range
    ]
    echo_table(("book", "ν", "90% range", "sigma", "moves followed"), rows)

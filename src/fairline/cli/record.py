from dataclasses import asdict
from pathlib import Path

import click

from fairline.cli.belief_options import plot_option, save_plot
from fairline.cli.display import echo_json
from fairline.cli.options import json_option, with_settings, with_table_options
from fairline.config.settings import Settings
from fairline.feeds.options import ReadOptions


@click.command()
@click.argument("file", type=click.Path(dir_okay=False), required=False)
@click.option("--prior-sigma", type=float, help="How large an edge is plausible beforehand, such as 0.03.")
@plot_option
@json_option
@click.option("--timezone", hidden=True, expose_value=False)  # a record has no times, but scripts may pass these
@click.option("--date-order", hidden=True, expose_value=False)
@with_table_options
@with_settings
def record(
    file: str | None,
    prior_sigma: float | None,
    plot: Path | None,
    as_json: bool,
    reading: ReadOptions,
    settings: Settings,
) -> None:
    """Estimate your edge from a CSV or workbook of bets (price, stake, result). With no FILE, use the stored alerts."""
    from fairline.beliefs import Record, bets_from_alerts, read_bets

    found = Record.from_bets(read_bets(file, reading) if file else bets_from_alerts(settings.db), prior_sigma)
    low, high = found.interval()
    if as_json:
        echo_json({"edge": found.edge, "interval": (low, high), "prob_edge": found.prob_edge} | asdict(found))
    else:
        click.echo(f"settled bets     {found.bets:,} on {found.events:,} events")
        click.echo(f"return           {found.profit / found.staked:+.2%} of {found.staked:,.8g} staked")
        click.echo(f"equivalent to    {found.effective_bets:,.1f} level bets at {found.effective_price:.2f}")
        click.echo(f"edge             {found.edge:+.2%} (90% interval {low:+.1%} to {high:+.1%})")
        click.echo(f"chance positive  {found.prob_edge:.1%}")
    if plot:
        from fairline.beliefs.plots import plot_record

        save_plot(plot_record(found), plot)

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairline.cli.belief_options import belief_as_json, echo_beliefs, numbers, plot_option, save_plot, won_option
from fairline.cli.display import echo_json
from fairline.cli.options import json_option, with_settings
from fairline.config.settings import Settings

if TYPE_CHECKING:
    from fairline.beliefs import Dirichlet


@click.command()
@click.option("--line", metavar="PRICES", help='Start from a fair price, or from every outcome\'s: "-110 -110".')
@click.option("--mean", type=float, help="Start from this chance.")
@click.option("--nu", type=float, help="What the line or the mean is worth, in observations.")
@click.option("--sigma", type=float, help="The standard error of the chance, in place of --nu.")
@click.option(
    "--reaction",
    type=(float, float),
    metavar="BEFORE AFTER",
    help="Start from a book's fair chance before and after the evidence, which shows its nu.",
)
@won_option
@click.option("--sql", "queries", multiple=True, metavar="QUERY", help="Add a query's wins and games. Repeatable.")
@click.option(
    "--add",
    type=numbers,
    multiple=True,
    metavar="COUNTS",
    help='Add a count for each outcome, such as "55 45". Repeatable.',
)
@click.option("--subtract", type=numbers, multiple=True, metavar="COUNTS", help="Subtract such counts. Repeatable.")
@plot_option
@json_option
@with_settings
def belief(
    settings: Settings,
    won: tuple[tuple[float, float], ...],
    queries: tuple[str, ...],
    add: tuple[list[float], ...],
    subtract: tuple[list[float], ...],
    plot: Path | None,
    as_json: bool,
    **start: Any,
) -> None:
    """Add and subtract packets of evidence, and price the result. By default, each outcome starts with a count of 1."""
    from fairline.beliefs import Beta, Dirichlet

    samples = [Beta.from_counts(*sample) for sample in won] + [Beta.from_sql(q, settings.db) for q in queries]
    evidence = [Dirichlet(counts) for counts in (*(sample.counts for sample in samples), *add)]
    packet = _start(evidence, **start)
    stages = {"start": packet}
    for sign, other in [("+", other) for other in evidence] + [("−", Dirichlet(counts)) for counts in subtract]:
        packet = packet + other if sign == "+" else packet - other
        stages[f"{len(stages)}: {sign} ({', '.join(f'{count:g}' for count in other.alpha)})"] = packet
    if as_json:
        echo_json({"alpha": packet.alpha, "nu": packet.nu, "outcomes": [belief_as_json(o) for o in packet.outcomes]})
    else:
        echo_beliefs([(f"outcome {number}", outcome) for number, outcome in enumerate(packet.outcomes, 1)])
        click.echo(packet[0] if len(packet.alpha) == 2 else packet)
    if plot:
        from fairline.beliefs.plots import plot_narrowing

        save_plot(plot_narrowing({name: stage[0] for name, stage in stages.items()}), plot)


def _start(
    evidence: list[Dirichlet],
    line: str | None,
    mean: float | None,
    reaction: tuple[float, float] | None,
    nu: float | None,
    sigma: float | None,
) -> Dirichlet:
    from fairline.beliefs import Beta, Dirichlet
    from fairline.beliefs.lines import fair_chances

    if sum(start is not None for start in (line, mean, reaction)) > 1:
        raise click.UsageError("start from only one of --line, --mean and --reaction")
    if line is not None:
        return Dirichlet.from_mean(fair_chances(line.split()), nu=nu, sigma=sigma)
    if mean is not None:
        return Dirichlet(Beta.from_mean(mean, nu=nu, sigma=sigma).counts)
    if nu is not None or sigma is not None:
        raise click.UsageError("--nu and --sigma go with --line or --mean")
    if reaction is None:
        return Dirichlet([1] * (len(evidence[0].alpha) if evidence else 2))
    if not evidence:
        raise click.UsageError("--reaction needs the evidence that moved the book, such as --won 1 1")
    news = sum(evidence[1:], evidence[0])[0]
    return Dirichlet((Beta.from_reaction(*reaction, news) - news).counts)

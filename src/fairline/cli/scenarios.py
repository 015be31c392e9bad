from pathlib import Path

import click

from fairline.cli.belief_options import belief_as_json, echo_beliefs, numbers, plot_option, save_plot, won_option
from fairline.cli.display import echo_json, echo_table
from fairline.cli.options import json_option


@click.command()
@click.argument("chances", nargs=-1, type=float, required=True)
@click.option(
    "--weights", type=numbers, metavar="WEIGHTS", help='A weight for each chance, such as "2 1 1".  [default: equal]'
)
@won_option
@click.option(
    "--needs",
    type=(int, int),
    metavar="OURS THEIRS",
    help="Also price a series, given the wins that each side still needs.",
)
@plot_option
@json_option
def scenarios(
    chances: tuple[float, ...],
    weights: list[float] | None,
    won: tuple[tuple[float, float], ...],
    needs: tuple[int, int] | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Weigh hypotheses about a game's chance against the games won, and give a price and its ν."""
    from fairline.beliefs import Belief, Race, Scenarios

    before = after = Scenarios(chances, weights or ())
    for sample in won:
        after = after.updated(*sample)
    priced: dict[str, Belief] = {"game": after}
    if needs:
        priced["series"] = Race(*needs).belief(after)
    if as_json:
        echo_json(
            {"chances": chances, "weights": after.weights} | {name: belief_as_json(b) for name, b in priced.items()}
        )
    else:
        rows = zip(chances, before.weights, after.weights, strict=True)
        echo_table(("scenario", "weight before", "weight after"), [[f"{cell:.2%}" for cell in row] for row in rows])
        click.echo()
        echo_beliefs(list(priced.items()))
    if plot:
        from fairline.beliefs.plots import plot_beliefs

        save_plot(plot_beliefs({"before": before, "after": after} if won else {"scenarios": before}), plot)

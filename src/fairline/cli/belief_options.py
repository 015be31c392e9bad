"""Options and output that `belief`, `record`, `scenarios` and `simulate` share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairline.cli.display import chance_cells, echo_table
from fairline.cli.options import FILE
from fairline.errors import FairlineError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fairline.beliefs import Belief

_PICTURES = (".png", ".svg", ".pdf")


def _picture(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in _PICTURES:
        raise click.BadParameter(f"the file's name must end in {', '.join(_PICTURES)}")
    return path


plot_option = click.option("--plot", type=FILE, callback=_picture, help="Also draw it, as PNG, SVG or PDF.")
won_option = click.option(
    "--won",
    type=(float, float),
    multiple=True,
    metavar="WINS GAMES",
    help="Add a record of wins as evidence. Repeatable.",
)


def numbers(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split()]
    except ValueError:
        raise ValueError(f'{text!r} is not numbers with spaces between them, such as "56 45"') from None


def belief_as_json(belief: Belief) -> dict[str, Any]:
    """`nu` is None for a chance that is taken as known."""
    from fairline.beliefs.checks import MAX_COUNT

    return {
        "mean": belief.mean,
        "interval": belief.interval(),
        "nu": belief.nu if belief.nu <= MAX_COUNT else None,
        "price": belief.price,
        "american": belief.american,
    }


def echo_beliefs(rows: Sequence[tuple[str, Belief]]) -> None:
    cells = [
        (name, *chance_cells(b.mean, *b.interval()), _nu(b), f"{b.price:.3f}", f"{b.american:+.1f}") for name, b in rows
    ]
    echo_table(("", "chance", "90% interval", "ν", "fair price", "American"), cells)


def _nu(belief: Belief) -> str:
    nu = belief_as_json(belief)["nu"]
    return "" if nu is None else f"{nu:,.1f}"


def save_plot(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path)
    except OSError as error:
        raise FairlineError(f"cannot write {path}: {error.strerror}") from None
    click.echo(f"Wrote {path}", err=True)

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from fairline.cli.display import echo_json, echo_table
from fairline.cli.options import json_option

if TYPE_CHECKING:
    from fairline.beliefs import Race


@click.command()
@click.option("--best-of", type=int, metavar="GAMES", help="The most games that the series can have.")
@click.option("--race-to", type=int, metavar="WINS", help="The wins that take the series, in place of --best-of.")
@click.option("--score", type=(int, int), default=(0, 0), metavar="WON LOST", help="The games won and lost so far.")
@click.option(
    "--game",
    "games",
    multiple=True,
    metavar="PRICES",
    help='Prices for a game, such as "-150 +130". Give it once, or once for each game left.',
)
@click.option("--series", "quoted", metavar="PRICES", help="Both sides' prices for the series, or one fair price.")
@click.option(
    "--logit-sigma",
    type=float,
    default=0.0,
    show_default=True,
    help="The standard error of each game's chance, in log-odds.",
)
@json_option
def series(
    best_of: int | None,
    race_to: int | None,
    score: tuple[int, int],
    games: tuple[str, ...],
    quoted: str | None,
    logit_sigma: float,
    as_json: bool,
) -> None:
    """Price a series from --game, or a game from --series. With both, check one against the other."""
    from fairline.beliefs import LogitNormal
    from fairline.beliefs.lines import american_price, decimal_price, fair_chance

    race, lines = _race(best_of, race_to, score), [game.split() for game in games]
    if lines and quoted:
        found = asdict(race.check(quoted.split(), lines, logit_sigma))
    elif lines:
        found = {"from_games": race.chance([LogitNormal.from_mean(fair_chance(line), logit_sigma) for line in lines])}
    elif quoted:
        chance = fair_chance(quoted.split())
        found = {"quoted": chance, "game_chances": race.game_chances(chance, logit_sigma)}
    else:
        raise click.UsageError("give --game, --series or both")
    if as_json:
        echo_json(found)
        return
    names = {"from_games": "series, from the games", "quoted": "series, as quoted"}
    rows = [(name, found[key]) for key, name in names.items() if key in found]
    for number, chance in enumerate(found.get("game_chances", []), sum(score) + 1):
        rows.append((f"{f'game {number}' if len(lines) > 1 else 'a game'}, from the series", chance))
    cells = [(name, f"{p:.2%}", f"{decimal_price(p):.3f}", f"{american_price(p):+.1f}") for name, p in rows]
    echo_table(("", "chance", "fair price", "American"), cells)
    for price, edge in zip((quoted or "").split(), found.get("edges", []), strict=False):
        click.echo(f"If the games are priced right, the series at {price} has an edge of {edge:+.1%}")


def _race(best_of: int | None, race_to: int | None, score: tuple[int, int]) -> Race:
    from fairline.beliefs import Race

    if best_of is not None and race_to is None:
        return Race.best_of(best_of, score)
    if race_to is not None and best_of is None:
        return Race.to(race_to, score)
    raise click.UsageError("give either --best-of or --race-to")

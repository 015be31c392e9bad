from __future__ import annotations

import json
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from fairline import api
from fairline.analysis.bet_slip import event_name
from fairline.cli.display import bet_label, chance_cells, echo_table, market_label
from fairline.cli.options import FILE, at_option, json_option
from fairline.maths.odds_formats import to_american


def _leg(text: str) -> dict[str, Any]:
    from fairline.analysis.pricing.legs import Leg

    known = [field.name for field in fields(Leg)]
    given = {name.strip(): value.strip() for name, _, value in (part.partition("=") for part in text.split(","))}
    if not all(given.values()) or not given.keys() <= set(known):
        raise ValueError(
            f"write it as event=Owls,market=totals,outcome=over,line=44.5. Its fields are {', '.join(known)}"
        )
    return given | ({"line": float(given["line"])} if "line" in given else {})


@click.command()
@click.argument("event")
@click.option("--market", default="h2h", show_default=True, help="Such as h2h, spreads or totals.")
@click.option("--outcome", help="home, away, draw, over, under or a name.  [default: the team that EVENT names]")
@click.option("--line", type=float, help="The handicap or total, as on the bet slip.")
@click.option("--subject", help="The player or team of a prop.")
@click.option("--leg", "legs", type=_leg, multiple=True, metavar="FIELD=VALUE,...", help="Another leg. Repeatable.")
@click.option("--tease", type=float, default=0.0, metavar="POINTS", help="Move every leg's line your way.")
@at_option
@click.option("--odds", metavar="PRICE", help="The price on offer, for its edge and stake.")
@click.option("--book", help="The book that offers it, whose commission or fee is deducted.")
@click.option("--boost", type=float, default=0.0, help="A profit boost, as a share of the winnings: 0.3 for 30%.")
@click.option("--free-bet", is_flag=True, help="Value the offer as a free bet, whose stake is not returned.")
@click.option("--db", type=FILE, help="The database.  [default: fairline.duckdb]")
@click.option("--config", type=FILE, help="A TOML file of settings.  [default: those of the database's last run]")
@json_option
def price(event: str, db: Path | None, as_json: bool, **options: Any) -> None:
    """Give the fair price of any bet on EVENT: an id, or a team's name for its next game."""
    found = api.price(event, db, **options)
    if as_json:
        click.echo(json.dumps(found, default=datetime.isoformat))
        return
    rows = [
        (event_name(leg), market_label(leg), bet_label(leg), f"{leg['fair_prob']:.2%}", f"{leg['ts']:%F %T} UTC")
        for leg in found["legs"]
    ]
    echo_table(("event", "market", "outcome", "fair", "last changed"), rows)
    chance, interval = chance_cells(found["fair_prob"], found["fair_lo"], found["fair_hi"])
    fair = found["fair_price"]
    click.echo(f"\nFair price {fair:.3f} ({to_american(fair):+.0f}), a chance of {chance} (90% interval {interval})")
    if found["at_risk"] < 1:
        click.echo(f"That assumes no push. Pushes return {1 - found['at_risk']:.1%} of the stake on average.")
    if "free_bet_value" in found:
        click.echo(f"At {found['odds']:.3f}, a free bet is worth {found['free_bet_value']:.1%} of its amount.")
    elif "edge" in found:
        stake = f"stake {found['amount']:,.2f} ({found['stake']:.2%} of bankroll)" if found["stake"] else "no stake"
        click.echo(f"At {found['odds']:.3f}: edge {found['edge']:+.1%}, {stake}")
    if any(leg["has_started"] and not leg["in_play"] for leg in found["legs"]):
        click.echo("The game has started, and this is its last price from before the start.")

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from fairline import api
from fairline.cli.display import bet_label, echo_table, market_label, plain
from fairline.cli.options import json_option, with_settings
from fairline.config.settings import Settings

if TYPE_CHECKING:
    from fairline.beliefs.user_packets.giving import PacketEffect


@click.group()
def packet() -> None:
    """Put your own prior, forecast or news into the posterior, whether or not the daemon is running."""


def _assignment(text: str) -> tuple[str, float]:
    outcome, _, number = text.rpartition("=")
    try:
        if outcome:
            return outcome, float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not an outcome and a number, such as home=0.55")


@packet.command()
@click.argument("event")
@click.argument("values", nargs=-1, required=True, type=_assignment, metavar="OUTCOME=NUMBER...")
@click.option("--nu", type=float, help="What the probabilities are worth, in observations.")
@click.option("--sigma", type=float, help="The standard error of the first number, in place of --nu.")
@click.option("--counts", "are_counts", is_flag=True, help="The numbers are counts, not probabilities.")
@click.option(
    "--kind", type=click.Choice(["forecast", "prior", "add", "subtract"]), default="forecast", show_default=True
)
@click.option("--market", default="h2h", show_default=True, help="Such as h2h, spreads or totals.")
@click.option("--line", type=float, help="The first outcome's handicap or total, as on the bet slip.")
@click.option("--subject", help="The player or team of a prop.")
@click.option("--author", default="me", show_default=True, help="The name under which `report` grades it.")
@click.option("--name", help="The packet's name. It replaces any packet of that name on the event.")
@with_settings
def add(event: str, values: tuple[tuple[str, float], ...], are_counts: bool, settings: Settings, **fields: Any) -> None:
    """Give EVENT (an id, or part of a team's name) a packet, such as: home=0.55 --nu 500

    For the score itself, give margin=3.5, total=44 or a player's mean=2.8, with --sigma in points.
    """
    from fairline.beliefs import Dirichlet

    outcomes, numbers = zip(*values, strict=True)
    effect = api.add_packet(event, outcomes, Dirichlet(numbers) if are_counts else numbers, settings.db, **fields)
    _echo_effect("Added {} to {}", effect)


@packet.command()
@click.argument("event")
@click.argument("name", required=False)
@with_settings
def withdraw(event: str, name: str | None, settings: Settings) -> None:
    """Take the packet NAME out of EVENT's posterior. With only one there, NAME may be left out."""
    _echo_effect("Withdrew {} from {}", api.withdraw_packet(event, name, settings.db))


@packet.command("list")
@click.argument("event", required=False)
@click.option("--all", "with_ended", is_flag=True, help="Include packets that were replaced or withdrawn.")
@json_option
@with_settings
def list_(event: str | None, with_ended: bool, as_json: bool, settings: Settings) -> None:
    """Show the packets of EVENT, or of every event."""
    packets = api.list_packets(event, settings.db, with_ended=with_ended)
    if as_json:
        click.echo(f'{{"packets": {packets.write_json()}}}')
        return
    rows = []
    for (ts, event_id, name), outcomes in packets.group_by("ts", "event_id", "name", maintain_order=True):
        first = outcomes.row(0, named=True)
        chances = ", ".join(f"{bet_label(row)} {row['prob']:.1%}" for row in outcomes.iter_rows(named=True))
        status = first["status"] + ("" if first["fits"] else ", did not fit")
        time, nu = f"{ts:%Y-%m-%d %H:%M}", first["nu"] and f"{first['nu']:,.0f}"
        if first["kind"] == "estimate":
            chances = f"{bet_label(first)}, sigma {first['sigma']:.3g}"
        rows.append((time, event_id, name, first["kind"], market_label(first), chances, nu, status))
    if rows:
        echo_table(("UTC", "event", "name", "kind", "market", "chances", "ν", "status"), rows)
    else:
        click.echo("There are no packets. Add one with `fairline packet add`.", err=True)


def _echo_effect(title: str, effect: PacketEffect) -> None:
    click.echo(plain(title.format(effect.name, effect.event_id)))
    for note in effect.notes:
        click.echo(f"Note: {plain(note)}.")
    rows = [
        (
            f"{market_label(row)} {bet_label(row)}",
            row["books_prob"] and f"{row['books_prob']:.2%}",
            f"{row['fair_prob']:.2%}",
        )
        for row in effect.posterior.iter_rows(named=True)
    ]
    if rows:
        echo_table(("", "books", "posterior"), rows)
    for alert in effect.alerts.iter_rows(named=True):
        offer = f"{alert['side']} {market_label(alert)} {bet_label(alert)} at {alert['price']:g} with {alert['book']}"
        click.echo(plain(f"Alert: {offer}, edge {alert['edge']:+.1%}"))

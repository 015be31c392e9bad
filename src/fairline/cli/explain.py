from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

import click

from fairline import api
from fairline.cli.display import bet_label, chance_cells, echo_table, market_label, plain
from fairline.cli.options import at_option, with_settings
from fairline.errors import FairlineError

if TYPE_CHECKING:
    import polars as pl

    from fairline.config.settings import Settings

_SIDE_BY_SIDE = 3  # outcomes
_SHIFTS = ("carry", "offset", "drift")


@click.command()
@click.argument("event")
@at_option
@click.option("--market", help="Show only this market.")
@with_settings
def explain(event: str, settings: Settings, at: datetime | None, market: str | None) -> None:
    """Show the posterior of EVENT (an id, or part of a team's name) as a sum of packets."""
    import polars as pl

    packets = api.explain(event, settings.db, at=at)
    event_id = plain(packets["event_id"][0])
    if market:
        markets = ", ".join(plain(name) for name in packets["market"].unique(maintain_order=True))
        packets = packets.filter(market=market.lower())
        if packets.is_empty():
            raise FairlineError(f"{event_id} has no complete market {market!r}; it has {markets}")
    click.echo(event_id)
    for _, line in packets.group_by(pl.col("pooling"), maintain_order=True):
        _echo_line(line)


def _echo_line(packets: pl.DataFrame) -> None:
    first = packets.row(0, named=True)
    title = plain(market_label(first))
    click.echo(f"\n{title} at {first['ts']:%Y-%m-%d %H:%M:%S} UTC, posterior ν {first['nu']:,.0f}")
    outcomes = packets.unique("outcome", maintain_order=True).to_dicts()
    rows = [
        (bet_label(o), *chance_cells(o["fair_prob"], o["fair_lo"], o["fair_hi"]), f"{1 / o['fair_prob']:.3f}")
        for o in outcomes
    ]
    echo_table(("outcome", "fair", "90% interval", "fair price"), rows, "  ")

    shown = (
        sorted(outcomes, key=lambda o: -o["fair_prob"])[:_SIDE_BY_SIDE] if len(outcomes) > _SIDE_BY_SIDE else outcomes
    )
    sources = []
    for (book, from_handicap, own), packet in packets.group_by("book", "from_handicap", "packet", maintain_order=True):
        chances = dict(packet.select("outcome", "prob").iter_rows())
        row = packet.filter(outcome=shown[0]["outcome"]).row(0, named=True)
        name = f"{book} (related market)" if from_handicap else f"{book} ({own})" if own else book
        name += "" if row["w"] else " (suspect)"
        shifts = f"{row['quoted']:.2%}", *(f"{100 * row[shift]:+z.2f}" for shift in _SHIFTS)
        weights = f"{row['learned']:.2f}", f"{row['book_nu']:,.0f}", f"{row['w']:.2f}", f"{row['share']:.1%}"
        sources.append((name, *shifts, *(f"{chances[o['outcome']]:.2%}" for o in shown), *weights))
    header = "source", "quoted", *_SHIFTS, *(bet_label(o) for o in shown), "learned", "ν", "w", "share"
    echo_table(header, sources, "    ")
    click.echo("    " + plain(f"Carry, offset and drift shift the quoted chance of {bet_label(shown[0])}, in points."))
    click.echo("    ν is the model's value times the learned factor, less for a book that lags or has a wide spread.")
    books = packets.filter(packets["packet"].is_null(), outcome=first["outcome"])
    if len(books):
        pooled, capped = (books["book_nu"] * books["w"]).sum(), books["share"].sum() * first["nu"]
        click.echo(f"    The books add up to ν {pooled:,.0f}, which the news still to come caps at {capped:,.0f}.")

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairline.analysis.bet_slip import event_name
from fairline.cli.display import bet_label, echo_json, echo_table, market_label, plain
from fairline.cli.options import FILE, Command, format_option, json_option, moment, with_reading, with_settings
from fairline.config.settings import Settings
from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions

if TYPE_CHECKING:
    from fairline.ledger.changes import Confirmation

_SHOWN_BETS, _SHOWN_UNMATCHED = 500, 200
_RESULTS = ("win", "half_win", "push", "half_loss", "loss", "void", "cashed_out", "auto")
_SLIP = (
    click.option("--price", help="The price that you got: 1.91, -110, +150 or 10/11."),
    click.option("--amount", type=float, help="What you staked, in money. For a lay, the liability."),
    click.option("--book", help="Where you placed it."),
    click.option("--event", help="An id, or a team for its next game."),
    click.option("--market", help="Such as h2h, spreads or totals."),
    click.option("--outcome", help="home, away, draw, over, under, or a name."),
    click.option("--line", type=float, help="The handicap or total, as on the bet slip."),
    click.option("--subject", help="The player or team of a prop."),
    click.option("--side", type=click.Choice(["back", "lay"]), help="Whether you backed or laid it."),
    click.option("--at", type=moment, metavar="TIME", help="When you placed it. A bet placed in play has no CLV."),
    click.option("--result", type=click.Choice(_RESULTS), help="How the book settled it; auto uses the score."),
    click.option(
        "--profit", type=float, help="What a cash-out or a boost really paid, less the stake. Needs --result."
    ),
)


def _with_slip(command: Command) -> Command:
    for option in reversed(_SLIP):
        command = option(command)
    return command


@click.group()
def bets() -> None:
    """Keep the bets that you placed, whether or not the daemon is running."""


@bets.command()
@click.argument("alert_id", required=False)
@_with_slip
@json_option
@with_settings
def add(settings: Settings, as_json: bool, **slip: Any) -> None:
    """Record a bet as placed.

    Options that you leave out are taken from the alert. With no alert, give at least --event, --book, --price and
    --amount.
    """
    from fairline.daemon.client.ledger import change
    from fairline.ledger.changes import Add

    confirmation = change(settings.db, Add, **slip)
    _echo_confirmation("Recorded", confirmation, as_json)
    if confirmation.others:
        click.echo(f"That alert now has {confirmation.others + 1} bets. `fairline bets remove` removes one.", err=True)


@bets.command()
@click.argument("bet_id")
@_with_slip
@json_option
@with_settings
def correct(settings: Settings, as_json: bool, **slip: Any) -> None:
    """Change a recorded bet."""
    from fairline.daemon.client.ledger import change
    from fairline.ledger.changes import Correct

    _echo_confirmation("Corrected", change(settings.db, Correct, **slip), as_json)


@bets.command()
@click.argument("alert_id")
@with_settings
def skip(settings: Settings, alert_id: str) -> None:
    """Record that you did not bet on an alert, so that its stake no longer counts as held."""
    from fairline.api import skip_alert

    skip_alert(alert_id, settings.db)
    click.echo(f"Skipped {plain(alert_id)}")


@bets.command()
@click.argument("bet_id")
@with_settings
def remove(settings: Settings, bet_id: str) -> None:
    """Remove a bet. Given a skipped alert's id, undo the skip."""
    from fairline.daemon.client.ledger import change
    from fairline.ledger.changes import Remove

    confirmation = change(settings.db, Remove, bet_id=bet_id)
    if confirmation.bet:
        _echo_confirmation("Removed", confirmation, as_json=False)
    else:
        click.echo(f"{plain(bet_id)} is no longer skipped")


@bets.command("import")
@click.argument("file")
@with_reading
@with_settings
def import_(settings: Settings, reading: ReadOptions, file: str) -> None:
    """Add the bets in a sheet or an export, and list those that match no event. Importing twice adds nothing."""
    from fairline.api import import_bets

    imported = import_bets(file, settings.db, reading=reading)
    missed = imported.unmatched
    click.echo(f"{imported.added:,} added, {imported.known:,} recorded already, {len(missed):,} not matched")
    if missed:
        echo_table(["line", "bet", "why it was left out"], missed[:_SHOWN_UNMATCHED], "  ")
    if len(missed) > _SHOWN_UNMATCHED:
        click.echo(f"  and {len(missed) - _SHOWN_UNMATCHED:,} more, which fairline.import_bets lists")
    if missed and not imported.added + imported.known:
        raise FairlineError(f"no bet in {file} could be imported")


@bets.command()
@click.argument("out", type=FILE)
@click.option("--replace", is_flag=True, help="Overwrite OUT.")
@with_settings
def export(settings: Settings, out: Path, replace: bool) -> None:
    """Write every bet to a CSV file, from which `bets import` restores them."""
    from fairline.api import export_bets

    click.echo(f"Wrote {export_bets(out, settings.db, replace=replace):,} bets to {out}")


@bets.command("list")
@click.option("--open", "open_only", is_flag=True, help="Only those with no result yet.")
@format_option
@with_settings
def list_(settings: Settings, open_only: bool, form: str) -> None:
    """List your bets, oldest first, each with its CLV and result."""
    from fairline.access.export import as_csv, as_json
    from fairline.ledger.listing import listed

    names, rows = listed(settings.db, open_only, latest=_SHOWN_BETS if form == "table" else None)
    if form != "table":
        for text in (as_csv if form == "csv" else as_json)(names, [rows] if rows else []):
            click.echo(text, nl=False)
    elif not rows:
        click.echo(f"There are no {'open' if open_only else 'recorded'} bets.", err=True)
    else:
        header = ["bet_id", "placed (UTC)", "event", "bet", "book", "price", "amount", "CLV", "result", "profit"]
        echo_table(header, [_cells(dict(zip(names, row, strict=True))) for row in rows])
        if len(rows) == _SHOWN_BETS:
            click.echo(f"A table shows the latest {_SHOWN_BETS}. --format csv gives all.", err=True)


def _cells(bet: Mapping[str, Any]) -> list[object]:
    placed: datetime = bet["ts"]
    clv, profit = (
        "" if bet[name] is None else f"{bet[name]:{spec}}" for name, spec in (("clv", "+.1%"), ("profit", "+z,.2f"))
    )
    named = [bet["bet_id"], f"{placed:%F %R}", event_name(bet), _pick(bet), bet["book"]]
    return [*named, f"{bet['price']:.3f}", f"{bet['amount']:,.2f}", clv, bet["result"] or "open", profit]


def _pick(bet: Mapping[str, Any]) -> str:
    return f"{'lay ' if bet['side'] == 'lay' else ''}{market_label(bet)} {bet_label(bet)}"


def _echo_confirmation(verb: str, confirmation: Confirmation, as_json: bool) -> None:
    import msgspec

    bet = msgspec.to_builtins(confirmation.bet)
    if as_json:
        echo_json(bet)
        return
    stake = f"{bet['amount']:,.2f} at {bet['price']:.4g} with {bet['book']}"
    when = f" ({bet['start_time'][:10]})" if bet["start_time"] else ""
    click.echo(plain(f"{verb} {bet['bet_id']}: {stake}, on {_pick(bet)} in {event_name(bet)}{when}"))

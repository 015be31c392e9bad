import click

from fairline.cli.display import echo_json, echo_table
from fairline.cli.options import json_option
from fairline.maths.devig import METHODS, Method
from fairline.maths.margins import decimal_prices, devig_uncompiled


@click.command(context_settings={"ignore_unknown_options": True})  # -110 is a price
@click.argument("prices", nargs=-1, required=True)
@click.option("--method", type=click.Choice(METHODS, case_sensitive=False), default="power", show_default=True)
@json_option
def devig(prices: tuple[str, ...], method: Method, as_json: bool) -> None:
    """Remove the margin from one market's prices: 1.91, -110, +150, 10/11 or EVEN."""
    if len(prices) < 2:
        raise click.UsageError("give the price of every outcome, so at least two")
    decimals = decimal_prices(prices)
    fair = devig_uncompiled(decimals, method)
    margin = sum(1 / price for price in decimals) - 1
    if as_json:
        echo_json({"probabilities": fair, "fair_prices": [1 / p for p in fair], "margin": margin, "method": method})
        return
    rows = [(f"{price:.3f}", f"{p:.2%}", f"{1 / p:.3f}") for price, p in zip(decimals, fair, strict=True)]
    echo_table(("price", "probability", "fair price"), rows)
    click.echo(f"margin {margin:.2%}, removed by the {method} method")

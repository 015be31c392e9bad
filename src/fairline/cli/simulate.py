from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairline import api
from fairline.cli.belief_options import plot_option, save_plot
from fairline.cli.display import echo_json, echo_table, progress_bar
from fairline.cli.options import json_option, model_option, with_settings
from fairline.config.settings import Settings
from fairline.errors import FairlineError

if TYPE_CHECKING:
    from fairline.study import Parameters
    from fairline.study.truth import Truth

_FINDINGS = {
    "kelly_beats_level": "Kelly returns more than level stakes",
    "log_tracks_better": "realistic: log score tracks Kelly's return better than Brier",
    "kelly_pays_loose_book": "realistic, bookmaker's sigma over 4.4%: Kelly pays",
    "kelly_pays_sharp_book": "realistic, bookmaker's sigma under 2.5%: Kelly pays",
    "published_rules_right": "realistic: the published rules say whether Kelly pays",
}


@click.command()
@click.option(
    "--book",
    type=click.Choice(["lpso", "risk-equalising"]),
    default="lpso",
    show_default=True,
    help="How the bookmaker shares its margin between the sides.",
)
@click.option("--scenarios", type=int, help="How many scenarios the study draws.  [default: 1000]")
@click.option(
    "--seasons", type=int, help="Seasons of 200 games in each scenario.  [default: 1000; 20000 for a verdict]"
)
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--overround", type=float, default=0.05, show_default=True)
@click.option("--book-sigma", type=float, help="The bookmaker's error. Gives a verdict in place of the study.")
@click.option("--punter-sigma", type=float, help="The punter's error, for a verdict.")
@click.option(
    "--book-bias",
    type=float,
    help="The bookmaker's bias toward home.  [default: 0; in the risk-equalising study, -0.015]",
)
@click.option("--punter-bias", type=float, help="The punter's bias toward home, for a verdict.  [default: 0]")
@click.option("--against", metavar="BOOK", help="Take the bookmaker's sigma from this book's ν in the model.")
@click.option(
    "--punter",
    default="me",
    show_default=True,
    metavar="AUTHOR",
    help="Without --punter-sigma, take it from the ν that this author has earned.",
)
@click.option("--sport", default="*", help="The sport whose ν to use.")
@click.option("--market", default="h2h", show_default=True, help="The market whose ν to use.")
@click.option("--chances", metavar="QUERY", help="Draw the true home chances from this query's one column.")
@model_option
@plot_option
@json_option
@with_settings
def simulate(
    settings: Settings,
    book: str,
    scenarios: int | None,
    seasons: int | None,
    seed: int,
    overround: float,
    chances: str | None,
    plot: Path | None,
    as_json: bool,
    **parties: Any,
) -> None:
    """Run the bookmaker-and-punter study, or give a verdict on one pair: Kelly, level stakes or do not bet."""
    parameters = _parameters(settings, book, overround, **parties)
    if parameters and scenarios is not None:
        raise click.UsageError("a verdict is for one scenario, so leave out --scenarios")
    sizes = {name: size for name, size in (("scenarios", scenarios), ("seasons", seasons)) if size is not None}
    run = sizes | {"seed": seed} | ({"truth": _recorded(chances, settings)} if chances else {})
    if parameters:
        _give_verdict(parameters, run, plot, as_json)
    else:
        _run_study(run | {"book": book, "book_bias": parties["book_bias"], "overround": overround}, plot, as_json)


def _parameters(
    settings: Settings,
    book: str,
    overround: float,
    against: str | None,
    punter: str,
    sport: str,
    market: str,
    **own: Any,
) -> Parameters | None:
    """None if the options describe no particular bookmaker or punter."""
    from fairline.config.model import load_model
    from fairline.study import Parameters, calibrated_sigma
    from fairline.study.parameters import earned_sigma

    given = {name: value for name, value in own.items() if value is not None}
    if not (given.keys() - {"book_bias"} or against):
        return None
    if ("book_sigma" in given) == bool(against):
        raise click.UsageError("a verdict needs either --book-sigma or --against")
    if against:
        given["book_sigma"] = calibrated_sigma(load_model(settings.model), against, sport, market)
    if "punter_sigma" not in given:
        try:
            given["punter_sigma"] = earned_sigma(load_model(settings.model), punter, sport, market)
        except FairlineError as error:
            raise FairlineError(f"{error}. Or give --punter-sigma") from None
    return Parameters(**given, overround=overround, book=book)


def _recorded(query: str, settings: Settings) -> Truth:
    rows = api.sql(query, settings.db)
    if rows.width != 1 or not rows.dtypes[0].is_numeric():
        raise FairlineError("--chances needs a query with one column of chances")
    return rows.to_series().cast(float).to_numpy()


def _run_study(run: dict[str, Any], plot: Path | None, as_json: bool) -> None:
    from fairline import study

    with progress_bar() as show:
        result = study.simulate(**run, on_progress=lambda share: show("simulating", share))
    findings = result.findings()
    if as_json:
        echo_json(findings | {"book": run["book"], "scenarios": len(result.outcomes), "seed": run["seed"]})
    else:
        rows = [(_FINDINGS[name], "-" if share is None else f"{share:.1%}") for name, share in findings.items()]
        echo_table((f"{len(result.outcomes):,} scenarios, {run['book']} bookmaker", "share"), rows)
    if plot:
        from fairline.study.plots import plot_study

        save_plot(plot_study(result), plot)


def _give_verdict(parameters: Parameters, run: dict[str, Any], plot: Path | None, as_json: bool) -> None:
    from fairline import study

    result, published = study.verdict(parameters, **run), study.published_advice(parameters)
    found = result.outcome
    if as_json:
        echo_json({"verdict": result.advice, "published_verdict": published} | asdict(found))
    else:
        click.echo(f"bookmaker  sigma {parameters.book_sigma:.2%}, bias {parameters.book_bias:+.2%}")
        click.echo(f"punter     sigma {parameters.punter_sigma:.2%}, bias {parameters.punter_bias:+.2%}")
        click.echo(f"backs      {found.share_backed:.1%} of games, at an overround of {parameters.overround:.1%}")
        click.echo(f"Kelly      {found.kelly_return:+.2%} of turnover (standard error {found.kelly_error:.2%})")
        click.echo(f"level      {found.level_return:+.2%} of turnover (standard error {found.level_error:.2%})")
        click.echo(f"log score  {found.punter_log:.5f} against the bookmaker's {found.book_log:.5f}; lower is better")
        click.echo(f"Brier      {found.punter_brier:.5f} against {found.book_brier:.5f}")
        click.echo(f"verdict    {result.advice} (the published rules say: {published})")
    if plot:
        from fairline.study.plots import plot_verdict

        save_plot(plot_verdict(result), plot)

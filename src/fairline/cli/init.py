import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fairline.cli.options import FILE
from fairline.config.books import KNOWN_BOOKS, keys_meant_by
from fairline.config.bundled import bundled
from fairline.config.settings import load_settings
from fairline.errors import FairlineError
from fairline.matching.sports import LONG_GAME_SPORTS, sport_key

_HEADER = """\
# fairline's settings, at their defaults unless marked as examples. Remove the # before one to use it.
# Pass this file with --config; options override it. Paths start from this file's folder.
# Secrets come from the environment. `fairline run --check --config FILE` tests it all.
"""
# A price is judged against other books, and The Odds API charges the same for any ten.
_REFERENCE_BOOKS = (
    *("pinnacle", "betfair_ex_eu", "betonlineag", "draftkings", "fanduel"),
    *("matchbook", "williamhill", "betmgm", "betrivers", "bovada"),
)
_FEWEST_REFERENCES = 3
# The first words of The Odds API's sport keys.
_SPORT_FAMILIES = (*LONG_GAME_SPORTS, "boxing", "golf", "lacrosse", "mma", "politics", "tennis")


def _listed(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))


def _books(text: str) -> list[str]:
    load_settings(books={"bet_at": _listed(text)})
    return _listed(text)


def _bankroll(text: str) -> float:
    if not (amount := re.fullmatch(r"[$£€]? ?((\d+|\d{1,3}(,\d{3})+)(\.\d\d?)?)", text)):
        raise FairlineError(f"the bankroll must be an amount such as 2500, not {text!r}")
    return load_settings(staking={"bankroll": float(amount[1].replace(",", ""))}).staking.bankroll


def _sports(text: str) -> list[str]:
    for name in _listed(text):
        if not re.fullmatch(f"({'|'.join(_SPORT_FAMILIES)})(_[a-z0-9]+)+", sport_key(name)):
            raise FairlineError(f"{name!r} is not a league such as nba or epl, or a key such as soccer_spain_la_liga")
    return list(dict.fromkeys(map(sport_key, _listed(text))))


def _timezone(text: str) -> str:
    return load_settings(notify={"timezone": text}).notify.timezone


_QUESTIONS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "books": ("The books where you bet, such as FanDuel, Caesars", _books),
    "bankroll": ("Your bankroll", _bankroll),
    "sports": ("The leagues to poll from The Odds API, such as nba, epl", _sports),
    "timezone": ("Your time zone, such as America/New_York", _timezone),
}


@click.command()
@click.argument("file", type=FILE, default="fairline.toml")
@click.option("--books", "--book", metavar="NAMES", multiple=True, help="Where you bet, such as fanduel,caesars.")
@click.option("--bankroll", metavar="AMOUNT", help="The money that you set aside for betting.")
@click.option(
    "--sports", "--sport", metavar="KEYS", multiple=True, help="The leagues to poll from The Odds API, such as nba,epl."
)
@click.option("--timezone", metavar="ZONE", help="The time zone for notifications, such as America/New_York.")
def init(
    file: Path, books: tuple[str, ...], bankroll: str | None, sports: tuple[str, ...], timezone: str | None
) -> None:
    """Write a commented config with every setting to FILE (by default, fairline.toml).

    At a terminal, with no options, it asks for your books, bankroll, sports and time zone.
    """
    given = {"books": ",".join(books), "bankroll": bankroll, "sports": ",".join(sports), "timezone": timezone}
    answers = {name: _QUESTIONS[name][1](text.strip()) for name, text in given.items() if text}
    if not answers and sys.stdin.isatty() and sys.stdout.isatty() and not file.exists():
        click.echo("Press Enter to skip a question.")
        answers = {name: _ask(*question) for name, question in _QUESTIONS.items()}
    text = _with_answers(_sample(), answers)
    try:
        with file.open("x", encoding="utf-8") as config:
            config.write(text)
    except OSError as error:
        raise click.ClickException(f"cannot write {file}: {str(error.strerror).lower()}") from None
    click.echo(f"Wrote {file}. Edit it, and give it to any command with --config {file}")
    if answers.get("sports"):
        click.echo(f"To follow live odds, set ODDS_API_KEY and run: fairline run --config {file}")


def _ask(question: str, read: Callable[[str], Any]) -> Any:
    while text := click.prompt(question, default="", show_default=False).strip():
        try:
            return read(text)
        except FairlineError as error:
            click.echo(str(error).removeprefix("options: "), err=True)
    return None


def _sample() -> str:
    samples = [bundled(f"config/{name}.toml").read_text(encoding="utf-8") for name in ("fairline", "daemon")]
    # Each loses its opening paragraph, and TOML needs the plain keys of both above the first table.
    keys, _, tables = zip(*(sample.partition("\n\n")[2].partition("\n[") for sample in samples), strict=True)
    return "\n".join([_HEADER, "".join(keys), *(f"[{text}" for text in tables)])


def _with_answers(text: str, answers: dict[str, Any]) -> str:
    books, sports = answers.get("books"), answers.get("sports")
    if sports:
        text = text.replace("#[feeds.odds_api]", "[feeds.odds_api]")
    for table, key, value in (
        ("books", "bet_at", books),
        ("staking", "bankroll", answers.get("bankroll")),
        ("notify", "timezone", answers.get("timezone")),
        ("feeds.odds_api", "sports", sports),
        ("feeds.odds_api", "bookmakers", sports and books and _books_to_poll(books)),
    ):
        if value and (
            old := re.search(rf"(?ms)^\[{table}\].*?^(#?{key} = [^#\n]*?(?: *# an example)?)(?= *#|$)", text)
        ):
            text = f"{text[: old.start(1)]}{key} = {json.dumps(value, ensure_ascii=False)}{text[old.end(1) :]}"
    return text


def _books_to_poll(books: list[str]) -> list[str]:
    """The user's books, with reference books added to reach a multiple of ten."""
    keys = (
        sorted(keys_meant_by(name) & KNOWN_BOOKS.keys()) or [re.sub("[^a-z0-9_]", "", name.lower())] for name in books
    )
    own = list(dict.fromkeys(key for each in keys for key in each if key))
    wanted = len(own) + _FEWEST_REFERENCES
    return list(dict.fromkeys([*own, *_REFERENCE_BOOKS]))[: wanted + -wanted % 10]

"""Tables and progress on a terminal."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click


def plain(text: object) -> str:
    """Names come from feeds, and must not carry escape codes to the terminal."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def market_label(row: Mapping[str, Any]) -> str:
    return " ".join(filter(None, (row["market"], row["subject"])))


def bet_label(row: Mapping[str, Any]) -> str:
    return str(row["outcome"]) + ("" if row["line"] is None else f" {row['line']:g}")


def chance_cells(chance: float, low: float, high: float) -> tuple[str, str]:
    return f"{chance:.2%}", f"{low:.1%} to {high:.1%}"


def echo_json(values: Mapping[str, Any]) -> None:
    click.echo(json.dumps(values))


def echo_table(header: Sequence[str], rows: Sequence[Sequence[object]], indent: str = "") -> None:
    cells = [["" if cell is None else plain(cell) for cell in row] for row in (header, *rows)]
    for row in zip(*map(_aligned, zip(*cells, strict=True)), strict=True):
        click.echo(indent + "  ".join(row).rstrip())


def _aligned(column: Sequence[str]) -> list[str]:
    is_numeric = all(cell.strip("+-%.,0123456789e") == "" for cell in column[1:])
    width = max(map(len, column))
    return [cell.rjust(width) if is_numeric else cell.ljust(width) for cell in column]


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields a function to call with a stage's name and the share of it that is done."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("starting", total=1)
        yield lambda stage, share: progress.update(task, description=stage, completed=share)

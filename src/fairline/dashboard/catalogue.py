"""The views that a page can ask for, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.explain import Explainer
from fairline.dashboard import bets
from fairline.dashboard.database import Database
from fairline.dashboard.views import alerts, arbitrages, board, books, event, feeds, moment, performance
from fairline.dashboard.views.choice import Choice, span_of
from fairline.dashboard.views.recipes import recipes
from fairline.dashboard.views.rows import Row
from fairline.engine.engine import load_kernel
from fairline.engine.steps import run_steps
from fairline.jit.compiler import needs_compiling

Priority = Literal["urgent", "usual", "slow"]  # each has a thread, so alerts never queue behind a chart


@dataclass(frozen=True)
class View:
    compute: Callable[[Choice], object]
    priority: Priority = "usual"
    min_interval: float = 1.0  # seconds between computations
    is_cached: bool = False  # only a commit changes it, so its message is reused until the next commit


def catalogue(database: Database) -> dict[str, View]:
    def connected(view: Callable[[Connection, Choice], object]) -> Callable[[Choice], object]:
        def compute(choice: Choice) -> object:
            with database.connect() as connection:
                return view(connection, choice)

        return compute

    def board_now(connection: Connection, choice: Choice) -> Row:
        return board.board(connection, choice, choice.at or span_of(connection, database.is_live).now)

    explainer = Explainer()

    def evidence(choice: Choice) -> object:
        if not database.is_live:
            load_kernel()  # it takes seconds, during which no database should be held
        with database.connect() as connection:
            return moment.evidence(connection, choice, explainer)

    return {
        "span": View(connected(lambda connection, choice: span_of(connection, database.is_live))),
        "alerts": View(connected(alerts.alerts), "urgent", min_interval=0.25),
        "filters": View(connected(alerts.filters), "slow", min_interval=5),
        "board": View(connected(board_now)),
        "event": View(connected(event.event), min_interval=2),
        "offers": View(connected(moment.offers)),
        "calculator": View(connected(moment.calculator), min_interval=2),
        "arbitrages": View(connected(arbitrages.arbitrages), min_interval=2),
        "compiling": View(lambda choice: needs_compiling(run_steps), min_interval=5),
        "evidence": View(evidence, "slow", min_interval=5),
        "bets": View(connected(bets.bets)),
        "marks": View(connected(bets.marks)),
        "feeds": View(connected(feeds.feeds), min_interval=2),
        "books": View(connected(books.books), "slow", min_interval=5, is_cached=True),
        "performance": View(connected(performance.performance), "slow", min_interval=5, is_cached=True),
        "recipes": View(lambda choice: recipes(), min_interval=60),
    }

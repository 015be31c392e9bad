"""The views that a page can ask for, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.explain import Explainer
from fairline.dashboard.digest.keeper import Digests
from fairline.dashboard.sources import Source
from fairline.dashboard.views import alerts, board, event, feeds
from fairline.dashboard.views.choice import Choice, span_of
from fairline.dashboard.views.recipes import recipes
from fairline.dashboard.views.rows import Row
from fairline.engine.engine import load_kernel
from fairline.store.runs import latest_run

Lane = Literal["urgent", "usual", "slow"]  # each has a thread, so that alerts never queue behind a chart


@dataclass(frozen=True)
class View:
    compute: Callable[[Choice], object]
    lane: Lane = "usual"
    least_rest: float = 1.0  # seconds between computations
    uses_digest: bool = False


def catalogue(source: Source, digests: Digests) -> dict[str, View]:
    def connected(view: Callable[[Connection, Choice], object]) -> Callable[[Choice], object]:
        def compute(choice: Choice) -> object:
            with source.connect() as connection:
                return view(connection, choice)

        return compute

    def graded(view: Callable[[Connection, Choice], Row]) -> Callable[[Choice], object]:
        def compute(connection: Connection, choice: Choice) -> Row:
            shown = view(connection, choice)
            return shown | {"alerts": digests.with_verdicts(shown["alerts"])}

        return connected(compute)

    def board_now(connection: Connection, choice: Choice) -> Row:
        expiry = timedelta(seconds=latest_run(connection)[0].prices.expiry_seconds)
        return board.board(connection, choice, choice.at or span_of(connection, source.is_live).now, expiry)

    explainer = Explainer()

    def evidence(choice: Choice) -> object:
        if not source.is_live:
            load_kernel()  # it takes seconds, during which no database should be held
        with source.connect() as connection:
            return event.evidence(connection, choice, explainer)

    return {
        "span": View(connected(lambda connection, choice: span_of(connection, source.is_live))),
        "alerts": View(graded(alerts.alerts), "urgent", least_rest=0.25, uses_digest=True),
        "filters": View(connected(alerts.filters), "slow", least_rest=5),
        "board": View(connected(board_now)),
        "event": View(graded(event.event), least_rest=2, uses_digest=True),
        "evidence": View(evidence, "slow", least_rest=5),
        "feeds": View(connected(feeds.feeds), least_rest=2),
        "books": View(lambda choice: digests.page("books"), least_rest=0.25, uses_digest=True),
        "performance": View(lambda choice: digests.page("performance"), least_rest=0.25, uses_digest=True),
        "recipes": View(lambda choice: recipes(), least_rest=60),
    }

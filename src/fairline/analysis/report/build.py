"""Computes the report from a database. docs/judge-alerts.md explains the figures."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import durationpy
import msgspec
import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.report import own_bets, performance, scoring, staking
from fairline.analysis.report.authors import author_forecasts, grade_authors
from fairline.analysis.report.bets import by_status, load_bets
from fairline.analysis.report.forecasts import closing_forecasts, closing_prices
from fairline.config.model import Model
from fairline.store.database import fetch_if_any
from fairline.store.runs import latest_run


@dataclass(frozen=True)
class Report:
    """A frame has no rows where the database has nothing to fill it with, and `notes` says why."""

    delay: timedelta
    notes: tuple[str, ...]
    summary: pl.DataFrame
    breakdown: pl.DataFrame
    no_clv: pl.DataFrame
    running_totals: pl.DataFrame
    after_delay: pl.DataFrame
    staking: pl.DataFrame
    bankroll: pl.DataFrame
    scores: pl.DataFrame
    calibration: pl.DataFrame
    sharp_books: pl.DataFrame
    authors: pl.DataFrame
    my_bets: pl.DataFrame
    my_books: pl.DataFrame
    my_exposure: pl.DataFrame

    def to_json(self) -> str:
        frames = {name: frame.to_dicts() for name, frame in vars(self).items() if isinstance(frame, pl.DataFrame)}
        head: dict[str, Any] = {"delay_seconds": self.delay.total_seconds(), "notes": self.notes}
        return msgspec.json.encode(head | frames).decode()


def build_report(connection: Connection, delay: timedelta = timedelta()) -> Report:
    settings, model = latest_run(connection)
    with ThreadPoolExecutor(1) as thread:  # the scores take as long as all the rest
        scores = thread.submit(_score_closes, closing_prices(connection), model)
        alerts = load_bets(connection, delay)
        taken = alerts.filter(pl.col("status") != "gone")
        bankroll = staking.bankrolls(taken, settings.staking.bankroll)
        placed = fetch_if_any(connection, "placed_bets", "FROM bets")
        return Report(
            delay=delay,
            notes=(*_notes_on_missing_figures(alerts, taken), *_polling_warning(taken, delay)),
            summary=performance.overall(taken),
            breakdown=performance.breakdown(taken),
            no_clv=performance.missing_clv(taken),
            running_totals=performance.running_totals(taken),
            after_delay=by_status(alerts if delay else alerts.clear()),
            staking=staking.compare(bankroll),
            bankroll=bankroll,
            authors=grade_authors(author_forecasts(connection)),
            my_bets=own_bets.overall(placed),
            my_books=own_bets.by_book(placed),
            my_exposure=own_bets.exposure(placed),
            **scores.result(),
        )


def _score_closes(prices: pl.DataFrame, model: Model) -> dict[str, Any]:
    forecasts, sharp = closing_forecasts(prices, model)
    frames = {"scores": scoring.scores(forecasts), "calibration": scoring.calibration(forecasts), "sharp_books": sharp}
    return {name: frame.cast({pl.Categorical: pl.String}) for name, frame in frames.items()}


def _notes_on_missing_figures(alerts: pl.DataFrame, taken: pl.DataFrame) -> list[str]:
    if alerts.is_empty():
        return ["There are no alerts yet. Add odds with `fairline replay`, or try `fairline demo`."]
    if taken.is_empty():
        return ["No alert's price was still there after the delay."]
    notes = []
    if not taken["clv"].count():
        notes.append("No alert has a closing-line value yet. That needs prices up to the start of its event.")
    if not taken["profit"].count():
        notes.append("No alert has a result yet, so there is no profit or bankroll. Replay a results file to add them.")
    return notes


def _polling_warning(taken: pl.DataFrame, delay: timedelta) -> list[str]:
    unconfirmed = taken.filter(status="unconfirmed")
    if unconfirmed.is_empty():
        return []
    return [
        f"The feed's polling is too coarse to tell whether {len(unconfirmed):,} of the {len(taken):,} prices counted "
        f"were still there after {durationpy.to_str(delay)}: they had not been seen to go by then, but no later "
        "look found them. The confirmed alerts alone are the cautious reading."
    ]

"""Owns the state: takes batches of ticks and gives back what changed."""

import logging
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.config.model import Model, load_model
from fairline.config.settings import Settings
from fairline.engine.frames import as_records, journal_frame, tick_columns, with_prob_edge
from fairline.engine.learning import Count, Learner
from fairline.engine.state.board import MAX_OPEN_MARKETS, empty_board, empty_workspace, forget, with_room
from fairline.engine.state.journal import Journal, Status, Tick, empty_journal
from fairline.engine.state.names import NO_DAY, Names
from fairline.engine.state.rules import book_list, build_rules
from fairline.engine.state.track_records import record_of
from fairline.engine.steps import run_steps
from fairline.jit.codes import as_names, code_of, text_of
from fairline.jit.compiler import compiled, needs_compiling
from fairline.jit.records import HOUR, NO_NAME, NO_TIME, SECOND, columns, table_of
from fairline.ticks import TICKS, Action

Changes = dict[str, pl.DataFrame]  # new rows, by the name of their table in the journal

IDLE_BEFORE_START = 7 * 24 * HOUR
RETIRE_EVERY = HOUR
_COUNTED = ("followed", "expected", "quotes")


class Engine:
    def __init__(
        self,
        settings: Settings,
        model: Model,
        *,
        last_step: int = 0,
        last_selection: int = 0,
        trace_every: float | None = None,
    ) -> None:
        """With `trace_every`, each line's packets are reported too, at most once in that many seconds."""
        self._rules = build_rules(model, settings)
        self._names = Names(model, book_list(model, settings))
        self._learner, self._learning = Learner(), model.learning
        self._expiry = round(settings.prices.expiry_seconds * SECOND)
        self._board, self._work = empty_board(), empty_workspace()
        status = table_of(Status, 1)
        self._status = columns(status)[0]
        self._status["step"], self._status["selection_id"] = last_step, last_selection
        self._status["most_markets"] = MAX_OPEN_MARKETS
        self._status["trace_every"] = -1 if trace_every is None else min(trace_every * SECOND, 2**61)
        self._journal = empty_journal(0, status)
        self._now = self._last_retired = NO_TIME

    @property
    def open_events(self) -> int:
        return int(columns(self._board.events)["rows_in_use"][0])

    def use_learner(self, learner: Learner) -> None:
        """In place of the one that it starts with, which knows nothing."""
        self._learner = learner
        columns(self._names.table)["learned_day"] = NO_DAY

    def events_not_loaded(self, ticks: pl.DataFrame) -> list[str]:
        """The events in `ticks` that are not in memory."""
        ids = ticks["event_id"].to_physical()
        codes = (ids.drop_nulls() if ids.has_nulls() else ids).to_numpy()
        slots = columns(self._names.table)["event"]
        absent = np.unique(codes[slots[np.minimum(codes, len(slots) - 1)] == 0])
        return as_names(absent).to_list() if len(absent) else []

    def process(self, ticks: pl.DataFrame) -> Changes:
        if ticks.is_empty():
            return {}
        records = self._records(ticks)
        last = records[-1]
        self._now = max(self._now, int(last["ts"] if last["received"] == NO_TIME else last["received"]))
        changes = self._run(records) | self._learner.take_new_rows()
        if self._now - self._last_retired < RETIRE_EVERY:
            return changes
        self._last_retired = self._now
        return joined(changes, self._retire(self._silent_events()))

    def retire_all(self) -> Changes:
        """The input has ended: empty the memory, and say when each open alert lapses if no more comes."""
        changes = self._retire(np.flatnonzero(columns(self._board.events)["slot"]))
        self._board, self._journal = empty_board(), empty_journal(0, self._journal.status)
        return changes

    def rebuild(self, history: pl.DataFrame, keep: tuple[str, ...] = ()) -> Changes:
        """Bring stored events back into memory. Nothing is news, but the tables in `keep` are returned."""
        self._status["rebuilding"], self._status["judges_history"], step = True, "alerts" in keep, self._status["step"]
        self._status["step"] = -len(history) - 1  # so that no later step is taken for one of these
        changes = self._run(self._records(history), keep) if len(history) else {}
        self._status["rebuilding"], self._status["step"] = False, step
        return changes

    def _records(self, ticks: pl.DataFrame) -> NDArray[Any]:
        self._names.learn(given := tick_columns(ticks))
        return as_records(given)

    def _silent_events(self) -> NDArray[np.intp]:
        events = columns(self._board.events)
        silence = self._now - events["lag"] - events["clock"]
        has_started = (events["start"] != NO_TIME) & (events["start"] < events["clock"] + silence)
        patience = np.where(has_started, self._expiry + HOUR, self._expiry + IDLE_BEFORE_START)
        return np.flatnonzero((events["slot"] > 0) & (silence > patience))

    def _retire(self, slots: NDArray[np.intp]) -> Changes:
        if not len(slots):
            return {}
        events = columns(self._board.events)[slots]
        records = columns(table_of(Tick, len(slots)))
        records["action"], records["event_id"] = Action.RETIRE, events["name"]
        records["sport"] = records["home"] = records["away"] = NO_NAME
        records["book"] = records["market"] = records["outcome"] = records["feed"] = NO_NAME
        changes = self._run(records)
        forget(self._board, slots)
        columns(self._names.table)["event"][events["name"]] = 0
        return changes

    def _run(self, records: NDArray[Any], keep: tuple[str, ...] = Journal._fields) -> Changes:
        run, row = _kernel(), 0
        parts: list[Changes] = []
        while True:
            row = run(self._board, self._rules, self._names.table, self._work, self._journal, records, row)
            self._collect_counts()
            if row == len(records):
                return joined(*parts, self._drain(keep))
            if self._status["needs_factors"]:
                self._load_factors(int(self._status["sport_family"]), int(self._status["day"]))
                continue
            parts.append(self._drain(keep))
            self._board = with_room(self._board, int(self._status["ticks"]))
            if self._status["rows"] >= len(self._journal.prices):
                self._journal = empty_journal(int(self._status["rows"]), self._journal.status)

    def _collect_counts(self) -> None:
        days = columns(self._names.table)["learned_day"]
        for records in map(columns, (self._rules.track_records, self._rules.pair_records)):
            rows = np.flatnonzero(records["followed"] | records["expected"] | records["quotes"])
            for family, book, other, *counts in records[rows][["sport_family", "book", "other", *_COUNTED]].tolist():
                self._learner.add(Count(_text(family), int(days[family]), _text(book), text_of(other), *counts))
            for field in _COUNTED:
                records[field][rows] = 0

    def _load_factors(self, sport_family: int, day: int) -> None:
        records = columns(self._rules.track_records)
        is_of_family = records["sport_family"] == sport_family
        records["factor"][is_of_family], records["copies"][is_of_family] = 1.0, NO_NAME
        for book, (factor, original) in self._learner.learned(_text(sport_family), day).items():
            if row := record_of(self._rules.track_records, sport_family, code_of(book), NO_NAME):
                records["factor"][row], records["copies"][row] = factor**self._learning, code_of(original)
                self._names.learn_codes(records["copies"][row : row + 1])
        columns(self._names.table)["learned_day"][sport_family] = day

    def _drain(self, keep: tuple[str, ...]) -> Changes:
        changes = {}
        for name in Journal._fields[:-1]:
            rows = columns(getattr(self._journal, name))
            if count := rows["count"][0]:
                rows["count"][0] = 0
                if name in keep:
                    changes[name] = journal_frame(name, rows[1 : count + 1])
        if "alerts" in changes:
            changes["alerts"] = with_prob_edge(changes["alerts"])
        return changes


def _text(code: int) -> str:
    return text_of(code) or ""


@cache
def _kernel() -> Callable[..., int]:
    if needs_compiling(run_steps):
        logging.getLogger("fairline").warning("Compiling the kernel, which takes under a minute and happens once.")
    kernel: Callable[..., int] = compiled(run_steps)
    return kernel


@cache
def load_kernel() -> None:
    """Load the kernel now, compiling it if need be, so that no later caller has to wait."""
    clock = pl.DataFrame([{"step": 0, "ts": 0, "received": 0, "action": int(Action.CLOCK)}], TICKS)
    Engine(Settings(), load_model()).process(clock)


def joined(*parts: Changes) -> Changes:
    frames = defaultdict(list)
    for part in parts:
        for name, frame in part.items():
            frames[name].append(frame)
    return {name: pl.concat(pieces) if pieces[1:] else pieces[0] for name, pieces in frames.items()}

"""Respells a batch's names. Its memory is a cache of the store, so a restart changes no spelling."""

from collections import defaultdict
from collections.abc import Container
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.jit.codes import as_names, code_of, text_of
from fairline.jit.compiler import compiled
from fairline.jit.records import NO_NAME, NO_TIME, columns, table_of
from fairline.matching.frames import grown, with_rewritten
from fairline.matching.names import NameResolver
from fairline.matching.overtime import Overtime
from fairline.matching.rows import Columns
from fairline.matching.spelling.meanings import USUAL_OUTCOMES, Meanings, Mention, bet_of
from fairline.matching.spelling.players import identity
from fairline.matching.spelling.scan import UNKNOWN, Answer, Bet, Described, Question, Spelt, Word, scan
from fairline.matching.spelling.teams import Fixture
from fairline.matching.sports import sport_key
from fairline.store.database import as_table
from fairline.store.store import Store
from fairline.ticks import REJECTS, Action

_FEWEST_SLOTS, _MOST_SLOTS = 2**12, 2**18
_FOREVER = 2**62
_DESCRIPTIONS = """
    SELECT event_id, arg_max(sport, step), arg_max(home, step), arg_max(away, step)
    FROM event_log SEMI JOIN wanted USING (event_id) GROUP BY event_id"""
_NAMES = """
    SELECT event_id, subject, outcome, coalesce(epoch_us(min(ts)), 0) FROM (
        SELECT event_id, subject, outcome, ts, 0 AS turn, selection_id AS place
        FROM selections SEMI JOIN wanted USING (event_id) LEFT JOIN all_price_rows USING (selection_id)
        UNION ALL SELECT event_id, subject, outcome, NULL, 1, rowid
        FROM settlement_log SEMI JOIN wanted USING (event_id) WHERE market IS NOT NULL
    ) GROUP BY ALL ORDER BY min((turn, place))"""


class Speller:
    def __init__(self, store: Store, resolver: NameResolver, overtime: Overtime) -> None:
        self._resolver, self._overtime, self._meanings = resolver, overtime, Meanings()
        self._cursor = store.connection.cursor()  # commits go on beside it
        self._event_ids = store.event_ids
        self._settled_ids = {
            row[0] for row in self._cursor.sql("SELECT DISTINCT event_id FROM settlement_log").fetchall()
        }
        self._events, self._answers = table_of(Described, 1), table_of(Answer, _FEWEST_SLOTS)
        self._words = table_of(Word, 1)
        self._make_room(0)
        self._answered = self._earlier_rows = 0

    def apply(self, ticks: pl.DataFrame, rows: Columns) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """The rows respelt, and the rejects for prices that name neither side."""
        spelt, found, row = table_of(Spelt, len(ticks)), np.zeros(2, np.bool_), 0
        while True:
            tables = self._events, self._words, self._answers
            row, question, slot = compiled(scan)(*tables, rows, spelt, row, self._earlier_rows, found)
            if not question:
                break
            if question == Question.EVENT:
                self._load(np.unique(rows.event_id[row:]))
            elif question == Question.WORDS:
                self._learn(rows.market[row], rows.outcome[row], rows.book[row], self._events[rows.event_id[row]].sport)
            else:
                self._answer(self._answers[slot], ticks, rows, row)
        self._earlier_rows += len(ticks)
        rejects = None
        if found[0]:
            ticks, rejects = _respelt(ticks, rows, columns(spelt))
        return self._overtime.apply(ticks, columns(spelt)["is_in_doubt"]) if found[1] else ticks, rejects

    def note_settled(self, event_ids: pl.Series) -> None:
        self._settled_ids.update(event_ids.unique())

    def evict(self, open_ids: Container[str]) -> None:
        """Drop the events that no row has named since the last call. By now, all that they said is committed."""
        events = columns(self._events)
        for code in np.flatnonzero(events["is_known"] & ~events["is_touched"]).tolist():
            if (event_id := text_of(code) or "") not in open_ids:
                events["is_known"][code] = False
                self._meanings.forget(event_id)
                self._overtime.forget(event_id)
        events["is_touched"] = False

    def _load(self, codes: NDArray[Any]) -> None:
        self._events = grown(self._events, int(codes[-1]))
        events, codes = columns(self._events), codes[codes != NO_NAME]
        new = codes[~events["is_known"][codes]]
        events["is_known"][new] = True
        events["version"][new] += 1
        events["sport"][new] = events["home"][new] = events["away"][new] = NO_NAME
        stored = [each for each in as_names(new) if each in self._event_ids or each in self._settled_ids]
        if not stored:
            return
        with as_table(self._cursor, "wanted", pl.DataFrame({"event_id": stored})):
            for event_id, *names in self._cursor.execute(_DESCRIPTIONS).fetchall():
                event = self._events[code_of(event_id)]
                event.sport, event.home, event.away = map(code_of, names)
            for event_id, *bet in self._cursor.execute(_NAMES).fetchall():
                self._meanings.remember(event_id, self._fixture(code_of(event_id)), *bet)
            self._overtime.recall(self._cursor, [each for each in stored if self._is_in_doubt(code_of(each))])

    def _is_in_doubt(self, event: int) -> bool:
        return self._overtime.doubts(text_of(self._events[event].sport) or "")[0]

    def _learn(self, *codes: int) -> None:
        self._make_room(max(codes))
        for code in codes:
            if code != NO_NAME and not (word := self._words[code]).is_known:
                text = text_of(code) or ""
                word.is_known, word.bet = True, bet_of(text)
                word.fits = sum(1 << bet for bet, outcomes in USUAL_OUTCOMES.items() if text in outcomes)
                word.in_doubt = sum(doubt << bit for bit, doubt in enumerate(self._overtime.doubts(text)))

    def _make_room(self, code: int) -> None:
        columns(self._words)[NO_NAME] = 0
        self._words = grown(self._words, code + 1)
        self._words[NO_NAME].is_known, self._words[NO_NAME].fits = True, -1

    def _answer(self, answer: Answer, ticks: pl.DataFrame, rows: Columns, row: int) -> None:
        self._answered += not answer.until
        if 2 * self._answered > len(self._answers):  # start afresh; the scan will ask again
            self._answers, self._answered = table_of(Answer, min(4 * len(self._answers), _MOST_SLOTS)), 0
            return
        fixture, written = self._fixture(answer.event), (text_of(answer.home), text_of(answer.away))
        if answer.question == Question.HOME:
            name, is_final = fixture.teams[fixture.is_reversed(written)], True
        else:
            column = "subject" if answer.question == Question.SUBJECT else "outcome"
            event_id, text = text_of(answer.event) or "", text_of(answer.word) or ""
            ts = _FOREVER if rows.ts[row] == NO_TIME else int(rows.ts[row])  # a settlement comes last
            has_namesake = partial(_has_namesake, ticks, rows, row, column)
            mention = Mention(event_id, fixture, written, Bet(answer.bet), text, ts, has_namesake)
            name, is_final = getattr(self._meanings, column)(mention)
        answer.name = UNKNOWN if name is None else code_of(name)
        answer.until = _FOREVER if is_final else self._earlier_rows + rows.step_at(row).stop

    def _fixture(self, code: int) -> Fixture:
        event = self._events[code]
        return Fixture(self._resolver, sport_key(text_of(event.sport)), (text_of(event.home), text_of(event.away)))


def _has_namesake(ticks: pl.DataFrame, rows: Columns, row: int, column: str) -> bool:
    """Whether, in this row's step, one book's market lists its name with two different suffixes."""
    step, names = rows.step_at(row), getattr(rows, column)
    stem, near = identity(text_of(names[row]) or "").stem, names[step]
    of_event = rows.event_id[step] == rows.event_id[row]
    alike = {code: who for code in set(near[of_event].tolist()) if (who := identity(text_of(code) or "")).stem == stem}
    prices, suffixes = ticks["price"], defaultdict(set)
    for other in (step.start + np.flatnonzero(of_event & np.isin(near, list(alike)))).tolist():
        if rows.action[other] != Action.PRICE or prices[other]:
            suffixes[rows.book[other], rows.market[other]].add(alike[names[other]].suffix)
    return any(len(listed) > 1 for listed in suffixes.values())


def _respelt(ticks: pl.DataFrame, rows: Columns, spelt: NDArray[Any]) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """A price with an unknown name becomes REFUSED. A forecast is left as it is, for the engine to refuse."""
    unknown = {name: spelt[name] == UNKNOWN for name in ("subject", "outcome")}
    for name, is_unknown in unknown.items():
        spelt[name][is_unknown] = getattr(rows, name)[is_unknown]
    before = {name: getattr(rows, name) for name in ("home", "away", *unknown)}
    ticks = with_rewritten(ticks, before, spelt)
    refused = pl.Series((unknown["subject"] | unknown["outcome"]) & (rows.action == Action.PRICE))
    if not refused.any():
        return ticks, None
    is_total = pl.col("market").cast(pl.String).str.contains("totals") & ~pl.col("is_subject")
    rejects = ticks.with_columns(is_subject=unknown["subject"]).filter(refused, pl.col("price").is_not_null())
    rejects = rejects.select(
        "ts",
        source="feed",
        line=None,
        reason=pl.when(is_total).then(pl.lit("unknown outcome")).otherwise(pl.lit("unknown team")),
        detail=pl.format(
            "{} {} at {}: '{}' is {}",
            *("event_id", "market", "book"),
            pl.when("is_subject").then("subject").otherwise("outcome"),
            pl.when(is_total).then(pl.lit("neither over nor under")).otherwise(pl.lit("not clearly either team")),
        ),
    )
    ticks = ticks.with_columns(
        pl.when(~refused).then(pl.col("line", "outcome", "price")),
        action=pl.when(refused).then(Action.REFUSED.value).otherwise("action").cast(pl.UInt8),
    )
    return ticks, rejects.cast(REJECTS)

"""The work done for every row, compiled. It looks names up, and stops at one that Python has yet to work out."""

from enum import IntEnum
from typing import Any

from numpy.typing import NDArray

from fairline.jit.compiler import kernel
from fairline.jit.records import NO_NAME, Count, Name, Table
from fairline.matching.rows import Columns

UNKNOWN = -2  # in place of a name: it fits neither side


class Question(IntEnum):
    EVENT = 1  # what the store holds of it
    WORDS = 2  # what the row's keys are
    HOME = 3  # which of the event's teams the row has at home
    SUBJECT = 4
    OUTCOME = 5


class Bet(IntEnum):
    """What a market's outcomes are."""

    OPEN = 0  # any names
    SIDE = 1
    TOTAL = 2
    TEAM_TOTAL = 3


class Described:
    """An event as the engine has it. Its index in the table is the code of its id."""

    is_known: bool
    is_touched: bool
    version: Count  # answers given under an earlier description no longer hold
    sport: Name
    home: Name
    away: Name


class Word:
    """Its index in the table is its code. The last row stands for no name."""

    is_known: bool
    bet: Count  # as a market
    fits: Count  # as an outcome, a bit for each kind of bet in which it needs no respelling
    in_doubt: Count  # a bit each for it as a sport, a book and a market in which overtime may or may not count


class Answer:
    """A slot of an open-addressed hash table."""

    question: Count  # 0 in an empty slot
    event: Name
    version: Count
    bet: Count
    home: Name
    away: Name
    word: Name
    name: Name
    until: int  # it holds for the rows before this one, counted from the first batch


class Spelt:
    home: Name
    away: Name
    subject: Name
    outcome: Name
    is_in_doubt: bool


def scan(
    events: Table[Described],
    words: Table[Word],
    answers: Table[Answer],
    rows: Columns,
    spelt: Table[Spelt],
    first: int,
    earlier_rows: int,
    found: NDArray[Any],
) -> tuple[int, int, int]:
    """Fill `spelt` up to the next row with a question. Returns the row, the question and the slot for its answer.

    `found` notes whether any row was respelt, and whether any is in doubt.
    """
    for row in range(first, len(rows.ts)):
        code, out, place = rows.event_id[row], spelt[row], earlier_rows + row
        home, away, subject, outcome = rows.home[row], rows.away[row], rows.subject[row], rows.outcome[row]
        out.home, out.away, out.subject, out.outcome = home, away, subject, outcome
        if code == NO_NAME:
            continue
        if code >= len(events) or not events[code].is_known:
            return row, Question.EVENT.value, 0
        event, market, book = events[code], rows.market[row], rows.book[row]
        _describe(event, rows.sport[row], home, away)
        if not (_has(words, market) and _has(words, outcome) and _has(words, book) and _has(words, event.sport)):
            return row, Question.WORDS.value, 0
        has_teams, bet = event.home != NO_NAME and event.away != NO_NAME, words[market].bet
        if has_teams and (home != event.home or away != event.away) and (home != NO_NAME or away != NO_NAME):
            slot = _slot(answers, Question.HOME.value, code, event.version, 0, home, away, NO_NAME)
            if answers[slot].until <= place:
                return row, Question.HOME.value, slot
            out.home = answers[slot].name
            out.away = event.away if out.home == event.home else event.home
        if subject != NO_NAME and subject != event.home and subject != event.away:
            slot = _slot(answers, Question.SUBJECT.value, code, event.version, bet, home, away, subject)
            if answers[slot].until <= place:
                return row, Question.SUBJECT.value, slot
            out.subject = answers[slot].name
        if subject != NO_NAME and bet == Bet.SIDE:
            bet = Bet.OPEN.value  # a match within the match has its own names
        is_team = bet <= Bet.SIDE and (outcome == event.home or outcome == event.away)
        if market != NO_NAME and not (is_team or words[outcome].fits >> bet & 1):
            slot = _slot(answers, Question.OUTCOME.value, code, event.version, bet, home, away, outcome)
            if answers[slot].until <= place:
                return row, Question.OUTCOME.value, slot
            out.outcome = answers[slot].name
        out.is_in_doubt = words[event.sport].in_doubt & 1 | words[book].in_doubt & 2 | words[market].in_doubt & 4 == 7
        found[0] |= out.home != home or out.away != away or out.subject != subject or out.outcome != outcome
        found[1] |= out.is_in_doubt
    return len(rows.ts), 0, 0


@kernel
def _has(words: Table[Word], code: int) -> bool:
    return code < len(words) - 1 and words[code].is_known


@kernel
def _describe(event: Described, sport: int, home: int, away: int) -> None:
    """Names are kept as first given, as the engine keeps them."""
    event.is_touched = True
    if event.sport == NO_NAME != sport:
        event.sport, event.version = sport, event.version + 1
    if event.home == NO_NAME != home != event.away:
        event.home, event.version = home, event.version + 1
    if event.away == NO_NAME != away != event.home:
        event.away, event.version = away, event.version + 1


@kernel
def _slot(
    answers: Table[Answer], question: int, event: int, version: int, bet: int, home: int, away: int, word: int
) -> int:
    """The question's slot, which it takes if it has none. The table's size is a power of two."""
    slot = int(event) * 40_503 + int(word) * 7_919 + int(home) * 613 + int(away) * 101 + int(bet) * 17 + question
    key = (question, event, version, bet, home, away, word)
    while True:
        slot &= len(answers) - 1
        at = answers[slot]
        if not at.question:
            at.question, at.event, at.version, at.bet, at.home, at.away, at.word = key
        if (at.question, at.event, at.version, at.bet, at.home, at.away, at.word) == key:
            return slot
        slot += 1

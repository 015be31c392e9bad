"""Reads a source's words for a game's status, and for what its score includes."""

import re
from typing import NamedTuple

from fairline.feeds.parsing.cells import is_blank
from fairline.ticks import Counts, Status


class GameState(NamedTuple):
    status: Status | None = None
    counts: Counts | None = None
    innings: int | None = None  # after which a game ended, as in `Final/6`


_STATUSES = {
    Status.SCHEDULED: "scheduled notstarted ns upcoming pre pregame prematch preview timed tbd fixture future fut "
    "unplayed notplayed pending",
    Status.IN_PLAY: "inplay inprogress live playing started running ongoing in paused halftime ht 1h 2h firsthalf "
    "secondhalf 1sthalf 2ndhalf endperiod q1 q2 q3 q4 et incomplete unfinished notcompleted notfinished",
    Status.DELAYED: "delayed delay raindelay delayedstart suspended susp interrupted int",
    Status.POSTPONED: "postponed ppd pst postp pp rescheduled rainout rainedout",
    Status.CANCELLED: "cancelled canceled canc calledoff void voided walkover wo forfeit forfeited awarded awd",
    Status.ABANDONED: "abandoned abd aban aband noresult nocontest",
    Status.RETIRED: "retired retirement ret retd default defaulted def disqualified dq",
    Status.FINISHED: "finished final f completed complete ended closed played done over gameover post result official",
}
_ENDINGS = {
    Counts.REGULATION: "ft fulltime regulation reg regular regulartime normaltime 90 90min 90mins 90minutes 60minutes",
    Counts.OVERTIME: "aet extratime afterextratime afteret pen pens penalties afterpenalties afterpen ap "
    "penaltyshootout shootout so ot 2ot 3ot aot overtime afterovertime afterot",
    Counts.SETS: "sets set maps",
    Counts.GAMES: "games",
}
_WORDS = {word: GameState(status) for status, words in _STATUSES.items() for word in words.split()}
_WORDS |= {word: GameState(Status.FINISHED, counts) for counts, words in _ENDINGS.items() for word in words.split()}
_INNINGS = re.compile(r"(?:final|f)\W*(?:in )?([1-9]\d?)(?:th)?(?! ?ot|\w| ?[-:] ?\d)")
_ENDED_EARLY = re.compile(r"shortened|(completed|ended) early")
_OFFICIAL_INNINGS = 5  # a game that was shortened but has a result lasted at least this long
_YES, _NO = {"true", "t", "yes", "y", "1", "10"}, {"false", "f", "no", "n", "0", "00"}  # a spreadsheet may write 1.0


def status(text: str) -> GameState:
    """Such as `Postponed`, `STATUS_FINAL`, `Final/OT` or `Postponed (rain)`. Raises ValueError for other text."""
    if is_blank(text):
        return GameState()
    text = re.sub(r"^\W*(status|match|game(?!\W*over))[ _]", "", text.lower())
    if whole := _WORDS.get(_squeezed(text)):
        return whole
    first, *rest = (_WORDS.get(word) for word in re.findall(r"[a-z0-9]+", text) or [""])
    if not first:
        raise ValueError(text)
    written = _INNINGS.match(text.strip())
    innings = int(written[1]) if written else _OFFICIAL_INNINGS if _ENDED_EARLY.search(text) else None
    return combined([first, *filter(None, rest), GameState(innings=innings)])


def remark(text: str) -> GameState:
    """Free text counts only if it is just a status, since a game that was "postponed from May" has been played."""
    if _INNINGS.fullmatch(text.strip().lower()):
        return status(text)
    return _WORDS.get(_squeezed(text), GameState()) if len(text.strip()) > 2 else GameState()


def unit(text: str) -> GameState:
    return GameState(counts=_WORDS.get(_squeezed(text), GameState()).counts)


def stage(text: str) -> GameState:
    if re.search(r"group|league (phase|stage)|(1st|first) leg", words := text.lower().replace("_", " ")):
        return GameState(counts=Counts.GROUP)
    return GameState(counts=Counts.KNOCKOUT if re.search(r"final|play.?off|knock.?out|round of", words) else None)


def flag(if_so: GameState, if_not: GameState, text: str) -> GameState:
    word = _squeezed(text)
    if is_blank(text):
        return GameState()
    if word in _YES | _NO:
        return if_so if word in _YES else if_not
    return status(text)


def combined(states: list[GameState]) -> GameState:
    """Where a row's cells disagree, the most cautious reading wins. Each enum lists its members in that order."""
    statuses, counts, innings = zip(GameState(), *states, strict=True)
    return GameState(
        next((one for one in Status if one in statuses), None),
        next((one for one in Counts if one in counts), None),
        min(filter(None, innings), default=None),
    )


def _squeezed(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())

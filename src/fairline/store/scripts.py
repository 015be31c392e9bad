"""The store's SQL files. They name Python's constants in braces, as in `{Cause.EXPIRED}`."""

from functools import cache

from fairline.config.statistics import ANYTIME, LADDER_MARKS
from fairline.store.database import SQL_FOLDER
from fairline.ticks import Action, Cause

_CONSTANTS = {"Action": Action, "Cause": Cause, "ANYTIME": f"MAP {ANYTIME}", "LADDER_MARKS": repr(LADDER_MARKS)}


@cache
def script(name: str) -> str:
    return (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8").format_map(_CONSTANTS)

"""The store's SQL files. They name the enum values that the tables hold, as in `{Cause.EXPIRED}`."""

from functools import cache

from fairline.store.database import SQL_FOLDER
from fairline.ticks import Action, Cause


@cache
def script(name: str) -> str:
    return (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8").format(Action=Action, Cause=Cause)

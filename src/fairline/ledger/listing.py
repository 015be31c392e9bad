"""The recorded bets, oldest first."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairline.access import reading
from fairline.access.export import as_csv
from fairline.errors import FairlineError
from fairline.store.privacy import owner_only


def bets_query(open_only: bool = False) -> str:
    return f"FROM bets {'WHERE result IS NULL' if open_only else ''}"


def listed(db: str | Path, open_only: bool = False, latest: int | None = None) -> tuple[list[str], list[Any]]:
    """The columns' names, and the rows."""
    with reading(db) as connection:
        found = connection.execute(f"{bets_query(open_only)} ORDER BY ts DESC, bet_id DESC LIMIT {latest or 'ALL'}")
        return [column[0] for column in found.description], found.fetchall()[::-1]


def export(db: Path, out: Path, replace: bool) -> int:
    """Returns how many bets there were. `out` appears whole or not at all."""
    if out.exists() and (not replace or (db.exists() and out.samefile(db))):
        raise FairlineError(f"{out} already exists; choose another name" + ("" if replace else ", or use --replace"))
    names, rows = listed(db)
    try:
        with owner_only(), TemporaryDirectory(dir=out.parent, prefix=f".{out.name}.") as folder:
            (draft := Path(folder, "draft")).write_bytes(b"".join(as_csv(names, [rows])))
            draft.replace(out)
    except OSError as error:
        raise FairlineError(f"{out} cannot be written: {error.strerror}") from None
    return len(rows)

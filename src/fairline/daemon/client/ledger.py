"""Changes the ledger, whether or not a daemon holds the database."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import msgspec

from fairline.access import reading
from fairline.access.reader import catch_up
from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.ledger.changes import BETS_AT_ONCE, Change, Confirmation, Import, checked
from fairline.ledger.entries import apply
from fairline.store.database import open_for_writing, require_database
from fairline.store.holder import HeldError, daemon_pid
from fairline.store.ledger import has_ledger
from fairline.store.privacy import owner_only

if TYPE_CHECKING:
    from fairline.ledger.importing import Imported

_PATIENCE = 10  # seconds, for another command to let go of the database
_one_thread = threading.Lock()  # the file's lock keeps out only other processes


def change(db: str | Path, kind: type[Change], **fields: Any) -> Confirmation:
    return submit(Path(db), [checked(kind, **fields)])[0]


def import_sheet(db: Path, name: str, options: ReadOptions) -> "Imported":
    """The sheet is read and matched here, so that a daemon has only to store its bets."""
    from fairline.ledger.importing import Imported, match_rows  # slow to import
    from fairline.ledger.sheets import read_rows

    rows = read_rows(name, options)
    with reading(db) as connection:
        bets, unmatched = match_rows(connection, rows, options)
    changes = [Import(bets[first : first + BETS_AT_ONCE]) for first in range(0, len(bets), BETS_AT_ONCE)]
    added = sum(receipt.entries for receipt in submit(db, changes))
    return Imported(added, len(rows) - len(unmatched) - added, unmatched)


def submit(db: Path, changes: Sequence[Change]) -> list[Confirmation]:
    require_database(db)
    deadline = time.monotonic() + _PATIENCE
    while not daemon_pid(db):
        try:
            return _write(db, changes)
        except HeldError:
            if time.monotonic() > deadline:
                raise
        except (duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
            raise FairlineError(f"cannot write {db}: {error}") from None
    from fairline.daemon.client.posting import post

    return [msgspec.convert(post(db, "api/bets", msgspec.json.encode(change)), Confirmation) for change in changes]


def _write(db: Path, changes: Sequence[Change]) -> list[Confirmation]:
    catch_up(db)
    with _one_thread, owner_only(), open_for_writing(db) as connection:
        if not has_ledger(connection):
            from fairline.store.schema import bring_up_to_date  # slow to import

            bring_up_to_date(connection)
        return [apply(connection, change) for change in changes]

"""The ledger of a database that the daemon holds."""

import duckdb
import polars as pl

from fairline.daemon.database_files import DatabaseFiles, DisplacedError
from fairline.errors import FairlineError
from fairline.ledger.changes import Change, Confirmation
from fairline.ledger.entries import apply
from fairline.store.ledger import read_entries


class Bookkeeper:
    """It keeps a copy of the entries, since no recording has them, and an overwritten file cannot be read."""

    def __init__(self, files: DatabaseFiles) -> None:
        self._files = files
        self.entries = read_entries(files.connection)

    def apply(self, change: Change) -> Confirmation:
        """Call it on the store's thread."""
        try:
            self._files.check()
            receipt = apply(self._files.connection, change)
            self.entries = pl.concat([self.entries, read_entries(self._files.connection, after=len(self.entries))])
        except (DisplacedError, duckdb.Error) as error:
            raise FairlineError(f"the change could not be stored: {error}") from None
        return receipt

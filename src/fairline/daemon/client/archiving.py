"""Archives finished events, whether or not a daemon holds the database."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import duckdb
import msgspec

from fairline.access import reading
from fairline.daemon.client.posting import NoAnswerError, post
from fairline.errors import FairlineError
from fairline.store.archive import files, moving, shrinking
from fairline.store.archive.moving import Archived
from fairline.store.database import open_for_writing, require_database
from fairline.store.holder import daemon_pid
from fairline.store.privacy import owner_only

ROUTE = "archive"


class Request(msgspec.Struct, forbid_unknown_fields=True):
    """Asks a daemon for one more part. When none is left, it shrinks its file."""

    before: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


def archive(db: Path, before: datetime | None, *, check: bool, forget_lost: bool) -> Archived:
    require_database(db)
    done = Archived()
    with explaining_failure(db), owner_only():
        if forget_lost:
            with open_for_writing(db) as connection:
                done.forgotten = moving.forget_lost(connection)
        elif check:
            with reading(db) as connection:
                files.check(connection, read_all=True)
        if daemon_pid(db):
            body = msgspec.json.encode(Request(before))
            _move_all(lambda: msgspec.convert(post(db, ROUTE, body), Archived), done)
        else:
            _archive_alone(db, before, done)
    return done


@contextmanager
def explaining_failure(db: Path) -> Iterator[None]:
    try:
        yield
    except NoAnswerError:
        raise FairlineError(f"the daemon stopped while archiving {db}. Nothing is lost. Run it again") from None
    except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
        raise FairlineError(
            f"cannot archive {db}: {error}. Nothing is lost. If the disk is full, make room and run it again"
        ) from None


def _archive_alone(db: Path, before: datetime | None, done: Archived) -> None:
    from fairline.store.store import Store  # slow to import

    with Store(db) as store:
        connection = store.connection
        _move_all(lambda: moving.move_part(connection, datetime.now(UTC), before), done)
        connection.execute("CHECKPOINT")
        for table in shrinking.tables_to_rewrite(connection):
            shrinking.rewrite(connection, table)
            connection.execute("CHECKPOINT")


def _move_all(move_part: Callable[[], Archived], done: Archived) -> None:
    done.add(move_part())
    while done.has_more:
        done.add(move_part())

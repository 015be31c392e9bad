"""Makes a digest, in a child process: `python -m fairline.dashboard.digest DB`."""

import io
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection as Connection

from fairline.access.limits import confine_this_process, limited
from fairline.access.reader import private_copy, reading
from fairline.analysis.report.build import report_on_alerts, with_scores
from fairline.dashboard.digest import cache, pages
from fairline.dashboard.digest.event_rows import EventRows
from fairline.dashboard.digest.record import LENGTH, Digest, origin_of, stamp_of
from fairline.dashboard.encoding import encode
from fairline.errors import FairlineError
from fairline.store.database import fetch, open_for_reading
from fairline.store.holder import daemon_pid

SECONDS = 1800
_VERDICTS = "SELECT alert_id, clv, result FROM alerts WHERE clv IS NOT NULL OR result IS NOT NULL"


def drafts(path: Path) -> Iterator[Digest]:
    """The quick parts come first. Each draft adds to the one before, and the last is whole."""
    stamp, began = stamp_of(path), datetime.now(UTC)  # first, so that a commit from now on outdates it
    with reading(path) if daemon_pid(path) else _open_copy(path) as connection, limited(connection, SECONDS):
        report, verdicts = report_on_alerts(connection), io.BytesIO()
        fetch(connection, _VERDICTS).write_ipc(verdicts)
        digest = Digest(origin_of(connection), stamp, began, verdicts.getvalue(), {"performance", "books"})
        digest.pages["performance"] = encode(pages.performance(report))
        yield digest

        rows = EventRows(connection, cache.read_frames(path))
        books = pages.books(connection, report, rows.margins())
        digest.pages["books"] = encode(books)
        yield digest

        digest.pages["performance"] = encode(pages.performance(with_scores(report, connection, rows.closes())))
        digest.unfinished.remove("performance")
        yield digest

        digest.pages["books"] = encode(books | {"leads": pages.leads(connection, rows.steam_moves())})
        digest.unfinished.remove("books")
        cache.write(path, digest, rows.frames)
        yield digest


def _open_copy(path: Path) -> Connection:
    """So that a writer has to wait only while the file is copied."""
    with open_for_reading(path), private_copy(path, Path(tempfile.gettempdir())) as copy:
        return open_for_reading(copy)


def main(path: Path) -> None:
    confine_this_process(path)
    for digest in drafts(path):
        message = msgspec.msgpack.encode(digest)
        sys.stdout.buffer.write(LENGTH.pack(len(message)) + message)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except FairlineError as error:
        sys.exit(str(error))

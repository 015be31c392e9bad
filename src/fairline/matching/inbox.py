"""How a decision reaches a running daemon: as a file in its owner-only folder, which it deletes once committed."""

import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from fairline.errors import FairlineError
from fairline.feeds.decisions import Decision
from fairline.store.holder import daemon_folder, daemon_pid

_TIMEOUT = 120  # seconds, which a daemon that is compiling may need


def deliver(db: Path, decision: Decision) -> None:
    """Returns once the decision is on disk."""
    draft = daemon_folder(db) / uuid.uuid4().hex
    try:
        draft.write_bytes(msgspec.json.encode(decision))
        file = draft.rename(draft.with_suffix(".decision"))
    except OSError as error:
        raise FairlineError(f"the daemon cannot be reached through {draft.parent}: {error.strerror}") from None
    deadline = time.monotonic() + _TIMEOUT
    try:
        while file.exists():
            if time.monotonic() > deadline or not daemon_pid(db):
                raise FairlineError("the daemon did not answer; see `fairline matches`, and try again")
            time.sleep(0.05)
    finally:
        file.unlink(missing_ok=True)


async def collect(db: Path, commit: Callable[[bytes], Awaitable[object]]) -> None:
    for file in sorted(daemon_folder(db).glob("*.decision")):
        with suppress(FileNotFoundError):  # its sender gave up
            await commit(file.read_bytes())
            file.unlink()

"""Who holds a database. DuckDB lets one process write, and shuts out all others meanwhile."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairline.errors import FairlineError


class HeldError(FairlineError):
    """Another program holds the database, perhaps only for a moment."""


def daemon_folder(path: Path) -> Path:
    """Holds the daemon's lock file, and the copies that readers are making."""
    return Path(f"{path.resolve()}.daemon")


def pending_folder(path: Path) -> Path:
    """Holds what the daemon has acknowledged and DuckDB has yet to commit."""
    return Path(f"{path.resolve()}.pending")


def pending_files(path: Path) -> list[Path]:
    """The pending log's files that are not empty, oldest first."""
    return [file for file in sorted(pending_folder(path).glob("[0-9]*")) if _has_bytes(file)]


def _has_bytes(file: Path) -> bool:
    with suppress(FileNotFoundError):  # it has just been committed
        return file.stat().st_size > 0
    return False


@contextmanager
def marked_as_daemon(path: Path, min_free_mb: float = 0) -> Iterator[None]:
    """Holds a file lock, which ends with the process, so files left behind by `kill -9` are not taken for a daemon."""
    import fcntl

    folder = daemon_folder(path)
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / "address").unlink(missing_ok=True)  # a killed daemon's port may now be anyone's
        (folder / "min_free_mb").write_text(str(min_free_mb), encoding="utf-8")
        pid_file = (folder / "pid").open("w")
    except OSError as error:
        raise FairlineError(f"{folder} cannot be used as the daemon's folder: {error.strerror}") from None
    with pid_file:
        print(os.getpid(), file=pid_file, flush=True)
        fcntl.flock(pid_file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            with suppress(OSError):  # a reader may still be copying into it
                for name in ("pid", "address", "min_free_mb"):
                    (folder / name).unlink(missing_ok=True)
                folder.rmdir()


def daemon_pid(path: Path) -> int | None:
    """The process of the daemon that holds this database, if one does."""
    with suppress(OSError), (daemon_folder(path) / "pid").open() as pid_file:
        import fcntl

        try:
            fcntl.flock(pid_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(pid_file.read())
    return None


def note_address(path: Path, address: str) -> None:
    (daemon_folder(path) / "address").write_text(address, encoding="utf-8")


def daemon_address(path: Path) -> str | None:
    """Where the daemon that holds this database listens, if one does."""
    return _daemon_note(path, "address")


def daemon_min_free_mb(path: Path) -> float:
    """The free disk below which its daemon stops taking ticks."""
    return float(_daemon_note(path, "min_free_mb") or 0)


def _daemon_note(path: Path, name: str) -> str | None:
    with suppress(OSError):
        if daemon_pid(path):
            return (daemon_folder(path) / name).read_text(encoding="utf-8")
    return None


def refuse_if_daemon_holds(path: Path) -> None:
    if pid := daemon_pid(path):
        raise daemon_holds_error(path, pid)


def daemon_holds_error(path: Path, pid: int, advice: str = "") -> FairlineError:
    return HeldError(
        f"{path} is in use by a fairline daemon that is already running (PID {pid}), and only one program can "
        f"write to it. {advice}Stop the daemon, or choose another --db"
    )


def held_error(path: Path, message: str) -> FairlineError:
    """Names the holder, from DuckDB's message about the lock."""
    holder = "another connection of this program. Close it"
    if found := re.search(r"held in (.*?) ?\(PID (\d+)\)", message):
        program, pid = Path(found[1]).name, found[2]
        match _fairline_command(pid):
            case "run":
                holder = f"a fairline daemon (PID {pid}) that is starting, stopping or another user's. Try again"
            case None:
                holder = f"another program, {program} (PID {pid}). Close it and give it a `fairline snapshot`"
            case command:
                holder = f"`fairline {command}` (PID {pid}). Wait for it to end"
    elif "lock" in message.lower():
        holder = "another program. Close it"
    return HeldError(f"{path} is in use by {holder}, or choose another --db")


def _fairline_command(pid: str) -> str | None:
    with suppress(OSError):
        if found := re.search(rb"[/\0]fairline\0([a-z]+)\0", Path(f"/proc/{pid}/cmdline").read_bytes()):
            return found[1].decode()
    return None

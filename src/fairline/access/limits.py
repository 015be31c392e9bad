"""What a user's query may use."""

import os
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection as Connection

from fairline.access.copies import room_for_readers
from fairline.errors import FairlineError
from fairline.store.archive.views import readable_folders
from fairline.store.database import scalar
from fairline.store.holder import daemon_pid
from fairline.store.privacy import spill_folder

MEMORY_GB = 1  # DuckDB's working memory; larger sorts and joins spill to disk
PROCESS_GB = 3  # also covers what DuckDB does not count, such as one enormous string
SPILL_GB = 8
THREADS = 8  # each one's stack and buffers count against the memory
TABLE_ROWS = 100_000
FRAME_ROWS = 20_000_000

_HEAVY_CPU_SECONDS = 1.0
_confining = threading.Lock()
_signalled = threading.Event()


def confine_this_process(path: Path) -> None:
    """For a process that exists to run one query: it gives way to the daemon, and cannot take all the memory."""
    _stop_on_signals()
    if daemon_pid(path):
        os.nice(10)
        threading.Thread(target=_lower_priority_if_heavy, name="priority", daemon=True).start()
    if sys.platform == "linux":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > PROCESS_GB * 10**9:
            resource.setrlimit(resource.RLIMIT_DATA, (PROCESS_GB * 10**9, hard))


def _stop_on_signals() -> None:
    """Python handles a signal only when DuckDB returns, so another thread has to receive it and interrupt."""
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.fileno())
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that spilled files are removed

    def listen() -> None:
        with receiver, sender:
            while receiver.recv(1):
                _signalled.set()

    threading.Thread(target=listen, name="signals", daemon=True).start()


def _lower_priority_if_heavy() -> None:
    """A niced thread can still delay the daemon, and a SCHED_IDLE one cannot. Short queries stay as they are."""
    if sys.platform == "linux":
        while time.process_time() < _HEAVY_CPU_SECONDS:
            time.sleep(0.1)
        for thread in Path("/proc/self/task").iterdir():
            with suppress(OSError):
                os.sched_setscheduler(int(thread.name), os.SCHED_IDLE, os.sched_param(0))


@contextmanager
def limited(connection: Connection, path: Path, seconds: float) -> Iterator[None]:
    """Shuts the connection off from files but its archive, bounds its memory, disk and time, and rewords its errors."""
    if not seconds > 0:
        raise FairlineError(f"the timeout must be a positive number of seconds, not {seconds}")
    deadline, is_over, spill = time.monotonic() + seconds, threading.Event(), spill_folder()
    why_stopped = None

    def watch() -> None:
        nonlocal why_stopped
        while not is_over.wait(0.05):  # again and again, since an interrupt between two calls is lost
            if time.monotonic() > deadline:
                why_stopped = f"the query was stopped at its limit of {seconds:g} seconds; --timeout allows more"
            elif any(spill.glob("*")) and room_for_readers(path, spill) < 0:  # other queries may be spilling too
                why_stopped = f"the query was stopped before it filled the disk of {spill.parent}. Narrow it"
            if why_stopped or _signalled.is_set():
                connection.interrupt()

    watcher = threading.Thread(target=watch, name="query limits", daemon=True)
    _confine(connection, spill)
    watcher.start()
    try:
        yield
    except (duckdb.OutOfMemoryException, MemoryError):
        raise FairlineError(
            f"the query needs more than its {MEMORY_GB} GB of memory. Narrow it, or run it on a `fairline snapshot`"
        ) from None
    except duckdb.PermissionException:
        raise FairlineError("other files are not allowed: queries see only this database") from None
    except duckdb.Error as error:
        raise FairlineError(why_stopped or str(error)) from None
    except RuntimeError as error:
        if "interrupted" in str(error):  # how DuckDB passes on Ctrl-C
            raise KeyboardInterrupt from None
        raise
    finally:
        is_over.set()
        watcher.join()


def _confine(connection: Connection, spill: Path) -> None:
    with _confining:  # threads that read one file share these settings
        if scalar(connection, "SELECT current_setting('enable_external_access')"):
            threads = min(scalar(connection, "SELECT current_setting('threads')"), THREADS)
            spill_bytes = min(SPILL_GB * 10**9, shutil.disk_usage(spill).free // 4)
            connection.execute("SET allowed_directories = ?", [readable_folders(connection)])
            connection.execute(f"""
                SET max_temp_directory_size = '{spill_bytes}B'; SET memory_limit = '{MEMORY_GB}GB';
                SET threads = {threads}; SET autoload_known_extensions = false; SET enable_external_access = false""")

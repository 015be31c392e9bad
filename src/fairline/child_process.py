"""Runs a module in a child process, so that heavy work cannot take the daemon's memory or its GIL."""

import asyncio
import sys
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

_GRACE_SECONDS = 3  # for a child to remove its temporary files


@asynccontextmanager
async def child_process(module: str, *arguments: str, **options: Any) -> AsyncIterator[Process]:
    """`options` are those of Popen. The child is stopped on exit, if it is still running."""
    process = await asyncio.create_subprocess_exec(sys.executable, "-P", "-m", module, *arguments, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        try:
            await asyncio.wait_for(process.communicate(), _GRACE_SECONDS)
        except TimeoutError:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


def error_message(stderr: bytes) -> str:
    text = stderr.decode(errors="replace").strip().removeprefix("Error: ")
    return text.splitlines()[-1] if text.startswith("Traceback") else text or "it was stopped, perhaps for memory"

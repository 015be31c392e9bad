"""Runs a user's query in a `fairline sql` child process, where it cannot take the writer's memory or its GIL."""

import asyncio
from asyncio.subprocess import PIPE
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal

from msgspec import Struct

from fairline.child_process import child_process, error_message
from fairline.errors import FairlineError

MAX_QUERIES = 2
SHOWN_BYTES, DOWNLOAD_BYTES = 2**20, 200 * 2**20
_CHUNK_BYTES = 2**16


class Query(Struct):
    query: str
    format: Literal["json", "csv"]


class Console:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._slots = asyncio.Semaphore(MAX_QUERIES)

    async def answer(self, request: Query, send: Callable[[bytes], Awaitable[None]]) -> bool:
        """Sends the output as it comes, and returns whether that was all of it. Cancelling stops the query."""
        if self._slots.locked():
            raise FairlineError(f"{MAX_QUERIES} queries are already running. Try again when one has ended")
        bytes_left = SHOWN_BYTES if request.format == "json" else DOWNLOAD_BYTES
        arguments = ("sql", "-", "--format", request.format, "--db", str(self._path))
        async with self._slots, child_process("fairline", *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
            assert process.stdin and process.stdout
            process.stdin.write(request.query.encode())
            process.stdin.close()
            while chunk := await process.stdout.read(_CHUNK_BYTES):
                await send(chunk)
                if (bytes_left := bytes_left - len(chunk)) < 0:
                    return False
            _, errors = await process.communicate()
            if process.returncode:
                raise FairlineError(error_message(errors))
        return True

"""Fills the kernel's cache from a child process, since compiling would leave 250 MB behind in the daemon."""

import asyncio
import logging

import structlog

from fairline.child_process import child_process
from fairline.engine.engine import load_kernel
from fairline.engine.steps import run_steps
from fairline.jit.compiler import needs_compiling

log = structlog.get_logger()


async def compile_kernel(stop: asyncio.Event) -> None:
    """Returns early once `stop` is set. If the child fails, the daemon compiles for itself."""
    if not needs_compiling(run_steps):
        return
    log.info("compiling the kernel, which takes under a minute and happens once")
    async with child_process(__name__, start_new_session=True) as child:
        waits = [asyncio.create_task(child.wait()), asyncio.create_task(stop.wait())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        waits[1].cancel()


if __name__ == "__main__":
    logging.disable()  # the daemon has already logged that it is compiling
    load_kernel()

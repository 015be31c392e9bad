"""Holds the latest digest, and makes the next in the background while a page wants it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import duckdb
import msgspec
import polars as pl

from fairline.dashboard.children import child, complaint
from fairline.dashboard.digest import cache
from fairline.dashboard.digest.record import LENGTH, Digest, origin_of, stamp_of
from fairline.dashboard.sources import Source
from fairline.dashboard.views.rows import Row
from fairline.errors import FairlineError

REST_FACTOR = 20  # beside a daemon, times what the last digest took
LONGEST_REST = 300.0
RETRY_SECONDS = 5
_USUAL_AGE = timedelta(seconds=2 * LONGEST_REST)  # of a daemon's digest, while a page keeps it fresh
_FAILURES = (FairlineError, OSError, duckdb.Error)
_NO_VERDICTS = pl.DataFrame(schema={"alert_id": pl.String, "clv": pl.Float64, "result": pl.String})


class Digests:
    def __init__(self, source: Source, on_change: Callable[[], None]) -> None:
        self._source, self._on_change = source, on_change
        self._wanted, self._began = asyncio.Event(), datetime.now(UTC)
        self._digest: Digest | None = None
        self._verdicts: tuple[Digest, pl.DataFrame] | None = None  # from the latest draft
        self._failure = ""

    def want(self) -> None:
        self._wanted.set()

    def page(self, name: str) -> Row:
        if (digest := self._digest) and name in digest.pages:
            return {
                "as_of": digest.as_of,
                "is_whole": name not in digest.unfinished,
                "is_outdated": self._is_outdated(digest),
                "failure": self._failure,
                "digest": msgspec.Raw(digest.pages[name]),
            }
        if self._failure:
            raise FairlineError(f"This could not be computed: {self._failure}")
        return {}

    def with_verdicts(self, alerts: pl.DataFrame) -> pl.DataFrame:
        """Adds CLV and result, which are too slow to look up on every change."""
        digest, verdicts = self._verdicts or (None, _NO_VERDICTS)
        if not digest or self._is_outdated(digest):  # a score may have been corrected
            verdicts = _NO_VERDICTS
        return alerts.join(verdicts, "alert_id", how="left", maintain_order="left")

    async def run(self) -> None:
        with suppress(*_FAILURES):
            kept = await asyncio.to_thread(cache.read_digest, self._source.path)
            if kept and kept.origin == await asyncio.to_thread(self._origin):
                await self._take(kept)
        while await self._wanted.wait():
            self._wanted.clear()
            if self._digest and self._digest.is_whole and self._is_current(self._digest):
                continue
            began, failure = time.monotonic(), ""
            try:
                if self._digest and self._digest.origin != await asyncio.to_thread(self._origin):
                    self._digest = None  # another database has taken the file's place
                await self._refresh()
            except _FAILURES as error:
                failure = str(error)
            self._failure = failure
            self._on_change()
            rest = min((time.monotonic() - began) * REST_FACTOR, LONGEST_REST) if self._source.is_live else 0
            await asyncio.sleep(max(rest, RETRY_SECONDS if failure else 0))

    def _origin(self) -> str:
        with self._source.connect() as connection:
            return origin_of(connection)

    def _is_current(self, digest: Digest) -> bool:
        return digest.stamp == stamp_of(self._source.path)

    def _is_outdated(self, digest: Digest) -> bool:
        """A daemon's digest always trails a little, and the page gives its time."""
        is_recent = self._source.is_live and digest.as_of > max(self._began, datetime.now(UTC) - _USUAL_AGE)
        return not (is_recent or self._is_current(digest))

    async def _refresh(self) -> None:
        async with child("fairline.dashboard.digest", str(self._source.path.absolute())) as process:
            assert process.stdout
            with suppress(asyncio.IncompleteReadError):
                while True:
                    [length] = LENGTH.unpack(await process.stdout.readexactly(LENGTH.size))
                    await self._take(msgspec.msgpack.decode(await process.stdout.readexactly(length), type=Digest))
            _, errors = await process.communicate()
        if process.returncode:
            raise FairlineError(complaint(errors))

    async def _take(self, digest: Digest) -> None:
        self._verdicts = digest, await asyncio.to_thread(pl.read_ipc, digest.verdicts)
        if digest.is_whole or not (self._digest and self._digest.is_whole):
            self._digest = digest
        self._on_change()

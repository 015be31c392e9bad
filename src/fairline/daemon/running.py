"""Starts the daemon's parts, and stops them in an order that loses nothing."""

import asyncio
import gc
import signal
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import structlog

from fairline.config.model import Model, load_model
from fairline.config.settings import Settings
from fairline.daemon.alerts import AlertStream, print_alerts
from fairline.daemon.archiver import Archiver
from fairline.daemon.book_watch import BookWatch
from fairline.daemon.bookkeeper import Bookkeeper
from fairline.daemon.client.posting import token_path
from fairline.daemon.compiling import compile_kernel
from fairline.daemon.database_files import DatabaseFiles
from fairline.daemon.guard import saved_token, token_from_environment
from fairline.daemon.intake import Intake
from fairline.daemon.notify.notifier import Notifier, notifying
from fairline.daemon.notify.targets import configured_targets
from fairline.daemon.page_reads import PageReads
from fairline.daemon.rescue import watching
from fairline.daemon.server import listening
from fairline.daemon.status import Status
from fairline.daemon.store_thread import StoreThread
from fairline.daemon.supervisor import Supervisor
from fairline.daemon.writer import Writer
from fairline.dashboard.database import Database
from fairline.dashboard.routes import Dashboard
from fairline.errors import FairlineError
from fairline.feeds.live.adapter import Feed
from fairline.feeds.live.registry import configured_feeds
from fairline.ledger.changes import Change, Confirmation
from fairline.matching import inbox
from fairline.matching.names import NameResolver
from fairline.store.archive.files import folder_of
from fairline.store.database import open_for_reading
from fairline.store.holder import marked_as_daemon, note_address
from fairline.store.privacy import owner_only
from fairline.store.store import Store

CLOCK_SECONDS, UPKEEP_SECONDS = 1, 30
_WRITE_ERRORS = (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException)

log = structlog.get_logger()


def check(settings: Settings) -> tuple[Model, dict[str, Feed]]:
    """Everything that can be refused without touching the database or the network."""
    token_from_environment(settings.http)
    configured_targets()
    NameResolver(settings.matching.aliases)
    if not (folder := Path(settings.db).absolute().parent).is_dir():
        raise FairlineError(f"the database's folder {folder} does not exist")
    return load_model(settings.model), configured_feeds(settings.feeds)


async def run_daemon(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT, when all that was received is committed."""
    model, feeds = check(settings)
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    try:
        with (
            owner_only(),
            Store(Path(settings.db)) as store,
            marked_as_daemon(store.path, settings.min_free_mb),
            watching(store) as (files, bookkeeper, committer),
        ):
            writer = Writer(committer, settings, model, feeds, datetime.now(UTC))
            async with notifying(settings.notify, store.connection) as notifier:
                await Daemon(settings, feeds, writer, files, bookkeeper, notifier).run(stop)
    except* _WRITE_ERRORS as group:
        if str(folder_of(db := Path(settings.db))) in str(group.exceptions[0]):
            open_for_reading(db).close()  # which names the archive's lost file
        raise FairlineError(
            f"cannot write {settings.db} or its recordings: {group.exceptions[0]}. All that was acknowledged is "
            "on disk. If the disk is full, make room and start again"
        ) from None
    log.info("stopped")


class Daemon:
    def __init__(
        self,
        settings: Settings,
        feeds: Mapping[str, Feed],
        writer: Writer,
        files: DatabaseFiles,
        bookkeeper: Bookkeeper,
        notifier: Notifier,
    ) -> None:
        self._settings, self._writer, self._files, self._notifier = settings, writer, files, notifier
        self._bookkeeper = bookkeeper
        self._intake = Intake(writer, settings.min_free_mb)
        self._store_thread = StoreThread(writer.committer)
        self._alerts = AlertStream(writer.store.connection, settings.notify)
        self._feeds = {
            name: Supervisor(name, feed, self._store_thread, self._intake, self._alerts, notifier.feed_changed)
            for name, feed in feeds.items()
        }
        self._upkeep_thread = ThreadPoolExecutor(1, "upkeep")
        self._books = BookWatch(settings.books, writer.store.connection)
        self._status = Status(self._feeds, self._intake, writer.pipeline, notifier.senders, self._books)
        store = writer.store
        reads = PageReads(store.connection, writer.committer.catch_up)
        self._archiver = Archiver(writer, files, reads, self._upkeep_thread)
        self._dashboard = Dashboard(
            Database(
                store.path,
                reads.connect,
                lambda: (writer.committer.committed, len(bookkeeper.entries)),
                self._status.health,
            )
        )
        self._intake.on_commit += [self._status.committed, self._store_thread.note]

    async def run(self, stop: asyncio.Event) -> None:
        http, token_file = self._settings.http, token_path(self._settings.db)
        token = token_from_environment(http) or saved_token(token_file)
        try:
            async with (
                listening(
                    http, token, self._dashboard, self._status, write=self._change_ledger, archiver=self._archiver
                ) as address,
                asyncio.TaskGroup() as tasks,
            ):
                log.info("starting", address=address)
                await compile_kernel(stop)
                if stop.is_set():
                    return
                note_address(self._writer.store.path, address)
                intake = tasks.create_task(self._intake.run(), name="intake")
                await self._warm_up()
                for feed in self._feeds.values():
                    feed.start(tasks)
                upkeep = tasks.create_task(self._run_upkeep(stop), name="upkeep")
                jobs = self._run_clock(), self._store_thread.keep_committing(self._announce), print_alerts(self._alerts)
                background = list(map(tasks.create_task, jobs))
                self._status.phase = "running"
                where = {} if token_from_environment(http) else {"token_file": str(token_file)}
                log.info("ready", address=address, db=self._settings.db, feeds=list(self._feeds), **where)

                await stop.wait()
                self._status.phase = "stopping"
                for task in background:
                    task.cancel()
                await asyncio.gather(*(feed.stop() for feed in self._feeds.values()))
                self._intake.close()
                await asyncio.wait([intake, upkeep])
        finally:
            # The database must outlast their work.
            for close in (self._alerts.close, self._upkeep_thread.shutdown, self._store_thread.close):
                await self._intake.on_writer_thread(close)
        self._writer.close()
        if not self._intake.disk_error:
            self._writer.upkeep(datetime.now(UTC))

    async def _change_ledger(self, change: Change) -> Confirmation:
        confirmation = await self._store_thread.run(self._bookkeeper.apply, change)
        self._writer.pipeline.staker.note_ledger_change()
        self._dashboard.hub.look_for_commits()
        return confirmation

    async def _warm_up(self) -> None:
        await self._store_thread.run(self._writer.resume)
        self._check_disk()
        first = self._intake.put(mark="clock")  # it loads the kernel, and expires what ran out while stopped
        if not self._intake.disk_error:
            await first
        gc.freeze()  # or each full collection would walk all that numba and polars have loaded

    async def _run_clock(self) -> None:
        while True:
            await asyncio.sleep(CLOCK_SECONDS)
            self._check_disk()
            if not self._intake.disk_error:
                self._intake.put(mark="clock")
                await inbox.collect(self._writer.store.path, self._commit_decision)
            look_after_files = self._files.check if self._intake.disk_error else self._files.checkpoint_if_due
            await self._store_thread.run(look_after_files)

    def _commit_decision(self, body: bytes) -> asyncio.Future[object]:
        return asyncio.shield(self._intake.put(mark="decision", body=body))

    async def _run_upkeep(self, stop: asyncio.Event) -> None:
        reported = self._writer.pipeline.summary.rejected.copy()
        while not stop.is_set():
            if not self._intake.disk_error:
                await asyncio.wrap_future(self._upkeep_thread.submit(self._upkeep))
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), UPKEEP_SECONDS)
            if new := self._writer.pipeline.summary.rejected.copy() - reported:
                log.warning("input was refused; see the rejects view", reasons=dict(new))
                reported += new

    def _upkeep(self) -> None:
        self._writer.upkeep(datetime.now(UTC))
        self._books.look(has_had_prices=self._writer.pipeline.summary.ticks > 0)

    def _check_disk(self) -> None:
        before = self._intake.disk_error
        self._intake.check_disk()
        if bool(before) != bool(disk_error := self._intake.disk_error):
            (log.error if disk_error else log.info)(disk_error or "the disk has room again")
            self._notifier.feed_changed("storage", not disk_error, disk_error or "")

    def _announce(self, has_alerts: bool) -> None:
        if has_alerts:
            self._notifier.wake()
            self._alerts.wake()
        self._dashboard.hub.look_for_commits()

"""`fairline replay`, whether or not a daemon holds the database."""

from collections.abc import Sequence
from dataclasses import replace as updated
from pathlib import Path

from fairline.access import reading
from fairline.config.settings import Settings
from fairline.feeds.options import ReadOptions
from fairline.pipeline import Summary
from fairline.replaying.replay import OnProgress, Runner, ignore_progress, with_price_settings
from fairline.store import gaps
from fairline.store.holder import daemon_pid
from fairline.store.privacy import owner_only


def replay_files(
    runner: Runner,
    paths: Sequence[str | Path],
    settings: Settings,
    options: ReadOptions,
    on_progress: OnProgress = ignore_progress,
    *,
    replace: bool = False,
) -> Summary:
    if (pid := daemon_pid(db := Path(settings.db))) and not replace:
        from fairline.daemon.client.handover import hand_over  # slow to import

        summary = hand_over(paths, db, pid, with_price_settings(options, settings))
    else:
        with owner_only():
            summary = runner.replay(paths, settings, options, on_progress, replace=replace)
    return _with_gaps(summary, settings)


def _with_gaps(summary: Summary, settings: Settings) -> Summary:
    with reading(settings.db) as connection:
        summary = updated(summary, waiting_events=gaps.waiting_events(connection))
        if summary.ticks:
            summary.events_without_start = gaps.count_without_start(connection)
            if names := gaps.named_books(settings.books):
                summary.unseen_books = gaps.unseen_books(names, gaps.seen_books(connection))
    return summary

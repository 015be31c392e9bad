"""On the client: has the files parsed, then has the shards replayed and merges them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from itertools import accumulate, groupby
from pathlib import Path
from uuid import uuid4

import polars as pl
from distributed import Future, get_worker

from fairline.config.model import Model
from fairline.config.settings import Settings
from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.pipeline import Summary
from fairline.replaying.cluster.holders import Holders, answers
from fairline.replaying.cluster.merging import Merger
from fairline.replaying.cluster.parsed import RECORDINGS, File, Group, Parsed, Part
from fairline.replaying.cluster.plan import plan_shards
from fairline.replaying.cluster.shard import Replayed, Terms, replay_shard
from fairline.replaying.cluster.survey import Survey, horizon
from fairline.replaying.cluster.tables import Tables
from fairline.replaying.replay import OnProgress, destination
from fairline.store.database import transaction
from fairline.store.live import last_received
from fairline.store.store import Store

GROUPS_A_THREAD = 4
SHARDS_A_THREAD = 2  # at least, and also how many are under way at once


class Job:
    def __init__(self, holders: Holders, threads: int) -> None:
        self._holders, self._threads = holders, threads
        self._surveys: dict[str, Survey] = {}  # by group, in the order that one process would keep their results
        self._files: list[File] = []

    def parse(
        self, sizes: Mapping[str, int], options: ReadOptions, until: datetime | None, on_progress: OnProgress
    ) -> None:
        """First the files that can be read alone, which also finds those that need one parser between them."""
        self._files = [File(place, *file) for place, file in enumerate(sizes.items())]
        whole = Group(self._files, options, until, os.getcwd())  # noqa: PTH109
        runs = _runs(self._files, GROUPS_A_THREAD * self._threads)
        alone = self._survey([replace(whole, files=run) for run in runs], on_progress)

        series = defaultdict(list)
        for survey in alone.values():
            for place, name in survey.left.items():
                series[name].append(self._files[place])
        groups = [replace(whole, files=files, series=name) for name, files in series.items()]
        surveys = self._survey(groups, on_progress)
        recorded = {
            key: surveys.pop(key) for key, name in zip(list(surveys), series, strict=True) if name == RECORDINGS
        }
        replies = sorted(file for name, files in series.items() if name != RECORDINGS for file in files)
        if len(surveys) > 1 and _need_one_parser(list(surveys.values()), replies, list(alone.values())):
            self._holders.free(surveys)
            surveys = self._survey([replace(whole, files=replies, series="every sport")], on_progress)
        self._surveys = recorded | alone | surveys

    def replay(self, settings: Settings, model: Model, afresh: bool, on_progress: OnProgress) -> Summary:
        surveys = self._surveys.values()
        marks = sorted(mark for survey in surveys for mark in survey.fingerprints.items())
        sightings = pl.concat(survey.sightings for survey in surveys)
        with destination(Path(settings.db), afresh) as path, _all_or_nothing(path) as store:
            store.begin_run(settings, model, {self._files[place].name: mark for place, mark in marks})
            on_progress("planning", 0)
            held_until = last_received(store.connection)
            terms = Terms(
                settings,
                model,
                {feed: kind for survey in surveys for feed, kind in survey.feed_kinds.items()},
                store.last_step,
                store.last_selection,
                held_until,
                max(filter(None, [horizon(sightings, held_until), store.last_seen]), default=None),
            )
            plan = plan_shards(sightings, store, settings.matching, SHARDS_A_THREAD * self._threads)
            merger, shards = Merger(store, plan), max(plan["shard"].n_unique(), 1)
            for shard, replayed in enumerate(self._replay_shards(terms, plan, shards, merger)):
                merger.add(shard, replayed)
                on_progress("replaying", (shard + 1) / shards)
            store.settle()
        merger.summary.ticks += sum(survey.repeats for survey in surveys)
        return merger.summary

    def _survey(self, groups: Sequence[Group], on_progress: OnProgress) -> dict[str, Survey]:
        keys = [self._holders.parse(group) for group in groups]
        for done, key in enumerate(keys):
            on_progress("reading", done / len(keys))
            self._holders.wait(key)
        everyone = dict.fromkeys(keys, ())
        [surveys] = self._holders.despite_losses(lambda done: [self._holders.ask_all(Parsed.surveyed, everyone)])
        return surveys

    def _replay_shards(self, terms: Terms, plan: pl.DataFrame, shards: int, merger: Merger) -> Iterator[Replayed]:
        holders, name, shard_of = self._holders, uuid4().hex, plan.select("event_id", "shard")
        splits = {
            key: (name, survey.rows, shard_of.join(survey.sightings, "event_id", how="semi"), shards)
            for key, survey in self._surveys.items()
        }

        def submitted(first: int) -> Iterator[Future]:
            having = holders.ask_all(Parsed.split, splits)
            for shard in range(first, shards):
                wanted = {key: (shard,) for key in having if shard in having[key]}
                parts = holders.ask(Parsed.take, wanted)
                yield holders.run_engine(_replay_parts, terms, merger.past(shard), tuple(wanted), parts)

        return holders.despite_losses(lambda done: holders.in_order(submitted(done), SHARDS_A_THREAD * self._threads))


def _replay_parts(terms: Terms, past: Tables, keys: Sequence[str], parts: list[dict[str, Part[bytes]]]) -> Replayed:
    return replay_shard(terms, past, list(answers(keys, parts).values()), get_worker().local_directory)


def _runs(files: Sequence[File], count: int) -> list[list[File]]:
    """At most `count` runs of neighbouring files, with about as many bytes each."""
    ends = list(accumulate(file.size + 1 for file in files))
    by_share = groupby(files, lambda file: (ends[file.place] - file.size // 2 - 1) * count // ends[-1])
    return [list(run) for _, run in by_share] or [[]]


def _need_one_parser(by_sport: Sequence[Survey], replies: Sequence[File], others: Sequence[Survey]) -> bool:
    """Whether splitting the Odds API's files by sport could have changed a result.

    A reply withdraws what the sport's last one had. And all replies of one moment take the first one's place among
    the inputs, which shows if another file's ticks lie between.
    """
    shared = (pl.concat(each.sightings[column].unique() for each in by_sport) for column in ("sport", "event_id"))
    between = (replies[0].place < place < replies[-1].place for other in others for place in other.fingerprints)
    return any(values.is_duplicated().any() for values in shared) or any(between)


@contextmanager
def _all_or_nothing(path: Path) -> Iterator[Store]:
    """One transaction, which on failure also takes a new database away."""
    is_ours = not path.exists()
    try:
        try:
            store = Store(path)
        except FairlineError:
            is_ours = False  # another program may have made it meanwhile
            raise
        with store, transaction(store.connection):
            yield store
    except BaseException as error:
        for name in (path, f"{path}.wal") if is_ours else ():
            Path(name).unlink(missing_ok=True)
        if isinstance(error, RuntimeError) and str(error) == "Query interrupted":  # DuckDB's word for Ctrl-C
            raise KeyboardInterrupt from None
        raise

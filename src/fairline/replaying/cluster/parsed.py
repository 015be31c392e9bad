"""On a worker: a group of files, parsed once into scratch space and then handed out by shard."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from threading import Lock
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.files.spool import Spool, Ticket
from fairline.feeds.files.urls import Url
from fairline.feeds.formats import recognise
from fairline.feeds.inputs import OpenedFiles
from fairline.feeds.live.recording_files import is_recording
from fairline.feeds.options import ReadOptions
from fairline.replaying.cluster.survey import Survey
from fairline.replaying.replay import cut_off
from fairline.ticks import NAME

RECORDINGS = "recordings"  # the daemon's. The other series are the Odds API's, by sport
_SPORT = re.compile(r'"sport_key"\s*:\s*("[^"]*")')

Frame = TypeVar("Frame", Ticket, bytes)


class File(NamedTuple):
    place: int  # among the inputs
    name: str
    size: int


@dataclass(frozen=True)
class Group:
    files: Sequence[File]
    options: ReadOptions
    until: datetime | None
    folder: str  # the client's, from which relative names start
    series: str | None = None  # of files that need one parser. Any other group leaves those for later


@dataclass
class Part(Generic[Frame]):
    """What one group has for one shard."""

    streams: defaultdict[int, list[Frame]] = field(default_factory=lambda: defaultdict(list))
    rejects: list[Frame] = field(default_factory=list)
    origins: pl.DataFrame | None = None
    results: pl.DataFrame | None = None
    settlements: pl.DataFrame | None = None


class Parsed:
    def __init__(self, group: Group) -> None:
        self.survey = Survey()
        self._anchor = os.path.join(group.folder, ".", "")  # noqa: PTH118 (the dot marks where the user's name starts)
        self._lock = Lock()  # a worker may have several threads, and a spool has one position
        self._spool, self._part_spool = Spool(), Spool()
        self._streams: list[list[Ticket]] = []
        self._rejects: list[Ticket] = []
        self._parts: defaultdict[int, Part[Ticket]] = defaultdict(Part)
        self._plan = ""
        try:
            with closing(OpenedFiles(group.options)) as files:
                self._open(files, group)
                self._keep(files, group.until)
        except FairlineError as error:
            raise FairlineError(str(error).replace(self._anchor, "")) from None

    def __del__(self) -> None:
        self._spool.close()
        self._part_spool.close()

    def surveyed(self) -> Survey:
        return self.survey

    def split(self, plan: str, rows: int, shard_of: pl.DataFrame, shards: int) -> set[int]:
        """Sort the rows by shard, once for each `plan`. Returns the shards that have a part here."""
        if rows != self.survey.rows:
            raise FairlineError("a worker was lost, and its files have changed since it read them. Try again")
        with self._lock:
            if plan != self._plan:
                self._part_spool.close()
                self._part_spool, self._parts = Spool(), defaultdict(Part)
                self._split(shard_of, shards)
                self._plan = plan
            return set(self._parts)

    def take(self, shard: int) -> Part[bytes]:
        with self._lock:
            part = self._parts[shard]
            streams = {stream: list(map(self._part_spool.get, tickets)) for stream, tickets in part.streams.items()}
            rejects = list(map(self._spool.get, part.rejects))
        return Part(defaultdict(list, streams), rejects, part.origins, part.results, part.settlements)

    def _open(self, files: OpenedFiles, group: Group) -> None:
        for place, given, _ in group.files:
            is_relative = not (isinstance(given, Url) or os.path.isabs(given))  # noqa: PTH117
            name = self._anchor + given if is_relative else copy(given)
            with name_in_errors(name):
                source = InputFile(name)
                if not group.series and (series := _series(source, group.options)):
                    self.survey.left[place] = series
                    continue
                files.add(source, place)
            if name in files.fingerprints:
                self.survey.fingerprints[place] = files.fingerprints[name]
        self.survey.feed_kinds = files.feed_kinds

    def _keep(self, files: OpenedFiles, until: datetime | None) -> None:
        for rejects in files.rejects():
            self._keep_rejects(rejects)
        for stream in files.streams():
            self._streams.append([])
            for batch in stream:
                self._keep_rejects(batch.rejects)
                self.survey.repeats += batch.repeats
                if len(ticks := cut_off(batch, until).ticks):
                    self.survey.note(ticks)
                    self._streams[-1].append(self._spool.put_packed(ticks))
        origins = {"event_id": list(files.origins), "origin": list(files.origins.values())}
        self._by_event = {
            "origins": pl.DataFrame(origins, dict.fromkeys(origins, pl.String)),
            "results": files.results(),
            "settlements": files.settlements(),
        }
        self.survey.finish(self._by_event["results"]["event_id"], self._by_event["settlements"]["event_id"])

    def _keep_rejects(self, rejects: pl.DataFrame) -> None:
        if len(rejects):
            as_given = rejects.with_columns(pl.col("source").str.strip_prefix(self._anchor))
            self._rejects.append(self._spool.put_packed(as_given))

    def _split(self, shard_of: pl.DataFrame, shards: int) -> None:
        if self._rejects:
            self._parts[0].rejects = self._rejects
        for name, rows in self._by_event.items():
            placed = rows.join(shard_of, "event_id", maintain_order="left")
            for (shard,), part in placed.partition_by("shard", as_dict=True, include_key=False).items():
                setattr(self._parts[shard], name, part)
        ids = shard_of["event_id"].cast(NAME)  # their codes last as long as this does
        codes = ids.to_physical().to_numpy()
        shard_by_code = np.zeros(codes.max(initial=0) + 1, np.uint32)
        shard_by_code[codes] = shard_of["shard"].to_numpy()
        for stream, tickets in enumerate(self._streams):
            for ticks in map(self._spool.get_frame, tickets):
                for shard, part in _by_shard(ticks, pl.Series("shard", shard_by_code), shards):
                    self._parts[shard].streams[stream].append(self._part_spool.put_packed(part))


def _by_shard(ticks: pl.DataFrame, shard_by_code: pl.Series, shards: int) -> Iterator[tuple[int, pl.DataFrame]]:
    """A row with no event concerns every shard."""
    homes = shard_by_code.gather(ticks["event_id"].to_physical())
    for shard in range(shards) if homes.has_nulls() else homes.unique():
        yield shard, ticks.filter(homes.fill_null(shard) == shard)


def _series(source: InputFile, options: ReadOptions) -> str | None:
    """The sport is a guess from the file's start, which is checked once the whole has been read."""
    if is_recording(source):
        return RECORDINGS
    if recognise(source, options):
        return None
    return sport[1] if (sport := _SPORT.search(source.head)) else "no sport"

"""On a worker: parses one group of files."""

import os
import re
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.files.urls import Url
from fairline.feeds.formats import recognise
from fairline.feeds.inputs import OpenedFiles
from fairline.feeds.live.recording_files import is_recording
from fairline.feeds.options import ReadOptions
from fairline.replaying.cluster.inventory import File, Inventory
from fairline.replaying.cluster.parts import Part
from fairline.replaying.packing import pack
from fairline.replaying.replay import cut_off
from fairline.ticks import Batch

RECORDINGS = "recordings"  # names the parser of a daemon's recordings. The Odds API's parsers are named by sport
_SPORT = re.compile(r'"sport_key"\s*:\s*("[^"]*")')


def parse_group(
    files: Sequence[File], options: ReadOptions, until: datetime | None, client_folder: Path, share_parser: bool
) -> tuple[Inventory, Part]:
    """Without `share_parser`, files that must be parsed together with others are skipped."""
    # Relative names start from the client's folder. The dot makes the prefix safe to remove from messages again.
    prefix = f"{client_folder}{os.sep}.{os.sep}"
    inventory = Inventory()
    try:
        with OpenedFiles(options) as opened:
            for file in files:
                is_relative = not (isinstance(file.name, Url) or Path(file.name).is_absolute())
                name = prefix + file.name if is_relative else copy(file.name)  # a download lasts as long as its Url
                with name_in_errors(name):
                    contents = InputFile(name)
                    if not share_parser and (parser := _shared_parser(contents, options)):
                        inventory.skipped[file] = parser
                        continue
                    opened.add(contents, file.number)
                if name in opened.fingerprints:
                    inventory.fingerprints[file] = opened.fingerprints[name]
            return inventory, _read(opened, inventory, until, prefix)
    except FairlineError as error:
        raise FairlineError(str(error).replace(prefix, "")) from None


def _shared_parser(file: InputFile, options: ReadOptions) -> str | None:
    """The sport is a guess from the start of the file. The client checks it after the whole has been parsed."""
    if is_recording(file):
        return RECORDINGS
    if recognise(file, options):
        return None
    return sport[1] if (sport := _SPORT.search(file.head)) else "no sport"


def _read(opened: OpenedFiles, inventory: Inventory, until: datetime | None, prefix: str) -> Part:
    def keep(batch: Batch) -> bytes:
        if len(batch.ticks):
            inventory.add_ticks(batch.ticks)
        if len(batch.rejects):
            batch = replace(batch, rejects=batch.rejects.with_columns(pl.col("source").str.strip_prefix(prefix)))
        return pack(batch)

    extras = [keep(Batch(rejects=rejects)) for rejects in opened.rejects()]
    streams = [[keep(cut_off(batch, until)) for batch in stream] for stream in opened.streams()]
    by_event = Batch(results=opened.results(), settlements=opened.settlements(), origins=opened.origins)
    inventory.feed_kinds = opened.feed_kinds
    inventory.finish(pl.concat([by_event.results["event_id"], by_event.settlements["event_id"]]))
    return Part(streams, [*extras, pack(by_event)])

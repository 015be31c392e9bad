"""Reads one file as a replay would, and keeps only enough to show how."""

from dataclasses import dataclass

import polars as pl

from fairline.feeds.files.input_file import InputFile, name_in_errors
from fairline.feeds.inputs import OpenedFiles, check_options
from fairline.feeds.options import ReadOptions
from fairline.ticks import REJECTS, TICKS, Action


@dataclass(frozen=True)
class Inspection:
    uses: list[tuple[str, str]]  # each header that is read, and as what
    notes: list[str]
    first_ticks: pl.DataFrame
    rejects: pl.DataFrame  # the first for each reason
    counts: dict[str, int]


def inspect_file(name: str, options: ReadOptions, rows: int) -> Inspection:
    check_options(options)
    first, rejects, events = TICKS.to_frame(), REJECTS.to_frame(), set[str]()
    counts = dict.fromkeys(("ticks", "events", "results", "rejected"), 0)
    with name_in_errors(name), OpenedFiles(options, on_note=lambda note: None) as opened:
        opened.add(file := InputFile(name), 0)
        for batch in opened.batches():
            prices = batch.ticks.filter(action=Action.PRICE.value)
            first = pl.concat([first, prices.head(rows - first.height)])
            rejects = pl.concat([rejects, batch.rejects]).unique("reason", keep="first", maintain_order=True)
            events.update(prices["event_id"].unique())
            counts["ticks"] += prices.height + batch.repeats
            counts["results"] += batch.results.height
            counts["rejected"] += batch.rejects.height
    shown = rejects.select("line", rejected="reason", example="detail")
    return Inspection(file.uses, list(file.notes), first, shown, counts | {"events": len(events)})

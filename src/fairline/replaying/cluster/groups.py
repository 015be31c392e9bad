"""On the client: divides the files into groups, and has a worker parse each group."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import accumulate, groupby
from operator import getitem
from pathlib import Path
from typing import NamedTuple

import polars as pl
from distributed import Client, Future

from fairline.feeds.files.paths import file_sizes
from fairline.feeds.inputs import check_options
from fairline.feeds.options import ReadOptions
from fairline.replaying.cluster.inventory import File, Inventory
from fairline.replaying.cluster.parsing import RECORDINGS, parse_group
from fairline.replaying.cluster.tasks import submit, thread_count
from fairline.replaying.replay import OnProgress

GROUPS_PER_THREAD = 4
GROUP_BYTES = 2**26  # of input. A group's compressed ticks must fit a worker's memory


class Group(NamedTuple):
    inventory: Inventory
    parsed: Future  # of `parse_group`; the result stays on the workers


def parse_in_groups(
    client: Client, paths: Iterable[str | Path], options: ReadOptions, until: datetime | None, on_progress: OnProgress
) -> list[Group]:
    """The groups come in the order in which one process would apply their results."""

    def parse(file_lists: Iterable[Sequence[File]], share_parser: bool) -> list[Group]:
        futures = [submit(client, parse_group, each, options, until, Path.cwd(), share_parser) for each in file_lists]
        groups: list[Group] = []
        for parsed, inventory in [(parsed, submit(client, getitem, parsed, 0)) for parsed in futures]:
            on_progress("reading", len(groups) / len(futures))
            groups.append(Group(inventory.result(), parsed))
        return groups

    check_options(options)
    files = [File(number, *file) for number, file in enumerate(file_sizes(paths).items())]
    count = max(GROUPS_PER_THREAD * thread_count(client), math.ceil(sum(file.size for file in files) / GROUP_BYTES))
    independent = parse(_split_evenly(files, count), share_parser=False)

    # That pass skipped the files that need one parser between them: recordings, and each sport's Odds API replies.
    skipped = defaultdict(list)
    for group in independent:
        for file, parser in group.inventory.skipped.items():
            skipped[parser].append(file)
    by_parser = dict(zip(skipped, parse(skipped.values(), share_parser=True), strict=True))
    recordings = [by_parser.pop(RECORDINGS)] if RECORDINGS in by_parser else []
    sports, replies = list(by_parser.values()), sorted(file for sport in by_parser for file in skipped[sport])
    if len(sports) > 1 and _sports_interact(sports, replies, independent):
        sports = parse([replies], share_parser=True)
    return recordings + independent + sports


def _split_evenly(files: Sequence[File], count: int) -> list[list[File]]:
    """At most `count` lists of neighbouring files, with about as many bytes in each."""
    ends = list(accumulate(file.size + 1 for file in files))
    by_share = groupby(files, lambda file: (ends[file.number] - file.size // 2 - 1) * count // ends[-1])
    return [list(neighbours) for _, neighbours in by_share] or [[]]


def _sports_interact(sports: Sequence[Group], replies: Sequence[File], others: Sequence[Group]) -> bool:
    """Whether parsing each sport's Odds API files apart could have changed a result.

    It could if two groups share a sport or an event, since a reply withdraws what its sport's last reply had. It also
    could if another file's ticks are listed between the replies, since simultaneous replies take the first one's place.
    """
    shared = (pl.concat(each.inventory.events[name].unique() for each in sports) for name in ("sport", "event_id"))
    between = (replies[0] < file < replies[-1] for each in others for file in each.inventory.fingerprints)
    return any(values.is_duplicated().any() for values in shared) or any(between)

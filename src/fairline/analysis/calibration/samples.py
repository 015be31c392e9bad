"""Pairs each posterior's packets with what they should predict: the posterior days later, or at the close."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairline.analysis.calibration.disk_list import DiskList
from fairline.analysis.calibration.stored_events import Rerun
from fairline.config.model import Model
from fairline.jit.records import Floats
from fairline.maths.pooling import FEATURES, HANDICAP

LOOK_AHEAD = timedelta(hours=72)  # or the close, if that is sooner
LEAST_LOOK_AHEAD = timedelta(minutes=10)
TRACE_EVERY = 600.0
MOST_PRICES = 3_000_000  # with more prices than this, only a share of the posteriors is sampled
WIDEST_GAP = 0.15  # gaps between books are clipped to this, so that a few typos cannot dominate a mean
COLUMNS = 3  # a larger field is reduced to its two favourites and the rest


@dataclass(frozen=True)
class Samples:
    """One sport's kind of market. Arrays run over samples, then packet slots, then outcomes or features.

    They are in Fortran order, because numpy is several times faster when its inner loop is the long one.
    """

    sport: str
    market: str
    books: list[str]  # of each slot; a book's packet from its handicap has a second one
    event: NDArray[Any]
    is_latest: NDArray[Any]
    key: NDArray[Any]  # the same posterior has the same key under any model
    hours: Floats  # until the target
    years_ago: Floats
    posterior: Floats
    target: Floats
    chances: Floats
    votes: Floats  # 0 where the book had no packet
    nu_share: Floats  # the share of the book's nu that its packet keeps, after an exchange's spread
    features: Floats

    def where(self, rows: NDArray[np.bool_]) -> Self:
        chosen: dict[str, Any] = {name: getattr(self, name).T.compress(rows, axis=-1).T for name in _ARRAYS}
        return replace(self, **chosen)

    @cached_property
    def log_chances(self) -> Floats:
        return np.log(np.where(self.chances > 0, self.chances, 1))

    @cached_property
    def is_own_market(self) -> NDArray[np.bool_]:
        """By slot: not derived from a handicap."""
        return np.asarray(~self.features[..., HANDICAP].any(axis=0))


_ARRAYS = [field.name for field in fields(Samples)][3:]
_BY_SLOT = ("chances", "votes", "nu_share", "features")


def by_scope(parts_of_runs: Iterable[list[Samples]]) -> Iterator[Samples]:
    """One scope at a time, since all of them would take several times the memory of a replay."""
    saved, scopes = DiskList[Samples](), defaultdict(list)
    for part in chain.from_iterable(parts_of_runs):
        scopes[part.sport, part.market].append(saved.add(part))
    return (_joined([saved[index] for index in scopes[scope]]) for scope in sorted(scopes))


def samples_of(prices: int, model: Model, run: Rerun) -> list[Samples]:
    """`prices` is the number of prices in all the stored events."""
    share = min(1.0, MOST_PRICES / max(prices, 1))
    if run.packets is None:
        return []
    packets = run.packets.select("pooling", "column", "book", "chance", "vote", "book_nu", "features")
    scopes = _with_targets(run, run.packets, share).partition_by("sport", "kind", as_dict=True)
    return [_as_arrays(outcomes, packets, model, *map(str, scope)) for scope, outcomes in scopes.items()]


def _with_targets(run: Rerun, packets: pl.DataFrame, share: float) -> pl.DataFrame:
    """A row for each outcome of each posterior that makes a sample."""
    later = run.fair.select("selection_id", due="ts", target="fair_prob")
    last = later.group_by("selection_id").agg(last=pl.col("target").last())
    moment, key = ("event_id", "market", "subject", "ts"), pl.col("key")
    return (
        packets.lazy()
        .filter(packet=0)
        .select("pooling", "selection_id", "ts", "column", "fair_prob", wanted=pl.col("ts") + LOOK_AHEAD)
        .join(run.selections.lazy(), on="selection_id")
        .filter(pl.col("has_close") | (pl.col("wanted") <= pl.col("watched_until")))
        .with_columns(moment=pl.struct(moment).hash())
        .filter(pl.col("moment") / 2**64 < share)
        .with_columns(key=pl.struct("moment", "line", "outcome").hash().min().over("pooling"))
        .filter(key == key.min().over("moment"))  # a market's lines say much the same, so one will do
        .sort("wanted")
        .join_asof(
            later.lazy(),
            left_on="wanted",
            right_on="due",
            by="selection_id",
            strategy="forward",
            check_sortedness=False,
        )
        .join(last.lazy(), on="selection_id")
        .with_columns(
            target=pl.coalesce("target", "last"),
            wait=pl.coalesce("due", pl.min_horizontal("wanted", "watched_until")) - pl.col("ts"),
            place=pl.when(pl.len().over("pooling") > COLUMNS)
            .then((pl.col("fair_prob").rank("ordinal", descending=True).over("pooling") - 1).clip(0, COLUMNS - 1))
            .otherwise("column"),
        )
        .filter(pl.col("wait").min().over("pooling") >= LEAST_LOOK_AHEAD)
        .filter((pl.col("target").sum().over("pooling") - 1).abs() < 0.01)  # the field has not changed
        .select(
            *("pooling", "column", "sport", "kind", "event", "is_latest", "years_ago"),
            *("key", "wait", "place", "fair_prob", "target"),
        )
        .collect()
    )


def _as_arrays(outcomes: pl.DataFrame, packets: pl.DataFrame, model: Model, sport: str, market: str) -> Samples:
    each = outcomes.unique("key").sort("key")
    sample_of = np.full(packets["pooling"][-1] + 1, -1)  # a join of all the packets would take far longer
    sample_of[each["pooling"].to_numpy()] = np.arange(len(each))
    rows = packets.filter((sample_of >= 0)[packets["pooling"].to_numpy()])

    def cells(frame: pl.DataFrame) -> tuple[NDArray[Any], NDArray[Any]]:
        return sample_of[frame["pooling"].to_numpy()], frame["column"].to_numpy()

    width = outcomes["place"].to_numpy().max() + 1
    place_of = np.full((len(each), rows["column"].to_numpy().max() + 1), width, np.int8)  # one past the last is none
    place_of[cells(outcomes)] = outcomes["place"].to_numpy()
    slots = rows.select("book", derived=pl.col("features").arr.get(HANDICAP) > 0)
    distinct = slots.unique().with_row_index("slot")
    slot = slots.join(distinct, on=slots.columns, maintain_order="left")["slot"].to_numpy()
    sample, books = cells(rows)[0], distinct["book"].to_list()

    def by_packet(column: str, *depth: int) -> Floats:
        values = np.zeros((len(each), len(books), *depth))
        values[sample, slot] = rows[column].to_numpy()
        return values

    def by_outcome(column: str) -> Floats:
        values = np.zeros((len(each), width))
        np.add.at(values, (cells(outcomes)[0], outcomes["place"].to_numpy()), outcomes[column].to_numpy())
        return np.asarray(values / values.sum(axis=1, keepdims=True))

    chances = np.zeros((len(each), len(books), width + 1))
    np.add.at(chances, (sample, slot, place_of[cells(rows)]), rows["chance"].to_numpy())
    return Samples(
        sport,
        market,
        books,
        each["event"].to_numpy(),
        each["is_latest"].to_numpy(),
        each["key"].to_numpy(),
        each["wait"].dt.total_seconds().to_numpy() / 3600,
        each["years_ago"].to_numpy(),
        by_outcome("fair_prob"),
        by_outcome("target"),
        chances[..., :width],
        by_packet("vote"),
        by_packet("book_nu") / [model.book(sport, market, book).nu for book in books],
        by_packet("features", len(FEATURES)),
    )


def _joined(parts: Sequence[Samples]) -> Samples:
    """One scope's samples in order of key, with a slot for each that any part has."""
    slots_of = [list(zip(part.books, (~part.is_own_market).tolist(), strict=True)) for part in parts]
    slots = sorted({slot for listed in slots_of for slot in listed})
    places = [[slots.index(slot) for slot in listed] for listed in slots_of]
    ranks = np.concatenate([part.key for part in parts]).argsort().argsort()
    rows_of = np.split(ranks, np.cumsum([len(part.key) for part in parts]))
    joined = {}
    for name in _ARRAYS:
        arrays = [getattr(part, name) for part in parts]
        shape = [len(ranks), *np.max([array.shape for array in arrays], axis=0)[1:]]
        if name in _BY_SLOT:
            shape[1] = len(slots)
        whole = np.zeros(shape, arrays[0].dtype, order="F")
        for array, rows, columns in zip(arrays, rows_of, places, strict=False):
            index = (rows[:, None], columns) if name in _BY_SLOT else (rows,)
            whole[*index, *map(slice, array.shape[len(index) :])] = array
        joined[name] = whole
    return Samples(parts[0].sport, parts[0].market, [book for book, _ in slots], **joined)


def count_events(events: NDArray[Any]) -> int:
    return int(np.count_nonzero(np.bincount(events)))


def gaps(chances: Floats, reference: Floats) -> Floats:
    """Differences whose squares sum to (p - q)² / (q (1 - q)) for two outcomes. An unused column gives 0."""
    return np.asarray((chances - reference) / np.sqrt(np.where(reference > 0, reference, np.inf)))

"""How books relate to each other: who copies, and who leads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import nnls

from fairline.analysis.calibration.samples import WIDEST_GAP, Samples, count_events, gaps
from fairline.config.model import Model, joined
from fairline.jit.records import Floats
from fairline.maths.pooling import LEAD

LEAST_EVENTS = 20
COPY_RATIO = 0.15  # two copies' squared gap is under this share of their usual one to other books


def find_copies(scopes: Iterable[Samples], known: Sequence[Sequence[str]]) -> tuple[tuple[str, ...], ...]:
    """Groups of books that stay far closer to each other than to the rest, joined with those known."""
    ratios: dict[tuple[str, str], list[tuple[float, int]]] = defaultdict(list)
    for samples in scopes:
        for pair, ratio in _closeness(samples).items():
            ratios[pair].append((ratio, count_events(samples.event)))
    means = {pair: sum(r * n for r, n in found) / sum(n for _, n in found) for pair, found in ratios.items()}
    pairs = [pair for pair, mean in means.items() if mean < COPY_RATIO]
    return joined([*pairs, *known])


def steadiness(scopes: Iterable[Samples], model: Model) -> dict[str, float]:
    """The change in each book's log nu, relative to the other books, that its scatter around them suggests.

    With independent errors, the squared gap between two books is the sum of their variances. A book that leads
    also scatters, so the regression decides how far to believe this.
    """
    sums, counts = defaultdict[str, float](float), defaultdict[str, float](float)
    for samples in scopes:
        books, distance = _distances(samples)
        pairs = [
            (i, j)
            for i, j in zip(*np.nonzero(np.triu(distance > 0)), strict=True)
            if not any({books[i], books[j]} <= set(group) for group in model.copies)
        ]
        used = sorted({i for pair in pairs for i in pair})
        if len(used) >= 3 and len(pairs) >= len(used):
            shares = np.array([np.isin(used, pair) / distance[pair] for pair in pairs])
            variances = nnls(shares, np.ones(len(pairs)))[0]
            nus = [model.book(samples.sport, samples.market, books[i]).nu for i in used]
            lifts = -np.log(np.maximum(variances, variances.mean() / 10) * nus)
            for i, lift in zip(used, lifts - lifts.mean(), strict=True):
                events = count_events(samples.event)
                sums[books[i]] += events * lift
                counts[books[i]] += events
    return {book: float(sums[book] / (counts[book] + LEAST_EVENTS)) for book in sums}


def _distances(samples: Samples) -> tuple[list[str], Floats]:
    """The mean squared gap between each two books, or NaN where they share too few events."""
    slots = np.flatnonzero(samples.is_own_market)
    apart = [gaps(samples.chances[:, slot], samples.posterior) for slot in slots]
    present = [samples.votes[:, slot] > 0 for slot in slots]
    distance = np.full((len(slots), len(slots)), np.nan)
    for i, j in combinations(range(len(slots)), 2):
        both = present[i] & present[j]
        if count_events(samples.event[both]) >= LEAST_EVENTS:
            squared = ((apart[i] - apart[j]) ** 2).sum(axis=1)
            distance[i, j] = distance[j, i] = np.minimum(squared[both], WIDEST_GAP**2).mean()
    return [samples.books[slot] for slot in slots], distance


def _closeness(samples: Samples) -> dict[tuple[str, str], float]:
    books, distance = _distances(samples)
    ratios = {}
    for i, j in zip(*np.nonzero(np.triu(distance >= 0)), strict=True):
        others = np.delete(distance[[i, j]], [i, j], axis=1)
        if np.isfinite(others).sum() >= 4 and (usual := np.nanmedian(others)) > 0:
            ratios[books[i], books[j]] = float(distance[i, j] / usual)
    return ratios


def share_followed(scopes: Iterable[Samples]) -> dict[str, float]:
    """When a book has just moved away from the rest, the share of that gap which the market then closes."""
    closed, opened, events = defaultdict[str, float](float), defaultdict[str, float](float), defaultdict(set)
    for samples in scopes:
        for slot in np.flatnonzero(samples.is_own_market):
            votes = np.delete(samples.votes, slot, axis=1)
            rows = (samples.features[:, slot, LEAD] > 0.5) & (samples.votes[:, slot] > 0) & (votes.sum(axis=1) > 0)
            others = np.delete(samples.chances[rows], slot, axis=1)
            rest = np.einsum("sp,spk->sk", votes[rows], others) / votes[rows].sum(axis=1, keepdims=True)
            gap, book = gaps(samples.chances[rows, slot], rest), samples.books[slot]
            closed[book] += float((gaps(samples.target[rows], rest) * gap).sum())
            opened[book] += float((gap**2).sum())
            events[book].update(samples.event[rows].tolist())
    shares = {book: round(closed[book] / opened[book], 2) for book in closed if len(events[book]) >= LEAST_EVENTS}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))

"""Fits score distributions to results, around the scores that the closing lines expected."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from msgspec.structs import replace

from fairline.analysis.calibration.stored_events import Rerun
from fairline.config.model import Model, Scope, Scores, sport_family

LEAST_RESULTS = 100
PRIOR_RESULTS = 1000  # the current deviation counts as this many games
PRIOR_COUNT = 50  # and each current weight as this many occurrences


def closing_lines(run: Rerun) -> pl.DataFrame:
    """For each result, its most even closing spread and total: the cut, the chance above it, and the score."""
    is_spread = pl.col("kind") == "spreads"
    return (
        run.fair.unique("selection_id", keep="last")
        .join(run.selections, on="selection_id")
        .filter("has_close", pl.col("margin").is_not_null(), pl.col("kind").is_in(["spreads", "totals"]))
        .filter(pl.col("outcome").is_in(["home", "over"]))
        .sort((pl.col("fair_prob") - 0.5).abs(), "line")
        .unique(["event", "kind"], keep="first")
        .select(
            *("sport", "kind", "event", "is_latest", "fair_prob"),
            cut=pl.when(is_spread).then(-pl.col("line")).otherwise("line"),
            score=pl.when(is_spread).then("margin").otherwise("total"),
        )
    )


def with_distributions(model: Model, closes: Iterable[pl.DataFrame]) -> Model:
    """Each league gets its own distribution. Goals have no deviation to fit, so they are pooled over the sport."""
    grouped: dict[tuple[str, str], list[pl.DataFrame]] = {}
    for frame in closes:
        for (sport, kind), rows in frame.group_by("sport", "kind"):
            if spec := model.scores(sport, kind):
                grouped.setdefault((sport if spec.shape == "normal" else sport_family(sport), kind), []).append(rows)
    scopes = dict(model.scopes)
    for (sport, kind), parts in sorted(grouped.items()):
        rows, spec = pl.concat(parts).sort("event"), model.scores(sport, kind)
        if spec and len(rows) >= LEAST_RESULTS:
            scopes[f"{sport}/{kind}"] = replace(scopes.get(f"{sport}/{kind}", Scope()), scores=_fit(spec, rows))
    return replace(model, scopes=scopes)


def _fit(spec: Scores, rows: pl.DataFrame) -> Scores:
    curve = spec.tabulated()
    locations, values, mass = curve.locations, curve.scores, curve.masses
    expected = curve.implied_locations(rows["cut"].to_numpy(), rows["fair_prob"].to_numpy())
    games = np.bincount(np.searchsorted(locations[:-1], expected), minlength=len(locations))
    observed = rows["score"].to_numpy()

    sizes = np.abs(values).astype(int)
    predicted = np.bincount(sizes, games @ mass, minlength=len(spec.weights))[: len(spec.weights)]
    counted = np.bincount(np.abs(observed), minlength=len(spec.weights))[: len(spec.weights)]
    weights = np.array(spec.weights) * (counted + PRIOR_COUNT) / (predicted + PRIOR_COUNT)

    stretch = 1.0
    if spec.shape == "normal":
        means = mass @ values
        variance = games @ (mass @ values**2 - means**2)
        scatter = ((observed - np.interp(expected, locations, means)) ** 2).sum()
        stretch = float(scatter / variance) ** (len(rows) / (len(rows) + PRIOR_RESULTS) / 2)
    return replace(spec, deviation=round(spec.deviation * stretch, 2), weights=tuple(weights.round(2).tolist()))

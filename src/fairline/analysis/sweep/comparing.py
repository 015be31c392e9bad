"""Replays each variant, and measures it as `report` does."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl

from fairline.access import reading
from fairline.analysis.report.bets import load_bets
from fairline.analysis.report.performance import overall
from fairline.analysis.sweep.variants import Variant
from fairline.config.model import load_model
from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.pipeline import Summary
from fairline.replaying.replay import OnProgress, Runner, ignore_progress, with_price_settings

MEASURES: Mapping[str, Any] = {
    **dict.fromkeys(("alerts", "with_clv"), pl.Int64),
    **dict.fromkeys(("edge", "clv", "clv_lo", "clv_hi", "total_clv"), pl.Float64),
}


def replay_variants(
    runner: Runner,
    paths: Sequence[str | Path],
    variants: Sequence[Variant],
    options: ReadOptions,
    on_progress: OnProgress = ignore_progress,
    *,
    replace: bool = False,
) -> list[Summary]:
    """Two of the price settings steer the parsers, so the input is parsed once for each pair of their values."""
    summaries: dict[int, Summary] = {}
    models = [load_model(variant.settings.model) for variant in variants]
    readings = [with_price_settings(options, variant.settings) for variant in variants]

    def on_replaying(stage: str, share: float) -> None:
        on_progress("replaying", (len(summaries) + share) / len(variants))

    with _folder(Path(variants[0].settings.db).parent):
        for first, shared in enumerate(readings):
            if first in summaries:
                continue
            with runner.parse(paths, shared, on_progress, reusable=True) as parsed:
                for number, (_, settings) in enumerate(variants):
                    if readings[number] == shared:
                        summaries[number] = parsed.replay(settings, models[number], on_replaying, replace=replace)
    return [summaries[number] for number in range(len(variants))]


def compare(variants: Sequence[Variant]) -> pl.DataFrame:
    """A row for each variant: its values, the MEASURES of all the alerts in its database, and that database's path."""
    rows = []
    for labels, settings in variants:
        with reading(settings.db) as connection:
            measured = overall(load_bets(connection, timedelta())).select(*MEASURES).to_dicts()
        rows.append(labels | (measured or [{"alerts": 0, "with_clv": 0, "total_clv": 0}])[0] | {"db": settings.db})
    return pl.DataFrame(rows, {**dict.fromkeys(variants[0].labels, pl.String), **MEASURES, "db": pl.String})


@contextmanager
def _folder(path: Path) -> Iterator[None]:
    try:
        path.mkdir(exist_ok=True)
    except OSError as error:
        raise FairlineError(f"the sweep's folder {path} cannot be made: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            path.rmdir()  # if a failure left it empty

"""Replays each variant, and measures it as `report` does."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl

from fairline.access import reading
from fairline.analysis.report.bets import load_bets
from fairline.analysis.report.performance import overall
from fairline.analysis.sweep.kept import parse_here
from fairline.analysis.sweep.variants import Variant
from fairline.config.model import load_model
from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.pipeline import Summary
from fairline.replaying.replay import OnProgress, Parse, reading_under

MEASURES: Mapping[str, Any] = {
    **dict.fromkeys(("alerts", "with_clv"), pl.Int64),
    **dict.fromkeys(("edge", "clv", "clv_lo", "clv_hi", "total_clv"), pl.Float64),
}


def replay_variants(
    paths: Iterable[str | Path],
    variants: Sequence[Variant],
    options: ReadOptions,
    afresh: bool,
    parse: Parse | None = None,
    on_progress: OnProgress = lambda stage, share: None,
) -> list[Summary]:
    """Two of the price settings steer the parsers, so the input is parsed once for each pair of those."""
    paths, summaries = list(paths), dict[int, Summary]()
    models = [load_model(variant.settings.model) for variant in variants]
    readings = [reading_under(variant.settings, options) for variant in variants]

    def on_replaying(stage: str, share: float) -> None:
        on_progress("replaying", (len(summaries) + share) / len(variants))

    with _folder(Path(variants[0].settings.db).parent):
        while waiting := [number for number in range(len(variants)) if number not in summaries]:
            with (parse or parse_here)(paths, readings[waiting[0]], on_progress) as parsed:
                for number in waiting:
                    if readings[number] == readings[waiting[0]]:
                        settings = variants[number].settings
                        summaries[number] = parsed.replay(settings, models[number], afresh, on_replaying)
    return [summaries[number] for number in range(len(variants))]


def compare(variants: Sequence[Variant]) -> pl.DataFrame:
    """A row for each: its values, its MEASURES over all that its database holds, and that database."""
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

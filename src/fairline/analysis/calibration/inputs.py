"""Calibrates from databases and files alike, by replaying the files into a scratch database first."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from msgspec import structs

from fairline.access import reading
from fairline.analysis.calibration.archive import Archive
from fairline.analysis.calibration.authors import earned
from fairline.analysis.calibration.calibrate import calibrate
from fairline.analysis.calibration.model_file import model_text
from fairline.config.model import Model, load_model
from fairline.config.settings import Settings
from fairline.errors import FairlineError
from fairline.feeds.files.input_file import name_in_errors
from fairline.feeds.files.urls import Url, as_name
from fairline.feeds.options import ReadOptions
from fairline.feeds.playback import play
from fairline.pipeline import Pipeline
from fairline.replaying.replay import OnProgress, cut_off, open_inputs, reading_under, run_to_end, watched
from fairline.store.store import Store

if TYPE_CHECKING:
    from fairline.replaying.cluster.connection import Cluster

DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db")


def calibrate_inputs(
    paths: Iterable[str | Path],
    out: Path,
    settings: Settings,
    options: ReadOptions,
    until: datetime | None = None,
    on_progress: OnProgress = lambda stage, share: None,
    cluster: Cluster | None = None,
) -> Model:
    inputs = list(map(as_name, paths))
    _check_destination(out)
    base, notes = load_model(settings.model), []
    if until and (seen := base.fit.get("until")) and datetime.fromisoformat(seen) > until:
        base, notes = (
            load_model("starting"),
            ["It began from the starting values, since the current model has seen later data."],
        )
    with ExitStack() as stack:
        files = [name for name in inputs if not _is_database(name)]
        databases = [_local(name) for name in inputs if _is_database(name)]
        if not inputs:
            databases.append(Path(settings.db))
        if files:
            databases.append(Path(stack.enter_context(TemporaryDirectory())) / "scratch.duckdb")
            scratch = structs.replace(settings, db=str(databases[-1]))
            _replay(files, scratch, base, options, until, on_progress, cluster)
        connections = [stack.enter_context(reading(path)) for path in databases]
        archive = Archive(connections, settings, until, cluster.map if cluster else None)
        model = structs.replace(calibrate(archive, base, on_progress), authors=earned(connections, archive.events))
    model.fit["notes"] += notes
    out.write_text(model_text(model), encoding="utf-8")
    return model


def _check_destination(out: Path) -> None:
    """Before the work, so that it is not lost; and never over anything but a model."""
    if not out.parent.is_dir():
        raise FairlineError(f"{out} cannot be written: there is no folder {out.parent}")
    if out.exists() and out.stat().st_size:
        try:
            load_model(out.absolute())
        except FairlineError:
            raise FairlineError(f"{out} exists and is not a model; choose another --out") from None


def _is_database(name: str) -> bool:
    return Path(name.partition("?")[0] if isinstance(name, Url) else name).suffix in DATABASE_SUFFIXES


def _local(name: str) -> Path:
    with name_in_errors(name):
        return name.copy if isinstance(name, Url) else Path(name)


def _replay(
    files: list[str],
    settings: Settings,
    model: Model,
    options: ReadOptions,
    until: datetime | None,
    on_progress: OnProgress,
    cluster: Cluster | None,
) -> None:
    if cluster:
        with cluster.parse(files, reading_under(settings, options), on_progress, until) as job:
            job.replay(settings, model, False, on_progress)
        return
    with open_inputs(files, settings, options, on_progress) as opened, Store(Path(settings.db)) as store:
        batches = (cut_off(batch, until) for batch in watched(opened, on_progress))
        run_to_end(Pipeline(store, settings, model, opened.feed_kinds).run(play(batches)))

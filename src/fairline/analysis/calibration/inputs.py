"""Calibrates from databases and files alike, by replaying the files into a scratch database first."""

from collections.abc import Iterable
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from fairline.access import reading
from fairline.analysis.calibration.authors import earned
from fairline.analysis.calibration.calibrate import calibrate
from fairline.analysis.calibration.model_file import model_text
from fairline.analysis.calibration.statistics import with_statistics
from fairline.analysis.calibration.stored_events import StoredEvents
from fairline.config.model import Model, load_model
from fairline.config.settings import Settings
from fairline.errors import FairlineError
from fairline.feeds.files.input_file import name_in_errors
from fairline.feeds.files.urls import Url, as_name
from fairline.feeds.options import ReadOptions
from fairline.replaying.replay import OnProgress, Runner, ignore_progress, with_price_settings

DATABASE_SUFFIXES = (".duckdb", ".ddb", ".db")


def calibrate_inputs(
    runner: Runner,
    paths: Iterable[str | Path],
    out: Path,
    settings: Settings,
    options: ReadOptions,
    until: datetime | None = None,
    on_progress: OnProgress = ignore_progress,
) -> Model:
    inputs = list(map(as_name, paths))
    _check_destination(out)
    base, notes = load_model(settings.model), []
    if until and (seen := base.fit.get("until")) and datetime.fromisoformat(seen) > until:
        base = load_model("starting")
        notes.append("It began from the starting values, since the current model has seen later data.")
    with ExitStack() as stack:
        files = [name for name in inputs if not _is_database(name)]
        databases = [_local_copy(name) for name in inputs if _is_database(name)]
        if not inputs:
            databases.append(Path(settings.db))
        if files:
            databases.append(Path(stack.enter_context(TemporaryDirectory())) / "scratch.duckdb")
            with runner.parse(files, with_price_settings(options, settings), on_progress, until=until) as parsed:
                parsed.replay(structs.replace(settings, db=str(databases[-1])), base, on_progress)
        connections = [stack.enter_context(reading(path)) for path in databases]
        base, shape_notes = with_statistics(base, connections, until)
        stored = StoredEvents(connections, settings, until, runner)
        authors = earned(connections, stored.events)
    model = structs.replace(calibrate(stored, base, on_progress), authors=authors)
    if shape_notes and len(stored.events):
        model.fit["until"] = max(model.fit["until"], stored.events["watched_until"][-1].isoformat())
    model.fit["notes"] += notes + shape_notes
    out.write_text(model_text(model), encoding="utf-8")
    return model


def _check_destination(out: Path) -> None:
    """Fail before the work, not after it, and never overwrite a file that is not a model."""
    if not out.parent.is_dir():
        raise FairlineError(f"{out} cannot be written: there is no folder {out.parent}")
    if out.exists() and out.stat().st_size:
        try:
            load_model(out.absolute())
        except FairlineError:
            raise FairlineError(f"{out} exists and is not a model; choose another --out") from None


def _is_database(name: str) -> bool:
    return Path(name.partition("?")[0] if isinstance(name, Url) else name).suffix in DATABASE_SUFFIXES


def _local_copy(name: str) -> Path:
    with name_in_errors(name):
        return name.copy if isinstance(name, Url) else Path(name)

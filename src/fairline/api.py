"""The Python interface. Each function imports what it needs, so that `import fairline` is instant."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from fairline.config.defaults import DEFAULT_DB, QUERY_SECONDS
from fairline.errors import FairlineError

if TYPE_CHECKING:
    import polars as pl

    from fairline.analysis.report.build import Report
    from fairline.beliefs.user_packets.drafts import Knowledge
    from fairline.beliefs.user_packets.giving import PacketEffect
    from fairline.config.model import Model
    from fairline.config.settings import Settings
    from fairline.feeds.options import ReadOptions
    from fairline.ledger.changes import Bet
    from fairline.ledger.importing import Imported
    from fairline.pipeline import Summary
    from fairline.store.archive.moving import Archived


def replay(
    paths: str | Path | Iterable[str | Path],
    db: str | Path | None = None,
    *,
    config: str | Path | None = None,
    model: str | Path | None = None,
    min_edge: float | None = None,
    replace: bool = False,
    reading: ReadOptions | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    **sections: dict[str, Any],
) -> Summary:
    """Run files or folders into a database. Sections override the config: `staking={"bankroll": 500}`.

    `workers` shares the work among local processes, and `cluster` is the address of a Dask scheduler.
    Results, statistics and forecasts are handed to the daemon, if one holds the database.
    """
    from fairline.beliefs.user_packets.sheets import matching_sheets
    from fairline.daemon.client.replays import replay_files
    from fairline.feeds.options import ReadOptions
    from fairline.replaying.runners import open_runner

    settings = _replay_settings(config, db, model, min_edge, sections)
    reading = reading or ReadOptions()
    with (
        open_runner(workers, cluster) as runner,
        matching_sheets(_as_list(paths), settings, reading, replace) as sheets,
    ):
        sheets.log_unmatched()
        return replay_files(runner, sheets.paths, settings, reading, replace=replace)


def replay_sweep(
    paths: str | Path | Iterable[str | Path],
    sweep: Mapping[str, Iterable[Any]],
    db: str | Path | None = None,
    *,
    config: str | Path | None = None,
    model: str | Path | None = None,
    min_edge: float | None = None,
    replace: bool = False,
    reading: ReadOptions | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    **sections: dict[str, Any],
) -> pl.DataFrame:
    """Replay under every combination in `sweep`, such as `{"alerts.min_edge": [0.01, 0.02]}`, and compare them.

    Each row has a combination's alerts, promised `edge` and `clv`, and its own `db`, in a folder beside the one given.
    """
    from fairline.analysis.sweep.comparing import compare, replay_variants
    from fairline.analysis.sweep.variants import variants
    from fairline.beliefs.user_packets.sheets import matching_sheets
    from fairline.feeds.options import ReadOptions
    from fairline.replaying.runners import open_runner
    from fairline.store.privacy import owner_only

    chosen = variants(_replay_settings(config, db, model, min_edge, sections), sweep)
    reading = reading or ReadOptions()
    with (
        owner_only(),
        open_runner(workers, cluster) as runner,
        matching_sheets(_as_list(paths), chosen[0].settings, reading, replace=True) as sheets,
    ):
        sheets.log_unmatched()
        replay_variants(runner, sheets.paths, chosen, reading, replace=replace)
    return compare(chosen)


def calibrate(
    paths: str | Path | Iterable[str | Path],
    out: str | Path,
    *,
    until: datetime | str | None = None,
    config: str | Path | None = None,
    model: str | Path | None = None,
    reading: ReadOptions | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> Model:
    """Learn a model from recordings or databases, starting from `model`, and write it to `out`."""
    from fairline.analysis.calibration.inputs import calibrate_inputs
    from fairline.config.settings import load_settings
    from fairline.feeds.options import ReadOptions
    from fairline.replaying.runners import open_runner

    settings, options = load_settings(config, model=model), reading or ReadOptions()
    with open_runner(workers, cluster) as runner:
        return calibrate_inputs(runner, _as_list(paths), Path(out), settings, options, _as_moment(until))


def sql(query: str, db: str | Path = DEFAULT_DB, *, timeout: float = QUERY_SECONDS) -> pl.DataFrame:
    """The rows of one read-only query, whether or not a daemon holds the database."""
    from fairline.access.query import query_frame

    return query_frame(Path(db), query, timeout)


def snapshot(out: str | Path, db: str | Path = DEFAULT_DB, *, replace: bool = False) -> None:
    """Write a consistent copy of the database, for outside tools."""
    from fairline.access.snapshot import write_snapshot

    write_snapshot(Path(db), Path(out), replace)


def archive(
    db: str | Path = DEFAULT_DB, *, before: datetime | str | None = None, check: bool = False, forget_lost: bool = False
) -> Archived:
    """Move the bulk of finished events to Parquet files in `<db>.archive`, where every reader still sees it.

    First, `check` reads the whole archive for damage, and `forget_lost` gives up the files that are missing or damaged.
    """
    from fairline.daemon.client.archiving import archive

    return archive(Path(db), _as_moment(before), check=check, forget_lost=forget_lost)


def alerts(db: str | Path = DEFAULT_DB) -> pl.DataFrame:
    """Every alert, oldest first."""
    return sql("FROM alerts ORDER BY ts, alert_id", db)


def explain(event: str, db: str | Path = DEFAULT_DB, *, at: datetime | str | None = None) -> pl.DataFrame:
    """An event's posterior, with a row for each source's packet and each outcome."""
    from fairline.access import reading
    from fairline.analysis.explain import explain

    with reading(db) as connection:
        return explain(connection, event, _as_moment(at))


def price(
    event: str,
    db: str | Path | None = None,
    *,
    market: str = "h2h",
    outcome: str | None = None,
    line: float | None = None,
    subject: str | None = None,
    legs: Iterable[Mapping[str, Any]] = (),
    tease: float = 0.0,
    at: datetime | str | None = None,
    odds: float | str | None = None,
    book: str | None = None,
    boost: float = 0.0,
    free_bet: bool = False,
    config: str | Path | None = None,
) -> dict[str, Any]:
    """The fair price of any bet, and with `odds` its edge and stake. `event` is an id, or a team for its next game.

    `legs` adds more, each with any of `event`, `market`, `outcome`, `line` and `subject`.
    """
    from fairline.access import reading
    from fairline.analysis.pricing.legs import Leg
    from fairline.analysis.pricing.ticket import Offer, price_ticket
    from fairline.config.settings import load_settings

    if odds is None and (boost or free_bet or book):
        raise FairlineError("a boost, a free bet or a book needs the odds on offer")
    settings, offer = load_settings(config, db=db), None if odds is None else Offer(odds, book, boost, free_bet)
    ticket = [Leg(event, market, outcome, line, subject), *(Leg(**{"event": event, **leg}) for leg in legs)]
    with reading(settings.db) as connection:
        return price_ticket(connection, ticket, _as_moment(at), tease, offer, settings if config else None)


def add_packet(
    event: str,
    outcomes: str | Sequence[str],
    knowledge: Knowledge,
    db: str | Path = DEFAULT_DB,
    *,
    nu: float | None = None,
    sigma: float | None = None,
    kind: str = "forecast",
    market: str = "h2h",
    line: float | None = None,
    subject: str | None = None,
    author: str = "me",
    name: str | None = None,
) -> PacketEffect:
    """Put a belief, or probabilities with `nu` or `sigma`, into the posterior. `line` is the first outcome's."""
    from fairline.beliefs.user_packets.giving import add

    fields: dict[str, Any] = {"kind": kind, "market": market, "line": line, "subject": subject, "author": author}
    return add(Path(db), event, outcomes, knowledge, fields | {"name": name, "nu": nu, "sigma": sigma})


def withdraw_packet(event: str, name: str | None = None, db: str | Path = DEFAULT_DB) -> PacketEffect:
    """Take a packet out of the posterior. `name` may be left out if the event has only one."""
    from fairline.beliefs.user_packets.giving import withdraw

    return withdraw(Path(db), event, name)


def list_packets(event: str | None = None, db: str | Path = DEFAULT_DB, *, with_ended: bool = False) -> pl.DataFrame:
    """A row for each outcome of each standing packet. `with_ended` includes those that were replaced or withdrawn."""
    from fairline.access import reading
    from fairline.beliefs.user_packets.stored import stored_packets

    with reading(db) as connection:
        return stored_packets(connection, event, with_ended)


def add_bet(alert_id: str | None = None, db: str | Path = DEFAULT_DB, **slip: Any) -> Bet:
    """Record a bet as placed. What is left out is as the alert had it; with no alert, give the `event` and the rest.

    `slip` has any of price, amount, book, event, market, outcome, line, subject, side, at, result and profit.
    """
    from fairline.daemon.client.ledger import change
    from fairline.ledger.changes import Add

    return cast("Bet", change(db, Add, alert_id=alert_id, **slip | {"at": _as_moment(slip.get("at"))}).bet)


def correct_bet(bet_id: str, db: str | Path = DEFAULT_DB, **slip: Any) -> Bet:
    """Change what `slip` gives, as in `add_bet`."""
    from fairline.daemon.client.ledger import change
    from fairline.ledger.changes import Correct

    return cast("Bet", change(db, Correct, bet_id=bet_id, **slip | {"at": _as_moment(slip.get("at"))}).bet)


def remove_bet(bet_id: str, db: str | Path = DEFAULT_DB) -> None:
    """Remove a recorded bet. Given a skipped alert's id, undo the skip."""
    from fairline.daemon.client.ledger import change
    from fairline.ledger.changes import Remove

    change(db, Remove, bet_id=bet_id)


def skip_alert(alert_id: str, db: str | Path = DEFAULT_DB) -> None:
    """Record that you did not bet on an alert, so that its stake no longer counts as held."""
    from fairline.daemon.client.ledger import change
    from fairline.ledger.changes import Skip

    change(db, Skip, alert_id=alert_id)


def list_bets(db: str | Path = DEFAULT_DB, *, open_only: bool = False) -> pl.DataFrame:
    """The recorded bets, oldest first."""
    from fairline.ledger.listing import bets_query

    return sql(f"{bets_query(open_only)} ORDER BY ts, bet_id", db)


def import_bets(path: str | Path, db: str | Path = DEFAULT_DB, *, reading: ReadOptions | None = None) -> Imported:
    """Add the bets in a sheet or an export. The result counts those `added` and `known`, and lists the `unmatched`."""
    from fairline.daemon.client.ledger import import_sheet
    from fairline.feeds.options import ReadOptions

    return import_sheet(Path(db), str(path), reading or ReadOptions())


def export_bets(out: str | Path, db: str | Path = DEFAULT_DB, *, replace: bool = False) -> int:
    """Write every bet to a CSV file, from which `import_bets` restores them. Returns how many there were."""
    from fairline.ledger.listing import export

    return export(Path(db), Path(out), replace)


def report(db: str | Path = DEFAULT_DB, *, delay: str | timedelta | None = None) -> Report:
    """CLV, profit, staking, scores and calibration. A delay such as "30s" counts only prices still there after it."""
    from fairline.access import reading
    from fairline.analysis.report.bets import read_delay
    from fairline.analysis.report.build import build_report

    duration = read_delay(delay)
    with reading(db) as connection:
        return build_report(connection, duration)


def _replay_settings(
    config: str | Path | None,
    db: str | Path | None,
    model: str | Path | None,
    min_edge: float | None,
    sections: dict[str, dict[str, Any]],
) -> Settings:
    from fairline.config.settings import load_settings

    alerts = {"min_edge": min_edge} | sections.get("alerts", {})
    return load_settings(config, db=db, model=model, **sections | {"alerts": alerts})


def _as_list(paths: str | Path | Iterable[str | Path]) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _as_moment(moment: datetime | str | None) -> datetime | None:
    """Text is read as on the command line."""
    if isinstance(moment, str):
        from fairline.feeds.parsing.times import read_moment

        try:
            return read_moment(moment)
        except ValueError as error:
            raise FairlineError(str(error)) from None
    if moment and not moment.tzinfo:
        raise FairlineError(f"{moment.isoformat()} has no time zone; add one, such as Z or +01:00")
    return moment

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from fairline import api
from fairline.cli.display import echo_table
from fairline.cli.options import FILE
from fairline.cli.replay import echo_summary
from fairline.cli.run import listening_on, port_option
from fairline.config.bundled import bundled
from fairline.config.defaults import DEFAULT_DB
from fairline.config.settings import Recording, Settings

_SHOWN = 12
_LIVE_SPEED = 400  # a poll every three seconds, for ten minutes
_LIVE_FROM = "2026-11-01T18:30"  # five games are being priced by then, and alerts are seconds away
_ALERTS = f"""
    SELECT strftime(ts, '%d %b %H:%M') AS time, home || ' v ' || away AS event,
           concat_ws(' ', subject, market, outcome, line) AS bet, book, printf('%.2f', price) AS price,
           printf('%.2f', 1 / fair_prob) AS fair, printf('%.1f%%', 100 * edge) AS edge,
           printf('%.1f%%', 100 * stake) AS stake, printf('%+.1f%%', 100 * clv) AS clv, result
    FROM alerts WHERE stake > 0 ORDER BY ts DESC, alert_id LIMIT {_SHOWN}"""
_TO_BET = "SELECT arg_min(alert_id, step) AS alert_id FROM fired_alerts GROUP BY opportunity_id"
_TO_TRY = "SELECT book, count(*) AS alerts, avg(edge) AS edge, avg(clv) AS clv FROM alerts GROUP BY book"


@click.command()
@click.option("--db", type=FILE, default=DEFAULT_DB, show_default=True, help="The database.")
@click.option("--serve", is_flag=True, help="Play it live in the dashboard instead, in a temporary database.")
@port_option
def demo(db: Path, serve: bool, port: int | None) -> None:
    """Replay a bundled fixture of generated odds, and show its alerts."""
    if not serve and db.exists() and api.sql("SELECT count(*) FROM events WHERE event_id NOT LIKE 'demo-%'", db).item():
        raise click.ClickException(f"{db} holds real events; give the demo another file with --db")
    if serve:
        _play_live(port)
        return
    click.echo("Replaying generated odds.", err=True)
    with _inputs() as (paths, model):
        echo_summary(api.replay(paths, db, model=model, replace=True))
    alerts = api.sql(_ALERTS, db)
    click.echo(f"\nThe latest {len(alerts)} alerts with a stake:")
    echo_table(alerts.columns, alerts.rows())
    where = "" if str(db) == DEFAULT_DB else f" --db {shlex.quote(str(db))}"
    click.echo(f'\nTry:\n  fairline sql "{_TO_TRY}"{where}\n  fairline explain demo-1{where}')
    click.echo("  fairline demo --serve")


@contextmanager
def _inputs(*, live: bool | None = None) -> Iterator[tuple[list[Path], Path]]:
    """The fixtures with props added, and a model that knows their made-up books, in a temporary folder.

    With `live`, only the ticks from _LIVE_FROM on. With `live=False`, only the games that start before then.
    """
    import polars as pl

    from fairline import synthetic
    from fairline.analysis.calibration.model_file import model_text

    fixtures = bundled("fixtures")
    games = pl.read_csv(fixtures / "demo-ticks.csv.gz", schema_overrides={"line": pl.Float64})
    props, catches = synthetic.prop_ladders(games)
    ticks = pl.concat([props, games], how="diagonal").sort("ts", maintain_order=True)
    if live is not None:
        ticks = ticks.filter(pl.col("ts") >= _LIVE_FROM if live else pl.col("start_time") < _LIVE_FROM)
    events = ticks["event_id"].unique().to_list()
    tables = {
        "ticks.csv": ticks,
        "results.csv": pl.read_csv(fixtures / "demo-results.csv").filter(pl.col("id").is_in(events)),
        "statistics.csv": catches.filter(pl.col("event_id").is_in(events)),
    }
    with TemporaryDirectory(prefix="fairline-demo-") as folder:
        for name, table in tables.items():
            table.write_csv(Path(folder, name))
        (model := Path(folder, "model.toml")).write_text(model_text(synthetic.model_of()), encoding="utf-8")
        yield [Path(folder, name) for name in tables], model


def _record_past_bets(db: str) -> None:
    """Only in the temporary database: bets outlast `--replace`, so made-up ones must stay out of the user's."""
    with _inputs(live=False) as (paths, model):
        api.replay(paths, db, model=model)
    for alert_id in api.sql(_TO_BET, db)["alert_id"]:
        api.add_bet(alert_id, db, amount=20)


def _play_live(port: int | None) -> None:
    import asyncio

    from fairline.daemon.logs import configure_logs
    from fairline.daemon.running import run_daemon

    click.echo("Playing generated odds. Open the address below in a browser; Ctrl-C stops.", err=True)
    configure_logs()
    with _inputs(live=True) as (paths, model):
        feeds = {"demo": {"kind": "replay", "paths": list(map(str, paths)), "speed": _LIVE_SPEED}}
        db, recording = str(model.with_name("demo.duckdb")), Recording(enabled=False)
        _record_past_bets(db)
        settings = Settings(db=db, model=str(model), feeds=feeds, recording=recording)
        asyncio.run(run_daemon(listening_on(settings, None, port)))

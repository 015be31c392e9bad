"""The `fairline` command. Each subcommand imports its heavy parts when it runs, so that the others start fast."""

import atexit
import gc
import os
from typing import Any

import click

from fairline.cli.archive import archive
from fairline.cli.belief import belief
from fairline.cli.bets import bets
from fairline.cli.calibrate import calibrate
from fairline.cli.completion import completion
from fairline.cli.demo import demo
from fairline.cli.devig import devig
from fairline.cli.explain import explain
from fairline.cli.init import init
from fairline.cli.inspect import inspect
from fairline.cli.matches import matches
from fairline.cli.mute import mute
from fairline.cli.notify import notify_test
from fairline.cli.packet import packet
from fairline.cli.price import price
from fairline.cli.record import record
from fairline.cli.replay import replay
from fairline.cli.report import report
from fairline.cli.run import run
from fairline.cli.scenarios import scenarios
from fairline.cli.series import series
from fairline.cli.serve import serve
from fairline.cli.simulate import simulate
from fairline.cli.snapshot import snapshot
from fairline.cli.sql import sql
from fairline.errors import FairlineError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except FairlineError as error:
            raise click.ClickException(str(error)) from None


@click.group(
    cls=_Commands,
    commands=[
        archive,
        belief,
        bets,
        calibrate,
        completion,
        demo,
        devig,
        explain,
        init,
        inspect,
        matches,
        mute,
        notify_test,
        packet,
        price,
        record,
        replay,
        report,
        run,
        scenarios,
        series,
        serve,
        simulate,
        snapshot,
        sql,
    ],
)
@click.version_option(package_name="fairline")
def main() -> None:
    """Track betting lines, and alert when a price beats the posterior. fairline never places bets."""
    gc.set_threshold(100_000)  # collections among the libraries' long-lived objects would be a fifth of start-up
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or its idle threads spin

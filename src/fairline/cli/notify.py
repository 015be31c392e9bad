import click

from fairline.errors import FairlineError


@click.command("notify-test")
def notify_test() -> None:
    """Send a test message to each target in FAIRLINE_NOTIFY and FAIRLINE_WEBHOOK."""
    import asyncio

    from fairline.daemon.notify.messages import Notice
    from fairline.daemon.notify.targets import APPRISE_VARIABLE, WEBHOOK_VARIABLE, NotDelivered, configured_targets

    targets, failures = configured_targets(), 0
    if not targets:
        raise FairlineError(f"there are no targets; set {APPRISE_VARIABLE} or {WEBHOOK_VARIABLE}")
    for target in targets:
        try:
            asyncio.run(target.send(Notice("test", "test", "fairline test", "Alerts will arrive here.", {})))
            click.echo(f"{target.name}: sent")
        except NotDelivered as error:
            click.echo(f"{target.name}: failed ({error})")
            failures += 1
    if failures:
        raise FairlineError(f"{failures} of {len(targets)} targets failed")

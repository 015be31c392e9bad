from pathlib import Path

import click

from fairline.cli.options import FILE
from fairline.config.bundled import bundled

_HEADER = """\
# fairline's settings, at their defaults unless marked as examples. Remove the # before one to use it.
# Pass this file with --config; options override it. Paths start from this file's folder.
# Secrets come from the environment. `fairline run --check --config FILE` tests it all.
"""


@click.command()
@click.argument("file", type=FILE, default="fairline.toml")
def init(file: Path) -> None:
    """Write a commented config with every setting.  [default: fairline.toml]"""
    samples = [bundled(f"config/{name}.toml").read_text(encoding="utf-8") for name in ("fairline", "daemon")]
    # Each loses its opening paragraph, and TOML needs the plain keys of both above the first table.
    keys, _, tables = zip(*(sample.partition("\n\n")[2].partition("\n[") for sample in samples), strict=True)
    try:
        with file.open("x", encoding="utf-8") as config:
            config.write("\n".join([_HEADER, "".join(keys), *(f"[{text}" for text in tables)]))
    except OSError as error:
        raise click.ClickException(f"cannot write {file}: {str(error.strerror).lower()}") from None
    click.echo(f"Wrote {file}. Edit it, and give it to any command with --config {file}")

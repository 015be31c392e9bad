"""Runs the pages with console sessions: their Python as doctests, and their commands against the output shown."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from fairline.cli import main
from scenes import ROOT

GUIDES = [page for page in sorted((ROOT / "docs").glob("*.md")) if "```console" in page.read_text(encoding="utf-8")]


def blocks(guide, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)


def run(command):
    return CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_the_guides_examples(page, folder):
    guide = page.read_text(encoding="utf-8")
    shutil.copytree(ROOT / "fixtures", folder / "fixtures")
    for name, content in re.findall(r"`(\w+\.\w+)`:\n\n```(?:csv|json)\n(.*?)```", guide, re.DOTALL):
        (folder / name).write_text(content, encoding="utf-8")
    for block in blocks(guide, "console"):
        for command, shown in re.findall(r"^\$ fairline (.*)\n((?:[^$\n].*\n|\n)*)", block, re.MULTILINE):
            result = run(command)
            assert result.exit_code == 0 and "bad packet" not in result.output, result.output
            assert not shown.strip() or result.stdout.split() == shown.split(), command
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks(guide, "pycon")), {}, page.name, None, 0)
    assert doctest.DocTestRunner().run(examples) == (0, guide.count(">>> "))
    assert {path.name for path in folder.glob("*.png")} == set(re.findall(r"\w+\.png", guide))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("belief --subtract '5 1'", "more than the packet holds"),
        ("belief --line 1.9", "either nu or sigma"),
        ("belief --add 55,45", "spaces between them"),
        ("belief --plot belief.txt", "must end in"),
        ("belief --plot nowhere/belief.svg", "cannot write"),
        ("series --game 1.5", "either --best-of or --race-to"),
        ("scenarios 52 63", "55% is written 0.55"),
        ("record missing.csv", "Cannot read missing.csv"),
        ("simulate --punter-sigma 0.03", "either --book-sigma or --against"),
    ],
)
def test_a_mistake_gets_one_message(command, message):
    result = run(command)
    assert result.exit_code and message in result.stderr


@pytest.mark.slow
def test_the_commands_load_nothing_heavy_until_they_run():
    script = "import sys, fairline.cli; assert not {'numpy', 'scipy', 'polars', 'numba'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)

"""Runs the shell, Python and SQL examples of every page, in a folder that has the files that they name.

Console sessions, doctests, the SQL recipes, several daemons and the adapter have stricter tests of their own.
"""

import bz2
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import tomllib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from click.testing import CliRunner

import exchange
import fairline
from fairline.cli import main
from rig import eventually, free_port
from scenes import ROOT, Scene

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]

# What no test may do as written: reach a service, or know an id in advance.
STAND_INS = {
    r"(fairline run .*(--sport|keyless\.toml).*)": r"\1 --check",
    r"SOURCE_ID": "twin",
    r"^bin/fairline": "fairline",
}
SERVERS = re.compile(r"fairline (run|serve|demo --serve)(?!.*--check)")
NOT_RUN = re.compile(r"bin/(test|check-install|benchmark)|export ")  # CI itself, timings, and made-up secrets


def blocks(page, kind):
    return re.findall(rf"^```{kind}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    for block in blocks(page, "sh"):
        for command in re.split(r"\n(?=\S)", block.strip()):
            command = re.sub(r" +# .*", "", command)
            for pattern, stand_in in STAND_INS.items():
                command = re.sub(pattern, stand_in, command)
            yield command


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name in ("odds", "recordings", "later", "fixtures"):
        shutil.copytree(ROOT / "fixtures", folder / name)
    shutil.copytree(ROOT / "config", folder / "config")
    shutil.copy(ROOT / "fixtures/demo-results.csv", folder / "results.csv")
    (folder / "query.sql").write_text("FROM events")

    market = exchange.lines(
        exchange.message(0, exchange.change(exchange.offers(1, 2.0, 2.1), defined=exchange.definition()))
    )
    (folder / "PRO/2027/Jan").mkdir(parents=True)
    for path in ("1.250000010.bz2", "PRO/2027/Jan/1.250000011.bz2"):
        (folder / path).write_bytes(bz2.compress(market))
    exchange.archive(folder / "data.tar", {"1.250000010": market})

    twins = Scene(folder).quote(0, "alpha", home=1.9, away=1.9)
    twins.quote(1, "alpha", extra={"event_id": "twin"}, home=1.9, away=1.9)
    fairline.replay([ROOT / "fixtures", twins.write()], folder / "old.duckdb")
    game = "SELECT start_time, away, home, 0.6 AS home_win_prob FROM events WHERE event_id = 'demo-1'"
    fairline.sql(game, folder / "old.duckdb").write_csv(folder / "forecasts.csv")
    return folder


@pytest.fixture
def folder(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "page"))
    for name in [name for name in os.environ if name.startswith("FAIRLINE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("no_proxy", "*")
    return Path.cwd()


@contextmanager
def serving(command):
    def answers():
        assert server.poll() is None, command
        with suppress(OSError), build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/{path}") as page:
            return page.read()

    port, path = free_port(), "" if "fairline serve" in command else "health"
    with subprocess.Popen([*shlex.split(command), "--port", str(port)]) as server:
        try:
            eventually(answers, 120)
            yield port
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0, command


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()


def run(command):
    if SERVERS.match(command):
        with serving(command):
            return
    if command.startswith("curl"):
        with serving("fairline run") as port:
            run(f"true && {command.replace('8473', str(port))} --fail-with-body --silent")
    elif command == "fairline notify-test":
        with HTTPServer(("127.0.0.1", 0), Webhook) as server:
            threading.Thread(target=server.handle_request, daemon=True).start()
            run(f"FAIRLINE_WEBHOOK=http://127.0.0.1:{server.server_port} {command}")
    elif extra := re.fullmatch(r"pip install '\.\[(\w+)\]'", command):
        assert extra[1] in EXTRAS
    elif command.startswith("fairline ") and not set("$<|") & set(re.sub(r'".*?"', "", command)):
        result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False)
        assert result.exit_code == 0, (command, result.output)
    elif not NOT_RUN.match(command):
        subprocess.run(["bash", "-eo", "pipefail", "-c", command], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:sh|sql)")], ids=lambda page: page.name)
def test_the_examples_run(page, folder):
    if page.name in (
        "archive-old-events.md",
        "judge-alerts.md",
        "match-events.md",
        "sql.md",
        "track-line-moves.md",
    ):  # these begin with a database
        shutil.copy("old.duckdb", "fairline.duckdb")
    for command in commands(page):
        run(command)
    for program in blocks(page, "python"):
        exec(program, {})
    for script in blocks(page, "sql") if page.name == "track-line-moves.md" else ():
        for query in script.strip().removesuffix(";").split(";"):
            assert len(fairline.sql(query)), query


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)\)", PAGES[0].read_text(encoding="utf-8"))) == {
        p.name for p in PAGES[1:]
    }


def test_the_code_and_the_configs_name_only_pages_that_exist():
    for folder in ("src", "config", "benchmarks"):
        for path in [*(ROOT / folder).rglob("*.py"), *(ROOT / folder).rglob("*.toml")]:
            for page in re.findall(r"\bdocs/[\w-]+\.md", path.read_text(encoding="utf-8")):
                assert (ROOT / page).exists(), (path, page)

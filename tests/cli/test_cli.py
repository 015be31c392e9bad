import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest
from click.testing import CliRunner

import fairline
from fairline.cli import main
from fairline.cli.options import moment
from fairline.config.settings import Settings, load_settings
from scenes import CROWD, ROOT


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


@pytest.mark.slow
def test_the_demo_runs_twice_and_its_suggestions_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = run("demo"), run("demo")
    assert first.exit_code == 0
    assert first.stdout == second.stdout
    assert "slow" in run("sql", first.stdout.split('"')[1]).stdout
    assert "share" in run("explain", "demo-1").stdout


@pytest.mark.slow
def test_the_demo_spares_a_real_database(scene):
    scene.quote(0, CROWD, home=1.9, away=1.9).replay()
    assert "holds real events" in run("demo", "--db", scene.db).stderr
    assert scene.sql("SELECT event_id FROM events") == [("g1",)]


def test_replay_ends_with_a_summary(scene):
    scene.quote(0, CROWD, home=1.91, away=1.91).quote(0, "soft", home=2.15, away=1.72).quote(1, "soft", home="?")
    lines = run("replay", scene.write(), "--db", scene.db).stdout.splitlines()
    assert [line.split() for line in lines] == [
        ["ticks", "read", "8", "(9", "changes", "stored)"],
        ["rejected", "1"],
        ["bad", "price:", "1"],
        ["new", "events", "1"],
        ["new", "alerts", "1"],
    ]


@pytest.mark.slow
def test_explain_names_the_markets_that_an_event_has(scene):
    scene.quote(0, CROWD, home=1.9, away=1.9).replay()
    assert "share" in run("explain", "g1", "--market", "H2H", "--db", scene.db).stdout
    result = run("explain", "g1", "--market", "totals", "--db", scene.db)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "it has h2h" in result.stderr


@pytest.mark.parametrize("text", ["1701011200", "1701011200000", "20231126T150640", "2023-11-26T16:06:40+01:00"])
def test_a_time_option_is_iso_or_epoch(text):
    assert moment(text).timestamp() == 1701011200


def test_betfair_messages_in_an_array_are_recognised(tmp_path):
    (tmp_path / "market.json").write_text('[{"op": "mcm", "pt": 1701011200000, "mc": []}]')
    assert "Betfair" in run("replay", tmp_path / "market.json", "--db", tmp_path / "db").stderr


def test_devig_reads_american_prices():
    answer = json.loads(run("devig", "-150", "+150", "--method", "shin", "--json").stdout)
    assert answer["probabilities"] == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["devig", "1.15", "5", "10", "25", "--method", "additive"], "additive"),
        (["devig", "1.9", "abc"], "'abc' is not a price"),
        (["replay", "missing.csv"], "missing.csv"),
        (["replay", "x.csv", "--min-edge", "2"], "min_edge"),
        (["replay", str(ROOT / "fixtures"), "--model", "absent.toml"], "absent.toml"),
        (["explain", "g1"], "no database"),
        (["explain", "g1", "--at", "noon"], "not a time"),
        (["run", "--speed", "5"], "--replay"),
    ],
)
def test_a_mistake_is_one_message(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    result = run(*arguments)
    assert result.exit_code != 0
    assert cause in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("[alerts]\nmin_egde = 0.03", r"did you mean `min_edge`"),
        ("min_edge = 0.03", r"`min_edge` \(under \[alerts\]\)"),
        ("[stakng]", "did you mean `staking`"),
        ("[staking]\nkelly_fraction = 25", "kelly_fraction"),
        ('[prices]\ndevig = "Power"', "choose from .*power"),
        ("[alerts", "not valid TOML"),
    ],
)
def test_a_mistyped_setting_is_named(tmp_path, text, advice):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(fairline.FairlineError, match=advice):
        load_settings(tmp_path / "config.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_options_override_a_config_in_any_encoding(tmp_path, encoding):
    (tmp_path / "config.toml").write_text('db = "é.duckdb"\n[alerts]\nmin_edge = 0.05\nmax_price = 4\n', encoding)
    settings = load_settings(tmp_path / "config.toml", alerts={"min_edge": 0.03})
    assert (settings.db, settings.alerts.min_edge, settings.alerts.max_price) == (str(tmp_path / "é.duckdb"), 0.03, 4)


def test_the_example_config_shows_every_default():
    example = tomllib.loads((ROOT / "config/fairline.toml").read_text())
    for section in ("alerts", "staking", "books", "prices"):
        assert example[section] == json.loads(msgspec.json.encode(getattr(Settings(), section)))


@pytest.mark.slow
def test_a_replay_that_reads_nothing_fails(scene):
    result = run("replay", scene.quote(0, "alpha", home="?").write(), "--db", scene.db)
    assert (result.exit_code, "no tick could be read" in result.stderr) == (1, True)


def test_init_writes_the_defaults_and_never_overwrites(tmp_path):
    config = tmp_path / "fairline.toml"
    assert run("init", config).exit_code == 0
    written = load_settings(config)
    assert msgspec.structs.replace(written, db=Settings().db) == Settings()
    assert "[feeds.mqtt]" in config.read_text()
    config.write_text("# mine")
    assert "file exists" in run("init", config).stderr
    assert config.read_text() == "# mine"


@pytest.mark.slow
def test_bash_completes_commands_and_options():
    script = """eval "$(fairline completion bash)"
        complete_it() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=(); _fairline_completion fairline; }
        complete_it fairline cali; echo "${COMPREPLY[@]}"
        complete_it fairline replay --min; echo "${COMPREPLY[@]}"
    """
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shown = subprocess.check_output(["bash", "-c", script], env=os.environ | path, text=True)
    assert shown.split() == ["calibrate", "--min-edge"]

import os
import pty
import subprocess
import sys

import pytest
from click.testing import CliRunner

from fairline.cli import main
from fairline.config.settings import load_settings
from fairline.daemon.running import check


def test_options_make_a_config_that_the_daemon_accepts(tmp_path, monkeypatch):
    options = ["--books", "Caesars, Paddy Power", "--bankroll", "$2,500", "--sport", "NBA", "--sport", "epl"]
    result = CliRunner().invoke(main, ["init", str(file := tmp_path / "f.toml"), *options, "--timezone", "Asia/Tokyo"])
    assert "ODDS_API_KEY" in result.stdout
    monkeypatch.setenv("ODDS_API_KEY", "made-up-key")
    feed = check(settings := load_settings(file))[1]["odds_api"]
    assert (settings.staking.bankroll, settings.notify.timezone) == (2500, "Asia/Tokyo")
    assert [settings.books.can_bet_at(book) for book in feed.bookmakers[:3]] == [True, True, False]
    assert (feed.sports, len(feed.bookmakers)) == (("basketball_nba", "soccer_epl"), 10)


@pytest.mark.parametrize(
    ("option", "value", "why"),
    [
        ("--books", "draftkigns", "did you mean `draftkings`"),
        ("--bankroll", "2.500", "an amount such as"),
        ("--bankroll", "0", "bankroll"),
        ("--sports", "football", "not a league"),
        ("--timezone", "Eastern", "not a time zone"),
    ],
)
def test_a_bad_answer_writes_nothing(tmp_path, option, value, why):
    result = CliRunner().invoke(main, ["init", str(tmp_path / "f.toml"), option, value])
    assert (result.exit_code, why in result.stderr, list(tmp_path.iterdir())) == (1, True, [])


@pytest.mark.slow
def test_a_terminal_is_asked_until_the_answer_is_good(tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"fanduel\nlots\n300\n\nEurope/London\n")
    command = [sys.executable, "-m", "fairline", "init"]
    subprocess.run(command, cwd=tmp_path, stdin=terminal, stdout=terminal, check=True, timeout=60)
    for end in (keyboard, terminal):
        os.close(end)
    settings = load_settings(tmp_path / "fairline.toml")
    assert (settings.books.bet_at, settings.staking.bankroll, settings.feeds) == (("fanduel",), 300, {})
    assert settings.notify.timezone == "Europe/London"

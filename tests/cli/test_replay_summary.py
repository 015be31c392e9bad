"""What a replay says is missing."""

from click.testing import CliRunner

import fairline
from fairline.cli import main
from scenes import CROWD, START, at

EVEN = dict(home=1.95, away=1.95)


def replay(scene, *arguments):
    result = CliRunner().invoke(main, ["replay", *map(str, arguments), "--db", str(scene.db), "--model", "starting"])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_unseen_books_and_events_with_no_start_are_reported(scene):
    config = scene.folder / "books.toml"
    config.write_text(
        '[books]\nbet_at = ["Alpha", "caesars", "mgm"]\ncommission = {brave = 0.02}\nlimit = {charly = 50}'
    )
    scene.quote(0, (*CROWD, "williamhill_us", "betmgm_nj"), **EVEN)
    scene.event |= dict(event_id="g2", home="Elks", away="Crows", start_time=None)
    lines = replay(scene, scene.quote(0, CROWD, **EVEN).write(), "--config", config).splitlines()
    assert lines[-4].startswith("no start    1 of the events")
    assert lines[-3:] == [
        "never seen  the book mgm in the settings; the nearest key seen is betmgm_nj",
        "never seen  the book brave in the settings; the nearest key seen is bravo",
        "never seen  the book charly in the settings; the nearest key seen is charlie",
    ]


def test_a_forecast_waits_for_its_event_across_runs(scene):
    forecasts = scene.folder / "forecasts.csv"
    rows = "".join(f"{at(5).isoformat()},{event_id},home,0.6,1000\n" for event_id in ("g1", "typo"))
    forecasts.write_text(f"ts,event_id,outcome,probability,nu\n{rows}")
    said = replay(scene, forecasts)
    assert "new events  0" in said
    assert "waiting     forecasts for g1, typo" in said
    assert scene.sql("FROM events") == []
    assert set(fairline.list_packets("g1", scene.db)["status"]) == {"waiting"}
    fairline.withdraw_packet("typo", db=scene.db)

    said = replay(scene, scene.quote(0, "alpha", **EVEN).write())
    assert "new events  1" in said
    assert "waiting" not in said
    assert scene.alerts() == [("alpha", "home", 1.95)]
    assert scene.sql("SELECT event_id, start_time FROM events") == [("g1", START)]

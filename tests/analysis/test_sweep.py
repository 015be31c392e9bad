import pytest
from click.testing import CliRunner

import fairline
from fairline.analysis.sweep.variants import read_sweeps
from fairline.cli import main
from fairline.replaying import one_process
from mixed_archive import write_archive
from scenes import CROWD
from whole_database import differences


@pytest.mark.slow
def test_each_variant_is_a_plain_replay_and_parsing_is_shared(tmp_path, monkeypatch):
    opened, open_files = [], one_process.open_files
    monkeypatch.setattr(one_process, "open_files", lambda *given: opened.append(given) or open_files(*given))
    archive = write_archive(tmp_path / "archive")
    sweep = {"prices.expiry_seconds": [3600, 900], "model": ["default", "starting"]}
    table = fairline.replay_sweep(archive, sweep, tmp_path / "season.duckdb", min_edge=0.01)
    assert len(opened) == 2  # the expiry steers the parsers
    assert len(table) == table["db"].n_unique() == 4 and table["total_clv"].n_unique() > 2

    last, plain = table.row(-1, named=True), tmp_path / "plain.duckdb"
    assert (last["prices.expiry_seconds"], last["model"]) == ("900", "starting")
    fairline.replay(archive, plain, min_edge=0.01, model="starting", prices={"expiry_seconds": 900})
    assert differences(last["db"], plain) == []
    measures = "SELECT count(*), count(clv), avg(edge) FILTER (clv IS NOT NULL), avg(clv) FROM alerts"
    assert fairline.sql(measures, plain).row(0) == pytest.approx(
        [last[n] for n in ("alerts", "with_clv", "edge", "clv")]
    )


def sweep(scene, *texts):
    scene.quote(0, CROWD, home=1.91, away=1.91).quote(0, "soft", home=2.15, away=1.72)
    options = [word for text in texts for word in ("--sweep", text)]
    return CliRunner().invoke(main, ["replay", str(scene.write()), "--db", str(scene.db), *options])


@pytest.mark.slow
def test_the_table_names_each_database(scene):
    _, *rows = (line.split() for line in sweep(scene, "alerts.min_edge=0.02,0.15").output.splitlines())
    assert [row[:2] for row in rows] == [["0.02", "1"], ["0.15", "0"]]
    assert [len(fairline.alerts(row[-1])) for row in rows] == [1, 0] and not scene.db.exists()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("prices.devig=power, shin", ["power", "shin"]),
        ("alerts.in_play=true,false", [True, False]),
        ('books.bet_at=["a","b"],[]', [["a", "b"], []]),
        ("model=2026,a b.toml", ["2026", "a b.toml"]),
    ],
)
def test_values(text, values):
    assert list(read_sweeps([text]).values()) == [values]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["alerts.min_edge"], "is not SETTING=VALUES"),
        (["min_edge=0.01"], "such as alerts.min_edge"),
        (["http.port=1,2"], "cannot be swept"),
        (["alerts.min_edge.x=1"], "no settings under it"),
        (["alerts.min_egde=0.01"], "did you mean `min_edge`"),
        (["alerts.min_edge=0.01,2%"], "alerts.min_edge=2%: Expected `float`"),
        (["model=default,none.toml"], "none.toml"),
        ([f"alerts.{name}=2,3,4,5,6" for name in ("min_sources", "max_days", "max_price")], "125 combinations"),
    ],
)
def test_a_mistake_is_named_before_any_work(scene, texts, message):
    result = sweep(scene, *texts)
    assert result.exit_code == 1 and message in result.output
    assert [path.name for path in scene.folder.iterdir()] == ["ticks.csv"]

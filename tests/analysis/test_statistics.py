"""`calibrate` fits each statistic's shape to players' results."""

import numpy as np
import pytest
from scipy.stats import nbinom

import fairline
from scenes import at

pytestmark = pytest.mark.slow


def test_a_planted_dispersion_is_recovered_from_earlier_results_only(scene):
    random, dispersion, results = np.random.default_rng(4), 2.0, ["event_id,subject,market,value"]
    scene.event["sport"] = "baseball_mlb"
    for player in range(900):
        scene.event["event_id"], mean = f"g{player // 30}", random.uniform(4, 8)
        count = nbinom(mean / (dispersion - 1), 1 / dispersion)
        over = count.sf(int(mean))
        who = {"subject": f"Player {player}"}
        scene.quote(
            115, ("alpha", "bravo"), "pitcher_strikeouts", int(mean) + 0.5, who, over=1 / over, under=1 / (1 - over)
        )
        results.append(f"g{player // 30},Player {player},pitcher_strikeouts,{count.rvs(random_state=random)}")
    (statistics := scene.folder / "statistics.csv").write_text("\n".join(results))
    scene.replay(statistics)

    def shape(until):
        model = fairline.calibrate(scene.db, scene.folder / "model.toml", model="starting", until=until)
        return model.scores("baseball_mlb", "pitcher_strikeouts")

    assert shape(None).dispersion == pytest.approx(dispersion, rel=0.2) and shape(None).error < 0.05
    assert shape(at(130)).dispersion == 1

import pytest

import fairline
from rig import TOKEN, Daemon

STAKES = "SELECT alert_id, stake FROM alerts ORDER BY ts"


@pytest.mark.slow
def test_a_skipped_alert_frees_its_stake_for_the_next_one(tmp_path, quote, monkeypatch):
    monkeypatch.setenv("FAIRLINE_TOKEN", TOKEN)
    with Daemon(tmp_path).start() as daemon:
        for game in ("g1", "g2"):
            daemon.post(quote(event_id=game) + quote("slow", 2.15, 1.72, event_id=game))
        fairline.skip_alert(daemon.sql(STAKES)[0][0], daemon.db)
        for game in ("g1", "g2"):
            daemon.post(quote("slow", 2.23, 1.67, event_id=game))
        _, held, after_skipping, top_up = (stake for _, stake in daemon.sql(STAKES))
        assert top_up < held < after_skipping

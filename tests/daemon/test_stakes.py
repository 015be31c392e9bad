import pytest

import fairline
from rig import TOKEN, Daemon

STAKES = "SELECT alert_id, stake FROM alerts ORDER BY ts"


@pytest.mark.slow
def test_a_skipped_alert_frees_its_stake_for_the_next_one(tmp_path, quote, monkeypatch):
    monkeypatch.setenv("FAIRLINE_TOKEN", TOKEN)
    with Daemon(tmp_path).start() as daemon:
        daemon.post(quote() + quote("slow", 2.15, 1.72))
        daemon.post(quote("slower", 2.15, 1.72))
        (first, advised), (_, while_held) = daemon.sql(STAKES)
        fairline.skip_alert(first, daemon.db)
        daemon.post(quote("slowest", 2.15, 1.72))
        assert while_held == 0 < daemon.sql(STAKES)[2][1] <= advised

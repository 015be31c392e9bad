"""Odds API recordings: a replay from the files and from their database, beside `json.loads`; `calibrate`; `report`."""

import sys
from pathlib import Path

from measure import FAIRLINE, answer, as_fast, as_long, check, replay, timed

_MOMENTS = "SELECT count(DISTINCT ts) FROM ticks"
_WORK_DONE = """SELECT count(*), bit_xor(hash(alert_id, round(stake, 9), round(clv, 9), result)),
    (SELECT count(*) FROM ticks) FROM alerts"""


def recordings(scratch, options):
    if not (files := sorted(options.recordings.glob("odds-api/*.jsonl*"))):
        return print(f"Skipped: there are no Odds API recordings in {options.recordings}", file=sys.stderr)
    db, folder = scratch / "recordings.duckdb", files[0].parent
    own, peer = replay(db, folder), timed(sys.executable, Path(__file__).parent / "peers" / "with_json.py", *files)
    [moments], work = answer(db, _MOMENTS), answer(db, _WORK_DONE)
    check("fairline", work[0] > 0 and moments > int(peer.output) / 2, True)  # some replies change nothing
    as_fast("Odds API recordings", own, "`json.loads`", peer)

    backtest = replay(again := scratch / "again.duckdb", db)
    check("fairline, from the database", answer(again, _WORK_DONE), work)
    as_fast("The same, from their database", backtest, "`json.loads`", peer)

    calibration = timed(*FAIRLINE, "calibrate", folder, "--out", scratch / "model.toml")
    check("calibrate", "[fit]" in (scratch / "model.toml").read_text(), True)
    as_long("`calibrate` on them", calibration, "`replay`", own)
    report = timed(*FAIRLINE, "report", "--db", db)
    check("report", f"{work[0]:,}" in report.output, True)
    as_long("`report` on them", report, "`replay`", own)

"""Times a replay of Odds API recordings, from the files and then from their database, beside `json.loads`."""

import sys
import tempfile
from pathlib import Path

from measure import answer, check, heading, replay, row, timed

HERE = Path(__file__).parent
RECORDINGS = HERE.parents[1] / "shared" / "data" / "odds-api"

_MOMENTS = "SELECT count(DISTINCT ts) FROM ticks"
_WORK_DONE = """SELECT count(*), bit_xor(hash(alert_id, round(stake, 9), round(clv, 9), result)),
    (SELECT count(*) FROM ticks) FROM alerts"""
_PARSE = """
import sys
from fairline.feeds.inputs import open_files
with open_files(sys.argv[1:]) as files:
    print(sum(len(batch.ticks) for batch in files.batches()))"""


def replays(db, folder=RECORDINGS):
    """Prints a row for each job. Returns the first replay's run, which leaves its database at `db`."""
    peer = timed(sys.executable, HERE / "peers" / "with_json.py", *sorted(folder.glob("*.jsonl*")))
    from_files = replay(db, folder)
    [moments], work = answer(db, _MOMENTS), answer(db, _WORK_DONE)
    check("fairline", work[0] > 0 and moments > int(peer.output) / 2, True)  # some replies change nothing

    from_database = replay(again := db.with_stem("again"), db)
    check("fairline, from the database", answer(again, _WORK_DONE), work)

    parsing = timed(sys.executable, "-c", _PARSE, folder)
    check("the parser", int(parsing.output) >= work[2], True)

    jobs = {"Odds API recordings": from_files, "The same, from their database": from_database}
    for job, own in (jobs | {"Only parsing the files": parsing}).items():
        row(job, own, "`json.loads`", peer, f"{peer.seconds / own.seconds:.3g} times as fast")
    return from_files


if __name__ == "__main__":
    heading("Job", "fairline", "Peer", "Its time", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        replays(Path(scratch) / "recordings.duckdb", *map(Path, sys.argv[1:2]))

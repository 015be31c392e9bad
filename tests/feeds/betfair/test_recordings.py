"""Real recordings, checked against betfairlightweight."""

import bz2

import pytest
from betfairlightweight import StreamListener

import fairline
from fairline.feeds.betfair.parser import StreamParser
from fairline.feeds.betfair.rows import Rows
from scenes import SHARED, needs_recordings

pytestmark = [pytest.mark.slow, needs_recordings]
FOLDER = SHARED / "data" / "betfair"


def best(offers):
    return (offers[0]["price"], offers[0]["size"]) if offers else (0, 0)


def expected_prices(book, runner, has_offers):
    """What the engine should hold: no placeholder, and nothing while the market is not open."""
    (back, _), (lay, _) = best(runner["ex"]["availableToBack"]), best(runner["ex"]["availableToLay"])
    if book["status"] != "OPEN" or runner["status"] != "ACTIVE":
        return 0, 0
    if not has_offers:
        return runner["lastPriceTraded"] or 0, 0
    return 0 if back == 1.01 and not 0 < lay <= 1.1 else back, 0 if lay == 1000 and back < 100 else lay


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*")), ids=lambda path: path.name)
def test_best_back_and_lay_agree_after_every_message(path):
    text = bz2.decompress(path.read_bytes()) if path.suffix == ".bz2" else path.read_bytes()
    listener = StreamListener(max_latency=None, lightweight=True)
    listener.register_stream(0, "marketSubscription")
    rows, market, standing = Rows("betfair"), None, {}
    parser = StreamParser(rows, 3600)
    for number, line in enumerate(text.splitlines(), 1):
        listener.on_data(line.decode())
        parser.add([line])
        standing |= dict(zip(rows.cells[0::4], rows.cells[2::4], strict=True))
        rows.cells.clear()
        (book,) = listener.snap()
        market = market or parser.markets[book["marketId"]]
        for theirs in book["runners"]:
            ours = market.runners[theirs["selectionId"]]
            assert (ours.back.price, ours.back.size) == best(theirs["ex"]["availableToBack"]), number
            assert (ours.lay.price, ours.lay.size) == best(theirs["ex"]["availableToLay"]), number
            sent = standing.get(ours.back.label, 0), standing.get(ours.lay.label, 0)
            assert sent == expected_prices(book, theirs, not path.name.startswith("BASIC")), number


def test_every_file_replays_to_its_close_and_result(scene):
    assert not fairline.replay(FOLDER, scene.db).rejected
    assert scene.sql("""
        SELECT sport, market, strftime(start_time, '%X'), round(sum(fair_prob), 2), count(*) FILTER (won = 1)
        FROM closes JOIN events USING (event_id) JOIN grades USING (selection_id)
        WHERE NOT is_removed GROUP BY ALL ORDER BY ALL""") == [
        ("cricket", "h2h", "11:00:20", 1, 1),
        ("greyhound_racing", "outrights", "18:27:18", 1, 1),
        ("horse_racing", "outrights", "18:55:42", 1, 1),
        ("horse_racing", "top_3", "16:20:34", 3, 3),
    ]
    again = fairline.replay(FOLDER, scene.db)
    assert (again.changes, again.rejected) == (0, {})

"""Input for timing Betfair replay: real recordings, one market each, copied under new ids."""

import bz2
import re
from pathlib import Path
from typing import NamedTuple

RECORDINGS = Path(__file__).parents[2] / "shared" / "data" / "betfair"

# Once fairline has done the work, this gives the markets and the winners that were written, and no rejects.
WORK_DONE = """SELECT (SELECT count(DISTINCT event_id) FROM fair_prices) AS markets,
    (SELECT count(*) FROM settlements WHERE result = 'winner') AS winners, (SELECT count(*) FROM rejects) AS rejects"""


class Written(NamedTuple):
    """Each Betfair program in peers/ prints the messages and the winners that it saw."""

    messages: int
    markets: int
    winners: int


def write_markets(folder, least_messages=1_000_000, recordings=RECORDINGS):
    """Fills `folder` with one uncompressed file a market."""
    paths = sorted(recordings.iterdir())
    texts = [bz2.decompress(path.read_bytes()) if path.suffix == ".bz2" else path.read_bytes() for path in paths]
    texts = [text for text in texts if b'"bdatb"' not in text]  # betfair-data cannot read virtual prices
    folder.mkdir(parents=True, exist_ok=True)
    messages = markets = winners = 0
    while messages < least_messages:
        for text in texts:
            markets += 1
            market_id = f"1.{300_000_000 + markets}"
            copy = re.sub(rb'"1\.\d{9}"', f'"{market_id}"'.encode(), text)
            copy = re.sub(rb'("eventId": ?)"\d+"', rb'\1"%d"' % (40_000_000 + markets), copy)
            copy = copy.replace(b'"clk": null', b'"clk": "0"')  # betfair-data refuses a null
            (folder / market_id).write_bytes(copy)
            lines = copy.splitlines()
            messages, winners = messages + len(lines), winners + lines[-1].count(b'"WINNER"')
    return Written(messages, markets, winners)

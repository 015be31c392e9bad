"""Rebuilds the order books of a folder of Betfair files with betfair-data. Prints the updates and the winners."""

import sys
from pathlib import Path

import betfair_data

updates = winners = 0
for file in betfair_data.Files(sorted(map(str, Path(sys.argv[1]).iterdir())), mutable=True):  # its faster mode
    for market in file:  # noqa: B007
        updates += 1
    winners += sum(runner.status == "WINNER" for runner in market.runners)
print(updates, winners)

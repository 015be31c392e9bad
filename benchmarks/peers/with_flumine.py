"""Simulates an empty strategy on a folder of Betfair files. Prints the updates and the winners."""

import sys
from pathlib import Path

from flumine import BaseStrategy, FlumineSimulation, clients
from flumine.streams.betfairhistoricalstream import BetfairHistoricalStream


class Empty(BaseStrategy):
    updates = winners = 0

    def check_market_book(self, market, market_book):
        self.updates += 1

    def process_closed_market(self, market, market_book):
        self.updates += 1
        self.winners += sum(runner.status == "WINNER" for runner in market_book.runners)


strategy = Empty(streams=[BetfairHistoricalStream(file_path=str(path)) for path in sorted(Path(sys.argv[1]).iterdir())])
framework = FlumineSimulation(client=clients.SimulatedClient())
framework.add_strategy(strategy)
framework.run()
print(strategy.updates, strategy.winners)

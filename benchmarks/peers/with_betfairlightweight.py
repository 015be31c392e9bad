"""Rebuilds the order books of a folder of Betfair files in lightweight mode. Prints the updates and the winners."""

import sys
from pathlib import Path

import betfairlightweight

client = betfairlightweight.APIClient("nobody", "nothing", app_key="none")  # it never logs in
updates = winners = 0
for path in sorted(Path(sys.argv[1]).iterdir()):
    listener = betfairlightweight.StreamListener(max_latency=None, lightweight=True, update_clk=False)
    stream = client.streaming.create_historical_generator_stream(file_path=str(path), listener=listener)
    for books in stream.get_generator()():
        updates += len(books)
    winners += sum(runner["status"] == "WINNER" for runner in books[0]["runners"])
print(updates, winners)

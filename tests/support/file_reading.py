"""Write small files and read them back whole."""

import json
from datetime import UTC, datetime

import polars as pl

from fairline.feeds.inputs import open_files
from fairline.feeds.options import ReadOptions
from fairline.ticks import REJECTS, RESULTS, TICKS, Action, Batch

HEADER = "ts,event_id,book,market,line,outcome,price"
NOON = "2027-01-19T12:00:00Z"


def at(hour, minute=0, second=0, day=19, month=1):
    return datetime(2027, month, day, hour, minute, second, tzinfo=UTC)


def write(folder, *lines, name="ticks.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes("".join(f"{line}\n" for line in lines).encode(encoding))
    return path


def without_refused(ticks):
    return ticks.remove(action=Action.REFUSED.value)


def read(*paths, **options):
    with open_files(paths, ReadOptions(**options)) as replay:
        batches = [Batch(), *replay.batches()]
    for batch in batches:
        assert (batch.ticks.schema, batch.rejects.schema, batch.results.schema) == (TICKS, REJECTS, RESULTS)
    return Batch(
        without_refused(pl.concat(batch.ticks for batch in batches)),
        pl.concat(batch.rejects for batch in batches),
        pl.concat(batch.results for batch in batches),
        sum(batch.repeats for batch in batches),
        pl.concat(batch.settlements for batch in batches),
    )


def rows(frame, *columns):
    return frame.select(columns).rows() if len(columns) > 1 else frame[columns[0]].to_list()


def market(key="h2h", updated=None, **prices):
    outcomes = [{"name": name, "price": price} for name, price in prices.items()]
    return {"key": key, "outcomes": outcomes} | ({"last_update": updated} if updated else {})


def event(*markets, id="e1", sport="basketball_nba", book="pinnacle", updated=None):
    bookmaker = {"key": book, "markets": list(markets)} | ({"last_update": updated} if updated else {})
    teams = {"home_team": "Owls", "away_team": "Foxes"}
    return {"id": id, "sport_key": sport, "commence_time": "2027-01-19T19:00:00Z", **teams, "bookmakers": [bookmaker]}


def recorded(ts, data):
    return json.dumps({"timestamp": ts.isoformat(), "data": data})

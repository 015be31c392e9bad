"""What became of the packets in a commit, so that their sender can be told."""

from collections.abc import Iterator, Sequence

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.engine.engine import Changes
from fairline.engine.state.journal import Refusal
from fairline.feeds.live.adapter import CommitResult
from fairline.feeds.rejects import Reject
from fairline.store.database import as_table, fetch

_STORED = """
    WITH mine AS (
        SELECT DISTINCT step, g.event_id, name, market, subject FROM given g LEFT JOIN selections USING (selection_id)
    ), priced AS (
        SELECT step, event_id, market, subject FROM fair_log JOIN selections USING (selection_id)
        WHERE step BETWEEN $1 AND $2
    )
    SELECT event_id, name, market,
           EXISTS (FROM priced p
                   WHERE (p.step, p.event_id, p.subject) IS NOT DISTINCT FROM (m.step, m.event_id, m.subject)
                   AND replace(p.market, 'alternate_', '') = replace(m.market, 'alternate_', '')) AS is_priced,
           EXISTS (FROM knowledge_log k
                   WHERE k.event_id = m.event_id AND k.name = m.name AND k.selection_id > 0) AS was_given
    FROM mine m ORDER BY event_id, name"""
_QUOTED = """
    SELECT DISTINCT event_id FROM selections SEMI JOIN all_price_rows USING (selection_id)
    WHERE event_id IN (SELECT event_id FROM given)"""
_DOES_NOT_FIT = (
    "packet does not fit",
    "it omits an outcome, or subtracts more than the posterior holds. It is left out until it fits or is withdrawn",
)
_TOO_MANY = "market too large", "its market has too many lines, outcomes or packets"


def packet_result(
    connection: Connection, ticks: pl.DataFrame, changes: Changes, rejects: Sequence[Reject]
) -> CommitResult:
    """Call it after the commit. `ticks` and `rejects` are what the parser made of one message."""
    if ticks.is_empty():
        return CommitResult(rejects=rejects)
    received, sent = ticks["received"][0], ticks.select("event_id", "feed", "ts").cast({pl.Categorical: pl.String})
    stored = changes.get("knowledge", pl.DataFrame(schema={"received": ticks["received"].dtype}))
    stored = stored.filter(pl.col("received").eq_missing(received))
    held = set(stored.select("event_id", "name", "ts").iter_rows()) if len(stored) else set()
    named = {(event_id, name) for event_id, name, _ in (*held, *sent.iter_rows())}
    refused = {
        (row["event_id"], row["feed"]): _DOES_NOT_FIT if row["cause"] == Refusal.PACKET_DOES_NOT_FIT else _TOO_MANY
        for row in changes.get("refusals", pl.DataFrame()).iter_rows(named=True)
        if (row["event_id"], row["feed"]) in named
    }
    refusals = [
        Reject(received, name, 0, reason, f"{name} on {event_id}: {cause}")
        for (event_id, name), (reason, cause) in refused.items()
    ]
    warnings = list(_warnings(connection, stored, set(refused))) if held else []
    if ignored := max(sent.n_unique() - len(held) - list(refused.values()).count(_TOO_MANY), 0):
        warnings.append(f"{ignored} ignored: a packet of the same name, with the same or a later ts, is already held")
    accepted = sum((event_id, name) not in refused for event_id, name, _ in held)
    return CommitResult(rejects=[*rejects, *refusals], packets=accepted, warnings=warnings)


def _warnings(connection: Connection, stored: pl.DataFrame, refused: set[tuple[str, str]]) -> Iterator[str]:
    with as_table(connection, "given", stored.select("step", "event_id", "name", "selection_id")):
        packets = fetch(connection, _STORED, stored["step"].min(), stored["step"].max())
        idle = packets.filter(
            pl.when(pl.col("market").is_null()).then(~pl.col("was_given")).otherwise(~pl.col("is_priced"))
        )
        quoted = set(fetch(connection, _QUOTED)["event_id"]) if len(idle) else set()
    for event_id, name, market in idle.select("event_id", "name", "market").iter_rows():
        if market is None:
            yield f"{event_id} has no packet called {name}, so nothing was withdrawn"
        elif event_id not in quoted:
            yield f"unknown event {event_id}: no feed has priced it. {name} is waiting until one does"
        elif (event_id, name) not in refused:
            yield f"{event_id} has no standing {market} prices that {name} bears on. It is kept until there are some"

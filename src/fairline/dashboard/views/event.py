"""One outcome of one event: its markets, its history, and its alerts and steam."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.bet_slip import market_name, pick_name
from fairline.config.statistics import family_of
from fairline.dashboard.views.alerts import slips, worded
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.history import history
from fairline.dashboard.views.rows import Row, among, outcome_order, titles
from fairline.errors import FairlineError
from fairline.store.database import fetch
from fairline.store.runs import latest_run

MARKS = 200

_EVENT = "SELECT * FROM events WHERE event_id = $event"
_SELECTIONS = """
    SELECT selection_id, market, coalesce(subject, '') AS subject, outcome, line,
           selection_id IN (FROM non_runners) AS is_non_runner
    FROM selections WHERE event_id = $event"""
_SHORTEST = """
    SELECT selection_id, arg_max(price, (NOT in_play, NOT lay, step)) AS price FROM all_price_rows
    WHERE {wanted} GROUP BY ALL"""
_STEAM = f"""
    SELECT ts, outcome, independent_books, leaders, followers FROM steam
    WHERE event_id = $event AND market = $market AND coalesce(subject, '') = $subject ORDER BY ts DESC LIMIT {MARKS}"""


def event(connection: Connection, choice: Choice) -> Row:
    found = fetch(connection, _EVENT, event=choice.event).to_dicts()
    selections = fetch(connection, _SELECTIONS, event=choice.event)
    if not found or selections.is_empty():
        raise FairlineError("This database has no prices for that event. Pick one on the odds board")
    [game] = found
    markets = selections.select("market", "subject").unique().sort("subject", pl.col("market") != "h2h", "market")
    offered = markets.filter(market=choice.market).rows() + markets.rows()
    market, subject = _chosen_or_first((choice.market, choice.subject), offered)
    selections = selections.filter(market=market, subject=subject)
    in_market = among("selection_id", selections["selection_id"])
    outcomes = _outcomes(connection, selections, game)
    [outcome] = _chosen_or_first((choice.outcome,), [(name,) for name in outcomes])

    lines = selections.filter(outcome=outcome).select("selection_id", "market", "outcome", "line")
    scores = latest_run(connection)[1].scores(game["sport"] or "", family_of(market))
    curve = scores.tabulated() if scores and not lines["line"].has_nulls() else None
    past = history(connection, lines, choice, game["start_time"], curve)
    alerts = slips(connection, f"WHERE {in_market} ORDER BY step DESC, alert_id LIMIT {MARKS}")
    steam = fetch(connection, _STEAM, event=choice.event, market=market, subject=subject)
    movers = (book for books in (*steam["leaders"], *steam["followers"]) for book in books)
    return past | {
        **titles([*past["prices"]["book"].unique(), *alerts["book"], *movers], [game["sport"]]),
        "event": game,
        "markets": [(*pair, f"{pair[1]} {market_name(pair[0], game['sport'])}".strip()) for pair in markets.rows()],
        "outcomes": list(outcomes.items()),
        "chosen": {"market": market, "subject": subject, "outcome": outcome},
        "alerts": worded(alerts),
        "steam": steam,
    }


def _outcomes(connection: Connection, selections: pl.DataFrame, game: Row) -> dict[str, str]:
    """Each one's label. Runners come with the favourite first."""
    prices = fetch(connection, _SHORTEST.format(wanted=among("selection_id", selections["selection_id"])))
    ordered = selections.join(prices, "selection_id", how="left")
    ordered = ordered.sort("is_non_runner", outcome_order(), "price", "outcome", nulls_last=True)
    return {
        name: pick_name(game | {"outcome": name, "line": None, "subject": None}) + " (non-runner)" * is_out
        for name, is_out in ordered.select("outcome", "is_non_runner").rows()
    }


def _chosen_or_first(chosen: tuple[str, ...], offered: list[tuple[str, ...]]) -> tuple[str, ...]:
    return chosen if chosen in offered else offered[0]

"""One outcome of one event: its prices and posterior over time, and the evidence at a moment."""

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.bet_slip import market_name, pick_name
from fairline.analysis.explain import Explainer
from fairline.dashboard.views.alerts import SLIPS, worded
from fairline.dashboard.views.board import outcome_order
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row, among
from fairline.errors import FairlineError
from fairline.store.database import fetch

POINTS = 1000  # a busier history keeps the last change in each of this many equal periods
MARKS = 200

_EVENT = "SELECT * FROM events WHERE event_id = $event"
_SELECTIONS = """
    SELECT selection_id, market, coalesce(subject, '') AS subject, outcome, line FROM selections
    WHERE event_id = $event"""
_THINNED = f"""
    WITH changes AS MATERIALIZED ({{changes}}),
         reach AS (SELECT min(t) AS first, max(t) - min(t) + 1 AS length FROM changes)
    SELECT {{key}}, max(t) AS t, {{last}} FROM changes, reach
    GROUP BY {{key}}, floor((t - first) / length * {POINTS}) ORDER BY t, {{key}}"""
_PRICES = _THINNED.format(
    changes="""SELECT selection_id, book, price, rowid AS place, epoch(greatest(ts, clock)) AS t FROM price_log
               WHERE {wanted} AND NOT lay""",
    key="selection_id, book",
    last="arg_max_null(price, place) AS price",
)
_POSTERIORS = _THINNED.format(
    changes="SELECT selection_id, fair_prob, nu, step, epoch(ts) AS t FROM fair_log WHERE {wanted}",
    key="selection_id",
    last="arg_max(fair_prob, step) AS fair_prob, arg_max(nu, step) AS nu",
)
_FAIR = f"""
    SELECT * EXCLUDE (nu), beta_low(fair_prob, nu) AS fair_lo, beta_high(fair_prob, nu) AS fair_hi FROM ({_POSTERIORS})
    ORDER BY t, selection_id"""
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
    market, subject = _chosen_or_first((choice.market, choice.subject), markets.rows())
    selections = selections.filter(market=market, subject=subject)
    outcomes = selections.sort(outcome_order(), "outcome")["outcome"].unique(maintain_order=True).to_list()
    [outcome] = _chosen_or_first((choice.outcome,), [(name,) for name in outcomes])

    lines = selections.filter(outcome=outcome).select("selection_id", "line")
    wanted = among("selection_id", lines["selection_id"])
    prices, fair = (
        fetch(connection, query.format(wanted=wanted)).join(lines, "selection_id", maintain_order="left")
        for query in (_PRICES, _FAIR)
    )
    in_market = among("selection_id", selections["selection_id"])
    return {
        "event": game,
        "markets": [(*pair, f"{pair[1]} {market_name(pair[0], game['sport'])}".strip()) for pair in markets.rows()],
        "outcomes": [(name, pick_name(game | {"outcome": name, "line": None, "subject": None})) for name in outcomes],
        "chosen": {"market": market, "subject": subject, "outcome": outcome},
        "prices": prices.drop("selection_id"),
        "fair": fair.drop("selection_id"),
        "alerts": worded(fetch(connection, f"{SLIPS} WHERE {in_market} ORDER BY step DESC, alert_id LIMIT {MARKS}")),
        "steam": fetch(connection, _STEAM, event=choice.event, market=market, subject=subject),
    }


def evidence(connection: Connection, choice: Choice, explainer: Explainer) -> Row:
    """Every line of the chosen outcome, so that changing the line asks for nothing more."""
    packets = explainer.explain(connection, choice.event, choice.at).with_columns(pl.col("subject").fill_null(""))
    packets = packets.filter(market=choice.market, subject=choice.subject, outcome=choice.outcome)
    return {"packets": packets.drop("event_id", "market", "subject", "outcome", "pooling")}


def _chosen_or_first(chosen: tuple[str, ...], offered: list[tuple[str, ...]]) -> tuple[str, ...]:
    return chosen if chosen in offered else offered[0]

"""One outcome of one event at one moment: the offers on every line, the evidence, and the price of any other line."""

from datetime import datetime, timedelta

import polars as pl
from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.explain import Explainer
from fairline.analysis.pricing.legs import Leg
from fairline.analysis.pricing.ticket import Offer, price_ticket
from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import Row, titles
from fairline.dashboard.views.standing import standing, with_edges
from fairline.pricing.stored import as_bet
from fairline.store.database import fetch
from fairline.store.runs import latest_run

_SELECTIONS = """
    SELECT selection_id, market, subject, outcome, line FROM selections
    WHERE event_id = $event AND coalesce(subject, '') = $subject"""
_START = """
    SELECT arg_max_null(start_time, step), $event IN (SELECT event_id FROM started_events) FROM event_log
    WHERE event_id = $event"""


def offers(connection: Connection, choice: Choice) -> Row:
    """Includes the market's alternate lines. `rung` is the line, or 0.5 for an anytime bet."""
    selections = fetch(connection, _SELECTIONS, event=choice.event, subject=choice.subject)
    selections = _in_family(selections, choice).filter("is_chosen")
    ids, until = selections["selection_id"], _chosen_time(choice)
    prices = (standing(connection, ids, until) if until else _before_start(connection, ids, choice)).drop_nulls("price")
    prices = with_edges(prices, latest_run(connection)[0].books).join(selections, "selection_id", maintain_order="left")
    offer = ("market", "line", "rung", "book", "lay", "price", "confirmed", "edge")
    return titles(prices["book"]) | {"offers": prices.select(*offer, "fair_prob", "fair_lo", "fair_hi", "nu")}


def evidence(connection: Connection, choice: Choice, explainer: Explainer) -> Row:
    """The packets at the market's main line. That may be stored under the alternate key, or for the other side only."""
    packets = explainer.explain(connection, choice.event, _chosen_time(choice))
    packets = _in_family(packets.filter(pl.col("subject").fill_null("") == choice.subject), choice)
    packets = packets.filter(pl.col("pooling") == pl.col("pooling").max())
    if packets["is_chosen"].any() or packets["rung"].has_nulls():
        packets = packets.filter("is_chosen")
    packets = packets.filter(pl.col("selection") == pl.col("selection").first())
    return titles(packets["book"].drop_nulls()) | {"packets": packets.drop("event_id", "subject", "pooling")}


def calculator(connection: Connection, choice: Choice) -> Row:
    leg = Leg(choice.event, choice.market, choice.outcome, choice.line, choice.subject or None)
    offer = Offer(choice.odds, choice.book or None) if choice.odds else None
    return price_ticket(connection, [leg], _chosen_time(choice), offer=offer)


def _in_family(rows: pl.DataFrame, choice: Choice) -> pl.DataFrame:
    """The rows that share the chosen market's belief. `is_chosen` marks those on the chosen side."""
    wanted, named = as_bet(choice.market, None, choice.outcome, None), rows.select("market", "outcome", "line").rows()
    bets = [as_bet(market, None, outcome, line) for market, outcome, line in named]
    return rows.with_columns(
        selection=pl.Series(map(str, named), dtype=pl.String),
        rung=pl.Series([bet.line for bet in bets], dtype=pl.Float64),
        is_chosen=pl.Series([bet.outcome == wanted.outcome for bet in bets], dtype=pl.Boolean),
    ).filter(pl.Series([bet.family == wanted.family for bet in bets], dtype=pl.Boolean))


def _chosen_time(choice: Choice) -> datetime | None:
    """None stands for the last moment before the start."""
    return choice.until if choice.at or choice.in_play else None


def _before_start(connection: Connection, ids: pl.Series, choice: Choice) -> pl.DataFrame:
    """The prices that stood at the start, or if none did, at the last moment that had any."""
    start, has_started = fetch(connection, _START, event=choice.event).row(0)
    prices = standing(connection, ids, start - timedelta(microseconds=1) if start else choice.until)
    last_priced = prices.select(pl.max("priced")).item()
    has_none = has_started and last_priced and prices["price"].is_null().all()
    return standing(connection, ids, last_priced) if has_none else prices

"""Applies a change by appending entries to the log. Common changes import nothing heavy, so that they are quick."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from duckdb import DuckDBPyConnection as Connection
from msgspec.structs import astuple, replace

from fairline.errors import FairlineError
from fairline.ledger.changes import Add, Bet, Change, Confirmation, Correct, Import, Remove, Skip, Slip, checked
from fairline.maths.odds_formats import Spelling, read_price
from fairline.store.database import records, scalar, transaction
from fairline.store.ledger import price_closes

ID_DIGITS = 12
_ALERT = """
    SELECT alert_id, ts, event_id, sport, home, away, start_time, market, subject, line, outcome, book, side, price,
           amount, commission, in_play, price AS alert_price
    FROM fired_alerts WHERE alert_id = ?"""
_LAST_ENTRY = "FROM ledger_log WHERE bet_id = ? ORDER BY entry DESC LIMIT 1"
_BETS_ON_ALERT = """
    SELECT bet_id FROM ledger_log WHERE alert_id = ? GROUP BY bet_id HAVING arg_max(action, entry) = 'placed'"""


def apply(connection: Connection, change: Change) -> Confirmation:
    """Once this returns, the change is on disk."""
    with transaction(connection):
        match change:
            case Add():
                return _add(connection, change)
            case Correct():
                return _correct(connection, change)
            case Skip():
                return _skip(connection, change.alert_id)
            case Remove():
                return _remove(connection, change.bet_id)
            case Import():
                return _import(connection, change.bets)


def _add(connection: Connection, slip: Add) -> Confirmation:
    now = datetime.now(UTC)
    if slip.alert_id:
        known = _alert(connection, slip.alert_id)
        if not known["amount"] and slip.amount is None:
            raise FairlineError("that alert advised no stake, so give the amount")
        # A bet that is written down after the start was still placed at the alert.
        if known["start_time"] and known["ts"] < now < known["start_time"]:
            known["ts"] = now
    elif missing := [name for name in ("event", "book", "price", "amount") if getattr(slip, name) is None]:
        raise FairlineError(f"give an alert's id, or else the bet's {', '.join(missing)}")
    else:
        known = {"ts": now, "side": "back"}
    others = len(records(connection, _BETS_ON_ALERT, slip.alert_id))
    bet = _amended(connection, known | {"bet_id": secrets.token_hex(ID_DIGITS // 2)}, slip)
    _place(connection, [bet])
    return Confirmation(bet, others=others)


def _correct(connection: Connection, slip: Correct) -> Confirmation:
    known = _current_entry(connection, slip.bet_id)
    if known["action"] != "placed":
        raise FairlineError(f"{slip.bet_id} is a skipped alert, and not a bet")
    if slip == Correct(bet_id=slip.bet_id):
        raise FairlineError("say what to correct, such as the price or the amount")
    bet = _amended(connection, known, slip)
    _place(connection, [bet])
    return Confirmation(bet)


def _amended(connection: Connection, known: dict[str, Any], slip: Slip) -> Bet:
    given = {"price": _price(slip.price), "amount": slip.amount, "side": slip.side, "ts": slip.at}
    bet: dict[str, Any] = known | {name: value for name, value in given.items() if value is not None}
    if slip.event or slip.market or slip.outcome or slip.subject or slip.book or slip.line is not None:
        from fairline.ledger.naming import with_slip_names  # slow to import

        bet = with_slip_names(connection, bet, slip)
    if known.get("commission") and bet["book"] == known["book"] and bet["price"] != known["price"]:
        from fairline.ledger.naming import commission_at_price  # slow to import

        bet["commission"] = commission_at_price(connection, known, bet["price"])
    if slip.at:
        bet["in_play"] = bool(bet["start_time"] and slip.at > bet["start_time"])
    if any(bet.get(name) != known.get(name) for name in ("event_id", "market", "subject", "line", "outcome", "side")):
        bet["alert_price"] = None  # it was the price of a different bet
    if slip.result or any(bet[name] != known.get(name) for name in ("price", "amount")):
        was_cashed_out = not slip.result and bet.get("stated_result") == "cashed_out"
        bet["stated_profit"] = bet["stated_profit"] if was_cashed_out else None
    if slip.result:
        bet["stated_result"] = None if slip.result == "auto" else slip.result
    return checked(Bet, **bet | ({} if slip.profit is None else {"stated_profit": slip.profit}))


def _price(given: float | str | None) -> float | None:
    if not isinstance(given, str) and (given is None or given > -100):
        return given
    try:
        price, spelling = read_price(str(given))
    except ValueError as error:
        raise FairlineError(str(error)) from None
    if spelling is Spelling.BARE:
        raise FairlineError(f"write {price:g} as +{price:g} if it is American, or as {price - 1:g}/1 if it is decimal")
    return price


def _skip(connection: Connection, alert_id: str) -> Confirmation:
    _alert(connection, alert_id)
    if placed := records(connection, _BETS_ON_ALERT, alert_id):
        raise FairlineError(f"that alert was placed, as the bet {placed[0]['bet_id']}. Remove the bet first")
    _append(connection, "skipped", ("bet_id", "alert_id"), [(alert_id, alert_id)])
    return Confirmation()


def _remove(connection: Connection, bet_id: str) -> Confirmation:
    known = _current_entry(connection, bet_id)
    _append(connection, "removed", ("bet_id", "alert_id"), [(bet_id, known["alert_id"])])
    return Confirmation(checked(Bet, **known) if known["action"] == "placed" else None)


def _import(connection: Connection, bets: list[Bet]) -> Confirmation:
    """A bet that was ever recorded is left as it is, unless a sheet now gives the result that it lacked."""
    query = "FROM ledger_log WHERE bet_id IN (SELECT unnest(?)) ORDER BY entry"
    last = {row["bet_id"]: row for row in records(connection, query, [bet.bet_id for bet in bets])}
    new = [bet for bet in bets if bet.bet_id not in last]
    settled = [
        replace(checked(Bet, **row), stated_result=bet.stated_result, stated_profit=bet.stated_profit)
        for bet in bets
        if (row := last.get(bet.bet_id)) and row["action"] == "placed" and bet.stated_result
        if not row["stated_result"] and (row["price"], row["amount"]) == (bet.price, bet.amount)
    ]
    _place(connection, new + settled)
    return Confirmation(entries=len(new))


def _alert(connection: Connection, alert_id: str) -> dict[str, Any]:
    if not (alerts := records(connection, _ALERT, alert_id)):
        raise FairlineError(f'there is no alert {alert_id!r}; list them with: fairline sql "FROM alerts"')
    return alerts[0]


def _current_entry(connection: Connection, bet_id: str) -> dict[str, Any]:
    entries = records(connection, _LAST_ENTRY, bet_id)
    if not entries or entries[0]["action"] == "removed":
        raise FairlineError(f"there is no bet {bet_id!r}; list them with: fairline bets list")
    return entries[0]


def _place(connection: Connection, bets: list[Bet]) -> None:
    _append(connection, "placed", Bet.__struct_fields__, [astuple(bet) for bet in bets])
    if events := {bet.event_id for bet in bets if bet.line is not None}:
        price_closes(connection, events)


def _append(connection: Connection, action: str, columns: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    last, now = scalar(connection, "SELECT coalesce(max(entry), 0) FROM ledger_log"), datetime.now(UTC)
    appender = connection.appender("ledger_log", columns=["entry", "recorded_ts", "action", *columns])
    try:
        appender.append_rows([(entry, now, action, *row) for entry, row in enumerate(rows, last + 1)])
        appender.flush()
    finally:
        appender.clear()

"""Matches the rows of a sheet to events and bets."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from duckdb import DuckDBPyConnection as Connection

from fairline.analysis.pricing.legs import Leg
from fairline.errors import FairlineError
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing import names
from fairline.feeds.tables.bet_sheets import result_of
from fairline.ledger.changes import Bet, checked
from fairline.ledger.entries import ID_DIGITS
from fairline.ledger.naming import EVENTS, TERMS, EventBets, at_book
from fairline.ledger.sheets import Moment, Row
from fairline.matching.schedule import Game, Schedule, stored_games
from fairline.maths.odds_formats import MINUS_SIGNS
from fairline.store.database import records
from fairline.store.runs import latest_run

_BETWEEN_TEAMS = re.compile(r"\s*@\s*|\s+(?:at|vs?\.?|versus|[-\N{EN DASH}])\s+", re.IGNORECASE)
_TOTAL = re.compile(r"(?:(.+?)\s+)??(over|under|o|u)\s*(\d+(?:[.,]\d+)?)?", re.IGNORECASE)
_HANDICAP = re.compile(r"(.+?)\s+\(?([-+]\d+(?:[.,]\d+)?|pk|0)\)?", re.IGNORECASE)
_MONEYLINE = re.compile(r"\s+(ml|moneyline)$", re.IGNORECASE)
_LONGEST_GAME, _LONGEST_WAIT, _ROUGHLY = timedelta(hours=4), timedelta(days=21), timedelta(minutes=15)
_NO_QUICK_REMATCH = re.compile(r"american.?football|nfl|ncaaf|aussie|rugby")
_SAME_BET = ("event_id", *TERMS, "book", "side")
_ENTERED = f"SELECT {', '.join(_SAME_BET)}, price, amount FROM placed_bets WHERE NOT is_imported"


class Unmatched(NamedTuple):
    line: int
    bet: str  # as the sheet has it
    reason: str


@dataclass(frozen=True)
class Imported:
    added: int
    known: int  # that were recorded already
    unmatched: list[Unmatched]


def match_rows(connection: Connection, rows: list[Row], options: ReadOptions) -> tuple[list[Bet], list[Unmatched]]:
    """The bets and the unmatched rows, leaving out any that `bets add` recorded. An id is a hash of the bet."""
    matcher, bets, unmatched = _Matcher(connection, options), [], []
    entered = Counter(map(_content, records(connection, _ENTERED)))
    seen: Counter[str] = Counter()
    for row in rows:
        try:
            if row.is_own:
                bets.append(_exported(row))
                continue
            bet, day = matcher.bet_of(row)
            if entered[content := _content(bet)]:
                entered[content] -= 1
                continue
            seen[content + day] += 1
            bet_id = hashlib.sha256(f"{content} {day} {seen[content + day]}".encode()).hexdigest()[:ID_DIGITS]
            bets.append(checked(Bet, **bet, bet_id=bet_id, is_imported=True))
        except FairlineError as error:
            shown = (row.texts.get(field) for field in ("ts", "event", "event_id", "away", "home", "market", "outcome"))
            unmatched.append(Unmatched(row.line, " ".join(filter(None, shown)), str(error)))
    return bets, unmatched


def _content(bet: dict[str, Any]) -> str:
    return f"{[bet[name] for name in _SAME_BET]} {bet['price']:.2f} {bet['amount']:.2f}"


def _exported(row: Row) -> Bet:
    start = row.value("start_time")
    fields = {name: row.value(name) for name in ("line", "commission", "alert_price", "stated_profit", "closing_price")}
    fields |= {"ts": row.value("ts", True).time, "start_time": start and start.time}
    fields |= {"price": row.value("price", True), "amount": row.value("stake", True)}
    return checked(Bet, **row.texts | {name: value for name, value in fields.items() if value is not None})


class _Matcher:
    def __init__(self, connection: Connection, options: ReadOptions) -> None:
        self._options, self._settings = options, latest_run(connection)[0]
        self._schedule = Schedule(stored_games(connection), self._settings.matching)
        self._events = {event["event_id"]: event for event in records(connection, EVENTS)}
        self._first_seen = dict(connection.execute("SELECT event_id, min(ts) FROM event_log GROUP BY 1").fetchall())
        self._connection = connection
        self._event_bets: dict[str, EventBets] = {}

    def bet_of(self, row: Row) -> tuple[dict[str, Any], str]:
        """The bet, and the day that the sheet gives for it."""
        price, stake, placed = row.value("price", True), row.value("stake", True), row.value("ts")
        event, side = self._event(row), "lay" if row.texts.get("side", "").lower() == "lay" else "back"
        if not (book := row.texts.get("book") or self._options.book):
            raise FairlineError("it has no book")
        start, result = event["start_time"], result_of(row.texts.get("result", ""))
        in_play = bool(placed and start and placed.first == placed.last and placed.time > start + _ROUGHLY)
        times = [placed and placed.time, None if in_play else start]
        if result is None:
            raise FairlineError(f"{row.texts['result']!r} is not a result such as win, loss, push, half win or void")
        bet = event | self._terms(row, event) | at_book(book, price, side, self._settings.books)
        bet |= {"ts": min(filter(None, times), default=self._first_seen[event["event_id"]]), "in_play": in_play}
        bet |= {"side": side, "price": price, "closing_price": row.values.get("closing_price")}
        bet["amount"] = stake * (price - 1) if side == "lay" and not row.stake_is_liability else stake
        if result != "open":
            bet |= {"stated_result": result, "stated_profit": row.value("profit")}
        return bet, placed.day if placed else ""

    def _event(self, row: Row) -> dict[str, Any]:
        for field in ("event_id", "event"):
            if row.texts.get(field) in self._events:
                return self._events[row.texts[field]]
        pair = tuple(row.texts[side] for side in ("home", "away") if side in row.texts)
        teams = pair or tuple(filter(None, _BETWEEN_TEAMS.split(row.texts.get("event", ""), maxsplit=1)))
        if not teams:
            raise FairlineError("no event has that id" if "event_id" in row.texts else "it names no event")
        start = row.value("start_time")
        return self._events[self._game(teams, start or row.value("ts", True), may_be_earlier=not start).event_id]

    def _game(self, teams: tuple[str, ...], moment: Moment, may_be_earlier: bool) -> Game:
        """The game at that moment, or the teams' next one if the date may be when the bet was placed."""
        first, last = moment.first, moment.last
        if first == last:
            first, last = first - _LONGEST_GAME, last + _LONGEST_GAME
        games = self._schedule.games_of(teams, first, last, self._options.sport)
        if len(games) > 1:
            advice = "Give its start or its event_id" if self._options.timezone else "Give --timezone, or its event_id"
            raise FairlineError(f"{len(games)} events fit: {', '.join(game.event_id for game in games)}. {advice}")
        if not games and may_be_earlier:
            games = self._schedule.games_of(teams, last, last + _LONGEST_WAIT, self._options.sport)[:1]
            # Otherwise a game that the database lacks would be taken for the next one of its series.
            for game in games:
                if self._first_seen[game.event_id] > last and not _NO_QUICK_REMATCH.search(game.sport or ""):
                    raise FairlineError(f"their next game, {game.event_id} on {game.start_time:%F}, had no prices yet")
        if not games:
            raise FairlineError("no event has these teams at that time")
        return games[0]

    def _terms(self, row: Row, event: dict[str, Any]) -> dict[str, Any]:
        event_id, pick = event["event_id"], row.texts.get("outcome", "").translate(MINUS_SIGNS)
        market, subject, line = row.texts.get("market"), row.texts.get("subject"), row.value("line")
        if total := _TOTAL.fullmatch(pick):
            subject, pick, written = subject or total[1], "over" if total[2][0] in "oO" else "under", total[3]
        elif handicap := _HANDICAP.fullmatch(pick):
            pick, written = handicap[1], handicap[2].lower().replace("pk", "0")
        else:
            pick, written = _MONEYLINE.sub("", pick), None
        if written:
            line, in_column = float(written.replace(",", ".")), line
            if in_column not in (None, line):
                raise FairlineError("its selection and its line disagree")
        if not market or market.lower() in ("back", "lay", "single", "straight"):
            market = "totals" if total else "h2h" if line is None else "spreads"
        try:
            market = "_".join(filter(None, (names.market(market), names.period(row.texts.get("period", "")))))
        except ValueError:
            raise FairlineError("its market or period is not a name") from None
        if event["home"] and event["away"] and pick.lower() not in ("home", "away", "draw", "over", "under"):
            pick = self._schedule.side_of(pick, Game(**event)) or pick
        if event_id not in self._event_bets:
            self._event_bets[event_id] = EventBets(self._connection, event)
        return self._event_bets[event_id].terms_of(Leg(event_id, market.replace(" ", "_"), pick, line, subject))

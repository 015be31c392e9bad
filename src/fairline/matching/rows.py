"""The work done for every row, compiled. It sees only category codes."""

from typing import Annotated, Any, NamedTuple

from numpy.typing import NDArray

from fairline.engine.state.journal import Tick
from fairline.feeds.decisions import DECISION
from fairline.jit.compiler import compiled, kernel
from fairline.jit.records import NO_NAME, NO_TIME, Count, Name, Table, Time
from fairline.ticks import Action

SPELLINGS = 8  # of one listing's teams, that its rows may alternate between at no cost


class Route:
    """Where a listing's rows go. Its index in the table is the code of its id."""

    is_known: bool
    # As its source last had it:
    feed: Name
    other_feed: Name
    sport: Name
    home: Name
    away: Name
    spellings: Annotated[Any, f"{SPELLINGS}i8"]  # other pairs of names for the same teams, the latest first
    start: Time
    described: Time
    latest: Time
    received: Time
    # As its event has it:
    is_shared: bool
    is_reversed: bool
    event: Name
    event_home: Name
    event_away: Name
    event_start: Time
    rules: Count  # a bit for each entry of `regulation_time` that covers its sport
    # Where it may be one game of a doubleheader:
    is_watched: bool
    awaits_moneyline: bool
    looked_at: Time


class NameVariants:
    """Other forms of a name. Its index in the table is the name's code."""

    is_known: bool
    folded: Name
    mirrored: Name  # from the other side's point of view: `away` for `home`, `1-2` for `2-1`
    in_regulation: Name  # as a market
    rules: Count  # as a feed or a book, a bit for each entry of `regulation_time` that names it


class Columns(NamedTuple):
    """Views of a batch, since copying it would cost more than looking through it."""

    step: NDArray[Any]
    action: NDArray[Any]
    ts: NDArray[Any]
    received: NDArray[Any]
    start_time: NDArray[Any]
    event_id: NDArray[Any]
    feed: NDArray[Any]
    sport: NDArray[Any]
    home: NDArray[Any]
    away: NDArray[Any]
    book: NDArray[Any]
    market: NDArray[Any]
    subject: NDArray[Any]
    outcome: NDArray[Any]

    def step_at(self, row: int) -> slice:
        return slice(*compiled(_step_around)(self.step, row))


def find_change(
    routes: Table[Route],
    variants: Table[NameVariants],
    rows: Columns,
    first: int,
    moneyline: int,
    watched: NDArray[Any],
) -> tuple[int, bool]:
    """The next row that may change its listing, and whether any before it must be rewritten.

    On the way, it marks in `watched` the moneylines that may be of a doubleheader.
    """
    must_rewrite = False
    for row in range(first, len(rows.ts)):
        code = rows.event_id[row]
        if code == NO_NAME:
            continue
        if code >= len(routes) or not routes[code].is_known or rows.action[row] == DECISION:
            return row, must_rewrite
        route, feed, ts = routes[code], rows.feed[row], rows.ts[row]
        if rows.action[row] >= Action.PRIOR:  # the user's packets follow their listing, and never change it
            must_rewrite |= route.is_shared
            continue
        if feed != route.feed and feed != route.other_feed:
            return row, must_rewrite
        if ts >= route.described:
            home, away = rows.home[row], rows.away[row]
            is_renamed = (home != route.home or away != route.away) and not _is_respelling(route, home, away)
            if (
                (is_renamed and home != NO_NAME and away != NO_NAME and (feed == route.feed or route.home == NO_NAME))
                or NO_TIME != rows.start_time[row] != route.start
                or route.sport == NO_NAME != rows.sport[row]
            ):
                return row, must_rewrite
        if route.awaits_moneyline and route.looked_at != ts:
            route.looked_at = ts
            if _step_has(rows, row, moneyline):
                return row, must_rewrite
        watched[row] = route.is_watched and rows.market[row] == moneyline
        if ts >= route.latest:
            route.latest, route.received = ts, rows.received[row]
        if route.is_shared or (route.rules and _is_regulation(route, variants, feed, rows.book[row])):
            must_rewrite = True
    return len(rows.ts), must_rewrite


def rewrite(routes: Table[Route], variants: Table[NameVariants], ticks: Table[Tick], first: int, end: int) -> None:
    """Make each row what its event's first source would have sent."""
    for row in range(first, end):
        tick = ticks[row]
        if tick.event_id == NO_NAME or tick.event_id >= len(routes) or not routes[tick.event_id].is_known:
            continue
        route = routes[tick.event_id]
        if tick.market != NO_NAME and _is_regulation(route, variants, tick.feed, tick.book):
            tick.market = variants[tick.market].in_regulation
        if not route.is_shared:
            continue
        if tick.action == Action.PRICE and NO_TIME != route.start <= tick.ts < route.event_start:
            tick.price = 0.0  # its source takes the game to be in play, and the event does not
        if tick.event_id != route.event and route.event_home != NO_NAME:
            _translate_names(route, variants, tick)
        tick.event_id, tick.start_time = route.event, route.event_start


def _step_around(steps: NDArray[Any], row: int) -> tuple[int, int]:
    first, end = row, row + 1
    while first and steps[first - 1] == steps[row]:
        first -= 1
    while end < len(steps) and steps[end] == steps[row]:
        end += 1
    return first, end


@kernel
def pair_code(home: int, away: int) -> int:
    return int(home) * 2**32 + int(away)


@kernel
def _is_respelling(route: Route, home: int, away: int) -> bool:
    found = False
    for place in range(SPELLINGS):
        found |= route.spellings[place] == pair_code(home, away)
    return found


@kernel
def _step_has(rows: Columns, first: int, market: int) -> bool:
    """Whether the rest of this row's step has the market for the same listing."""
    for row in range(first, len(rows.ts)):
        if rows.step[row] != rows.step[first]:
            break
        if rows.market[row] == market and rows.event_id[row] == rows.event_id[first]:
            return True
    return False


@kernel
def _is_regulation(route: Route, variants: Table[NameVariants], feed: int, book: int) -> bool:
    rules = variants[feed].rules if 0 <= feed < len(variants) else 0
    return route.rules & (rules | (variants[book].rules if 0 <= book < len(variants) else 0)) != 0


@kernel
def _translate_names(route: Route, variants: Table[NameVariants], tick: Tick) -> None:
    if tick.home == NO_NAME or tick.away == NO_NAME:
        tick.home, tick.away = route.home, route.away
    is_reversed = route.is_reversed != (route.away != NO_NAME and (tick.home == route.away or tick.away == route.home))
    home, away = (route.event_away, route.event_home) if is_reversed else (route.event_home, route.event_away)
    tick.outcome = _translate(variants, tick, tick.outcome, home, away, is_reversed)
    tick.subject = _translate(variants, tick, tick.subject, home, away, is_reversed)
    if is_reversed and tick.market != NO_NAME:
        tick.market = variants[tick.market].mirrored
    tick.home, tick.away = route.event_home, route.event_away


@kernel
def _translate(variants: Table[NameVariants], tick: Tick, word: int, home: int, away: int, is_reversed: bool) -> int:
    if word == NO_NAME:
        return word
    if tick.home != NO_NAME and variants[word].folded == variants[tick.home].folded:
        return home
    if tick.away != NO_NAME and variants[word].folded == variants[tick.away].folded:
        return away
    return variants[word].mirrored if is_reversed else word

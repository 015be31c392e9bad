"""The arbitrages and middles that are open at a moment, and then those that have gone, in the latest events."""

from duckdb import DuckDBPyConnection as Connection

from fairline.dashboard.views.choice import Choice
from fairline.dashboard.views.rows import BET_NAMES, GAME_NAMES, Row, among, matches_search, titles, with_bet_names
from fairline.errors import FairlineError
from fairline.store.database import fetch, format_of
from fairline.store.scripts import script

ROWS, EVENTS = 50, 200

_SELECTIONS = f"""
    WITH found AS (
        SELECT selection_id, max(ts) AS latest FROM all_leg_rows WHERE ts <= $until GROUP BY selection_id
    ), legs AS MATERIALIZED (
        FROM found JOIN selections USING (selection_id) JOIN events USING (event_id) WHERE $sport = '' OR sport = $sport
    )
    SELECT selection_id FROM legs SEMI JOIN (
        SELECT event_id FROM legs WHERE $q = '' OR {matches_search(GAME_NAMES, BET_NAMES)}
        GROUP BY event_id ORDER BY max(latest) DESC, event_id LIMIT {EVENTS}
    ) USING (event_id)"""
# A filter cannot reach through the view's windows, so its own query is run on just the wanted rows of its tables.
_VIEW = script("combinations").partition("VIEW arbitrages AS")[2].partition(";")[0]
_SIDES = f"""
    WITH all_leg_rows AS (FROM main.all_leg_rows WHERE {{wanted}}),
    all_price_rows AS (FROM main.all_price_rows WHERE {{wanted}}),
    sides AS MATERIALIZED (
        SELECT *, coalesce(least(closed_ts, if(start_time > ts, start_time, NULL)) > $until, true) AS is_open
        FROM ({_VIEW})
        WHERE ts <= $until AND ($kind = '' OR kind = $kind)
    ), chosen AS (
        SELECT combination_id, count(*) OVER () AS total FROM sides GROUP BY combination_id
        HAVING bool_or({matches_search(GAME_NAMES, BET_NAMES)})
           AND bool_and($book = '' OR book IN string_split($book, ','))
        ORDER BY bool_and(is_open) DESC, min(ts) DESC, combination_id LIMIT {ROWS} OFFSET $skipped
    )
    FROM sides JOIN chosen USING (combination_id) ORDER BY is_open DESC, ts DESC, combination_id, outcome DESC, side"""


def arbitrages(connection: Connection, choice: Choice) -> Row:
    if format_of(connection) == 1:
        raise FairlineError("An older fairline made this database, and stored no arbitrages. Replay its files again")
    ids = fetch(connection, _SELECTIONS, until=choice.until, sport=choice.sport, q=choice.q)["selection_id"]
    filters = {name: getattr(choice, name) for name in ("until", "kind", "book", "q")}
    sides = fetch(connection, _SIDES.format(wanted=among("selection_id", ids)), skipped=choice.page * ROWS, **filters)

    return titles(sides["book"]) | {
        "sides": with_bet_names(sides),
        "total": sides["total"].max() or 0,
        "page_size": ROWS,
        "events": EVENTS,
    }
